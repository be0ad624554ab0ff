//! `run`, `close`, async groups and the limit for each key.

use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use ebbpool::{
    Builder, Job, JoinErrorKind, Pool, RunErrorKind, SharedPool, State, SubmitErrorKind,
};

use crate::support::*;

/// It hangs unless the drop removes the task or signals it.
#[test]
fn a_dropped_run_against_take() {
    race(3, &[0, 1], || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        let probe = drops.probe();
        let mut run = Box::pin(pool.run(|| (ebbpool::sleep(HOUR), probe)));
        assert!(Gate::new().poll(run.as_mut()).is_pending());
        drop(run);
        wind_up();
        pool.shutdown();
        pool.wait_terminated();
        let stats = pool.stats();
        assert_eq!((drops.get(), stats.cancelled + stats.completed), (1, 1));
        stats.cancelled
    });
}

#[test]
fn close_against_run() {
    race(3, &[Ok(7), Err(RunErrorKind::Shutdown)], || {
        let pool = asleep(single(4));
        let caller = beside(&pool, |pool| block_on(pool.run(|| 7)).map_err(|error| error.kind()));
        pool.close(HOUR).unwrap();
        assert_eq!(pool.state(), State::Terminated);
        wind_up();
        caller.join().unwrap()
    });
}

#[test]
fn close_against_the_submit_that_starts_the_first_thread() {
    race(3, &[(Ok(()), 1), (Err(SubmitErrorKind::Shutdown), 0)], || {
        let (pool, runs) = (cold(single(4)), Tally::new());
        let task = runs.bumper();
        let submitter = beside(&pool, |pool| answer(pool.execute(task)));
        pool.close(HOUR).unwrap();
        let runs = runs.get();
        wind_up();
        (submitter.join().unwrap(), runs)
    });
}

#[test]
fn close_waits_for_a_subtask() {
    check(2, || {
        let (pool, runs) = (asleep(Pool::fixed(2)), Tally::new());
        let (own, subtask) = (pool.share(), runs.bumper());
        pool.execute(move || own.execute(subtask).unwrap()).unwrap();
        pool.close(HOUR).unwrap();
        assert_eq!(runs.get(), 1);
        wind_up();
    });
}

/// Each ending is how many tasks were running, and how many came back.
#[test]
fn the_limit_against_take_and_finish() {
    race(3, &[None, Some((0, 1)), Some((1, 0)), Some((0, 0))], || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        pool.execute(runs.bumper()).unwrap();
        let result = pool.close(BRIEF);
        wind_up();
        pool.wait_terminated();
        let ending = result.err().map(|unfinished| {
            let (running, jobs) = (unfinished.running(), unfinished.into_jobs());
            (running, jobs.into_iter().map(Job::run).count())
        });
        assert_eq!(runs.get(), 1);
        ending
    });
}

#[test]
fn the_limit_against_a_subtask() {
    race(
        3,
        &[Ok(Ok(())), Ok(Err(JoinErrorKind::Shutdown)), Err(SubmitErrorKind::Shutdown)],
        || {
            let (pool, gate) = (asleep(single(4)), Gate::new());
            let (own, hold) = (pool.share(), gate.hold());
            let parent = move || {
                hold();
                answer(own.submit(|| ())).map(|subtask| outcome(subtask.join()))
            };
            let parent = set_up(|| pool.submit(parent).unwrap());
            gate.open();
            drop(pool.close(Duration::ZERO));
            wind_up();
            pool.wait_terminated();
            parent.join().unwrap()
        },
    );
}

/// It hangs if the drop waits, or if the signal is lost.
#[test]
fn the_limit_signals_a_stuck_task_and_the_drop_leaves_it() {
    check(4, || {
        let (pool, gate) = (cold(single(4)), Gate::new());
        let (shared, hold) = (pool.share(), gate.hold());
        let stuck = pool.submit(move || (ebbpool::sleep(HOUR), hold()).0).unwrap();
        assert_eq!(pool.close(BRIEF).unwrap_err().running(), 1);
        drop(pool);
        gate.open();
        wind_up();
        assert!(stuck.join().unwrap().is_err());
        shared.wait_terminated();
    });
}

/// The close has returned before its limit, so only the drop can send the signal.
#[test]
fn the_drop_signals_a_task_that_closed_its_own_pool() {
    check(3, || {
        let (pool, closed) = (cold(single(4)), Gate::new());
        let (own, has_closed) = (pool.share(), closed.opener());
        let task = move || {
            own.close(BRIEF).unwrap();
            has_closed();
            ebbpool::sleep(HOUR)
        };
        let (handle, shared) = (pool.submit(task).unwrap(), pool.share());
        closed.wait();
        drop(pool);
        assert_eq!(handle.join().unwrap(), Err(ebbpool::Cancelled));
        wind_up();
        shared.wait_terminated();
    });
}

/// Both reach the limit. The drop would discard the job that the close must hand back.
#[test]
fn the_drop_leaves_the_jobs_to_a_close_in_progress() {
    check(3, || {
        let (pool, gate) = full();
        let shared = pool.share();
        let mut close = Box::pin(shared.close_async(BRIEF));
        let first_poll = Gate::new().poll(close.as_mut());
        drop(pool);
        let result = match first_poll {
            Poll::Ready(result) => result,
            Poll::Pending => block_on(close),
        };
        assert_eq!(result.unwrap_err().into_jobs().len(), 1);
        wind_up();
        gate.open();
        shared.wait_terminated();
    });
}

#[test]
fn the_drop_keeps_the_earlier_limit_against_a_later_close() {
    check(2, || {
        let (pool, gate) = busy(single(4));
        set_up(|| pool.close(BRIEF).unwrap_err());
        let patient = beside(&pool, |pool| pool.close(HOUR).unwrap());
        drop(pool);
        wind_up();
        gate.open();
        patient.join().unwrap();
    });
}

#[test]
fn close_async_against_finish() {
    check(3, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        pool.execute(runs.bumper()).unwrap();
        block_on(pool.close_async(HOUR)).unwrap();
        assert_eq!((runs.get(), pool.state()), (1, State::Terminated));
        wind_up();
    });
}

#[test]
fn an_async_group_yields_each_result_once() {
    race(2, &[[1, 2], [2, 1]], || {
        let pool = asleep(Pool::fixed(2));
        let mut group = pool.group();
        // The first await visits the members in a random order, which loom could not repeat.
        assert!(block_on(group.next_async()).is_none());
        (1..=2).for_each(|number| block_on(group.submit_async(move || number)).unwrap());
        let results = [(); 2].map(|()| block_on(group.next_async()).unwrap().unwrap());
        assert!(group.is_empty());
        wind_up();
        results
    });
}

#[test]
fn a_dropped_next_against_completion() {
    race(4, &[true, false], || {
        let pool = asleep(single(4));
        let mut group = pool.group();
        group.submit(|| 7).unwrap();
        let first = Gate::new().poll(pin!(group.next_async()));
        let was_ready = first.is_ready();
        let result = match first {
            Poll::Ready(result) => result,
            Poll::Pending => block_on(group.next_async()),
        };
        assert_eq!(result.unwrap().unwrap(), 7);
        wind_up();
        was_ready
    });
}

/// Ends a member of a group whose waker blocks. The job behind it must be left for the other worker.
fn end_a_member_whose_waker_blocks(is_awaited_before_the_submit: bool) {
    let (pool, other_ends) = busy(Pool::fixed(2));
    let (mut group, member_ends, waker_returns) = (pool.group(), Gate::new(), Gate::new());
    if is_awaited_before_the_submit {
        assert!(block_on(group.next_async()).is_none());
    }
    set_up(|| group.submit(member_ends.hold()).unwrap());
    set_up(|| waker_returns.hold_its_waker(pin!(group.next_async())));
    let behind = set_up(|| pool.submit(|| ()).unwrap());
    member_ends.open();
    other_ends.open();
    behind.join().unwrap();
    wind_up();
    waker_returns.open();
}

#[test]
fn the_waker_of_a_group_holds_up_no_job() {
    check(2, || end_a_member_whose_waker_blocks(false));
    check(2, || end_a_member_whose_waker_blocks(true));
}

/// A task of key 1 waits at the gate, and `limit` more are queued behind it.
fn with_full_key(builder: Builder, limit: usize) -> (Pool, Gate) {
    let (pool, gate) = (asleep(builder.max_queued_per_key(limit)), Gate::new());
    set_up(|| pool.task().key(1).execute(gate.hold()).unwrap());
    set_up(|| (0..limit).for_each(|_| pool.task().key(1).execute(|| ()).unwrap()));
    (pool, gate)
}

#[test]
fn the_end_of_a_task_lets_in_a_submitter_of_its_key() {
    check(3, || {
        let (pool, gate) = with_full_key(single(4), 0);
        gate.open();
        pool.task().key(1).submit(|| ()).unwrap().join().unwrap();
        wind_up();
    });
}

/// A task with no key ends, and one of key 1 starts. That does not end until the submitter is in.
fn start_the_task_that_fills_a_key(first_is_awaited: bool) {
    let (pool, first, second) = (asleep(single(4).max_queued_per_key(1)), Gate::new(), Gate::new());
    let mut handle = set_up(|| pool.submit(first.hold()).unwrap());
    if first_is_awaited {
        set_up(|| assert!(Gate::new().poll(Pin::new(&mut handle)).is_pending()));
    }
    set_up(|| pool.task().key(1).execute(second.hold()).unwrap());
    first.open();
    pool.task().key(1).execute(|| ()).unwrap();
    wind_up();
    second.open();
}

#[test]
fn the_start_of_a_task_lets_in_a_submitter_of_its_key() {
    check(4, || start_the_task_that_fills_a_key(false));
    // After a task that is awaited, a worker takes its next job in a step of its own.
    check(4, || start_the_task_that_fills_a_key(true));
}

#[test]
fn a_cancel_lets_in_a_submitter_of_its_key() {
    check(4, || {
        let (pool, gate) = busy(single(4).max_queued_per_key(1));
        let queued = set_up(|| pool.task().key(1).submit(|| ()).unwrap());
        spawn(move || queued.cancel());
        pool.task().key(1).execute(|| ()).unwrap();
        wind_up();
        gate.open();
    });
}

#[test]
fn two_submitters_against_the_last_place_of_a_key() {
    race(4, &[[true, false], [false, true]], || {
        let (pool, gate) = busy(single(4).max_queued_per_key(1));
        // The key is new, so they also race to give it a lane.
        let submit = |pool: &SharedPool| pool.task().key("key").try_execute(|| ()).is_ok();
        let other = beside(&pool, submit);
        let answers = [submit(&pool), other.join().unwrap()];
        wind_up();
        gate.open();
        answers
    });
}

#[test]
fn a_dropped_future_passes_the_place_of_its_key_on() {
    check(3, || {
        let (pool, gate) = with_full_key(single(4), 1);
        let mut first = Box::pin(pool.task().key(1).submit_async(|| ()));
        set_up(|| assert!(Gate::new().poll(first.as_mut()).is_pending()));
        let second = set_up(|| beside(&pool, |pool| pool.task().key(1).execute(|| ()).unwrap()));
        gate.open();
        drop(first);
        second.join().unwrap();
        wind_up();
    });
}

#[test]
fn a_submitter_at_its_limit_holds_up_no_other() {
    check(3, || {
        let (pool, gate) = with_full_key(Pool::fixed(2).queue(ebbpool::Queue::Bounded(1)), 0);
        let waiting = beside(&pool, |pool| pool.task().key(1).execute(|| ()).unwrap());
        pool.submit(|| ()).unwrap().join().unwrap();
        wind_up();
        gate.open();
        waiting.join().unwrap();
    });
}

/// Loom reports a race on the tally unless the first value is dropped before the second is made.
#[test]
fn a_submit_against_the_only_thread_dropping_its_value() {
    check(3, || {
        let pool = cold(single(1).core_timeout(true).keep_alive(std::time::Duration::ZERO));
        let (uses, gate) = (Tally::new(), Gate::new());
        let tally = uses.clone();
        let local = ebbpool::WorkerLocal::new(move || Ok::<_, ()>((tally.bump(), tally.probe())));
        let query = move || local.with(|_| Ok(())).unwrap();
        let (first, hold) = (query.clone(), gate.hold());
        set_up(|| pool.execute(move || _ = (first(), hold())).unwrap());
        gate.open();
        pool.submit(query).unwrap().join().unwrap();
        wind_up();
        drop(pool);
        assert!(matches!(uses.get(), 2 | 4));
    });
}
