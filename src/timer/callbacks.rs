//! A small pool for the user code that the timer sets off. On the timer's own thread, a callback
//! that blocked would stop the clock for every other task.

use std::time::Duration;

use crate::scheduler::{Condition, Ending, Hooks, Request, Scheduler, WaitMode, never_give_up};
use crate::settings::{Growth, Queue, Settings};
use crate::storage::CachedBox;
use crate::sync::Arc;
use crate::task::{Job, Lane, Options, current};
use crate::wait::{Deferred, Stage};

/// Each kind of call has threads of its own, so that slow calls delay only their own kind. A thread starts
/// only when the others of its kind are busy.
///
/// `on_cancel` has the most: a timeout often acts only through it, and it often calls a server. A waker
/// should not block at all, and nobody waits for a cleanup.
const THREADS: [(Stage, usize); 4] =
    [(Stage::StartThreads, 1), (Stage::Wake, 3), (Stage::OnCancel, 32), (Stage::Cleanup, 8)];

pub(super) struct CallbackPool {
    pool: Arc<Scheduler>,
    lanes: [(Stage, Lane); 4],
}

impl CallbackPool {
    pub(super) fn new(served: &Scheduler) -> Self {
        let settings = Settings {
            core: 0,
            max: THREADS.iter().map(|(_, threads)| threads).sum(),
            keep_alive: Duration::from_secs(1),
            queue: Some(Queue::Unbounded),
            growth: Some(Growth::ThreadsFirst),
            ..Settings::default()
        };
        let mut hooks = Hooks::default();
        hooks.stack_size = served.hooks().stack_size;
        // The served pool waits for these threads before it ends, so they count as inside it.
        let home = served.id();
        hooks.on_thread_start = Some(Box::new(move || current::set_home(home)));
        Self {
            pool: Scheduler::new(format!("{}-timer", served.name()), settings, hooks),
            lanes: THREADS.map(|(stage, threads)| (stage, Lane::new_limited(threads))),
        }
    }

    /// Wakes the threads at once, and has the calls run elsewhere.
    pub(super) fn run(&self, mut deferred: Deferred) {
        deferred.wake_threads();
        for (stage, lane) in self.lanes {
            if !deferred.has_calls() {
                return;
            }
            // A hook goes with the last kind, since it must run after those calls.
            let mut calls = deferred.take_stages(|own| own.min(Stage::Cleanup) == stage);
            if calls.has_calls() {
                self.execute(lane, Job::new(move || calls.run()));
            }
        }
    }

    fn execute(&self, lane: Lane, job: Job) {
        let mut options = CachedBox::<Options>::default();
        options.lane = Some(lane);
        let request = Request::new(Some(&options));
        let mut job = Some(job.with_options(Some(options)));
        let make_job = &mut || job.take().expect("a job is made once");
        _ = self.pool.submit(request, WaitMode::NoWait, make_job, &mut never_give_up);
        // No thread could be started. A late clock is better than a callback that never runs.
        if let Some(refused) = job {
            refused.run();
        }
    }
}

impl Drop for CallbackPool {
    fn drop(&mut self) {
        Deferred::after(|deferred| self.pool.end(Ending::Drop, Vec::new(), deferred));
        self.pool.wait(Condition::Terminated, None);
    }
}
