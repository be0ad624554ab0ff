//! Things that go with a task and take effect round its run, such as a span or a timeout.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use super::cell::{Claim, Task};
use crate::sync::{Time, catch_panic, drop_guarded};

/// What a [`Context`] is told of the run that is about to start.
pub(crate) struct RunInfo<'a> {
    pub(super) claim: &'a RefCell<Option<Claim>>,
    /// When the task fell due, if it was delayed.
    #[cfg_attr(not(any(feature = "timings", feature = "metrics")), expect(dead_code))]
    pub(crate) due: Option<Time>,
}

impl RunInfo<'_> {
    /// The task, if it has a cell and has not yet started.
    pub(crate) fn task(&self) -> Option<Task> {
        self.claim.borrow().as_ref().map(|claim| claim.task().clone())
    }
}

/// It is dropped once its task has run, or is known never to run.
pub(crate) trait Context: Send + 'static {
    /// Must call `run` exactly once, and must not panic. `run` does not panic either.
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut());
}

/// Calls `enter`, then `run`, then drops what `enter` returned. `run` is called even if `enter` panics.
#[inline]
pub(crate) fn with_guard<G>(enter: impl FnOnce() -> G, run: &mut dyn FnMut()) {
    let guard = catch_panic(enter);
    run();
    drop_guarded(guard);
}

/// The contexts of one task, the outermost first. The mutex is never locked: it makes them `Sync`.
#[derive(Default)]
pub(crate) struct Contexts(Option<Mutex<Box<dyn Context>>>);

impl Contexts {
    /// Adds a context inside those that are there.
    #[inline]
    pub(crate) fn push(&mut self, context: impl Context) {
        self.0 = Some(Mutex::new(match self.0.take() {
            None => Box::new(context),
            outer => Box::new(Nested { outer: Self(outer), inner: context }),
        }));
    }
}

impl Context for Contexts {
    #[inline]
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        match &mut self.0 {
            Some(context) => {
                context.get_mut().unwrap_or_else(PoisonError::into_inner).around(info, run)
            }
            None => run(),
        }
    }
}

impl Drop for Contexts {
    #[inline]
    fn drop(&mut self) {
        if let Some(context) = self.0.take() {
            drop_guarded(context);
        }
    }
}

struct Nested<C> {
    outer: Contexts,
    inner: C,
}

impl<C: Context> Context for Nested<C> {
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        self.outer.around(info, &mut || self.inner.around(info, run));
    }
}
