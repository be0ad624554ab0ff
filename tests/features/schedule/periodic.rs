//! Tasks that run again and again.

use std::time::{Duration, Instant};
use std::{hint, thread};

use ebbpool::{
    CancelOutcome, Job, JoinErrorKind, OnFull, Pool, SubmitErrorKind, TaskBuilder, TaskHandle,
};

use super::{TICK, let_pass};
use crate::support::*;

#[derive(Clone, Copy)]
enum Pace {
    Rate,
    Gap,
}

const PACES: [Pace; 2] = [Pace::Rate, Pace::Gap];

impl Pace {
    #[track_caller]
    fn start(
        self,
        task: TaskBuilder,
        period: Duration,
        f: impl FnMut() + Send + 'static,
    ) -> TaskHandle<()> {
        match self {
            Pace::Rate => task.at_fixed_rate(period, f).unwrap(),
            Pace::Gap => task.with_fixed_delay(period, f).unwrap(),
        }
    }
}

#[track_caller]
fn stop(schedule: TaskHandle<()>) {
    assert_ne!(schedule.cancel(), CancelOutcome::Finished);
    assert_eq!(failure(schedule.join()), JoinErrorKind::Cancelled);
}

#[test]
fn runs_keep_their_state_and_never_overlap_on_any_shape_of_pool() {
    watched(|| {
        for pace in PACES {
            for builder in every_shape() {
                let (pool, log, overlap) =
                    (builder.build().unwrap(), Log::new(), Overlap::default());
                let (writer, inside, mut run) = (log.clone(), overlap.clone(), 0);
                let schedule = pace.start(pool.task(), Duration::ZERO, move || {
                    inside.during(|| writer.push(run));
                    run += 1;
                });
                until("it has run ten times", || log.len() >= 10);
                stop(schedule);
                assert!(log.items().into_iter().eq(0..log.len()));
                assert_eq!((overlap.most(), pool.stats().completed), (1, log.len() as u64));
            }
        }
    });
}

#[test]
fn the_first_run_is_at_once_unless_there_is_a_delay() {
    watched(|| {
        for pace in PACES {
            let (pool, log) = (Pool::new(), Log::new());
            _ = pace.start(pool.task().delay(HOUR), TICK, log.writer("delayed"));
            _ = pace.start(pool.task(), HOUR, log.writer("at once"));
            _ = pace.start(pool.task(), Duration::MAX, log.writer("at once"));
            until("they run", || log.len() == 2);
            pool.wait_idle();
            stays("none runs again", || log.items() == ["at once"; 2]);
            assert_eq!(pool.stats().delayed, 3);
        }
    });
}

#[test]
fn no_run_comes_before_its_tick() {
    watched(|| {
        let (pool, log, start) = (Pool::new(), Log::new(), Instant::now());
        let task = pool.task().delay(3 * TICK);
        let schedule = Pace::Rate.start(task, 2 * TICK, log.recorder(move || start.elapsed()));
        until("it has run ten times", || log.len() >= 10);
        stop(schedule);
        assert!((0..).zip(log.items()).all(|(run, time)| time >= (3 + 2 * run) * TICK));
    });
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_the_run() {
    watched(|| {
        let (pool, log) = (Pool::new(), Log::new());
        let span = log.recorder(|| (Instant::now(), thread::sleep(2 * TICK), Instant::now()));
        let schedule = Pace::Gap.start(pool.task(), 3 * TICK, span);
        until("it has run four times", || log.len() >= 4);
        stop(schedule);
        assert!(log.items().windows(2).all(|runs| runs[1].0 - runs[0].2 >= 3 * TICK));
    });
}

#[test]
fn ticks_that_a_full_pool_missed_are_skipped() {
    const PERIOD: Duration = Duration::from_millis(2);
    watched(|| {
        let (pool, log) = (tiny(OnFull::CallerRuns).build().unwrap(), Log::new());
        let gate = fill(&pool);
        let schedule = Pace::Rate.start(pool.task(), PERIOD, log.recorder(Instant::now));
        let_pass(&pool, 30 * PERIOD);
        let released = Instant::now();
        gate.open();
        until("it has run eight times", || log.len() >= 8);
        stop(schedule);

        // The late run, one for the ticks that it missed, and the next tick may come together. Each of
        // the others waits a whole period.
        assert!(log.items()[7] - released >= 5 * PERIOD);
        assert_eq!(pool.stats().ran_on_caller, 0);
    });
}

#[test]
fn a_panic_is_reported_and_the_handle_says_that_the_schedule_goes_on() {
    watched(|| {
        for pace in PACES {
            let (panics, runs) = (Log::new(), Counter::new());
            let (hook, counter) = (panics.clone(), runs.clone());
            let pool = Pool::builder().on_panic(move |it| hook.push(message(it))).build().unwrap();
            let schedule = pace.start(pool.task(), TICK, move || {
                if counter.bump() == 2 {
                    planned_panic("tick")
                }
            });
            until("it has gone on", || runs.get() >= 4);
            assert!(!schedule.is_finished());
            assert_eq!((panics.items(), pool.stats().panicked), (vec!["planned: tick".into()], 1));
            stop(schedule);
        }
    });
}

#[test]
fn a_cancel_between_runs_drops_the_closure_at_once() {
    watched(|| {
        let (pool, dropped) = (Pool::new(), Counter::new());
        let capture = OnDrop::new(dropped.bumper());
        let schedule = Pace::Gap.start(pool.task(), HOUR, move || _ = hint::black_box(&capture));
        until("it has run", || pool.stats().completed == 1);
        pool.wait_idle();
        assert_eq!(schedule.cancel(), CancelOutcome::Removed);
        assert_eq!((dropped.get(), pool.stats().delayed), (1, 0));
    });
}

#[test]
fn a_cancel_during_a_run_signals_it_and_ends_the_schedule() {
    watched(|| {
        let (pool, gate, log) = (Pool::new(), Gate::new(), Log::new());
        let schedule = Pace::Rate.start(pool.task(), TICK, log.recorder(awaiting_signal(&gate)));
        gate.reached_by(1);
        assert_eq!(schedule.cancel(), CancelOutcome::Signalled);
        assert!(!schedule.is_finished());
        gate.open();
        assert_eq!(failure(schedule.join()), JoinErrorKind::Cancelled);
        stays("it ran once", || log.items() == [true]);
    });
}

#[test]
fn a_cancel_that_races_with_the_runs_leaves_nothing_scheduled() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        for round in tries(rounds(400, 4000)) {
            let runs = Counter::new();
            let schedule = Pace::Gap.start(pool.task(), HOUR, runs.bumper());
            while runs.get() == 0 {
                thread::yield_now();
            }
            (0..round % 200).for_each(|_| hint::spin_loop());
            stop(schedule);
        }
        pool.wait_idle();
        assert_eq!(pool.stats().delayed, 0);
    });
}

#[test]
fn closing_the_pool_during_a_run_makes_it_the_last() {
    watched(|| {
        for now in [false, true] {
            let (pool, gate, log) = (Pool::new(), Gate::new(), Log::new());
            let hold = gate.hold();
            let run = log.recorder(move || (hold(), ebbpool::is_cancelled()).1);
            let schedule = Pace::Rate.start(pool.task(), Duration::ZERO, run);
            gate.reached_by(1);
            if now {
                assert!(pool.shutdown_now().is_empty())
            } else {
                pool.shutdown()
            }
            gate.open();
            pool.wait_terminated();
            assert_eq!(failure(schedule.join()), JoinErrorKind::Shutdown);
            assert_eq!(log.items(), [now]);
        }
    });
}

#[test]
fn a_schedule_that_never_rests_keeps_neither_other_tasks_nor_the_drop_waiting() {
    watched(|| {
        for builder in every_shape() {
            let (pool, runs) = (builder.build().unwrap(), Counter::new());
            let schedule = Pace::Rate.start(pool.task(), Duration::ZERO, runs.bumper());
            until("it runs", || runs.get() > 0);
            still_works(&pool);
            drop(pool);
            assert!(schedule.is_finished());
            assert_eq!(failure(schedule.join()), JoinErrorKind::Shutdown);
        }
    });
}

#[test]
fn a_periodic_job_from_shutdown_now_runs_once() {
    watched(|| {
        let (pool, runs) = (Pool::new(), Counter::new());
        let schedule = Pace::Rate.start(pool.task().delay(HOUR), TICK, runs.bumper());
        pool.shutdown_now().into_iter().for_each(Job::run);
        assert_eq!(failure(schedule.join()), JoinErrorKind::Shutdown);
        stays("it ran once", || runs.get() == 1);
    });
}

#[test]
fn a_timeout_signals_each_run_afresh_and_the_schedule_goes_on() {
    watched(|| {
        let (pool, log, start) = (Pool::new(), Log::new(), Instant::now());
        let run = log.recorder(move || (ebbpool::sleep(HOUR).is_err(), start.elapsed()));
        let schedule = Pace::Gap.start(pool.task().timeout(3 * TICK), Duration::ZERO, run);
        until("three runs have timed out", || log.len() >= 3);
        let runs = log.items();
        stop(schedule);
        assert!((1..).zip(runs).all(|(n, (signalled, time))| signalled && time >= 3 * n * TICK));
    });
}

#[test]
fn an_expiry_applies_to_the_first_run_alone() {
    watched(|| {
        let (pool, runs) = (Pool::new(), Counter::new());
        let late = Pace::Rate.start(pool.task().delay(HOUR).expires_in(TICK), TICK, runs.bumper());
        assert_eq!(failure(late.join()), JoinErrorKind::Expired);

        // A stalled machine may rightly let it expire first.
        let schedule = loop {
            let schedule = Pace::Rate.start(pool.task().expires_in(BRIEF), TICK, runs.bumper());
            until("it starts or expires", || runs.get() > 0 || schedule.is_finished());
            if runs.get() > 0 {
                break schedule;
            }
        };
        let_pass(&pool, BRIEF);
        let before = runs.get();
        until("it goes on", || runs.get() > before + 1);
        stop(schedule);
    });
}

#[test]
fn a_keyed_schedule_holds_its_key_only_while_it_runs() {
    watched(|| {
        let (pool, overlap) = (Pool::fixed(3).build().unwrap(), Overlap::default());
        let (runs, inside) = (Counter::new(), overlap.clone());
        let bump = runs.bumper();
        let task = move || inside.during(&bump);
        let start = |gap| Pace::Gap.start(pool.task().key(0), gap, task.clone());
        let schedules = [HOUR, Duration::ZERO].map(start);
        until("they run", || runs.get() >= 2);
        (0..100).for_each(|_| pool.task().key(0).submit(task.clone()).unwrap().join().unwrap());
        schedules.into_iter().for_each(stop);
        assert_eq!(overlap.most(), 1);
    });
}

#[test]
fn a_periodic_task_has_exactly_one_place_among_the_delayed_during_a_run_and_after_it() {
    watched(|| {
        let (pool, gate) = (Pool::single().max_delayed(2).build().unwrap(), Gate::new());
        let has_one_more_place = || {
            let last = pool.task().delay(HOUR).submit(do_nothing).unwrap();
            assert_eq!(refusal(pool.task().delay(HOUR).submit(do_nothing)), SubmitErrorKind::Full);
            last.cancel();
        };
        let schedule = Pace::Gap.start(pool.task(), HOUR, gate.hold());
        gate.reached_by(1);
        has_one_more_place();
        gate.open();
        pool.wait_idle();
        has_one_more_place();
        stop(schedule);
    });
}
