//! A pool with faulty hooks and a faulty thread factory, and what is known of it from outside.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{io, thread};

use ebbpool::{Builder, OnFull, Pool, SharedPool, Snapshot, State, Worker};

use crate::capacity::{Cause, Excuse, QueueWatch};
use crate::footprint::{threads_left, threads_named};
use crate::ledger::{Count, Ledger};
use crate::plan::{Move, Plan, Policy, give_way, one_in, percent};
use crate::schedule::KeyWatch;
use crate::server::Locals;
use crate::support::sized;
use crate::ticket::{TaskPanic, run_or_drop};
use crate::watchdog::until;

thread_local!(pub static IS_WORKER: Cell<bool> = const { Cell::new(false) });

/// The payload of a planned panic in anything but a task.
pub struct Fault;

pub fn maybe_panic(chance: u8) {
    if percent(chance) && !thread::panicking() {
        resume_unwind(Box::new(Fault));
    }
}

pub struct Rig {
    pub plan: Plan,
    pub ledger: Ledger,
    pub signs: Signs,
    pub queue: Arc<QueueWatch>,
    pub locals: Locals,
    pub owner: Mutex<Option<Pool>>,
    pool: OnceLock<SharedPool>,
}

/// What the checks need to know. A flag or a ceiling is raised before the call that it excuses.
#[derive(Debug, Default)]
pub struct Signs {
    pub closing: AtomicBool,
    pub stopping: AtomicBool,
    /// The highest maximum that the pool has had.
    pub thread_ceiling: AtomicUsize,
    /// Its policy may be `DiscardOldest` now.
    pub discards_oldest: AtomicBool,
    pub setting_policy: Mutex<()>,
    /// Workers that are inside a task.
    pub busy: Count,
    /// Odd only while the pool is sure to be paused, or closing.
    pub pauses: Count,
    pub pausing: Mutex<()>,
    pub keys: [KeyWatch; 3],
    workers: Count,
    terminations: Count,
}

impl Rig {
    pub fn build(name: &str, plan: Plan) -> Arc<Rig> {
        let signs = Signs {
            thread_ceiling: plan.size.1.into(),
            discards_oldest: (plan.policy == Policy::DiscardOldest).into(),
            ..Signs::default()
        };
        let (ledger, locals, owner, pool) = Default::default();
        let queue = QueueWatch::new(plan.queue);
        let rig = Arc::new(Rig { plan, ledger, signs, queue, locals, owner, pool });
        let plan = &rig.plan;
        let mut builder = sized(plan.size.0, plan.size.1, plan.queue)
            .name(name)
            .growth(plan.growth)
            .on_full(rig.on_full(plan.policy))
            .keep_alive(plan.keep_alive)
            .core_timeout(plan.core_timeout)
            .max_delayed(plan.max_delayed);
        if let Some(tasks) = plan.max_queued_per_key {
            builder = builder.max_queued_per_key(tasks);
        }
        if let Some((auto_size, max_wait)) = plan.sizing {
            builder = builder.auto_size(auto_size).max_wait(max_wait);
        }
        let pool = rig.add_hooks(builder).build().unwrap();
        rig.pool.set(pool.share()).unwrap();
        *rig.owner.lock().unwrap() = Some(pool);
        rig
    }

    pub fn pool(&self) -> &SharedPool {
        self.pool.get().unwrap()
    }

    /// The `Pool` itself, unless it has been taken.
    pub fn take_owner(&self) -> Option<Pool> {
        self.owner.lock().unwrap().take()
    }

    pub fn on_full(self: &Arc<Self>, policy: Policy) -> OnFull {
        // Weak, because a policy that is set after termination is never dropped by the pool.
        let rig = Arc::downgrade(self);
        match policy {
            Policy::Block => OnFull::Block,
            Policy::Reject => OnFull::Reject,
            Policy::CallerRuns => OnFull::CallerRuns,
            Policy::Discard => OnFull::Discard,
            Policy::DiscardOldest => OnFull::DiscardOldest,
            Policy::Custom => OnFull::custom(move |job| {
                let rig = rig.upgrade().unwrap();
                rig.ledger.handed_over.add(1);
                run_or_drop(job);
                rig.misbehave();
            }),
        }
    }

    /// What any of the user's callbacks may do: call the pool, dawdle or panic.
    pub fn misbehave(&self) {
        let chance = self.plan.faults.hooks;
        if percent(chance) {
            self.check_limits();
            give_way();
        }
        maybe_panic(chance);
    }

    /// The hooks hold the rig, and the rig holds the pool. So it leaks unless termination drops them.
    fn hook(self: &Arc<Self>, note: fn(&Rig)) -> impl Fn() + use<> {
        let rig = Arc::clone(self);
        move || {
            note(&rig);
            rig.misbehave();
        }
    }

    fn add_hooks(self: &Arc<Self>, mut builder: Builder) -> Builder {
        if self.plan.task_hooks {
            let before = self.hook(|rig| _ = rig.ledger.befores.add(1));
            let after = self.hook(|rig| _ = rig.ledger.afters.add(1));
            builder = builder.before_task(move |_| before()).after_task(move |_| after());
            builder = builder.on_idle(self.hook(|_| ()));
        }
        if self.plan.instruments {
            let slow = self.hook(|_| ());
            builder = builder.on_slow_task(Duration::from_millis(2), move |_| slow());
            builder = builder.context(|| Box::new(7), |carried| assert_eq!(**carried, 7));
        }
        let (rig, reported) =
            (Arc::clone(self), self.hook(|rig| _ = rig.ledger.reported_panics.add(1)));
        builder
            .thread_factory(move |worker| rig.start_thread(worker))
            .on_thread_start(self.hook(|rig| {
                assert!(!IS_WORKER.replace(true));
                rig.signs.workers.add(1);
            }))
            .on_thread_stop(self.hook(|rig| {
                assert!(IS_WORKER.replace(false));
                Locals::check_none_is_left();
                rig.signs.workers.sub(1);
            }))
            .on_panic(move |payload| {
                if payload.is::<TaskPanic>() {
                    reported();
                }
            })
            .on_terminated(self.hook(|rig| {
                assert_eq!(rig.signs.workers.get(), 0, "workers at termination");
                rig.signs.terminations.add(1);
            }))
    }

    fn start_thread(&self, worker: Worker) -> io::Result<thread::JoinHandle<()>> {
        Excuse::end_failed_start();
        if !percent(self.plan.faults.starts) {
            let seed = fastrand::u64(..);
            return thread::Builder::new().name(worker.name().to_owned()).spawn(move || {
                fastrand::seed(seed);
                worker.run();
            });
        }
        self.ledger.failed_starts.add(1);
        self.queue.excuse(Cause::LostRoom).keep_for_failed_start();
        // A slow failure gives others the time to count on this thread.
        if one_in(2) {
            give_way();
        }
        match fastrand::u8(..4) {
            0 => resume_unwind(Box::new(Fault)),
            1 => {
                // The fields of a tuple are dropped in order.
                let unrun = (worker, self.queue.excuse(Cause::LostRoom));
                thread::Builder::new().name("false-start".to_owned()).spawn(|| drop(unrun))
            }
            _ => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    /// Reading the pool makes up for a lost wake-up, so most rounds must do it rarely.
    pub fn check_limits(&self) -> Snapshot {
        let snapshot = self.queue.check(self.pool());
        let (plan, stats) = (&self.plan, snapshot.stats);
        assert!(plan.has_any(&[Move::SetQueue]) || snapshot.queue == plan.queue, "{snapshot}");
        let most = self.signs.thread_ceiling.load(Relaxed);
        let counts = [stats.active, stats.threads, stats.largest_threads, most];
        assert!(counts.is_sorted(), "too many threads:\n{snapshot}");
        assert_eq!(snapshot.threads.len(), stats.threads);
        let bounds = snapshot.core_threads.max(1)..=snapshot.max_threads;
        assert!(bounds.contains(&snapshot.thread_limit), "{snapshot}");
        assert!(stats.delayed <= plan.max_delayed, "too many delayed:\n{snapshot}");
        snapshot
    }

    /// Makes a change that may leave tasks beyond the capacity.
    pub fn change<T>(&self, cause: Cause, change: impl FnOnce(&SharedPool) -> T) -> T {
        let excuse = self.queue.excuse(cause);
        let result = change(self.pool());
        drop(excuse);
        result
    }

    /// Drops the pool, unless a round has, and checks that it leaves nothing.
    pub fn close(self: Arc<Self>) {
        self.signs.closing.store(true, Relaxed);
        drop(self.take_owner());
        self.pool().wait_terminated();
        assert_eq!(self.pool().state(), State::Terminated);
        assert_eq!(self.signs.terminations.get(), 1, "calls of on_terminated");
        let name = self.pool().name();
        assert_eq!(self.pool().stats().threads, 0);
        // One scan of the threads is usually enough, and a scan is slow.
        if threads_named(name) > 0 {
            let workers = (1..=9).map(|digit| threads_left(&format!("{name}-{digit}")));
            assert_eq!(workers.sum::<usize>(), 0, "workers outlived the termination");
            // Nothing joins the threads of a `close`, or the timer of a task that outlives its pool.
            until("its other threads have exited", || threads_named(name) == 0);
        }
        until("nothing holds the hooks", || Arc::strong_count(&self) == 1);
    }

    pub fn describe(&self) -> String {
        let Rig { plan, ledger, signs, queue, .. } = self;
        format!("{plan:?}\n{ledger:?}\n{signs:?}\n{queue:?}\n{}", self.pool().snapshot())
    }
}
