//! The crate's own mutex. The other models use loom's in its place, which keeps them small.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use loom::cell::UnsafeCell;
use loom::sync::Mutex;

use crate::support::*;

// It takes `Ordering`, `UnsafeCell`, `Mutex`, `AtomicBool` and `imp` from this module.
#[path = "../../src/sync/lock.rs"]
mod real;

mod imp {
    pub const LOCK_SPINS: u32 = 1;

    pub fn back_off(_failures: u32) {
        loom::thread::yield_now();
    }
}

struct AtomicBool(loom::sync::atomic::AtomicBool);

impl AtomicBool {
    fn new(value: bool) -> Self {
        Self(value.into())
    }

    fn load(&self, order: Ordering) -> bool {
        self.0.load(order)
    }

    fn swap(&self, value: bool, order: Ordering) -> bool {
        self.0.swap(value, order)
    }

    /// Loom does not order a store after another thread's failed swap, which would then seem to
    /// keep the lock for ever. A swap of the same ordering acquires no more than a store does.
    fn store(&self, value: bool, order: Ordering) {
        self.0.swap(value, order);
    }
}

#[test]
fn a_holder_sees_all_that_the_last_one_did() {
    check(5, || {
        let count = Arc::new(real::BriefLock::<u8>::default());
        let same = Arc::clone(&count);
        let rival = spawn(move || (0..2).for_each(|_| *same.lock() += 1));
        *count.lock() += 1;
        rival.join().unwrap();
        assert_eq!(*count.lock(), 3);
    });
}

#[test]
fn a_failed_try_leaves_the_lock_with_its_holder() {
    race(5, &[1, 2, 3], || {
        let count = Arc::new(real::BriefLock::new(0));
        let same = Arc::clone(&count);
        let try_twice = move || (0..2).filter_map(|_| same.try_lock().map(|mut n| *n += 1)).count();
        let rival = spawn(try_twice);
        *count.lock() += 1;
        let expected = 1 + rival.join().unwrap();
        assert_eq!(*count.lock(), expected);
        expected
    });
}
