//! Locks, atomics, threads and the clock. The rest of the crate takes them from here, so that the
//! model checker loom can replace them.

mod exit;
#[cfg_attr(not(ebbpool_loom), path = "real.rs")]
#[cfg_attr(ebbpool_loom, path = "loom.rs")]
mod imp;
mod panic;
#[cfg(not(ebbpool_loom))]
mod short_sleep;
#[cfg(not(ebbpool_loom))]
#[allow(unsafe_code)]
mod spin_lock;
mod spinner;
mod time;

pub(crate) use std::sync::atomic::Ordering;
pub(crate) use std::sync::{Arc, Weak};

pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use exit::ThreadExit;
pub(crate) use imp::*;
#[cfg(ebbpool_loom)]
pub(crate) use imp::{Mutex as SpinLock, MutexGuard as SpinGuard};
pub(crate) use panic::{catch_panic, drop_guarded};
#[cfg(not(ebbpool_loom))]
pub(crate) use short_sleep::short_sleeps_work;
#[cfg(not(ebbpool_loom))]
pub(crate) use spin_lock::{SpinGuard, SpinLock};
pub(crate) use spinner::Spinner;
pub(crate) use time::Time;
