//! The crate's own mutex. The other models use loom's in its place, which keeps them small.

use std::sync::Arc;

use crate::support::*;

#[path = "../../src/sync/spin_lock.rs"]
mod real;

/// What the lock is built on.
mod imp {
    use std::sync::atomic::Ordering;

    pub use loom::cell::UnsafeCell;
    pub use loom::sync::Mutex;

    pub const LOCK_SPINS: u32 = 1;

    pub fn back_off(_failures: u32) {
        loom::thread::yield_now();
    }

    pub struct AtomicBool(loom::sync::atomic::AtomicBool);

    impl AtomicBool {
        pub fn new(value: bool) -> Self {
            Self(value.into())
        }

        pub fn load(&self, order: Ordering) -> bool {
            self.0.load(order)
        }

        pub fn swap(&self, value: bool, order: Ordering) -> bool {
            self.0.swap(value, order)
        }

        /// Loom does not order a store after another thread's failed swap, which would then seem to
        /// keep the lock for ever. A swap of the same ordering acquires no more than a store does.
        pub fn store(&self, value: bool, order: Ordering) {
            self.0.swap(value, order);
        }
    }
}

#[test]
fn a_holder_sees_all_that_the_last_one_did() {
    check(5, || {
        let count = Arc::new(real::SpinLock::<u8>::default());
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
        let count = Arc::new(real::SpinLock::new(0));
        let same = Arc::clone(&count);
        let try_twice = move || (0..2).filter_map(|_| same.try_lock().map(|mut n| *n += 1)).count();
        let rival = spawn(try_twice);
        *count.lock() += 1;
        let expected = 1 + rival.join().unwrap();
        assert_eq!(*count.lock(), expected);
        expected
    });
}
