//! Locks, atomics, threads and the clock. The rest of the crate takes them from here, so that the
//! model checker loom can replace them.

#[allow(unsafe_code)]
mod cpu_clock;
mod exit;
#[cfg_attr(not(ebbpool_loom), path = "real.rs")]
#[cfg_attr(ebbpool_loom, path = "loom.rs")]
mod imp;
mod panic;
mod spinner;
mod time;

pub(crate) use std::sync::atomic::Ordering;
pub(crate) use std::sync::{Arc, Weak};

pub(crate) use cpu_clock::CpuClock;
pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use exit::ThreadExit;
pub(crate) use imp::*;
pub(crate) use panic::{catch_panic, drop_guarded};
pub(crate) use spinner::Spinner;
pub(crate) use time::Time;

/// The longest wait for a batch of work, which spares a thread a wake-up for each item.
///
/// On Windows every timed wait lasts a whole timer tick of about 15.6 ms, so there no thread waits for a batch.
pub(crate) const BATCH_WAIT: std::time::Duration =
    std::time::Duration::from_millis(if cfg!(windows) { 0 } else { 1 });
