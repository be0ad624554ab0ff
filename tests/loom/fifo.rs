//! The queue's slots and blocks, on their way between its two ends. Here a block has two slots.

use ebbpool::CancelOutcome::Removed;
use ebbpool::{Pool, TaskHandle};

use crate::support::*;

/// Queues a task for each letter, which logs that letter.
fn queue_up(pool: &Pool, log: &Log, letters: &str) -> Vec<TaskHandle<()>> {
    letters.chars().map(|letter| pool.submit(log.writer(letter)).unwrap()).collect()
}

/// A worker that is between tasks takes the next with no lock that the submitter holds.
#[test]
fn a_push_publishes_its_slot() {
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
fn a_block_is_reused_only_once_it_has_been_read() {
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

/// The third removal moves the first task, whose own cancel must still find it.
#[test]
fn cancel_against_compaction() {
    check(5, || {
        let ((pool, gate), log) = (busy(single(8)), Log::new());
        let mut handles = set_up(|| queue_up(&pool, &log, "abcde"));
        set_up(|| handles.drain(1..3).for_each(|handle| _ = handle.cancel()));
        let moved = handles.remove(0);
        let rival = spawn(move || moved.cancel());
        assert_eq!((handles[0].cancel(), rival.join().unwrap()), (Removed, Removed));
        assert_eq!(pool.stats().queued, 1);
        wind_up();
        gate.open();
        drop(pool);
        assert_eq!(log.read(), "e");
    });
}

#[test]
fn compaction_against_take_and_push() {
    race(2, &["aef".to_owned(), "adef".to_owned()], || {
        let ((pool, gate), log) = (busy(single(16)), Log::new());
        let mut handles = set_up(|| queue_up(&pool, &log, "abcde"));
        set_up(|| handles.drain(1..3).for_each(|handle| _ = handle.cancel()));
        let victim = handles.remove(1);
        let canceller = spawn(move || victim.cancel());
        gate.open();
        pool.submit(log.writer('f')).unwrap().join().unwrap();
        wind_up();
        assert_eq!(canceller.join().unwrap() == Removed, !log.read().contains('d'));
        log.read()
    });
}
