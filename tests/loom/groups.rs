//! Groups, maps and invokes: many results, one waiter.

use ebbpool::JoinErrorKind::Cancelled;
use ebbpool::Pool;

use crate::support::*;

#[test]
fn a_group_yields_each_result_once() {
    race(2, &[vec![1, 2], vec![2, 1]], || {
        let pool = asleep(Pool::fixed(2));
        let mut group = pool.group();
        (1..=2).for_each(|number| group.submit(move || number).unwrap());
        let results = group.map(Result::unwrap).collect();
        wind_up();
        results
    });
}

#[test]
fn cancel_all_against_take() {
    race(3, &[Err(Cancelled), Ok(Err(ebbpool::Cancelled))], || {
        let pool = asleep(single(4));
        let mut group = pool.group();
        group.submit(|| ebbpool::sleep(HOUR)).unwrap();
        group.cancel_all();
        let ending = outcome(group.next().unwrap());
        wind_up();
        ending
    });
}

#[test]
fn a_dropped_group_against_completion() {
    check(4, || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        let (mut group, probe) = (pool.group(), drops.probe());
        group.submit(|| probe).unwrap();
        drop(group);
        wind_up();
        drop(pool);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_map_waits_for_room_and_for_results_at_once() {
    check(2, || {
        let pool = asleep(single(1));
        assert!(pool.map(1..=3, |number| number * 10).flatten().eq([10, 20, 30]));
        wind_up();
    });
}

#[test]
fn invoke_any_against_its_loser() {
    check(1, || {
        let pool = asleep(Pool::fixed(2));
        let tasks = [HOUR, BRIEF].map(|time| move || ebbpool::sleep(time).map(|()| time));
        assert_eq!(pool.invoke_any(tasks).unwrap(), BRIEF);
        wind_up();
    });
}

#[test]
fn a_group_has_its_result_when_wait_idle_returns() {
    check(3, || {
        let pool = asleep(ebbpool::Pool::single());
        let mut group = pool.group();
        group.submit(|| 7).unwrap();
        pool.wait_idle();
        assert_eq!(group.next_timeout(std::time::Duration::ZERO).unwrap().unwrap(), 7);
        wind_up();
    });
}
