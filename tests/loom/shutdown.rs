//! Shutting down and dropping, against submits and against the last tasks.

use ebbpool::{Builder, JoinErrorKind, Pool, State, SubmitErrorKind};

use crate::support::*;

type Answer = Result<(), SubmitErrorKind>;

const ANSWERS: &[Answer] = &[Ok(()), Err(SubmitErrorKind::Shutdown)];

/// An accepted task runs before termination, and a refused one never does.
fn submit_while_shutting_down(pool: &Pool) -> Answer {
    let runs = Tally::new();
    let task = runs.bumper();
    let submitter = beside(pool, |pool| answer(pool.execute(task)));
    pool.shutdown();
    assert_eq!(answer(pool.execute(|| ())), Err(SubmitErrorKind::Shutdown));
    pool.wait_terminated();
    let ran = runs.get();
    let answer = submitter.join().unwrap();
    assert_eq!(ran, usize::from(answer.is_ok()));
    answer
}

#[test]
fn submit_against_shutdown() {
    race(3, ANSWERS, || submit_while_shutting_down(&asleep(single(4))));
}

#[test]
fn the_first_thread_start_against_shutdown() {
    race(4, ANSWERS, || submit_while_shutting_down(&cold(single(4))));
}

#[test]
fn submit_against_shutdown_now() {
    let (refused, ran) = ((None, 0), (Some(Ok(())), 0));
    race(2, &[refused, ran, (Some(Err(JoinErrorKind::Shutdown)), 1)], || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        let stopper = beside(&pool, |pool| pool.shutdown_now());
        let result = pool.submit(drops.task()).ok().map(|handle| outcome(handle.join()));
        let returned = stopper.join().unwrap().len();
        wind_up();
        drop(pool);
        assert_eq!(drops.get(), 1);
        (result, returned)
    });
}

#[test]
fn shutdown_now_signals_every_task_that_it_does_not_return() {
    race(2, &[None, Some(Err(ebbpool::Cancelled))], || {
        let pool = cold(single(4));
        beside(&pool, |pool| pool.shutdown_now());
        let handle = pool.submit(|| ebbpool::sleep(HOUR)).ok();
        let ending = handle.map(|handle| handle.join().unwrap());
        wind_up();
        ending
    });
}

#[test]
fn shutdown_now_against_a_callback_being_armed() {
    race(4, &[0, 1], || {
        let pool = asleep(single(4));
        let task = || {
            let called = Gate::new();
            let _guard = ebbpool::on_cancel(called.opener());
            called.wait();
        };
        pool.execute(task).unwrap();
        let returned = pool.shutdown_now().len();
        wind_up();
        returned
    });
}

#[test]
fn a_task_whose_thread_starts_after_shutdown_is_refused() {
    check(3, || {
        let (entered, closed) = (Gate::new(), Gate::new());
        let (enter, hold) = (entered.opener(), closed.hold());
        let pool = cold(single(4).thread_factory(move |worker| {
            let thread = spawn(|| worker.run());
            enter();
            hold();
            Ok(thread)
        }));
        let submitter = beside(&pool, |pool| answer(pool.execute(|| ())));
        entered.wait();
        pool.shutdown();
        closed.open();
        assert_eq!(submitter.join().unwrap(), Err(SubmitErrorKind::Shutdown));
        wind_up();
    });
}

#[test]
fn a_returned_job_runs_while_its_handle_is_joined() {
    check(3, || {
        let ((pool, gate), drops) = (busy(single(4)), Tally::new());
        let probe = drops.probe();
        let handle = set_up(|| pool.submit(|| probe).unwrap());
        let runner = beside(&pool, |pool| pool.shutdown_now().pop().unwrap().run());
        assert_eq!(outcome(handle.join()).err(), Some(JoinErrorKind::Shutdown));
        runner.join().unwrap();
        assert_eq!(drops.get(), 1);
        wind_up();
        gate.open();
    });
}

#[test]
fn drop_against_a_subtask_and_an_outsider() {
    race(2, ANSWERS, || {
        let (pool, inner, outer) = (asleep(single(4)), Tally::new(), Tally::new());
        let (shared, subtask, task) = (pool.share(), inner.bumper(), outer.bumper());
        pool.execute(move || shared.execute(subtask).unwrap()).unwrap();
        let outsider = beside(&pool, |pool| answer(pool.execute(task)));
        drop(pool);
        let runs = (inner.get(), outer.get());
        let answer = outsider.join().unwrap();
        assert_eq!(runs, (1, usize::from(answer.is_ok())));
        answer
    });
}

#[test]
fn a_pool_that_its_own_task_drops_still_terminates() {
    check(3, || {
        let pool = asleep(single(4));
        let shared = pool.share();
        shared.execute(|| drop(pool)).unwrap();
        shared.wait_terminated();
        assert_eq!(shared.stats().completed, 1);
    });
}

/// Logs `s` as each thread stops, and `t` at termination.
fn logging(builder: Builder, log: &Log) -> Builder {
    builder.on_thread_stop(log.writer('s')).on_terminated(log.writer('t'))
}

#[test]
fn termination_runs_its_hook_once_after_the_last_worker() {
    check(3, || {
        let log = Log::new();
        let pool = asleep(logging(Pool::fixed(2), &log));
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!((log.read().as_str(), pool.state()), ("sst", State::Terminated));
    });
}

#[test]
fn two_shutdowns_and_two_waiters_see_one_termination() {
    check(2, || {
        let log = Log::new();
        let (pool, seen) = (asleep(logging(single(4), &log)), log.clone());
        let rival = beside(&pool, move |pool| {
            pool.shutdown_now();
            pool.wait_terminated();
            seen.read()
        });
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!([log.read(), rival.join().unwrap()], ["st", "st"]);
        assert_eq!(pool.state(), State::Terminated);
    });
}

#[test]
fn the_state_is_tidying_for_as_long_as_the_hook_runs() {
    check(4, || {
        let (entered, leave) = (Gate::new(), Gate::new());
        let (enter, hold) = (entered.opener(), leave.hold());
        let pool = asleep(single(4).on_terminated(move || _ = (enter(), hold())));
        pool.shutdown();
        entered.wait();
        pool.shutdown_now();
        assert_eq!(pool.state(), State::Tidying);
        leave.open();
    });
}
