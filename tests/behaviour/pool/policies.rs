//! What each `OnFull` does with a task that finds the pool full.

use std::sync::mpsc;

use ebbpool::{Executor, JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind};

use crate::support::*;

#[test]
fn reject_hands_the_closure_back_unrun() {
    watched(|| {
        let (pool, ran) = (tiny(OnFull::Reject).build().unwrap(), Counter::new());
        let _gate = fill(&pool);
        let executed = pool.execute(ran.bumper()).unwrap_err();
        let mail = String::from("mail");
        let submitted = pool.submit(move || mail).unwrap_err();

        assert_eq!([executed.kind(), submitted.kind()], [SubmitErrorKind::Full; 2]);
        assert_eq!(totals(&pool), Totals { rejected: 2, ..NONE });
        assert_eq!(ran.get(), 0);
        executed.into_inner()();
        assert_eq!(ran.get(), 1);
        assert_eq!(submitted.into_inner()(), "mail");
    });
}

#[test]
fn caller_runs_runs_the_task_before_it_returns() {
    watched(|| {
        let (pool, log) = (tiny(OnFull::CallerRuns).build().unwrap(), Log::new());
        let _gate = fill(&pool);
        pool.execute(log.recorder(thread_id)).unwrap();
        assert_eq!(log.items(), [thread_id()]);

        let handle = pool.submit(thread_id).unwrap();
        assert!(handle.is_finished());
        assert_eq!(handle.join().unwrap(), thread_id());
        assert_eq!(totals(&pool), Totals { ran_on_caller: 2, ..NONE });
    });
}

#[test]
fn caller_runs_handles_hooks_and_panics_as_a_worker_does() {
    watched(|| {
        let log = Log::new();
        let (before, after, panics) = (log.clone(), log.clone(), log.clone());
        let pool = tiny(OnFull::CallerRuns)
            .before_task(move |_| before.push("before"))
            .after_task(move |task| {
                after.push(if task.panicked() { "after panic" } else { "after" })
            })
            .on_panic(move |_| panics.push("on_panic"))
            .build()
            .unwrap();
        let _gate = fill(&pool);
        pool.execute(log.writer("task")).unwrap();
        assert_eq!(log.items(), ["before", "before", "task", "after"]);

        pool.execute(panicking("on the caller")).unwrap();
        let handle = pool.submit(panicking::<()>("on the caller")).unwrap();
        assert_eq!(failure(handle.join()), JoinErrorKind::Panicked);
        let mut events = log.items().split_off(4);
        events.sort_unstable();
        assert_eq!(
            events,
            ["after panic", "after panic", "before", "before", "on_panic", "on_panic"]
        );
        assert_eq!(totals(&pool), Totals { ran_on_caller: 3, panicked: 2, ..NONE });
    });
}

#[test]
fn discard_drops_the_new_task_and_resolves_its_handle() {
    watched(|| {
        let (pool, dropped) = (tiny(OnFull::Discard).build().unwrap(), Counter::new());
        let gate = fill(&pool);
        pool.execute(task_with_destructor(dropped.bumper())).unwrap();
        let handle = pool.submit(task_with_destructor(dropped.bumper())).unwrap();
        assert!(handle.is_finished());
        assert_eq!(dropped.get(), 2);
        assert_eq!(race(3, |_| failure(handle.wait())), [JoinErrorKind::Discarded; 3]);

        gate.open();
        pool.wait_idle();
        assert_eq!(totals(&pool), Totals { completed: 2, discarded: 2, ..NONE });
    });
}

#[test]
fn discard_oldest_evicts_from_the_head_and_queues_at_the_tail() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).queue(Queue::Bounded(3)).build().unwrap();
        let (gate, log) = (occupy(&pool, 1), Log::new());
        let oldest = pool.submit(log.writer(1)).unwrap();
        (2..=4).for_each(|n| pool.execute(log.writer(n)).unwrap());
        assert!(oldest.is_finished());
        assert_eq!(failure(oldest.join()), JoinErrorKind::Discarded);
        pool.execute(log.writer(5)).unwrap();
        assert_eq!(pool.stats().queued, 3);

        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [3, 4, 5]);
        assert_eq!(totals(&pool), Totals { completed: 4, discarded: 2, ..NONE });
    });
}

#[test]
fn every_waiter_on_an_evicted_task_gets_discarded() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let _gate = occupy(&pool, 1);
        let waiters = super::handles::waiters(pool.submit(do_nothing).unwrap());
        pool.execute(do_nothing).unwrap();
        assert_eq!(waiters(), [Err(JoinErrorKind::Discarded); 3]);
    });
}

#[test]
fn discard_oldest_passes_over_a_cancelled_task() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).queue(Queue::Bounded(2)).build().unwrap();
        let (gate, log) = (occupy(&pool, 1), Log::new());
        let cancelled = pool.submit(log.writer(1)).unwrap();
        pool.execute(log.writer(2)).unwrap();
        cancelled.cancel();
        (3..=4).for_each(|n| pool.execute(log.writer(n)).unwrap());
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [3, 4]);
        assert_eq!(failure(cancelled.join()), JoinErrorKind::Cancelled);
    });
}

#[test]
fn a_custom_handler_can_run_the_job() {
    watched(|| {
        let pool = tiny(OnFull::custom(|job| job.run())).build().unwrap();
        let _gate = fill(&pool);
        assert_eq!(pool.submit(thread_id).unwrap().join().unwrap(), thread_id());
        assert_eq!(totals(&pool), Totals { rejected: 1, ..NONE });
    });
}

#[test]
fn a_custom_handler_can_keep_the_job_for_later() {
    watched(|| {
        let (keep, kept) = mpsc::channel();
        let pool = tiny(OnFull::custom(move |job| keep.send(job).unwrap())).build().unwrap();
        let _gate = fill(&pool);
        let handle = pool.submit(returning(7)).unwrap();
        assert!(!handle.is_finished());
        let job = kept.try_recv().unwrap();
        spawn_thread(move || job.run());
        assert_eq!(handle.join().unwrap(), 7);
    });
}

#[test]
fn a_custom_handler_can_pass_the_job_to_another_pool() {
    watched(|| {
        let spare = Pool::single().name("spare").build().unwrap();
        let pool =
            tiny(OnFull::custom(move |job| spare.execute_job(job).unwrap())).build().unwrap();
        let _gate = fill(&pool);
        assert_eq!(pool.submit(thread_name).unwrap().join().unwrap(), "spare-1");
    });
}

#[test]
fn a_custom_handler_that_submits_to_its_full_pool_gets_full() {
    watched(|| {
        let log = Log::new();
        let seen = log.clone();
        let pool = OwnPool::build(|own| {
            tiny(OnFull::custom(move |job| seen.push(refusal(own.get().execute_job(job)))))
        });
        let _gate = fill(&pool);
        // Twice, since the first call must not leave the thread marked as inside the handler.
        (0..2).for_each(|_| pool.execute(do_nothing).unwrap());
        assert_eq!(log.items(), [SubmitErrorKind::Full; 2]);
    });
}

#[test]
fn a_custom_handler_that_makes_room_can_submit_again() {
    watched(|| {
        let pool = OwnPool::build(|own| {
            tiny(OnFull::custom(move |job| {
                own.get().set_queue(Queue::Bounded(2)).unwrap();
                own.get().execute_job(job).unwrap();
            }))
        });
        let gate = fill(&pool);
        let handle = pool.submit(returning(7)).unwrap();
        gate.open();
        assert_eq!(handle.join().unwrap(), 7);
    });
}

#[test]
fn two_full_pools_that_overflow_into_each_other_do_not_recurse() {
    watched(|| {
        let (first, second) =
            (tiny(OnFull::Reject).build().unwrap(), tiny(OnFull::Reject).build().unwrap());
        let (_gates, handled) = ([fill(&first), fill(&second)], Log::new());
        for (name, from, to) in
            [("first", &first, second.share()), ("second", &second, first.share())]
        {
            let note = handled.writer(name);
            let overflow = OnFull::custom(move |job| {
                note();
                drop(to.execute_job(job));
            });
            from.set_on_full(overflow).unwrap();
        }
        assert_eq!(failure(first.submit(do_nothing).unwrap().join()), JoinErrorKind::Discarded);
        assert_eq!(handled.items(), ["first", "second"]);
    });
}

#[test]
fn no_policy_applies_while_there_is_room() {
    watched(|| {
        for policy in every_policy() {
            let pool = sized(1, 2, Queue::Bounded(1)).on_full(policy).build().unwrap();
            let gate = Gate::new();
            (0..3).for_each(|_| pool.execute(gate.hold()).unwrap());
            gate.open();
            pool.wait_idle();
            assert_eq!(totals(&pool), Totals { completed: 3, ..NONE });
        }
    });
}

#[test]
fn discard_oldest_keeps_the_new_task_if_the_queue_is_empty_but_promised_to_a_waiter() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let gate = occupy(&pool, 1);
        let queued = pool.submit(returning(0)).unwrap();
        let waiter = Polled::pending(pool.submit_async(returning(1)));
        queued.cancel();
        let newcomer = pool.submit(returning(2)).unwrap();
        gate.open();
        assert_eq!(newcomer.join().unwrap(), 2);
        assert_eq!(waiter.finish().unwrap().join().unwrap(), 1);
    });
}
