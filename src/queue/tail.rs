//! The end of the queue that jobs are pushed on.

use super::fifo::{PositionReader, Producer};
use crate::task::{Arrival, Job, Options};

/// The plain FIFO comes first, so that it shares a cache line with the lock.
#[repr(C)]
pub(crate) struct QueueTail {
    pub(super) plain: Producer,
    pub(super) inbox: Producer,
}

impl QueueTail {
    #[inline(always)]
    pub(crate) fn push(&mut self, mut job: Job) {
        let plain_position = self.plain.position();
        if job.options().is_none_or(Options::is_plain) {
            job.set_position(plain_position);
            self.plain.push(job);
        } else {
            job.options_mut().arrival = Arrival { plain_position, number: self.inbox.position() };
            self.inbox.push(job);
        }
    }

    /// How many jobs have been pushed in all.
    pub(crate) fn pushes(&self) -> u64 {
        self.plain.position() + self.inbox.position()
    }

    pub(crate) fn reader(&self) -> TailReader {
        TailReader([self.plain.reader(), self.inbox.reader()])
    }
}

/// Sees pushes with no lock.
pub(crate) struct TailReader([PositionReader; 2]);

impl TailReader {
    /// A recent [`QueueTail::pushes`].
    #[inline]
    pub(crate) fn pushes(&self) -> u64 {
        self.0.iter().map(PositionReader::position).sum()
    }
}
