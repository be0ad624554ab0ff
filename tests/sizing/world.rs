//! The event loop: tasks that move through the CPU, a server and a lock.

use std::collections::VecDeque;

use super::super::Controller;
use super::events::Events;
use super::load::{Arrivals, Load, Server};
use super::pool::{Pool, Record, TICK};
use super::random::Random;

/// The spread of the times on the CPU.
const CPU_SIGMA: f64 = 0.2;

/// A machine, and the pools that run on it and share its servers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Setup {
    pub(super) cores: usize,
    pub(super) min: usize,
    pub(super) max: usize,
    pub(super) pools: usize,
    pub(super) seed: u64,
}

impl Setup {
    /// Runs the loads in turn from a cold start. Each pool has a record for each tick's time.
    pub(super) fn run(self, loads: &[Load]) -> Vec<Vec<Record>> {
        let mut world = World::new(self, loads);
        for load in 0..loads.len() {
            world.run(load);
        }
        world.pools.into_iter().map(|pool| pool.records).collect()
    }
}

#[derive(Clone, Copy)]
struct Task {
    pool: usize,
    load: usize,
    holds_lock: bool,
}

/// A server or a lock.
#[derive(Clone, Default)]
struct Resource {
    users: usize,
    waiting: VecDeque<Task>,
}

impl Resource {
    /// Returns whether the task got a slot. If not, it waits for one.
    fn acquire(&mut self, task: Task, slots: usize) -> bool {
        if self.users == slots {
            self.waiting.push_back(task);
            return false;
        }
        self.users += 1;
        true
    }

    /// Returns the task that takes over the slot.
    fn release(&mut self) -> Option<Task> {
        let next = self.waiting.pop_front();
        if next.is_none() {
            self.users -= 1;
        }
        next
    }
}

struct World<'a> {
    loads: &'a [Load],
    load: usize,
    cores: usize,
    random: Random,
    now: f64,
    wall_clock_at_start: f64,
    pools: Vec<Pool>,
    /// Runnable threads share the cores equally. This is the CPU time that a thread would have
    /// had if it had always been runnable, and `computing` is ordered by it.
    cpu_clock: f64,
    computing: Events<Task>,
    /// Which of the two threads outside the pools are using the CPU.
    others: [bool; 2],
    calling: Events<Task>,
    /// One for each load.
    servers: Vec<Resource>,
    lock: Resource,
}

impl<'a> World<'a> {
    fn new(setup: Setup, loads: &'a [Load]) -> Self {
        let mut random = Random(setup.seed);
        let new_pool = |_| Pool::new(Controller::new(setup.min, setup.max, setup.cores));
        Self {
            loads,
            load: 0,
            cores: setup.cores,
            now: 0.0,
            wall_clock_at_start: 1.7e9 + 1e6 * random.unit(),
            random,
            pools: (0..setup.pools).map(new_pool).collect(),
            cpu_clock: 0.0,
            computing: Events::new(),
            others: [false; 2],
            calling: Events::new(),
            servers: vec![Resource::default(); loads.len()],
            lock: Resource::default(),
        }
    }

    fn run(&mut self, index: usize) {
        let load = self.loads[index];
        self.load = index;
        for pool in 0..self.pools.len() {
            self.pools[pool].is_endless = matches!(load.arrivals, Arrivals::Endless);
            if let Arrivals::Burst(count) = load.arrivals {
                self.pools[pool].queue.extend(std::iter::repeat_n(index, count));
            }
            self.start_tasks(pool);
        }
        let mut next_arrival = self.next_arrival();
        for _ in 0..(load.seconds / TICK).round() as usize {
            let next_tick = self.now + TICK;
            while next_arrival < next_tick {
                self.run_until(next_arrival);
                let pool = (self.random.unit() * self.pools.len() as f64) as usize;
                self.pools[pool].queue.push_back(index);
                self.start_tasks(pool);
                next_arrival = self.next_arrival();
            }
            self.run_until(next_tick);
            self.tick();
        }
    }

    fn next_arrival(&mut self) -> f64 {
        match self.loads[self.load].arrivals {
            Arrivals::PerSecond(rate) => self.now + self.random.exponential() / rate,
            Arrivals::Endless | Arrivals::Burst(_) => f64::INFINITY,
        }
    }

    fn tick(&mut self) {
        for is_on in &mut self.others {
            // Each changes once a second on average.
            *is_on = self.loads[self.load].is_noisy && *is_on != (self.random.unit() < TICK);
        }
        let cpus_are_full = self.computing.len() >= self.cores;
        for pool in 0..self.pools.len() {
            self.pools[pool].tick(self.wall_clock_at_start + self.now, cpus_are_full);
            self.start_tasks(pool);
        }
    }

    fn run_until(&mut self, end: f64) {
        let others = self.others.iter().filter(|&&is_on| is_on).count();
        loop {
            let runnable = self.computing.len() + others;
            let share = (self.cores as f64 / runnable as f64).min(1.0);
            let computed = self.now + (self.computing.next_time() - self.cpu_clock) / share;
            let called = self.calling.next_time();
            let next = computed.min(called).min(end);
            self.cpu_clock += (next - self.now) * share;
            self.now = next;
            if next == computed {
                let task = self.computing.pop();
                self.after_computing(task);
            } else if next == called {
                let task = self.calling.pop();
                self.after_call(task);
            } else {
                return;
            }
        }
    }

    fn start_tasks(&mut self, pool: usize) {
        while let Some(load) = self.pools[pool].start_task(self.load) {
            let task = Task { pool, load, holds_lock: false };
            if self.loads[load].cpu > 0.0 {
                self.compute(task, self.loads[load].cpu);
            } else {
                self.enter_server(task);
            }
        }
    }

    fn compute(&mut self, task: Task, mean: f64) {
        self.computing.push(self.cpu_clock + mean * self.random.lognormal(CPU_SIGMA), task);
    }

    fn after_computing(&mut self, task: Task) {
        if !task.holds_lock {
            return self.enter_server(task);
        }
        if let Some(next) = self.lock.release() {
            self.compute(next, self.loads[next.load].locked);
        }
        self.finish(task);
    }

    fn enter_server(&mut self, task: Task) {
        let server = &mut self.servers[task.load];
        match self.loads[task.load].server {
            Server::Unlimited if self.loads[task.load].call == 0.0 => self.finish(task),
            Server::Unlimited => self.call(task, 1.0),
            Server::Slots(slots) => {
                if server.acquire(task, slots) {
                    self.call(task, 1.0);
                }
            }
            Server::Thrashes(fit) => {
                server.users += 1;
                let excess = (server.users as f64 / fit as f64).max(1.0);
                self.call(task, excess * excess);
            }
            Server::Barrier(size) => {
                server.waiting.push_back(task);
                if server.waiting.len() == size {
                    for task in server.waiting.drain(..) {
                        self.calling.push(self.now, task);
                    }
                }
            }
        }
    }

    fn call(&mut self, task: Task, slowdown: f64) {
        let load = &self.loads[task.load];
        let drift = if load.is_noisy { 1.0 + 0.15 * self.now.sin() } else { 1.0 };
        let time = load.call * slowdown * drift * self.random.lognormal(load.sigma);
        self.calling.push(self.now + time, task);
    }

    fn after_call(&mut self, mut task: Task) {
        let load = &self.loads[task.load];
        if let Server::Slots(_) | Server::Thrashes(_) = load.server
            && let Some(next) = self.servers[task.load].release()
        {
            self.call(next, 1.0);
        }
        if load.locked == 0.0 {
            return self.finish(task);
        }
        task.holds_lock = true;
        if self.lock.acquire(task, 1) {
            self.compute(task, load.locked);
        }
    }

    fn finish(&mut self, task: Task) {
        let pool = &mut self.pools[task.pool];
        pool.busy -= 1;
        pool.completed += 1;
        self.start_tasks(task.pool);
    }
}
