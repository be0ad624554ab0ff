//! Where tasks report that they are done, for one reader that takes them in that order.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;

use super::deferred::Deferred;
use super::waiter::Waiter;
use crate::sync::Mutex;

#[derive(Default)]
pub(crate) struct Reports {
    inner: Mutex<Reported>,
    /// A copy of the length of `numbers`, so that the reader can spin with no lock.
    count: AtomicUsize,
}

#[derive(Default)]
struct Reported {
    numbers: VecDeque<u64>,
    /// The reader, and how many numbers it waits for.
    waiter: Option<(Waiter, usize)>,
}

impl Reports {
    /// It runs no user code. So a task reports in the same step in which the pool counts it, and whoever
    /// has waited for the pool to be idle finds the report.
    pub(crate) fn add(&self, number: u64, deferred: &mut Deferred) {
        let mut inner = self.inner.lock();
        inner.numbers.push_back(number);
        let count = inner.numbers.len();
        self.count.store(count, Relaxed);
        if let Some((waiter, _)) = inner.waiter.take_if(|(_, wanted)| count >= *wanted) {
            waiter.wake(deferred);
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// Moves the reports to `into`, which is empty, if there are as many as `wanted`. If there are not,
    /// the waiter is woken when there are.
    pub(crate) fn poll(
        &self,
        wanted: usize,
        waiter: Option<Waiter>,
        into: &mut VecDeque<u64>,
    ) -> Poll<()> {
        let mut inner = self.inner.lock();
        if inner.numbers.len() >= wanted {
            mem::swap(&mut inner.numbers, into);
            self.count.store(0, Relaxed);
            drop(inner);
            return Poll::Ready(());
        }
        let replaced = mem::replace(&mut inner.waiter, waiter.map(|waiter| (waiter, wanted)));
        drop(inner);
        drop(replaced);
        Poll::Pending
    }

    /// Call it when the reader goes. The last task to report must not drop a waker, since it holds a lock.
    pub(crate) fn forget_reader(&self) {
        let waiter = self.inner.lock().waiter.take();
        drop(waiter);
    }
}
