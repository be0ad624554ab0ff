//! `max_queued_per_key`.

use ebbpool::{
    Builder, Config, JoinErrorKind, OnFull, Pool, Priority, Queue, RunErrorKind, SharedPool,
    SubmitErrorKind, TaskHandle,
};
use futures_executor::block_on;

use crate::support::*;

fn limited(tasks: usize) -> Builder {
    sized(2, 2, Queue::Bounded(100)).max_queued_per_key(tasks)
}

/// Queues tasks of a key until one is refused.
fn fill_key(pool: &SharedPool, key: &'static str) -> Vec<TaskHandle<()>> {
    std::iter::from_fn(|| pool.task().key(key).try_submit(do_nothing).ok()).collect()
}

#[test]
fn the_limit_is_exact_and_for_that_key_alone() {
    each_case([0, 1, 2, 40], |limit| {
        let pool = limited(limit).build().unwrap();
        let _gate = occupy_key(&pool, "a");
        assert_eq!(fill_key(&pool, "a").len(), limit);
        let error = pool.task().key("a").try_execute(do_nothing).unwrap_err();
        assert!(error.to_string().contains("max_queued_per_key"), "{error}");
        pool.task().key("b").try_submit(do_nothing).unwrap().join().unwrap();
        pool.try_submit(do_nothing).unwrap().join().unwrap();
    });
}

#[test]
fn a_task_that_waits_for_a_thread_counts_too() {
    watched(|| {
        let pool = limited(3).build().unwrap();
        let _gate = occupy(&pool, 2);
        assert_eq!(["a", "b"].map(|key| fill_key(&pool, key).len()), [3, 3]);
    });
}

#[test]
fn without_it_or_above_it_the_queue_is_the_limit() {
    each_case([sized(2, 2, Queue::Bounded(100)), limited(101), limited(usize::MAX)], |builder| {
        let pool = builder.build().unwrap();
        let _gate = occupy_key(&pool, "a");
        assert_eq!(fill_key(&pool, "a").len(), 100);
    });
}

#[test]
fn calls_that_do_not_wait_or_give_up_are_refused_under_every_policy() {
    each_case(every_policy(), |policy| {
        let pool = limited(0).on_full(policy).build().unwrap();
        let (_gate, task) = (occupy_key(&pool, "a"), || pool.task().key("a"));
        let answers = [
            refusal(task().try_execute(do_nothing)),
            refusal(task().try_submit(do_nothing)),
            refusal(lasting(BRIEF, |limit| task().execute_timeout(limit, do_nothing))),
            refusal(lasting(BRIEF, |limit| task().submit_timeout(limit, do_nothing))),
        ];
        assert_eq!((answers, pool.stats().rejected), ([SubmitErrorKind::Full; 4], 4));
    });
}

#[test]
fn reject_refuses_execute_submit_and_run() {
    watched(|| {
        let pool = limited(0).on_full(OnFull::Reject).build().unwrap();
        let (_gate, task) = (occupy_key(&pool, "a"), || pool.task().key("a"));
        assert_eq!(refusal(task().execute(do_nothing)), SubmitErrorKind::Full);
        assert_eq!(refusal(task().submit(do_nothing)), SubmitErrorKind::Full);
        assert_eq!(block_on(task().run(do_nothing)).unwrap_err().kind(), RunErrorKind::Full);
    });
}

#[test]
fn those_who_wait_keep_their_order_and_hold_up_no_other_key() {
    let policies = [OnFull::Block, OnFull::CallerRuns, OnFull::custom(drop)];
    each_case(pairs(policies, [0, 1, 2]), |(policy, limit)| {
        let (pool, order) = (limited(limit).on_full(policy).build().unwrap(), Log::new());
        let (gate, _queued) = (occupy_key(&pool, "a"), fill_key(&pool, "a"));
        let first = order.writer(1);
        let thread = blocked_submitter(&pool, |pool| pool.task().key("a").execute(first).unwrap());
        let submit = Polled::pending(pool.task().key("a").submit_async(order.writer(2)));
        let last = Polled::pending(pool.task().key("a").submit_async(order.writer(3)));
        pool.task().key("b").try_submit(do_nothing).unwrap().join().unwrap();
        gate.open();
        drop(submit.finish().unwrap());
        last.finish().unwrap().join().unwrap();
        thread.join().unwrap();
        assert_eq!(order.items(), [1, 2, 3]);
    });
}

#[test]
fn those_who_wait_for_their_key_claim_no_slot() {
    watched(|| {
        let pool = sized(1, 1, Queue::Bounded(3)).max_queued_per_key(1).build().unwrap();
        let (_gate, _queued) = (occupy_key(&pool, "a"), fill_key(&pool, "a"));
        let _waiting = [(); 5].map(|()| Polled::pending(pool.task().key("a").run(do_nothing)));
        assert_eq!([(); 3].map(|()| pool.try_execute(do_nothing).is_ok()), [true, true, false]);
    });
}

#[test]
fn discard_drops_the_new_task_and_discard_oldest_the_oldest_of_that_key() {
    let cases = [(OnFull::Discard, [0, 1, 2]), (OnFull::DiscardOldest, [0, 2, 3])];
    each_case(cases, |(policy, survivors)| {
        let (pool, ran) = (limited(2).on_full(policy).build().unwrap(), Log::new());
        pool.resize(1, 1).unwrap();
        let gate = occupy_key(&pool, "a");
        for (n, key) in ["b", "a", "a", "a"].into_iter().enumerate() {
            pool.task().key(key).execute(ran.writer(n)).unwrap();
        }
        gate.open();
        pool.wait_idle();
        assert_eq!((ran.items(), pool.stats().discarded), (survivors.to_vec(), 1));
    });
}

#[test]
fn discard_oldest_drops_the_new_task_if_its_key_has_nothing_to_give_up() {
    each_case([0, 1], |limit| {
        let pool = limited(limit).on_full(OnFull::DiscardOldest).build().unwrap();
        let (_gate, queued) = (occupy_key(&pool, "a"), fill_key(&pool, "a"));
        let new = pool.task().key("a").priority(Priority::Low).submit(do_nothing).unwrap();
        assert_eq!(failure(new.join()), JoinErrorKind::Discarded);
        assert!(!queued.iter().any(TaskHandle::is_finished));
    });
}

#[test]
fn a_start_a_cancel_or_a_higher_limit_lets_the_next_one_in() {
    each_case(["start", "cancel", "limit"], |cause| {
        let (pool, second) = (limited(1).build().unwrap(), Gate::new());
        let first = occupy_key(&pool, "a");
        let queued = pool.task().key("a").submit(second.hold()).unwrap();
        let waiting = Polled::pending(pool.task().key("a").submit_async(do_nothing));
        match cause {
            "start" => first.open(),
            "cancel" => _ = queued.cancel(),
            _ => pool.apply(&config_with(|config| config.max_queued_per_key = Some(2))).unwrap(),
        }
        drop(waiting.finish().unwrap());
    });
}

#[test]
fn an_expiry_lets_the_next_one_in() {
    watched(|| {
        let pool = limited(1).build().unwrap();
        let _gate = occupy_key(&pool, "a");
        pool.task().key("a").expires_in(BRIEF).execute(do_nothing).unwrap();
        pool.task().key("a").execute(do_nothing).unwrap();
        assert_eq!((pool.stats().expired, pool.stats().queued), (1, 1));
    });
}

#[test]
fn a_task_does_not_wait_for_room_in_its_own_key() {
    watched(|| {
        let (pool, runs) = (limited(1).build().unwrap(), Counter::new());
        let (own, bump) = (pool.share(), runs.bumper());
        let parent = pool.task().key("a").submit(move || {
            (0..3).for_each(|_| own.task().key("a").execute(bump.clone()).unwrap());
            refusal(own.task().key("a").try_execute(bump))
        });
        assert_eq!(parent.unwrap().join().unwrap(), SubmitErrorKind::Full);
        pool.wait_idle();
        assert_eq!(runs.get(), 3);
    });
}

#[test]
fn a_delayed_task_is_not_lost_to_a_full_key() {
    watched(|| {
        let pool = limited(0).on_full(OnFull::Reject).build().unwrap();
        let gate = occupy_key(&pool, "a");
        let delayed = pool.task().key("a").delay(BRIEF).submit(returning(7)).unwrap();
        until("it is due", || pool.stats().delayed == 0);
        gate.open();
        assert_eq!(delayed.join().unwrap(), 7);
    });
}

#[test]
fn a_limited_group_waits_at_the_limit_and_a_plain_one_does_not() {
    each_case(every_policy(), |policy| {
        let (pool, gate) = (limited(1).on_full(policy).build().unwrap(), Gate::new());
        let (mut group, mut plain) = (pool.group().limit(2), pool.group());
        (0..3).for_each(|_| group.submit(gate.hold()).unwrap());
        gate.reached_by(2);
        let fourth = Polled::pending(group.submit_async(do_nothing));
        (0..5).for_each(|_| plain.submit(do_nothing).unwrap());
        gate.open();
        fourth.finish().unwrap();
        assert_eq!((group.flatten().count(), plain.flatten().count()), (4, 5));
    });
}

#[test]
fn a_group_whose_limit_is_above_the_threads_cannot_fill_the_queue() {
    watched(|| {
        let pool = limited(2).build().unwrap();
        let (_gate, mut group) = (occupy(&pool, 2), pool.group().limit(100));
        (0..2).for_each(|_| group.submit(do_nothing).unwrap());
        drop(Polled::pending(group.submit_async(do_nothing)));
    });
}

#[test]
fn it_is_a_config_key_and_shows_in_the_snapshot() {
    watched(|| {
        let (plain, pool) = (
            Pool::new(),
            config_with(|config| config.max_queued_per_key = Some(3)).build().unwrap(),
        );
        assert_eq!(
            [&plain, &pool].map(|pool| pool.config().max_queued_per_key),
            [Some(usize::MAX), Some(3)]
        );
        assert_eq!([&plain, &pool].map(|pool| pool.snapshot().max_queued_per_key), [None, Some(3)]);
        assert!(pool.snapshot().to_string().contains("max queued per key 3"));
        assert!(!plain.snapshot().to_string().contains("per key"));
        pool.apply(&Config::default()).unwrap();
        assert_eq!(pool.config().max_queued_per_key, Some(3));
    });
}

#[test]
fn a_new_limit_applies_at_once_and_drops_nothing() {
    watched(|| {
        let pool = sized(2, 2, Queue::Bounded(100)).build().unwrap();
        pool.prestart();
        let gate = occupy_key(&pool, "a");
        let queued = [(); 5].map(|()| pool.task().key("a").submit(do_nothing).unwrap());
        pool.apply(&config_with(|config| config.max_queued_per_key = Some(2))).unwrap();
        assert_eq!(fill_key(&pool, "a").len(), 0);
        gate.open();
        queued.into_iter().for_each(|task| task.join().unwrap());
    });
}

#[cfg(feature = "serde")]
#[test]
fn it_is_read_from_a_file_and_written_back() {
    let read: Config = toml::from_str("max_queued_per_key = 3").unwrap();
    assert_eq!(read.max_queued_per_key, Some(3));
    assert_eq!(toml::to_string(&read).unwrap().trim(), "max_queued_per_key = 3");
}
