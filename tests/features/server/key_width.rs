//! `max_running_per_key`.

use ebbpool::{Pool, Priority};

use crate::support::*;

fn set_width(pool: &Pool, width: usize) {
    pool.apply(&config_with(|config| config.max_running_per_key = Some(width))).unwrap();
}

#[test]
fn each_key_gets_its_share_and_no_more() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(16).max_running_per_key(3).build().unwrap(), Gate::new());
        for _ in 0..10 {
            for task in [pool.task().key(7), pool.task().key("text"), pool.task().key(('a', 1))] {
                task.execute(gate.hold()).unwrap();
            }
        }
        gate.reached_by(9);
        stays("no tenth starts", || gate.arrivals() == 9);
        gate.open();
        pool.wait_idle();
        assert_eq!(gate.arrivals(), 30);
    });
}

#[test]
fn zero_is_an_error_that_names_the_setting() {
    let error = Pool::builder().max_running_per_key(0).build().unwrap_err();
    assert_eq!(error.setting(), "max_running_per_key");
    assert!(
        Pool::new().apply(&config_with(|config| config.max_running_per_key = Some(0))).is_err()
    );
}

#[test]
fn it_changes_for_the_tasks_that_are_queued() {
    watched(|| {
        let (pool, first, later) = (Pool::fixed(8).build().unwrap(), Gate::new(), Gate::new());
        (0..5).for_each(|_| pool.task().key(0).execute(first.hold()).unwrap());
        (0..5).for_each(|_| pool.task().key(0).execute(later.hold()).unwrap());
        set_width(&pool, 5);
        first.reached_by(5);
        set_width(&pool, 2);
        assert_eq!(
            (pool.snapshot().max_running_per_key, pool.config().max_running_per_key),
            (2, Some(2))
        );
        first.open();
        later.reached_by(2);
        stays("no third starts", || later.arrivals() == 2);
        later.open();
    });
}

#[test]
fn a_higher_width_lets_in_a_submitter_that_waits_for_its_key() {
    watched(|| {
        let pool = Pool::fixed(4).max_queued_per_key(0).build().unwrap();
        let gate = occupy_key(&pool, 0);
        let submitter = blocked_submitter(&pool, |pool| {
            pool.task().key(0).submit(returning(7)).unwrap().join().unwrap()
        });
        set_width(&pool, 2);
        assert_eq!(submitter.join().unwrap(), 7);
        gate.open();
    });
}

#[test]
fn the_tasks_of_a_key_start_in_order_whatever_the_priorities_widths_and_cancels() {
    each_case(0..200, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        pool.pause();
        let mut handles = Vec::new();
        for number in 0..150 {
            let priority = [Priority::Low, Priority::Normal, Priority::High][random.usize(..3)];
            let key = random.usize(..3);
            handles.push(
                pool.task().key(key).priority(priority).submit(log.writer((key, number))).unwrap(),
            );
            match random.usize(..10) {
                0 => set_width(&pool, random.usize(1..60)),
                1 => _ = handles.swap_remove(random.usize(..handles.len())).cancel(),
                _ => {}
            }
        }
        drop(pool);
        assert_eq!(log.len(), handles.len());
        assert!((0..3).all(|key| log.items().iter().filter(|item| item.0 == key).is_sorted()));
    });
}

#[test]
fn a_task_may_join_a_later_one_of_its_key_while_a_turn_is_free() {
    watched(|| {
        let (pool, log) = (Pool::single().max_running_per_key(3).build().unwrap(), Log::new());
        let (shared, earlier, joined) = (pool.share(), log.writer(1), log.writer(2));
        let outer = pool.task().key(0).submit(move || {
            shared.task().key(0).execute(earlier).unwrap();
            shared.task().key(0).submit(joined).unwrap().join().unwrap();
        });
        outer.unwrap().join().unwrap();
        assert_eq!(log.items(), [1, 2]);
    });
}

#[test]
fn tasks_that_have_every_turn_may_all_join_later_ones_of_their_key() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(16).max_running_per_key(4).build().unwrap(), Gate::new());
        let request = |_| {
            let shared = pool.share();
            pool.task()
                .key(0)
                .spawn(gate.then(move || shared.task().key(0).spawn(returning(1)).join().unwrap()))
        };
        let requests: Vec<_> = (0..40).map(request).collect();
        gate.reached_by(4);
        gate.open();
        assert_eq!(requests.into_iter().map(|request| request.join().unwrap()).sum::<u32>(), 40);
    });
}
