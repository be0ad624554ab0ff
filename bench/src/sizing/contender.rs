//! The pools that take part, behind one interface.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// A process has one pool.
static THREADS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Contender {
    Auto,
    Fixed(usize),
    ThreadsFirst,
    Tokio,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Fixed(threads) => write!(f, "fixed {threads}"),
            Self::ThreadsFirst => f.write_str("`ThreadsFirst`"),
            Self::Tokio => f.write_str("tokio"),
        }
    }
}

pub enum Pool {
    Ebbpool(ebbpool::Pool),
    Tokio(tokio::runtime::Runtime),
}

impl Pool {
    /// `max_wait` is in seconds.
    pub fn new(contender: Contender, max_threads: usize, max_wait: Option<f64>) -> Result<Self> {
        let mut builder = match contender {
            Contender::Auto => ebbpool::Pool::auto(max_threads),
            Contender::Fixed(threads) => ebbpool::Pool::fixed(threads),
            Contender::ThreadsFirst => {
                ebbpool::Pool::cached(max_threads).queue(ebbpool::Queue::default())
            }
            Contender::Tokio => return Self::tokio(max_threads),
        };
        if let Some(limit) = max_wait {
            builder = builder.max_wait(Duration::from_secs_f64(limit));
        }
        Ok(Self::Ebbpool(builder.on_thread_start(count_start).on_thread_stop(count_stop).build()?))
    }

    fn tokio(max_threads: usize) -> Result<Self> {
        // This kind of runtime has no threads but the blocking ones.
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.max_blocking_threads(max_threads);
        Ok(Self::Tokio(builder.on_thread_start(count_start).on_thread_stop(count_stop).build()?))
    }

    /// Waits for room if the pool is full.
    pub fn execute(&self, task: impl FnOnce() + Send + 'static) {
        match self {
            Self::Ebbpool(pool) => pool.execute(task).expect("the pool is running"),
            Self::Tokio(runtime) => drop(runtime.spawn_blocking(task)),
        }
    }

    /// Returns whether the pool took the task. tokio takes every one.
    pub fn try_execute(&self, task: impl FnOnce() + Send + 'static) -> bool {
        match self {
            Self::Ebbpool(pool) => pool.try_execute(task).is_ok(),
            Self::Tokio(_) => {
                self.execute(task);
                true
            }
        }
    }

    /// The threads that exist, busy or idle.
    pub fn threads(&self) -> usize {
        THREADS.load(Relaxed)
    }

    /// How many tasks may run at once. tokio has no such figure but its maximum.
    pub fn limit(&self) -> Option<usize> {
        match self {
            Self::Ebbpool(pool) => Some(pool.snapshot().thread_limit),
            Self::Tokio(_) => None,
        }
    }
}

fn count_start() {
    THREADS.fetch_add(1, Relaxed);
}

fn count_stop() {
    THREADS.fetch_sub(1, Relaxed);
}
