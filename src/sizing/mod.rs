//! `auto_size` and `max_wait`: a thread that reads the pool's load, and sets its limits.
//!
//! This file only gives [`decisions`] its ticks. `docs/sizing.md` explains the rules.

mod decisions;

use std::time::Duration;
use std::{io, mem};

pub use decisions::SizingReason;
use decisions::{Controller, Tick, WaitLimit};

use crate::scheduler::{Limits, Load, Scheduler, State};
use crate::settings::{SizingSettings, cpus};
use crate::sync::{Arc, Mutex, Parker, Time};
use crate::wait::Deferred;

/// The time between two readings of the load. Loom cannot follow endless ticks, and never ends a long wait.
const TICK: Duration = Duration::from_millis(if cfg!(ebbpool_loom) { 60_000 } else { 5 });
/// The ticks stop once the pool has been idle this long. The next task starts them again.
const IDLE_BEFORE_SLEEP: Duration = Duration::from_millis(50);
/// A burst is judged before this thread has woken. So with `max_wait` it goes on with slow ticks, in which the
/// measured rate fades. After the second time the rate is forgotten.
const FADING: (Duration, Duration) = (TICK.saturating_mul(20), Duration::from_secs(2));
/// Each worker's CPU clock costs a system call. With more workers than this, some ticks do not read them.
const CLOCKS_PER_TICK: usize = 16;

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
    wait: Option<WaitLimit>,
    is_paused: bool,
}

/// What a snapshot shows.
pub(crate) struct SizingReport {
    pub(crate) reason: Option<SizingReason>,
    pub(crate) predicted_wait: Option<Duration>,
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
        let predict = |wait: &WaitLimit| wait.predicted_wait(self.scheduler.backlog());
        SizingReport {
            reason: decisions.threads.as_ref().map(Controller::reason),
            predicted_wait: decisions.wait.as_ref().map(predict).map(Duration::from_secs_f64),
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
            let max_wait = max_wait.map_or(f64::INFINITY, |wait| wait.as_secs_f64());
            self.wait.get_or_insert_default().max_wait = max_wait;
        } else {
            self.wait = None;
        }
    }

    fn tick(&mut self, tick: &Tick, load: &Load) {
        self.is_paused = load.is_paused;
        if let Some(wait) = &mut self.wait {
            wait.tick(tick, self.threads.as_ref().map_or(load.threads, Controller::limit));
        }
        if let Some(controller) = self.threads.as_mut().filter(|_| !load.is_paused) {
            controller.tick(tick);
        }
    }

    fn limits(&self) -> Limits {
        let controller = self.threads.as_ref();
        let spare = controller.filter(|_| !self.is_paused).map_or(0, Controller::spare_threads);
        Limits {
            threads: controller.map_or(usize::MAX, Controller::limit),
            queue: self.wait.as_ref().map_or(usize::MAX, |wait| wait.tasks_allowed(spare)),
        }
    }
}

/// The thread's own state.
struct Ticker {
    sizer: Arc<Sizer>,
    /// The time of the last reading, and its counts of completed and of failed tasks.
    last: (Time, u64, u64),
    /// The pool has been idle since the last reading.
    has_slept: bool,
    /// When the pool was last seen with work.
    busy_at: Time,
    /// How many CPUs the workers were using, and when that was read.
    cpu_use: (f64, Time),
}

impl Ticker {
    fn new(sizer: &Arc<Sizer>) -> Self {
        let (sizer, now) = (Arc::clone(sizer), Time::now());
        Self { sizer, last: (now, 0, 0), has_slept: true, busy_at: now, cpu_use: (0.0, now) }
    }

    /// Returns when to be called again.
    fn step(&mut self, parker: &Arc<Parker>) -> Time {
        let (load, now) = (self.sizer.scheduler.read_load(), Time::now());
        let (then, completed, failed) =
            mem::replace(&mut self.last, (now, load.completed, load.failed));
        let (completed, failed) = (load.completed - completed, load.failed - failed);
        let mut tick = Tick { secs: now.since(then).as_secs_f64(), ..Tick::default() };
        if !self.has_slept {
            (tick.succeeded, tick.failed) = (completed - failed, failed);
            (tick.busy, tick.queued) = (load.busy, load.queued);
            (tick.has_backlog, tick.has_blocked) = (load.has_backlog, load.has_blocked);
            tick.cpu_secs = tick.secs * self.cpus_in_use(&load, now);
        }
        if !load.is_idle || completed > 0 {
            self.busy_at = now;
        }
        let idle_for = now.since(self.busy_at);
        self.sizer.decide(|decisions| {
            decisions.tick(&tick, &load);
            if let Some(wait) = decisions.wait.as_mut().filter(|_| idle_for >= FADING.1) {
                *wait = WaitLimit::new(wait.max_wait);
            }
        });

        self.has_slept = !load.settings.is_on() || idle_for >= IDLE_BEFORE_SLEEP;
        if !self.has_slept {
            return now.plus(TICK);
        }
        self.sizer.scheduler.wake_at_next_task(parker);
        let is_fading = load.settings.max_wait.is_some() && idle_for < FADING.1;
        if is_fading { now.plus(FADING.0) } else { Time::NEVER }
    }

    /// Tasks that compute and tasks that are blocked look the same from outside. Threads help only the second.
    fn cpus_in_use(&mut self, load: &Load, now: Time) -> f64 {
        let elapsed = now.since(self.cpu_use.1);
        if load.settings.auto_size && elapsed >= TICK * (load.busy / CLOCKS_PER_TICK) as u32 {
            let workers = self.sizer.scheduler.workers();
            let clocks = workers.iter().filter_map(|worker| worker.cpu_clock.get());
            let used: Duration = clocks.map(|clock| clock.used_since_last_call()).sum();
            self.cpu_use = (used.div_duration_f64(elapsed.max(TICK)), now);
        }
        self.cpu_use.0
    }
}
