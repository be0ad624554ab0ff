//! A round in which a load keeps a pool full, and one submitter must still get in.
//!
//! It counts tasks, not time. Once too many have passed the submitter, each later one holds its
//! thread. No more room appears then, so the submitter gets in only if its room is kept already.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use ebbpool::{OnFull, Priority, Queue, SharedPool, TaskBuilder};

use crate::footprint::PASSING;
use crate::ledger::Count;
use crate::plan::{give_way, one_in, pick, some};
use crate::support::{HOUR, sized, until};
use crate::watchdog;

/// How many tasks may start while the submitter waits for room. The queue holds far fewer.
const MOST_BEFORE_ROOM: u64 = 100;
/// How many may start while its task is queued. A priority is passed over 64 times at most.
const MOST_BEFORE_START: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    /// Another thread takes any room that it can get.
    Outside,
    /// Another thread submits to a pool that discards its oldest task when it is full.
    Discarding,
    /// Each task submits the next, and then works.
    SubmitThenWork,
    WorkThenSubmit,
    /// Each task submits the next with a delay.
    Delayed,
    Periodic,
}

#[derive(Debug)]
struct Load {
    pool: SharedPool,
    source: Source,
    priority: Priority,
    /// Set once the submitter is known to be waiting.
    is_counting: AtomicBool,
    is_accepted: AtomicBool,
    is_over: AtomicBool,
    before_room: Count,
    /// Tasks that have started since the submit returned.
    after_room: Count,
}

impl Load {
    fn task(&self) -> TaskBuilder<'_> {
        self.pool.task().priority(self.priority)
    }

    fn work(&self) {
        if self.is_accepted.load(Relaxed) {
            self.after_room.add(1);
        } else if self.is_counting.load(Relaxed) && self.before_room.add(1) > MOST_BEFORE_ROOM {
            until("the submitter that tasks have passed gets in", || {
                self.is_accepted.load(Relaxed)
            });
        }
        give_way();
    }

    /// Adds one task, which keeps itself going unless its source is another thread.
    fn add(self: &Arc<Self>) {
        if self.is_over.load(Relaxed) {
            return;
        }
        let load = Arc::clone(self);
        let run = move || {
            if matches!(load.source, Source::SubmitThenWork | Source::Delayed) {
                load.add();
            }
            load.work();
            if load.source == Source::WorkThenSubmit {
                load.add();
            }
        };
        // A full pool may refuse it, and so may the drop at the end of the round.
        _ = match self.source {
            Source::Outside => self.task().try_execute(run),
            Source::Discarding | Source::SubmitThenWork | Source::WorkThenSubmit => {
                self.task().execute(run)
            }
            Source::Delayed => self.task().delay(Duration::from_micros(1)).execute(run),
            Source::Periodic => self.task().at_fixed_rate(Duration::from_micros(10), run).map(drop),
        };
    }
}

/// Awaits a future as a busy runtime would, so that the load can go for the room first.
fn poll_late<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    futures_executor::block_on(poll_fn(|context| {
        (0..4).for_each(|_| give_way());
        future.as_mut().poll(context)
    }))
}

pub fn play() {
    use {Priority::*, Source::*};
    let source = pick(&[Outside, Discarding, SubmitThenWork, WorkThenSubmit, Delayed, Periodic]);
    let (is_outside, discards) = (matches!(source, Outside | Discarding), source == Discarding);
    let (threads, capacity) = (pick(&[1, 1, 2, 3]), pick(&[usize::from(discards), 1, 2, 5]));
    let on_full = if discards { OnFull::DiscardOldest } else { OnFull::Block };
    let queue = if capacity == 0 { Queue::HandOff } else { Queue::Bounded(capacity) };
    let pool = sized(threads, threads, queue).on_full(on_full).name(PASSING).build().unwrap();
    let load = Arc::new(Load {
        pool: pool.share(),
        source,
        priority: pick(&[Normal, High]),
        is_counting: AtomicBool::new(false),
        is_accepted: AtomicBool::new(false),
        is_over: AtomicBool::new(false),
        before_room: Count::default(),
        after_room: Count::default(),
    });
    let _watch = watchdog::watch({
        let load = Arc::clone(&load);
        move || format!("in a check of progress: {load:?}\n{}", load.pool.snapshot())
    });

    // From inside, where the capacity is no limit.
    let (first, tasks) = (Arc::clone(&load), some(4));
    pool.submit(move || (0..tasks).for_each(|_| first.add())).unwrap().join().unwrap();

    let (way, priority, has_key) = (fastrand::u8(..4), pick(&[Low, Normal]), one_in(3));
    let submit = || {
        let task = pool.task().priority(priority);
        let task = if has_key { task.key(0) } else { task };
        let seen = Arc::clone(&load);
        let run = move || seen.after_room.get();
        let handle = match way {
            0 if !discards => task.submit(run),
            1 => task.submit_timeout(HOUR, run),
            2 => futures_executor::block_on(task.submit_async(run)),
            _ => poll_late(task.submit_async(run)),
        };
        load.is_accepted.store(true, Relaxed);
        let result = handle.unwrap().join();
        if discards { result.unwrap_or(0) } else { result.unwrap() }
    };
    let passed = thread::scope(|scope| {
        let fill = || (0..threads + capacity).for_each(|_| load.add());
        if is_outside {
            fill();
        }
        let submitter = scope.spawn(submit);
        while !submitter.is_finished() {
            // The load never blocks, so this can only be the submitter.
            if !load.is_counting.load(Relaxed) && pool.stats().blocked > 0 {
                load.is_counting.store(true, Relaxed);
            }
            if is_outside {
                fill();
            }
            give_way();
        }
        submitter.join().unwrap()
    });
    // With more threads, the one that has taken the task may stall while the others go on.
    assert!(threads > 1 || passed <= MOST_BEFORE_START, "{passed} tasks passed a queued one");
    load.is_over.store(true, Relaxed);
}
