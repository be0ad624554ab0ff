//! Checks the queue's length against its capacity, with `max_wait` and `max_queued_per_key`.
//!
//! A pool may go beyond its capacity only for a few causes. Each holds an [`Excuse`] while it can act.
//! The rule is that, between any two readings, the queue grows beyond its capacity by no more than
//! the excuses that were open between them. So an excuse that has ended gives no slack after the next
//! reading, except for the excess that this reading really found.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ebbpool::{OnFull, Queue, SharedPool, Snapshot};

use crate::ledger::Count;
use crate::plan::MOST_THREADS;
use crate::round::MOST_ACTORS;

/// Stands for a capacity with no limit. No round has so many tasks.
const NO_LIMIT: i64 = 1 << 24;
const NOT_SUBMITTING: i64 = i64::MAX;

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    /// A task that may be queued in a full pool.
    Task,
    /// A failed start, or a change of the settings. It may take away the free threads for which tasks were
    /// accepted, or the room that was kept for each actor.
    LostRoom,
    /// A change to this queue. A later change may leave all its tasks beyond the capacity.
    NewQueue(Queue),
}

impl Cause {
    /// How many tasks it may add.
    fn tasks(self) -> i64 {
        match self {
            // Itself, and two submitters that it overtakes: the pool's first, and its key's first.
            Cause::Task => 3,
            Cause::LostRoom => MOST_THREADS.max(MOST_ACTORS) as i64,
            Cause::NewQueue(queue) => capacity_of(queue) + Cause::LostRoom.tasks(),
        }
    }
}

fn capacity_of(queue: Queue) -> i64 {
    match queue {
        Queue::HandOff => 0,
        Queue::Bounded(tasks) => tasks as i64,
        _ => NO_LIMIT,
    }
}

/// The capacity, as far as `max_wait` is sure to lower it. Any wait but zero depends on timing.
fn capacity_in(snapshot: &Snapshot) -> i64 {
    let capacity = capacity_of(snapshot.queue);
    match snapshot.max_wait {
        // `DiscardOldest` keeps the newest task if there is no older one to drop.
        Some(wait) if wait.is_zero() => {
            capacity.min(matches!(snapshot.on_full, OnFull::DiscardOldest).into())
        }
        _ => capacity,
    }
}

/// Threads for which a task may have been accepted, though the pool does not let them take it now.
fn threads_held_back(snapshot: &Snapshot) -> i64 {
    let is_paused_hand_off = snapshot.paused && snapshot.queue == Queue::HandOff;
    match snapshot.auto_size || is_paused_hand_off {
        true => snapshot.max_threads.saturating_sub(snapshot.stats.active) as i64,
        false => 0,
    }
}

#[derive(Debug)]
pub struct QueueWatch {
    /// The tasks of all the excuses that have begun, and of those that have ended.
    begun: AtomicI64,
    ended: AtomicI64,
    /// The least, over all readings, of the length allowed then less what had `ended` before.
    base: AtomicI64,
    /// For each actor, what had `ended` when it was last known not to be waiting for room.
    actors: [AtomicI64; MOST_ACTORS],
}

impl QueueWatch {
    pub fn new(queue: Queue) -> Arc<QueueWatch> {
        Arc::new(QueueWatch {
            begun: 0.into(),
            ended: 0.into(),
            base: capacity_of(queue).into(),
            actors: [NOT_SUBMITTING; MOST_ACTORS].map(AtomicI64::new),
        })
    }

    /// Call it before the cause can act.
    pub fn excuse(self: &Arc<Self>, cause: Cause) -> Excuse {
        self.begun.fetch_add(cause.tasks(), Relaxed);
        Excuse { watch: Arc::clone(self), cause, open: AtomicI64::new(cause.tasks()) }
    }

    /// The actor is not waiting for room now, but may do so next.
    pub fn before_submit(&self, actor: usize) {
        self.actors[actor].store(self.ended.load(Relaxed), Relaxed);
    }

    pub fn after_submits(&self, actor: usize) {
        self.actors[actor].store(NOT_SUBMITTING, Relaxed);
    }

    /// Whether an excuse has been open during the actor's submit.
    pub fn may_be_overtaken(&self, actor: usize) -> bool {
        self.actors[actor].load(Relaxed) < self.begun.load(Relaxed)
    }

    /// Takes a reading and checks it. Readings may overlap, and may nest.
    pub fn check(&self, pool: &SharedPool) -> Snapshot {
        let (base, ended) = (self.base.load(Acquire), self.ended.load(Acquire));
        let overtaken = (0..MOST_ACTORS).filter(|&actor| self.may_be_overtaken(actor)).count();
        let snapshot = pool.snapshot();
        let (queued, capacity) = (snapshot.stats.queued as i64, capacity_in(&snapshot));
        let most = base + self.begun.load(Relaxed) + threads_held_back(&snapshot);
        assert!(queued <= most, "more than {most} tasks are queued:\n{snapshot}");
        // An overtaken submitter may come in long after the excuse has ended.
        self.base.fetch_min(queued.max(capacity) + overtaken as i64 - ended, Release);

        // Any idle hand-off would count as full.
        let is_full = queued > 0 || snapshot.stats.active >= snapshot.max_threads;
        QUEUE_CHECKS.count(is_full && queued == capacity && most == capacity);
        snapshot
    }
}

/// It ends when it is dropped, if not before.
#[derive(Debug)]
pub struct Excuse {
    watch: Arc<QueueWatch>,
    cause: Cause,
    /// Its tasks, or zero once it has ended.
    open: AtomicI64,
}

thread_local!(static FAILED_START: RefCell<Option<Excuse>> = const { RefCell::new(None) });

impl Excuse {
    pub fn end(&self) {
        self.watch.ended.fetch_add(self.open.swap(0, Relaxed), Release);
    }

    /// The cause has acted, and may act once more.
    pub fn renew(&self) {
        drop(self.watch.excuse(self.cause));
    }

    /// The pool gives up a failed start after the factory has returned, on the same thread, and tells
    /// nobody. So this ends at that thread's next start, task or move, or when the thread ends.
    pub fn keep_for_failed_start(self) {
        FAILED_START.set(Some(self));
    }

    pub fn end_failed_start() {
        FAILED_START.take();
    }
}

impl Drop for Excuse {
    fn drop(&mut self) {
        self.end();
    }
}

/// How many checks the run has made, and how many of them one more task would have failed.
pub struct Tally {
    all: Count,
    exact: Count,
}

pub static QUEUE_CHECKS: Tally = Tally::new();
pub static KEY_CHECKS: Tally = Tally::new();

impl Tally {
    const fn new() -> Tally {
        Tally { all: Count::new(), exact: Count::new() }
    }

    pub fn count(&self, is_exact: bool) {
        self.all.add(1);
        self.exact.add(usize::from(is_exact));
    }

    pub fn has_exact(&self) -> bool {
        self.exact.get() > 0
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} checks, {:?} of them full and with no slack", self.all, self.exact)
    }
}
