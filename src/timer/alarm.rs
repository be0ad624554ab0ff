//! Waking a future at a given time, with no runtime.

use std::task::{Poll, Waker};

use super::state::Timer;
use crate::sync::Time;
use crate::task::{OwnerId, Runnable};
use crate::wait::Waiter;

/// An empty task that belongs to no pool, never runs, and expires at the wanted time.
pub(crate) struct Alarm(Runnable);

impl Timer {
    /// The timer must have been [started](Self::start). An alarm stops working when the pool terminates.
    pub(crate) fn alarm(&self, time: Time) -> Alarm {
        let (runnable, _) = Runnable::new(|| (), OwnerId::NONE);
        self.expire_at(time, runnable.task().clone());
        Alarm(runnable)
    }
}

impl Alarm {
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        self.0.task().poll_done(|| Waiter::Future(waker.clone()))
    }
}
