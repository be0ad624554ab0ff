//! The pool that a library can use without owning one.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use super::{Builder, Pool, SharedPool};
use crate::error::ConfigError;
use crate::settings::Queue;
use crate::task::TaskHandle;

static GLOBAL: OnceLock<SharedPool> = OnceLock::new();

/// As [`SharedPool::spawn`], on the global pool.
///
/// Unless the program has called [`Builder::build_global`], that pool is built at first use. It starts a thread
/// whenever none is free, up to 512, and then queues tasks with no bound. A thread ends after 10 idle seconds.
/// The process does not wait for its tasks when it exits.
///
/// ```
/// let manifest = ebbpool::spawn(|| std::fs::read_to_string("Cargo.toml"));
/// assert!(manifest.join()??.contains("ebbpool")); // or `.await`
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn spawn<F, T>(f: F) -> TaskHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    global().spawn(f)
}

fn global() -> &'static SharedPool {
    static DEFAULT: LazyLock<Pool> = LazyLock::new(|| {
        // Not `auto_size`: the tasks of unrelated libraries say nothing about each other.
        let builder = Pool::cached(512).queue(Queue::Unbounded).keep_alive(Duration::from_secs(10));
        builder.build().expect("the settings are valid")
    });
    GLOBAL.get_or_init(|| DEFAULT.share())
}

/// # The global pool
impl Builder {
    /// Builds the pool on which [`spawn`](crate::spawn) runs its tasks. Call it early in `main`, and keep the
    /// `Pool`: once that has ended, every `spawn` is refused. Dropping it waits for the tasks, so build it before
    /// an async runtime, and not inside one.
    ///
    /// # Errors
    /// As for [`build`](Self::build), or there is a global pool already.
    ///
    /// ```
    /// let pool = ebbpool::Pool::auto(64).name("blocking").build_global()?;
    /// ebbpool::spawn(|| println!("from a library")).join()?;
    /// assert_eq!(pool.stats().completed, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn build_global(self) -> Result<Pool, ConfigError> {
        let pool = self.build()?;
        let message =
            "found a global pool already: call it once, before the first `ebbpool::spawn`";
        GLOBAL.set(pool.share()).map_err(|_| ConfigError::new("build_global", message))?;
        Ok(pool)
    }
}
