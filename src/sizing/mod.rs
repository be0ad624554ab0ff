//! `auto_size` and `max_wait`: a thread that reads the pool's load, and sets its limits.
//!
//! The decisions are in two modules that read no clock and take no lock. [`controller`] chooses how many
//! threads may run, and [`queue_limit`] how many tasks may wait. This file gives them their ticks.

mod controller;
mod cpu_check;
mod queue_limit;

use std::time::{Duration, SystemTime};
use std::{io, mem};

pub use controller::SizingReason;
use controller::{Controller, Tick};
use cpu_check::CpuCheck;
use queue_limit::{Interval, QueueLimit};

use crate::scheduler::{Limits, Load, Scheduler, State};
use crate::settings::{SizingSettings, cpus};
use crate::sync::{Arc, Mutex, Parker, Time};
use crate::wait::Deferred;

/// The time between two readings of the load. Loom cannot follow endless ticks, and never ends a long wait.
const TICK: Duration = Duration::from_millis(if cfg!(ebbpool_loom) { 60_000 } else { 5 });
/// The ticks stop once the pool has been idle this long. The next task starts them again.
const IDLE_BEFORE_SLEEP: Duration = Duration::from_millis(50);
/// After this long idle, earlier tasks say too little about the next ones to refuse any.
const FORGET_AFTER: Duration = Duration::from_secs(2);

pub(crate) struct Sizer {
    scheduler: Arc<Scheduler>,
    /// It is taken before the scheduler's locks.
    decisions: Mutex<Decisions>,
    has_thread: Mutex<bool>,
}

#[derive(Default)]
struct Decisions {
    /// `Some` with `auto_size`.
    threads: Option<Controller>,
    /// `Some` with either setting, since the snapshot shows its prediction.
    queue: Option<QueueLimit>,
    /// [`Load::threads`] at the last tick.
    threads_in_pool: usize,
}

/// What a snapshot shows.
pub(crate) struct SizingReport {
    pub(crate) reason: Option<SizingReason>,
    /// How much each queued task adds to the wait of a new one.
    pub(crate) wait_per_task: Option<Duration>,
}

impl Sizer {
    pub(crate) fn new(scheduler: Arc<Scheduler>) -> Arc<Self> {
        Arc::new(Self { scheduler, decisions: Mutex::default(), has_thread: Mutex::new(false) })
    }

    /// Starts the thread, unless it exists or the pool has ended.
    pub(crate) fn start(self: &Arc<Self>) -> io::Result<()> {
        let mut has_thread = self.has_thread.lock();
        if !*has_thread && self.scheduler.state() < State::Tidying {
            let mut ticker = Ticker::new(self);
            self.scheduler.start_helper("sizing", move |parker, _| ticker.step(parker))?;
            *has_thread = true;
        }
        Ok(())
    }

    /// Call it when the settings have changed, so that the limits follow them at once.
    pub(crate) fn follow_settings(&self) {
        self.decide(|_| ());
    }

    pub(crate) fn report(&self) -> SizingReport {
        let decisions = self.decisions.lock();
        SizingReport {
            reason: decisions.threads.as_ref().map(Controller::reason),
            wait_per_task: decisions
                .queue
                .as_ref()
                .map(|queue| queue.task_time().div_f64(decisions.serving_threads() as f64)),
        }
    }

    /// Lets `update` change the decisions, and gives the outcome to the scheduler.
    fn decide(&self, update: impl FnOnce(&mut Decisions)) {
        Deferred::after(|deferred| {
            let mut decisions = self.decisions.lock();
            let settings = self.scheduler.read_settings(|settings| settings.sizing());
            decisions.follow(settings);
            update(&mut decisions);
            self.scheduler.set_limits(decisions.limits(), deferred);
        });
    }
}

impl Decisions {
    fn follow(&mut self, settings: SizingSettings) {
        let SizingSettings { auto_size, min_threads, max_threads, max_wait } = settings;
        match &mut self.threads {
            _ if !auto_size => self.threads = None,
            Some(controller) => controller.set_bounds(min_threads, max_threads),
            None => self.threads = Some(Controller::new(min_threads, max_threads, cpus())),
        }
        if settings.is_on() {
            let queue = self.queue.get_or_insert_with(QueueLimit::new);
            queue.set_max_wait(max_wait.unwrap_or(Duration::MAX));
        } else {
            self.queue = None;
        }
    }

    /// How many threads take tasks from the queue.
    fn serving_threads(&self) -> usize {
        self.threads.as_ref().map_or(self.threads_in_pool.max(1), Controller::limit)
    }

    fn limits(&self) -> Limits {
        Limits {
            threads: self.threads.as_ref().map_or(usize::MAX, Controller::limit),
            queue: self
                .queue
                .as_ref()
                .map_or(usize::MAX, |queue| queue.limit(self.serving_threads())),
        }
    }
}

/// The thread's own state.
struct Ticker {
    sizer: Arc<Sizer>,
    /// The time of the last reading. `None` after a sleep.
    last: Option<Time>,
    /// How many tasks had ended by then.
    completed: u64,
    /// When the pool was last seen with work.
    busy_at: Time,
    cpu_check: CpuCheck,
}

impl Ticker {
    fn new(sizer: &Arc<Sizer>) -> Self {
        let cpu_check = CpuCheck::new(cpus());
        Self { sizer: Arc::clone(sizer), last: None, completed: 0, busy_at: Time::now(), cpu_check }
    }

    /// Returns when to be called again.
    fn step(&mut self, parker: &Arc<Parker>) -> Time {
        let (load, now) = (self.sizer.scheduler.read_load(), Time::now());
        let completed = load.completed - mem::replace(&mut self.completed, load.completed);
        if let Some(then) = self.last.replace(now) {
            self.tick(&load, now.since(then), completed);
        }
        if !load.is_idle || completed > 0 {
            self.busy_at = now;
        }
        if load.settings.is_on() && now.since(self.busy_at) < IDLE_BEFORE_SLEEP {
            return now.plus(TICK);
        }

        self.last = None;
        self.sizer.scheduler.wake_at_next_task(parker);
        // A burst is judged before this thread has woken. So it wakes once more, to forget in time.
        let forget_at = self.busy_at.plus(FORGET_AFTER);
        if load.settings.max_wait.is_none() {
            return Time::NEVER;
        } else if now < forget_at {
            return forget_at;
        }
        self.sizer.decide(|decisions| decisions.queue.iter_mut().for_each(QueueLimit::forget));
        Time::NEVER
    }

    fn tick(&mut self, load: &Load, elapsed: Duration, completed: u64) {
        let Load { busy, has_queue, has_backlog, .. } = *load;
        let scheduler = &self.sizer.scheduler;
        self.cpu_check.record(elapsed, completed == 0 && has_backlog);
        self.sizer.decide(|decisions| {
            decisions.threads_in_pool = load.threads;
            let threads = decisions.serving_threads();
            if let Some(queue) = &mut decisions.queue {
                queue.record(&Interval { elapsed, completed, busy, threads, has_queue });
            }
            if let Some(controller) = &mut decisions.threads
                && !load.is_paused
                && (!load.is_idle || completed > 0)
            {
                let wall_clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                let tick = Tick { elapsed, wall_clock, completed, busy, has_backlog };
                controller.tick(&tick, || self.cpu_check.are_full(&scheduler.workers()));
            }
        });
    }
}
