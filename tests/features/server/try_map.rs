//! `try_map`, on the pool and on a scope.

use ebbpool::{JoinError, JoinErrorKind, Pool};

use crate::support::*;

#[derive(Debug, PartialEq)]
enum Fault {
    Own(u32),
    Pool(JoinErrorKind),
}

impl From<JoinError> for Fault {
    fn from(error: JoinError) -> Fault {
        Fault::Pool(error.kind())
    }
}

fn check(n: u32) -> Result<u32, Fault> {
    match n {
        1 => Err(Fault::Own(n)),
        2 => planned_panic("item"),
        _ => Ok(n * 10),
    }
}

const CHECKED: [Result<u32, Fault>; 4] =
    [Ok(0), Err(Fault::Own(1)), Err(Fault::Pool(JoinErrorKind::Panicked)), Ok(30)];

#[test]
fn both_kinds_of_error_come_flat_and_in_order() {
    watched(|| {
        for (_, pool) in every_shape_and_policy() {
            assert!(pool.try_map(0..4, check).eq(CHECKED));
            assert!(pool.scope(|scope| scope.try_map(&[0, 1, 2, 3], |&n| check(n)).eq(CHECKED)));
            let own = pool.share();
            let inside = pool.submit_timeout(HOUR, move || own.try_map(0..4, check).eq(CHECKED));
            assert!(inside.unwrap().join().unwrap());
        }
    });
}

#[test]
fn a_refusal_is_an_error_of_the_item() {
    watched(|| {
        let pool = Pool::new();
        pool.shutdown();
        assert_eq!(
            pool.try_map([0], check).next(),
            Some(Err(Fault::Pool(JoinErrorKind::Shutdown)))
        );
    });
}

#[test]
fn it_is_lazy_and_reads_no_further_than_its_window() {
    watched(|| {
        let (pool, read) = (Pool::new(), Counter::new());
        let mut map = pool.try_map((3..100).inspect(|_| _ = read.bump()), check).window(2);
        assert_eq!((read.get(), map.size_hint().0), (0, 97));
        for taken in 0..97 {
            map.next().unwrap().unwrap();
            assert!(read.get() <= taken + 2);
        }
        assert_eq!((map.next(), map.next()), (None, None));
    });
}

#[test]
fn unordered_does_not_wait_for_an_earlier_item() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let hold = gate.hold();
        let slow_first = move |n| check(n).inspect(|_| hold());
        let mut map = pool.try_map([0, 1], slow_first).unordered();
        assert_eq!(map.next(), Some(Err(Fault::Own(1))));
        gate.open();
        assert!(map.eq([Ok(0)]));
    });
}

#[test]
fn stopping_at_the_first_error_cancels_the_rest() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let wait_unless_first = |n| check(n).inspect(|_| _ = ebbpool::sleep(HOUR));
        let all: Result<Vec<_>, _> = pool.try_map([1, 3, 4, 5], wait_unless_first).collect();
        assert_eq!(all, Err(Fault::Own(1)));
        pool.wait_idle();
    });
}

#[test]
fn a_scope_does_not_panic_over_a_failure_after_the_first_error() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let after_the_panic = |n| {
            until("the later item has panicked", || n == 2 || pool.stats().panicked == 1);
            check(n)
        };
        let all: Result<Vec<_>, _> =
            pool.scope(|scope| scope.try_map([1, 2], after_the_panic).collect());
        assert_eq!(all, Err(Fault::Own(1)));
    });
}
