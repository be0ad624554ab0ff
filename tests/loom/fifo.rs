//! The queue's entries and segments, on their way between its two ends. Here a segment has two entries.

use ebbpool::CancelOutcome::Removed;
use ebbpool::{Pool, TaskHandle};

use crate::support::*;

/// Queues tasks that log `a`, `b` and `c`, with so many cancelled ones after the first that one more
/// removal compacts the queue.
fn with_holes(pool: &Pool, log: &Log) -> [TaskHandle<()>; 3] {
    let submit = |letter| pool.submit(log.writer(letter)).unwrap();
    let (a, holes, b, c) = (submit('a'), ['-'; 4].map(submit), submit('b'), submit('c'));
    holes.iter().for_each(|hole| _ = hole.cancel());
    [a, b, c]
}

/// A worker that is between tasks takes the next with no lock that the submitter holds.
#[test]
fn a_push_publishes_its_entry() {
    check(3, || {
        let ((pool, gate), runs, done) = (busy(single(8)), Tally::new(), Gate::new());
        set_up(|| pool.execute(|| ()).unwrap());
        gate.open();
        runs.bump();
        pool.execute(runs.bumper()).unwrap();
        pool.execute(done.opener()).unwrap();
        done.wait();
        assert_eq!(runs.get(), 2);
        wind_up();
    });
}

#[test]
fn a_segment_is_reused_only_once_it_has_been_read() {
    check(2, || {
        let ((pool, gate), log, done) = (busy(single(16)), Log::new(), Gate::new());
        let push = |letter| pool.execute(log.writer(letter)).unwrap();
        set_up(|| "abc".chars().for_each(push));
        gate.open();
        "def".chars().for_each(push);
        pool.execute(done.opener()).unwrap();
        done.wait();
        assert_eq!(log.read(), "abcdef");
        wind_up();
    });
}

/// Cancelling `b` moves `a`, whose own cancel must still find it.
#[test]
fn cancel_against_compaction() {
    check(5, || {
        let ((pool, gate), log) = (busy(single(8)), Log::new());
        let [a, b, _] = set_up(|| with_holes(&pool, &log));
        let rival = spawn(move || a.cancel());
        assert_eq!((b.cancel(), rival.join().unwrap()), (Removed, Removed));
        assert_eq!(pool.stats().queued, 1);
        wind_up();
        gate.open();
        drop(pool);
        assert_eq!(log.read(), "c");
    });
}

#[test]
fn compaction_against_take_and_push() {
    race(2, &["acd".to_owned(), "abcd".to_owned()], || {
        let ((pool, gate), log) = (busy(single(16)), Log::new());
        let [_, b, _] = set_up(|| with_holes(&pool, &log));
        let canceller = spawn(move || b.cancel());
        gate.open();
        pool.submit(log.writer('d')).unwrap().join().unwrap();
        wind_up();
        assert_eq!(canceller.join().unwrap() == Removed, !log.read().contains('b'));
        log.read()
    });
}
