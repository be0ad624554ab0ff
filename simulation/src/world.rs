//! Moves tasks through the pools, the CPUs and the server, from one event to the next.

use std::collections::VecDeque;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::pool::{Policy, Pool};
use crate::resource::{Resource, TaskId};
use crate::scenario::{Arrivals, NEVER, Phase, Scenario, Server};

/// A caller gives up after this long, plus twice the time that its task needs.
const PATIENCE: f64 = 0.25;

#[derive(Clone, Copy, Default)]
pub struct Task {
    pub pool: usize,
    pub submitted: f64,
    pub compute: f64,
    pub call: f64,
    deadline: f64,
    step: Step,
    /// Its caller has no use for its result.
    is_useless: bool,
    /// The pool knows that it has failed.
    is_marked: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Step {
    #[default]
    Computing,
    InServer,
    BeingRefused,
    UnderLock,
}

pub struct World<'a, P> {
    scenario: &'a Scenario,
    pub phase: Phase,
    pub now: f64,
    pub pools: Vec<Pool<P>>,
    /// How many threads outside the pools use a CPU now.
    pub other_threads: usize,
    /// The process has used up its quota.
    pub is_frozen: bool,
    /// The scored tasks that gave their caller a result in time, and how long each scored task was queued.
    pub good: usize,
    pub waits: Vec<f64>,

    random: SmallRng,
    tasks: Vec<Task>,
    free_ids: Vec<TaskId>,
    cpus: Resource,
    /// Calls whose time is settled when they begin, and those that share the server.
    timed_calls: Resource,
    shared_calls: Resource,
    in_server: usize,
    being_refused: usize,
    waiting_for_server: VecDeque<TaskId>,
    /// The first has the lock.
    waiting_for_lock: VecDeque<TaskId>,
}

impl<'a, P: Policy> World<'a, P> {
    pub fn new(scenario: &'a Scenario, policy: impl Fn() -> P, seed: u64) -> Self {
        Self {
            scenario,
            phase: scenario.phases[0],
            now: 0.0,
            pools: (0..scenario.pools).map(|_| Pool::new(policy())).collect(),
            other_threads: scenario.other_threads,
            is_frozen: false,
            good: 0,
            waits: Vec::new(),
            random: SmallRng::seed_from_u64(seed),
            tasks: Vec::new(),
            free_ids: Vec::new(),
            cpus: Resource::default(),
            timed_calls: Resource::default(),
            shared_calls: Resource::default(),
            in_server: 0,
            being_refused: 0,
            waiting_for_server: VecDeque::new(),
            waiting_for_lock: VecDeque::new(),
        }
    }

    pub fn begin_phase(&mut self, phase: Phase) {
        self.phase = phase;
        self.serve_waiting_calls();
        (0..self.pools.len()).for_each(|pool| self.start_tasks(pool));
    }

    pub fn new_task(&mut self, pool: usize) -> Task {
        let Phase { compute, call, spread, other_calls: (share, other_call), arrivals, .. } =
            self.phase;
        let call = if share > 0.0 && self.random.random_bool(share) { other_call } else { call };
        let call = if call > 0.0 { self.around(call, spread) } else { call };
        let compute = if compute > 1e-4 { self.around(compute, 0.2) } else { compute };
        let has_deadline = self.scenario.has_deadline && matches!(arrivals, Arrivals::Rate(_));
        let deadline =
            if has_deadline { self.now + PATIENCE + 2.0 * (call + compute) } else { NEVER };
        Task { pool, submitted: self.now, compute, call, deadline, ..Task::default() }
    }

    /// A lognormal time with this mean.
    fn around(&mut self, mean: f64, sigma: f64) -> f64 {
        mean * (sigma * (self.random.sample::<f64, _>(StandardNormal) - sigma / 2.0)).exp()
    }

    /// How many tasks of a closed load wait for a thread.
    pub fn closed_backlog(&self, pool: usize) -> usize {
        match self.phase.arrivals {
            Arrivals::Endless => self.scenario.capacity,
            Arrivals::Callers(callers) => callers.saturating_sub(self.pools[pool].busy),
            Arrivals::Rate(_) => 0,
        }
    }

    pub fn start_tasks(&mut self, index: usize) {
        while self.pools[index].has_free_thread() {
            let pool = &mut self.pools[index];
            let task = match pool.urgent.pop_front().or_else(|| pool.normal.pop_front()) {
                Some(task) => {
                    self.waits.extend(self.is_scored(&task).then_some(self.now - task.submitted));
                    task
                }
                None if self.closed_backlog(index) > 0 => self.new_task(index),
                None => return,
            };
            self.pools[index].busy += 1;
            let id = self.free_ids.pop().unwrap_or(self.tasks.len());
            self.tasks.resize(self.tasks.len().max(id + 1), task);
            self.tasks[id] = task;
            self.compute(id, task.compute);
        }
    }

    pub fn is_scored(&self, task: &Task) -> bool {
        task.submitted >= self.scenario.scored_from
    }

    pub fn run_until(&mut self, end: f64) {
        loop {
            let runnable = self.cpus.tasks() + self.other_threads;
            let cores = if self.is_frozen { 0 } else { self.scenario.cores };
            let cpu_speed = cores as f64 / runnable.max(self.scenario.cores) as f64;
            let server_speed = match (self.phase.server, self.shared_calls.tasks()) {
                (Server::Shares { capacity, power }, calls) if calls > capacity => {
                    (capacity as f64 / calls as f64).powf(power)
                }
                _ => 1.0,
            };
            let to_computed = self.cpus.time_left(cpu_speed);
            let to_timed = self.timed_calls.time_left(1.0);
            let to_shared = self.shared_calls.time_left(server_speed);
            let time = to_computed.min(to_timed).min(to_shared).min((end - self.now).max(0.0));

            self.now += time;
            self.cpus.advance(time * cpu_speed);
            self.timed_calls.advance(time);
            self.shared_calls.advance(time * server_speed);
            for pool in &mut self.pools {
                pool.tick.cpu_secs += time * cpu_speed * pool.computing as f64;
            }
            if time == to_computed {
                let id = self.cpus.take_first();
                self.after_computing(id);
            } else if time == to_timed {
                let id = self.timed_calls.take_first();
                self.after_call(id);
            } else if time == to_shared {
                let id = self.shared_calls.take_first();
                self.after_call(id);
            } else {
                return;
            }
        }
    }

    fn compute(&mut self, id: TaskId, time: f64) {
        self.pools[self.tasks[id].pool].computing += 1;
        self.cpus.add(id, time);
    }

    fn after_computing(&mut self, id: TaskId) {
        let task = self.tasks[id];
        self.pools[task.pool].computing -= 1;
        if task.step == Step::UnderLock {
            self.waiting_for_lock.pop_front();
            if let Some(&next) = self.waiting_for_lock.front() {
                self.compute(next, self.phase.under_lock);
            }
            self.finish(id);
        } else if task.call > 0.0 || matches!(self.phase.server, Server::Barrier(_)) {
            self.waiting_for_server.push_back(id);
            self.serve_waiting_calls();
        } else {
            self.finish(id);
        }
    }

    fn serve_waiting_calls(&mut self) {
        let calls = match self.phase.server {
            Server::Slots(slots) => slots.saturating_sub(self.in_server),
            Server::Barrier(size) if self.waiting_for_server.len() < size => 0,
            _ => usize::MAX,
        };
        for _ in 0..calls.min(self.waiting_for_server.len()) {
            let id = self.waiting_for_server.pop_front().expect("they were counted");
            self.begin_call(id);
        }
    }

    fn begin_call(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        task.step = Step::InServer;
        let slowdown = match self.phase.server {
            Server::Refuses { capacity, is_marked } if self.in_server >= capacity => {
                (task.step, task.is_useless, task.is_marked) =
                    (Step::BeingRefused, true, is_marked);
                self.being_refused += 1;
                return self.timed_calls.add(id, self.phase.call / 5.0);
            }
            Server::Refuses { capacity, .. } => {
                1.0 + 0.25 * self.being_refused as f64 / capacity as f64
            }
            Server::Slows { capacity, power } => {
                ((self.in_server + 1) as f64 / capacity as f64).max(1.0).powi(power)
            }
            Server::Down => 1e9,
            _ => 1.0,
        };
        self.in_server += 1;
        if matches!(self.phase.server, Server::Shares { .. }) {
            return self.shared_calls.add(id, task.call);
        }
        let drift = if self.scenario.is_noisy { 1.0 + 0.15 * self.now.sin() } else { 1.0 };
        let pause =
            if self.now > 1.0 { (self.phase.server_pause - self.now % 3.0).max(0.0) } else { 0.0 };
        let time = task.call * slowdown * drift + pause;
        if time > self.phase.timeout
            || (self.phase.errors > 0.0 && self.random.random_bool(self.phase.errors))
        {
            (task.is_useless, task.is_marked) = (!self.phase.is_long_poll, true);
        }
        self.timed_calls.add(id, time.min(self.phase.timeout));
    }

    fn after_call(&mut self, id: TaskId) {
        if self.tasks[id].step == Step::BeingRefused {
            self.being_refused -= 1;
        } else {
            self.in_server -= 1;
            self.serve_waiting_calls();
        }
        if self.phase.under_lock == 0.0 {
            return self.finish(id);
        }
        self.tasks[id].step = Step::UnderLock;
        self.waiting_for_lock.push_back(id);
        if self.waiting_for_lock.len() == 1 {
            self.compute(id, self.phase.under_lock);
        }
    }

    fn finish(&mut self, id: TaskId) {
        let task = self.tasks[id];
        self.free_ids.push(id);
        self.good +=
            usize::from(!task.is_useless && self.now <= task.deadline && self.is_scored(&task));
        let pool = &mut self.pools[task.pool];
        pool.busy -= 1;
        *(if task.is_marked { &mut pool.tick.failed } else { &mut pool.tick.succeeded }) += 1;
        self.start_tasks(task.pool);
    }
}
