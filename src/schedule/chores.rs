//! A small pool for the user code that an alarm sets off: destructors, callbacks, the thread factory.
//!
//! On the timer's thread, one that blocked would stop the clock for every other task.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::engine::{Engine, Hooks, Patience, Visit};
use crate::settings::{Growth, Queue, Settings};
use crate::sync::{Arc, Deadline};
use crate::task::{Job, Slot};

/// The limit on threads while chores keep ending. A flood of quick ones must not start one each.
const THREADS: usize = 16;
/// If every thread is inside a chore, and none ends for this long while others wait, the limit doubles.
const STALL: Duration = Duration::from_millis(10);

pub(super) struct Chores {
    pool: Arc<Engine>,
    limit: usize,
    /// How many chores have begun. A thread that has yet to get a core is not stuck.
    begun: Arc<AtomicU64>,
    /// While chores wait at the limit: how many had ended, and when to see if more have.
    watch: Option<(u64, Deadline)>,
    /// Whether any has been added since they were last seen to be keeping up.
    in_use: bool,
}

impl Chores {
    pub(super) fn new(engine: &Engine) -> Self {
        let settings = Settings {
            core: 0,
            max: THREADS,
            keep_alive: Duration::from_secs(1),
            queue: Some(Queue::Unbounded),
            growth: Some(Growth::ThreadsFirst),
            ..Settings::default()
        };
        let mut hooks = Hooks::default();
        hooks.stack_size = engine.hooks().stack_size;
        let pool = Engine::new(format!("{}-timer", engine.name()), settings, hooks);
        Self { pool, limit: THREADS, begun: Arc::default(), watch: None, in_use: false }
    }

    pub(super) fn run(&mut self, engine: &Engine, chore: impl FnOnce(&Engine) + Send + 'static) {
        self.in_use = true;
        let (engine, begun) = (engine.share(), Arc::clone(&self.begun));
        let job = Job::new(move || {
            begun.fetch_add(1, Relaxed);
            engine.visit(Visit::Errand, || chore(&engine));
        });
        let admit = |slot: &mut Slot| self.pool.admit(slot, Patience::None, &mut |_| false);
        if let Err(refused) = Slot::offer(job, admit) {
            refused.into_inner().run();
        }
    }

    /// Adds threads if those that it has are all stuck, and returns when to be called again.
    pub(super) fn mind(&mut self) -> Deadline {
        if !self.in_use {
            return Deadline::Never;
        }
        let begun = self.begun.load(Relaxed);
        let stats = self.pool.stats();
        let all_inside = begun >= stats.completed + self.limit as u64;
        if stats.queued == 0 || stats.threads < self.limit {
            (self.watch, self.in_use) = (None, false);
            return Deadline::Never;
        }
        match self.watch {
            Some((_, until)) if !until.has_passed() => return until,
            Some((completed, _)) if all_inside && completed == stats.completed => {
                self.limit *= 2;
                self.pool
                    .configure(|settings| settings.max = self.limit)
                    .expect("any higher maximum is valid");
            }
            _ => {}
        }
        self.watch.insert((stats.completed, Deadline::after(STALL))).1
    }
}

impl Drop for Chores {
    fn drop(&mut self) {
        self.pool.drain();
    }
}
