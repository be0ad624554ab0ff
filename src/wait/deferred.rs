//! Work that is decided under a lock, and done after the unlock.

use std::mem;

use smallvec::SmallVec;

use crate::storage::Closure;
use crate::sync::{Arc, Parker, catch_panic};

/// The kinds of deferred call, in the order in which they run.
///
/// Any call may be user code, which may block. So those that other tasks depend on come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// Waking a future.
    Wake,
    /// Calling the thread factory.
    StartThreads,
    /// An `on_cancel` callback.
    OnCancel,
    /// An `on_done` callback, or a destructor.
    Cleanup,
    /// `on_idle` or `on_terminated`.
    Hook,
}

/// Threads to wake and functions to call, once no lock is held.
///
/// User code must never run under one of the crate's locks: it might block, or call the pool. So a
/// function that holds a lock takes a `&mut Deferred`, and puts such work there.
#[derive(Default)]
#[must_use = "nothing happens until `run` is called"]
pub(crate) struct Deferred {
    threads: SmallVec<[Arc<Parker>; 2]>,
    calls: SmallVec<[(Stage, Closure); 1]>,
}

impl Deferred {
    /// Calls `f`, which takes and releases its locks, and then does what it deferred.
    #[inline]
    pub(crate) fn after<R>(f: impl FnOnce(&mut Self) -> R) -> R {
        let mut deferred = Self::default();
        let result = f(&mut deferred);
        deferred.run();
        result
    }

    #[inline]
    pub(crate) fn unpark(&mut self, thread: Arc<Parker>) {
        self.threads.push(thread);
    }

    pub(crate) fn call(&mut self, stage: Stage, f: impl FnOnce() + Send + 'static) {
        self.push(stage, Closure::new(f));
    }

    pub(crate) fn push(&mut self, stage: Stage, closure: Closure) {
        self.calls.push((stage, closure));
    }

    /// Drops a value whose destructor is user code.
    pub(crate) fn drop_later(&mut self, value: impl Send + 'static) {
        self.call(Stage::Cleanup, move || drop(value));
    }

    /// Takes out some of the calls, for a thread that must not run them itself.
    pub(crate) fn take_stages(&mut self, wanted: impl Fn(Stage) -> bool) -> Self {
        let (taken, rest) = self.calls.drain(..).partition(|(stage, _)| wanted(*stage));
        self.calls = rest;
        Self { threads: SmallVec::new(), calls: taken }
    }

    pub(crate) fn has_stage(&self, wanted: Stage) -> bool {
        self.calls.iter().any(|(stage, _)| *stage == wanted)
    }

    #[inline]
    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Does the part that is not user code, and cannot block.
    #[inline]
    pub(crate) fn wake_threads(&mut self) {
        if !self.threads.is_empty() {
            self.threads.drain(..).for_each(|thread| thread.unpark());
        }
    }

    /// Does all the work. A panic in a call is caught, and the other calls still run.
    #[inline]
    pub(crate) fn run(&mut self) {
        self.wake_threads();
        if self.has_calls() {
            self.run_calls();
        }
    }

    #[inline(never)]
    fn run_calls(&mut self) {
        let mut calls = mem::take(&mut self.calls);
        calls.sort_by_key(|(stage, _)| *stage);
        for (_, closure) in calls {
            catch_panic(|| closure.call());
        }
    }
}
