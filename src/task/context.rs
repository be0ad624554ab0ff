//! Things that go with a task and take effect round its run, such as a span or a timeout.

use std::cell::RefCell;

use super::cell::{Claim, Task};
use crate::storage::Words;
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

/// The contexts of one task, the outermost first. One of up to 24 bytes is stored in place.
#[derive(Default)]
pub(crate) struct Contexts(Option<Erased>);

impl Contexts {
    /// Adds a context inside those that are there.
    #[inline]
    pub(crate) fn push(&mut self, context: impl Context) {
        self.0 = Some(match self.0.take() {
            None => Erased::new(context),
            outer => Erased::new(Nested { outer: Self(outer), inner: context }),
        });
    }
}

impl Context for Contexts {
    #[inline]
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        match &mut self.0 {
            // SAFETY: the invariant of `Erased`.
            Some(erased) => unsafe { (erased.vtable.around)(&mut erased.words, info, run) },
            None => run(),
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

/// Invariant: `words` own a context of the type that `vtable` was made for.
///
/// It is `Send` because every context is. It is `Sync` because `&Erased` gives no access to it.
struct Erased {
    vtable: &'static VTable,
    words: Words,
}

struct VTable {
    around: unsafe fn(&mut Words, &RunInfo<'_>, &mut dyn FnMut()),
    drop: unsafe fn(Words),
}

impl Erased {
    #[inline]
    fn new<C: Context>(context: C) -> Self {
        let vtable = const { &VTable { around: around::<C>, drop: drop_context::<C> } };
        Self { vtable, words: Words::new(context) }
    }
}

/// # Safety
/// As for [`Words::get_mut`].
unsafe fn around<C: Context>(words: &mut Words, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
    // SAFETY: the caller's promise.
    unsafe { words.get_mut::<C>() }.around(info, run);
}

/// # Safety
/// As for [`Words::into_inner`].
unsafe fn drop_context<C>(words: Words) {
    // SAFETY: the caller's promise.
    drop_guarded(unsafe { words.into_inner::<C>() });
}

impl Drop for Erased {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the invariant, and the words are not used again.
        unsafe { (self.vtable.drop)(self.words) }
    }
}
