//! What a thread factory is given.

use std::fmt;

/// The body of one of a pool's threads, which a [thread factory](crate::Builder::thread_factory) must run.
///
/// Dropping it unrun counts as a failed start.
///
/// ```
/// let pool = ebbpool::Pool::builder()
///     .thread_factory(|worker| std::thread::Builder::new().spawn(|| worker.run()))
///     .build()?;
/// # Ok::<(), ebbpool::ConfigError>(())
/// ```
#[must_use = "the pool gains a thread only when `run` is called"]
pub struct Worker {
    pub(super) name: String,
    pub(super) stack_size: Option<usize>,
    pub(super) body: Box<dyn FnOnce() + Send + Sync>,
}

impl Worker {
    /// The name that the thread should have: the pool's name and a number.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The pool's [`stack_size`](crate::Builder::stack_size), if it has one.
    pub fn stack_size(&self) -> Option<usize> {
        self.stack_size
    }

    /// Runs tasks until the thread retires. Call it on the new thread, never in the factory itself:
    /// it begins only once the factory has returned.
    pub fn run(self) {
        (self.body)();
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("name", &self.name()).finish_non_exhaustive()
    }
}
