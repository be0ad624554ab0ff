//! What a task may carry beside its closure. A task with no options pays for none.

use std::borrow::Cow;

use super::context::Contexts;
use super::lane::Lane;
use super::priority::Priority;
use super::signal::Signal;
use crate::storage::{CachedBox, Closure};
use crate::sync::{Arc, Time};

pub(crate) type Name = Cow<'static, str>;

/// A job's options, or `None` if it has none.
pub(crate) type BoxedOptions = Option<CachedBox<Options>>;

/// An option that only acts round the run should be a [`Context`](super::Context), and needs no
/// field here. A field is for an option that the queue or the worker must read.
pub(crate) struct Options {
    pub(crate) priority: Priority,
    pub(crate) lane: Option<Lane>,
    /// When a task that takes no slot was queued: a delayed one, or one from `run` in a full pool.
    /// [`Time::NEVER`] in any other task.
    pub(crate) due: Time,
    /// The task must not start from then on.
    pub(crate) expires: Time,
    pub(crate) name: Option<Name>,
    /// The signal of the task that this one is a subtask of.
    pub(crate) parent: Option<Arc<Signal>>,
    pub(crate) contexts: Contexts,
    /// Set by the queue, unless the job is plain.
    pub(crate) arrival: Arrival,
    /// The closure of a job that has no cell. Stored here, it shares the options' allocation.
    pub(super) closure: Option<Closure>,
}

/// When a job was queued. The older of two jobs compares less.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Arrival {
    /// The position of the first plain job that is not older than this one.
    pub(crate) plain_position: u64,
    /// Counts the jobs that are not plain.
    pub(crate) number: u64,
}

impl Default for Options {
    #[inline]
    fn default() -> Self {
        Self {
            priority: Priority::Normal,
            lane: None,
            due: Time::NEVER,
            expires: Time::NEVER,
            name: None,
            parent: None,
            contexts: Contexts::default(),
            arrival: Arrival::default(),
            closure: None,
        }
    }
}

impl Options {
    /// Whether it counts against the queue's capacity.
    #[inline]
    pub(crate) fn takes_slot(&self) -> bool {
        self.due == Time::NEVER
    }

    /// Whether the job can simply go to the end of a FIFO.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.priority == Priority::Normal && self.lane.is_none() && self.takes_slot()
    }
}
