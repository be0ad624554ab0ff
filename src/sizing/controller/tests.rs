//! The controller's rules, one tick at a time. `simulation` tests how well they work together.

use std::collections::HashSet;
use std::time::Duration;

use super::{Controller, SizingReason, Tick};

const TICK: Duration = Duration::from_millis(5);

/// The tick with this number, from a pool that uses its whole limit and has more work queued.
fn saturated(controller: &Controller, number: u32, completed: u64) -> Tick {
    let busy = controller.limit();
    Tick { elapsed: TICK, wall_clock: TICK * number, completed, busy, has_backlog: true }
}

#[test]
fn the_first_limit_follows_the_cores_within_the_bounds() {
    for (min, max, cores, limit) in [(1, 99, 2, 2), (1, 99, 64, 4), (9, 99, 2, 9), (1, 1, 8, 1)] {
        let controller = Controller::new(min, max, cores);
        assert_eq!((controller.limit(), controller.reason()), (limit, SizingReason::Start));
    }
}

#[test]
fn new_bounds_move_the_limit_only_if_it_is_outside_them() {
    let mut controller = Controller::new(1, 99, 4);
    controller.set_bounds(2, 50);
    assert_eq!((controller.limit(), controller.reason()), (4, SizingReason::Start));
    controller.set_bounds(1, 3);
    assert_eq!((controller.limit(), controller.reason()), (3, SizingReason::Settings));
    controller.set_bounds(10, 20);
    assert_eq!(controller.limit(), 10);
}

#[test]
fn a_stall_raises_the_limit_to_the_maximum_unless_the_cpus_are_full() {
    for (are_full, limit, reason) in
        [(false, 50, SizingReason::Stall), (true, 2, SizingReason::Start)]
    {
        let mut controller = Controller::new(1, 50, 2);
        for number in 0..1000 {
            controller.tick(&saturated(&controller, number, 0), || are_full);
        }
        assert_eq!((controller.limit(), controller.reason()), (limit, reason));
    }
}

#[test]
fn the_cpus_are_not_checked_while_tasks_finish() {
    let mut controller = Controller::new(1, 50, 2);
    for number in 0..1000 {
        controller.tick(&saturated(&controller, number, 1), || panic!("checked the CPUs"));
    }
}

#[test]
fn tasks_that_wait_for_something_other_than_a_thread_do_not_raise_the_limit() {
    for completed in [0, 5] {
        let mut controller = Controller::new(1, 50, 4);
        for number in 0..2000 {
            let tick = Tick { busy: 1, ..saturated(&controller, number, completed) };
            controller.tick(&tick, || false);
            assert!(controller.limit() <= 4);
        }
    }
}

#[test]
fn the_limit_stays_within_the_bounds_whatever_the_ticks_say() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut controller = Controller::new(1, 8, 2);
    let (mut min, mut max) = (1, 8);
    let mut wall_clock = Duration::ZERO;
    let mut reasons = HashSet::from([controller.reason()]);
    for _ in 0..2000 {
        if random.u8(..8) == 0 {
            min = random.usize(1..10);
            max = random.choice([min, min + 1, 100, usize::MAX]).unwrap();
            controller.set_bounds(min, max);
            reasons.insert(controller.reason());
            wall_clock = Duration::from_secs(random.u64(..1 << 32));
        }
        let elapsed = TICK * random.choice([0, 1, 1, 1, 4, 100_000]).unwrap();
        let most = random.choice([0, 1, 10, 20, 1000, u64::MAX]).unwrap();
        let (uses_limit, has_backlog) = (random.u8(..8) > 0, random.u8(..8) > 0);
        for _ in 0..random.u8(..100) {
            wall_clock += elapsed;
            let busy = if uses_limit { controller.limit() } else { random.usize(..200) };
            let tick =
                Tick { elapsed, wall_clock, completed: random.u64(..=most), busy, has_backlog };
            controller.tick(&tick, || random.bool());
            assert!((min..=max).contains(&controller.limit()));
            reasons.insert(controller.reason());
        }
    }
    assert_eq!(reasons, HashSet::from(SizingReason::ALL), "the ticks must reach every rule");
}

#[test]
fn each_reason_has_its_own_name() {
    let names = HashSet::from(SizingReason::ALL.map(|reason| reason.to_string()));
    assert_eq!(names.len(), SizingReason::ALL.len());
    assert_eq!(SizingReason::TrialUndone.as_str(), "trial-undone");
}
