//! Runs one trial in this process. The process must end afterwards, since tasks are still running.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::Result;

use super::contender::Pool;
use super::load::{self, Load};
use super::noise::Noise;
use super::record::{Calls, Latency, Record, TICK, Tick, ticks_in};
use super::scenario::{Trial, Window};
use super::task::{Action, Step, Times};
use crate::quantile::quantile;
use crate::steps::tasks::tiny;
use crate::tally;

/// How long a caller waits for its result, in seconds.
const DEADLINE: f64 = 0.25;
/// How many tasks a closed load keeps waiting. They fit ebbpool's default queue.
const BACKLOG: u64 = 1000;
const POLL: Duration = Duration::from_millis(4);

struct Driver {
    pool: Pool,
    start: Instant,
    window: Window,
    /// When each phase starts, and what its tasks do.
    phases: Vec<(f64, Vec<Action>)>,
    noise: Option<Noise>,
    started: AtomicU64,
    ended: Mutex<Vec<Ended>>,
}

struct Ended {
    submitted: f64,
    started: f64,
    at: f64,
}

pub fn run(trial: &Trial) -> Result<Record> {
    // Never dropped, since the drop of a pool would wait for its tasks.
    let driver: &Driver = Box::leak(Box::new(Driver::new(trial)?));
    let mut calls = Calls::default();
    let load = trial.scenario.load;
    let mut ticks = thread::scope(|scope| {
        let watcher = scope.spawn(|| driver.watch(load));
        match load {
            Load::Closed => driver.keep_backlog(),
            Load::Open { rate, burst } => driver.offer(rate, burst, &mut calls),
            Load::Once(tasks) => {
                (0..tasks as u64).for_each(|id| driver.pool.execute(driver.task(id)))
            }
            Load::Flood => driver.flood(),
        }
        watcher.join().expect("the watcher ends")
    });

    let mut ended = mem::take(&mut *driver.ended.lock().unwrap());
    for task in &ended {
        if let Some(tick) = ticks.get_mut((task.at / TICK) as usize) {
            tick.done += 1;
        }
    }
    ended.retain(|task| (trial.window.warm_up..trial.window.end()).contains(&task.at));
    calls.in_time = ended.iter().filter(|task| task.at - task.submitted <= DEADLINE).count();
    calls.latency = latency(&ended);
    Ok(Record { contender: trial.contender, window: trial.window, ticks, calls })
}

fn latency(ended: &[Ended]) -> Option<Latency> {
    let last_end = ended.iter().map(|task| task.at).reduce(f64::max)?;
    let mut waits: Vec<_> = ended.iter().map(|task| task.started - task.submitted).collect();
    let mut responses: Vec<_> = ended.iter().map(|task| task.at - task.submitted).collect();
    Some(Latency {
        wait_p50: quantile(&mut waits, 0.5),
        wait_p99: quantile(&mut waits, 0.99),
        response_p99: quantile(&mut responses, 0.99),
        last_end,
    })
}

impl Driver {
    fn new(trial: &Trial) -> Result<Self> {
        let scenario = &trial.scenario;
        let phases = scenario.phases.iter().enumerate().map(|(index, phase)| {
            (scenario.start_of(index), phase.task.iter().cloned().map(Step::into_action).collect())
        });
        let start = Instant::now();
        Ok(Self {
            pool: Pool::new(trial.contender, scenario.max_threads, scenario.max_wait)?,
            start,
            window: trial.window,
            phases: phases.collect(),
            noise: scenario.is_noisy.then(|| Noise::start(trial, start)),
            started: AtomicU64::new(0),
            ended: Mutex::default(),
        })
    }

    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn sleep_until(&self, time: f64) {
        thread::sleep(Duration::from_secs_f64(time).saturating_sub(self.start.elapsed()));
    }

    /// A task belongs to the phase in which it starts, so a change does not wait behind the queue.
    fn task(&'static self, id: u64) -> impl FnOnce() + Send + 'static {
        let submitted = self.now();
        move || {
            let started = self.now();
            self.started.fetch_add(1, Relaxed);
            let phase = self.phases.iter().rfind(|(start, _)| *start <= started);
            let (_, actions) = phase.expect("the first phase starts at zero");
            let mut times = Times::new(id, self.noise.map_or(1.0, Noise::drift));
            actions.iter().for_each(|action| action(&mut times));
            let at = self.now();
            self.ended.lock().unwrap().push(Ended { submitted, started, at });
        }
    }

    fn keep_backlog(&'static self) {
        let mut submitted = 0;
        while self.now() < self.window.end() {
            let has_room = submitted < self.started.load(Relaxed) + BACKLOG;
            if has_room && self.pool.try_execute(self.task(submitted)) {
                submitted += 1;
            } else {
                thread::sleep(POLL);
            }
        }
    }

    fn offer(&'static self, rate: usize, burst: usize, calls: &mut Calls) {
        for (id, arrival) in (0..).zip(load::arrivals(rate, burst, self.window.end())) {
            self.sleep_until(arrival.at);
            let is_accepted = self.pool.try_execute(self.task(id));
            if arrival.at >= self.window.warm_up {
                calls.offered.count(is_accepted);
                if arrival.in_burst {
                    calls.offered_in_bursts.count(is_accepted);
                }
            }
        }
    }

    /// These tasks count themselves in the tally, since a lock would cost more than they do.
    fn flood(&self) {
        while self.now() < self.window.end() {
            tally::new_ids(BACKLOG).for_each(|id| self.pool.execute(tiny(id)));
        }
    }

    /// Looks at the pool at the end of each tick.
    fn watch(&self, load: Load) -> Vec<Tick> {
        let mut ticks = vec![Tick::default(); ticks_in(self.window.end())];
        let mut tallied = 0;
        for (index, tick) in ticks.iter_mut().enumerate() {
            self.sleep_until((index + 1) as f64 * TICK);
            let total: u64 = tally::counts().iter().sum();
            *tick = Tick {
                done: total - tallied,
                threads: self.pool.threads(),
                limit: self.pool.limit().unwrap_or_default(),
            };
            tallied = total;
            if load == Load::Once(self.ended.lock().unwrap().len()) {
                break;
            }
        }
        ticks
    }
}
