//! Delays, expiries, timeouts and periods, and the start and the end of the thread that keeps them.

use ebbpool::JoinErrorKind::{Cancelled, Expired, Shutdown};
use ebbpool::{Pool, SubmitErrorKind, TaskHandle};

use crate::support::*;

#[test]
fn an_earlier_delay_against_the_timer_going_to_sleep() {
    check(3, || {
        let pool = asleep(single(4));
        let distant = pool.task().delay(HOUR).submit(|| ()).unwrap();
        assert_eq!(pool.task().delay(BRIEF).submit(|| 7).unwrap().join().unwrap(), 7);
        wind_up();
        drop(pool);
        assert_eq!(outcome(distant.join()), Err(Shutdown));
    });
}

#[test]
fn a_delay_against_cancel() {
    race(3, &[Ok(()), Err(Cancelled)], || {
        let (pool, drops) = (timed(asleep(single(4))), Tally::new());
        let handle = pool.task().delay(BRIEF).submit(drops.task()).unwrap();
        handle.cancel();
        let ending = outcome(handle.join());
        assert_eq!((drops.get(), pool.stats().delayed), (1, 0));
        wind_up();
        ending
    });
}

#[test]
fn a_delay_against_drop() {
    race(2, &[Ok(()), Err(Shutdown)], || {
        let (pool, drops) = (timed(asleep(single(4))), Tally::new());
        let handle = pool.task().delay(BRIEF).submit(drops.task()).unwrap();
        drop(pool);
        assert!(handle.is_finished() && drops.get() == 1);
        outcome(handle.join())
    });
}

#[test]
fn expiry_against_take() {
    race(2, &[Ok(()), Err(Expired)], || {
        let (pool, drops) = (timed(asleep(single(4))), Tally::new());
        let ending = outcome(pool.task().expires_in(BRIEF).submit(drops.task()).unwrap().join());
        let stats = pool.stats();
        assert_eq!(
            (stats.expired, stats.completed),
            (ending.is_err().into(), ending.is_ok().into())
        );
        wind_up();
        drop(pool);
        assert_eq!(drops.get(), 1);
        ending
    });
}

#[test]
fn expiry_against_cancel() {
    race(2, &[Err(Cancelled), Err(Expired)], || {
        let (pool, drops) = (timed(cold(single(4))), Tally::new());
        pool.pause();
        let handle = pool.task().expires_in(BRIEF).submit(drops.task()).unwrap();
        handle.cancel();
        let ending = outcome(handle.join());
        assert_eq!(pool.stats().queued, 0);
        wind_up();
        drop(pool);
        assert_eq!(drops.get(), 1);
        ending
    });
}

#[test]
fn expiry_against_shutdown_now() {
    race(3, &[(Err(Shutdown), 1), (Err(Expired), 0)], || {
        let (pool, drops) = (timed(cold(single(4))), Tally::new());
        pool.pause();
        let handle = pool.task().expires_in(BRIEF).submit(drops.task()).unwrap();
        let returned = pool.shutdown_now().len();
        let ending = (outcome(handle.join()), returned);
        wind_up();
        drop(pool);
        assert_eq!(drops.get(), 1);
        ending
    });
}

#[test]
fn expiry_against_a_submitter_that_waits_for_room() {
    check(2, || {
        let ((pool, gate), drops) = (full(), Tally::new());
        let pool = timed(pool);
        let handle = pool.task().expires_in(BRIEF).submit(drops.task()).unwrap();
        assert_eq!(outcome(handle.join()), Err(Expired));
        wind_up();
        gate.open();
        drop(pool);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_timeout_against_a_task_going_to_sleep() {
    check(2, || {
        let pool = timed(asleep(single(4)));
        let handle = pool.task().timeout(BRIEF).submit(|| ebbpool::sleep(HOUR)).unwrap();
        assert_eq!(handle.join().unwrap(), Err(ebbpool::Cancelled));
        wind_up();
    });
}

#[test]
fn a_timeout_against_cancel_and_completion() {
    race(3, &[Err(Cancelled), Ok(false), Ok(true)], || {
        let pool = timed(asleep(single(4)));
        let handle = pool.task().timeout(BRIEF).submit(ebbpool::is_cancelled).unwrap();
        handle.cancel();
        let ending = outcome(handle.join());
        wind_up();
        ending
    });
}

#[test]
fn a_timeout_still_comes_after_shutdown() {
    check(2, || {
        let pool = timed(asleep(single(4)));
        let handle = pool.task().timeout(BRIEF).submit(|| ebbpool::sleep(HOUR)).unwrap();
        pool.shutdown();
        assert_eq!(handle.join().unwrap(), Err(ebbpool::Cancelled));
        wind_up();
    });
}

/// Races `end` with a periodic task, and returns its runs. The second waits for `end` to return,
/// so that the model is finite.
fn periodic(end: fn(&Pool, &TaskHandle<()>), reason: ebbpool::JoinErrorKind) -> usize {
    let (pool, ended) = (timed(asleep(single(4))), Gate::new());
    let (runs, drops) = (Tally::new(), Tally::new());
    let (count, probe, hold) = (runs.clone(), drops.probe(), ended.hold());
    let task = move || {
        let _captured = &probe;
        if count.bump() == 2 {
            hold();
        }
    };
    let handle = pool.task().at_fixed_rate(BRIEF, task).unwrap();
    end(&pool, &handle);
    ended.open();
    assert_eq!(outcome(handle.join()), Err(reason));
    let ending = runs.get();
    wind_up();
    pool.wait_idle();
    assert_eq!(pool.stats().delayed, 0);
    drop(pool);
    assert_eq!((runs.get(), drops.get()), (ending, 1));
    ending
}

#[test]
fn a_period_against_cancel() {
    race(3, &[0, 1, 2], || periodic(|_, handle| _ = handle.cancel(), Cancelled));
}

/// The cancel comes once the first run has begun. The second run ends only if it gets the signal.
#[test]
fn a_cancel_reaches_whichever_run_of_a_period_is_the_latest() {
    race(3, &[1, 2], || {
        let (pool, begun, runs) = (timed(asleep(single(4))), Gate::new(), Tally::new());
        let (count, begin) = (runs.clone(), begun.opener());
        let task = move || match count.bump() {
            1 => begin(),
            _ => _ = ebbpool::sleep(HOUR),
        };
        let handle = pool.task().at_fixed_rate(BRIEF, task).unwrap();
        begun.wait();
        handle.cancel();
        assert_eq!(outcome(handle.join()), Err(Cancelled));
        wind_up();
        runs.get()
    });
}

#[test]
fn a_period_against_shutdown() {
    race(2, &[1, 2], || periodic(|pool, _| pool.shutdown(), Shutdown));
}

#[test]
fn a_period_against_shutdown_now() {
    race(2, &[0, 1, 2], || periodic(|pool, _| _ = pool.shutdown_now(), Shutdown));
}

#[test]
fn the_start_of_the_timer_against_termination() {
    race(3, &[Ok(Err(Shutdown)), Err(SubmitErrorKind::Shutdown)], || {
        let terminations = Tally::new();
        let pool = cold(single(4).on_terminated(terminations.bumper()));
        let submitter = beside(&pool, |pool| {
            answer(pool.task().delay(HOUR).submit(|| ())).map(|handle| outcome(handle.join()))
        });
        drop(pool);
        assert_eq!(terminations.get(), 1);
        submitter.join().unwrap()
    });
}

#[test]
fn a_helper_thread_has_ended_before_termination() {
    check(4, || {
        let (drops, log) = (Tally::new(), Log::new());
        let (probe, seen, terminated) = (drops.probe(), drops.clone(), log.writer('t'));
        let builder = single(4)
            .on_slow_task(100 * HOUR, move |_| _ = &probe)
            .on_terminated(move || (seen.get() == 1).then(terminated).unwrap());
        drop(builder.build().unwrap());
        assert_eq!(log.read(), "t");
    });
}
