//! A round of tiny tasks at full speed, where the submitters and the workers take their fast paths.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use ebbpool::{CancelOutcome, Growth, Queue, SharedPool};

use crate::capacity::QueueWatch;
use crate::footprint::PASSING;
use crate::plan::{one_in, pick, random_keep_alive, random_size, some};
use crate::support::{race, rounds, sized, until};
use crate::watchdog;

const MOST_PRODUCERS: usize = 4;
/// Each producer submits up to two to this power.
const BITS: usize = rounds(14, 18);

/// How many times each task has met a fate. It is static so that a task need capture only its number.
static FATES: [[AtomicU8; 1 << BITS]; MOST_PRODUCERS] =
    [const { [const { AtomicU8::new(0) }; 1 << BITS] }; MOST_PRODUCERS];

fn settle(producer: usize, task: usize) {
    FATES[producer][task].fetch_add(1, Relaxed);
}

/// Returns how many tasks there were.
pub fn play() -> u64 {
    let (core, max) = random_size();
    let queue = pick(&[Queue::Bounded(64), Queue::Bounded(1024), Queue::Unbounded]);
    let growth = if queue == Queue::Unbounded { Growth::ThreadsFirst } else { Growth::QueueFirst };
    let builder = sized(core, max, queue).growth(growth).keep_alive(random_keep_alive());
    let pool = builder.name(PASSING).build().unwrap();
    let shared = pool.share();
    let _watch = watchdog::watch(move || format!("in a flood\n{}", shared.snapshot()));

    let producers = fastrand::usize(1..=MOST_PRODUCERS);
    let (each, stops, seed) = (some(4) << (BITS - 4), one_in(3), fastrand::u64(..));
    let (odd_one_in, outside) = (pick(&[2, 100, u32::MAX]), AtomicUsize::new(0));
    let watch = QueueWatch::new(queue);
    race(producers, |producer| {
        fastrand::seed(seed ^ producer as u64);
        let mut unrun = 0;
        for task in 0..each {
            let may_block = producer == 0 && core > 1 && !stops;
            let kind = match task % 1024 {
                1022 if may_block => Kind::Blocking,
                _ if one_in(odd_one_in) => pick(&[Kind::Wide, Kind::Cancelled]),
                _ => Kind::Tiny,
            };
            unrun += usize::from(!offer(&pool, producer, task, kind));
            // Rarely, since a reading takes both of the pool's locks.
            if task % 4096 == 512 {
                watch.check(&pool);
                watchdog::note_progress();
            }
            if stops && producer == 0 && task == each - 100 {
                let jobs = pool.shutdown_now();
                unrun += jobs.len();
                jobs.into_iter().for_each(ebbpool::Job::run);
            }
        }
        outside.fetch_add(unrun, Relaxed);
    });

    let fates = || FATES[..producers].iter().flat_map(|fates| &fates[..each]);
    let mut unsettled = fates().peekable();
    watchdog::until("every task has met a fate", || {
        while unsettled.next_if(|fate| fate.load(Relaxed) > 0).is_some() {}
        unsettled.peek().is_none()
    });
    pool.wait_idle();
    assert!(fates().all(|fate| fate.swap(0, Relaxed) == 1), "a task met two fates");
    let (stats, total) = (pool.stats(), (producers * each) as u64);
    assert_eq!(stats.completed + outside.into_inner() as u64, total);
    assert!(stats.largest_threads <= max);
    total
}

#[derive(Clone, Copy)]
enum Kind {
    Tiny,
    /// Too large for a slot of the queue.
    Wide,
    Cancelled,
    /// It holds its thread until the producer's next task has run, on a thread that must notice it.
    Blocking,
}

/// Returns whether the pool kept the task.
fn offer(pool: &SharedPool, producer: usize, task: usize, kind: Kind) -> bool {
    let run = move || settle(producer, task);
    let copies = [task; 5];
    let next_has_run = move || FATES[producer][task + 1].load(Relaxed) > 0;
    let kept = match kind {
        Kind::Tiny => pool.execute(run).is_ok(),
        Kind::Wide => {
            pool.execute(move || settle(producer, copies.iter().sum::<usize>() / 5)).is_ok()
        }
        Kind::Cancelled => {
            pool.submit(run).is_ok_and(|handle| handle.cancel() != CancelOutcome::Removed)
        }
        Kind::Blocking => {
            let block = move || {
                until("a free thread takes the next task", next_has_run);
                run();
            };
            pool.execute(block).is_ok()
        }
    };
    if !kept {
        run();
    }
    kept
}
