//! A pool with faulty hooks and a faulty thread factory, and what is known of it from outside.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{io, thread};

use ebbpool::{Builder, OnFull, Pool, SharedPool, State, Worker};

use crate::footprint::threads_named;
use crate::ledger::{Count, Ledger};
use crate::plan::{Move, Plan, Policy, give_way, one_in, percent};
use crate::round::MOST_ACTORS;
use crate::schedule::KeyWatch;
use crate::server::Locals;
use crate::support::sized;
use crate::ticket::{TaskPanic, run_or_drop};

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
    pub locals: Locals,
    pub owner: Mutex<Option<Pool>>,
    pool: OnceLock<SharedPool>,
}

/// What the checks need to know. A flag or a ceiling is raised before the call that it excuses.
#[derive(Debug, Default)]
pub struct Signs {
    pub closing: AtomicBool,
    pub stopping: AtomicBool,
    /// The highest limits that the pool has had.
    pub thread_ceiling: AtomicUsize,
    pub queue_ceiling: AtomicUsize,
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
            queue_ceiling: plan.queue.1.into(),
            ..Signs::default()
        };
        let (ledger, locals, owner, pool) = Default::default();
        let rig = Arc::new(Rig { plan, ledger, signs, locals, owner, pool });
        let plan = &rig.plan;
        let mut builder = sized(plan.size.0, plan.size.1, plan.queue.0)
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
        if !percent(self.plan.faults.starts) {
            let seed = fastrand::u64(..);
            return thread::Builder::new().name(worker.name().to_owned()).spawn(move || {
                fastrand::seed(seed);
                worker.run();
            });
        }
        self.ledger.failed_starts.add(1);
        // A slow failure gives others the time to count on this thread.
        if one_in(2) {
            give_way();
        }
        match fastrand::u8(..4) {
            0 => resume_unwind(Box::new(Fault)),
            1 => {
                self.ledger.false_starts.add(1);
                thread::Builder::new().name("false-start".to_owned()).spawn(|| drop(worker))
            }
            _ => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    pub fn check_limits(&self) {
        let gone = self.ledger.unlimited_gone.get();
        let stats = self.pool().stats();
        let (plan, threads) = (&self.plan, self.signs.thread_ceiling.load(Relaxed));
        assert!(
            stats.active <= stats.threads && stats.threads <= stats.largest_threads,
            "{stats:?}"
        );
        assert!(stats.largest_threads <= threads, "too many threads: {stats:?}");
        assert!(stats.delayed <= plan.max_delayed, "too many delayed: {stats:?}");

        let most = (self.signs.queue_ceiling.load(Relaxed) as u64)
            .saturating_add(self.most_beyond_capacity(gone, threads as u64));
        assert!(stats.queued as u64 <= most, "more than {most} queued: {stats:?}");
    }

    /// `gone` is [`Ledger::unlimited_gone`], from before the queue's length was read.
    fn most_beyond_capacity(&self, gone: u64, threads: u64) -> u64 {
        let Rig { plan, ledger, .. } = self;
        let unlimited = ledger.unlimited.get();
        // Each of them that has passed may have taken a free thread, or let in a blocked submitter.
        let passed =
            unlimited + ledger.ticks.get() + ledger.periodic.get() * ledger.failed_starts.get();
        // But to let in the n-th of those that are ready together, n tasks must pass it.
        let let_in = match plan.has_any(&[Move::Key, Move::Group, Move::Nest]) {
            true => passed,
            false => passed.min((2 * passed).isqrt() + MOST_ACTORS as u64 + threads),
        };
        // These take away the free thread for which a task was accepted.
        let loses_threads = plan.has_any(&[Move::Resize, Move::Pause, Move::SetSizing])
            || plan.sizing.is_some()
            || ledger.failed_starts.get() > 0;
        // `DiscardOldest` may put a task with a busy key in place of one that a thread was free for,
        // and it queues one task even if all the slots are reserved. Those submitters still come in.
        let discards_oldest =
            plan.policy == Policy::DiscardOldest || plan.has_any(&[Move::SetPolicy]);
        let loses_threads = loses_threads || (discards_oldest && plan.has_any(&[Move::Key]));
        let lost_threads = if loses_threads { threads } else { 0 };
        // An audit may reset the counts while a hook is here. Then they give no bound.
        let Some(outstanding) = unlimited.checked_sub(gone) else { return u64::MAX };
        outstanding
            + let_in
            + lost_threads
            + ledger.false_starts.get()
            + u64::from(discards_oldest) * MOST_ACTORS as u64
    }

    /// Drops the pool, unless a round has, and checks that it leaves nothing.
    pub fn close(self: Arc<Self>) {
        self.signs.closing.store(true, Relaxed);
        drop(self.owner.lock().unwrap().take());
        self.pool().wait_terminated();
        assert_eq!(self.pool().state(), State::Terminated);
        assert_eq!(self.signs.terminations.get(), 1, "calls of on_terminated");
        let name = self.pool().name();
        let workers: usize = (1..=9).map(|digit| threads_named(&format!("{name}-{digit}"))).sum();
        assert_eq!((self.pool().stats().threads, workers), (0, 0));
        // Nothing joins the threads of a `close`, or the timer of a task that outlives its pool.
        crate::support::until("its other threads have exited", || threads_named(name) == 0);
        crate::support::until("nothing holds the hooks", || Arc::strong_count(&self) == 1);
    }

    pub fn describe(&self) -> String {
        let Rig { plan, ledger, signs, .. } = self;
        format!("{plan:?}\n{ledger:?}\n{signs:?}\n{}", self.pool().snapshot())
    }
}
