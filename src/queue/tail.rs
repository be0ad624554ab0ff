//! The end of the queue that jobs are pushed on.

use super::fifo::{Consumer, PositionReader, Producer, fifo};
use crate::sync::{Arc, AtomicU64, CachePadded, Ordering};
use crate::task::{Arrival, Job, Options, Priority};

/// Says what has been pushed, other than plain jobs, since both ends were last held together.
///
/// It seldom changes. So a worker can read it for each job, which it could not do with the tails.
#[derive(Clone)]
pub(super) struct Pushed(Arc<CachePadded<AtomicU64>>);

impl Pushed {
    /// The bit for a job that went to the FIFO of its priority.
    const TO_FIFO: u64 = 1 << 3;

    /// The bit for a job of this priority that went to the inbox.
    pub(super) fn to_inbox(priority: Priority) -> u64 {
        1 << priority as u8
    }

    #[inline]
    pub(super) fn bits(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// The other ends of a [`QueueTail`]'s FIFOs.
pub(super) struct Consumers {
    /// Indexed by priority.
    pub(super) fifos: [Consumer; 3],
    pub(super) inbox: Consumer,
    pub(super) pushed: Pushed,
}

/// The plain FIFO comes first, so that it shares a cache line with the lock.
#[repr(C)]
pub(crate) struct QueueTail {
    plain: Producer,
    low: Producer,
    high: Producer,
    inbox: Producer,
    /// A copy of `pushed`, which only this end changes.
    bits: u64,
    pushed: Pushed,
}

impl QueueTail {
    pub(super) fn new() -> (Self, Consumers) {
        let [low, plain, high, inbox] = [(); 4].map(|()| fifo());
        let pushed = Pushed(Arc::new(AtomicU64::new(0).into()));
        let consumers =
            Consumers { fifos: [low.1, plain.1, high.1], inbox: inbox.1, pushed: pushed.clone() };
        (
            Self { plain: plain.0, low: low.0, high: high.0, inbox: inbox.0, bits: 0, pushed },
            consumers,
        )
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, job: Job) {
        if job.options().is_none_or(Options::is_plain) {
            job.set_position(self.plain.position());
            self.plain.push(job);
        } else {
            self.push_other(job);
        }
    }

    #[inline]
    fn push_other(&mut self, mut job: Job) {
        let number = self.low.position() + self.high.position() + self.inbox.position();
        let options = job.options_mut();
        options.arrival = Arrival { plain_position: self.plain.position(), number };
        let (fifo, bit) = match options.priority {
            priority if options.needs_sorting() => (&mut self.inbox, Pushed::to_inbox(priority)),
            Priority::High => (&mut self.high, Pushed::TO_FIFO),
            _ => (&mut self.low, Pushed::TO_FIFO),
        };
        if self.bits & bit == 0 {
            self.bits |= bit;
            self.pushed.0.store(self.bits, Ordering::Relaxed);
        }
        job.set_position(fifo.position());
        fifo.push(job);
    }

    /// Call it when the other end has seen every job.
    #[inline]
    pub(super) fn clear_pushed(&mut self) {
        if self.bits != 0 {
            self.bits = 0;
            self.pushed.0.store(0, Ordering::Relaxed);
        }
    }

    fn producers(&self) -> [&Producer; 4] {
        [&self.plain, &self.low, &self.high, &self.inbox]
    }

    /// How many jobs have been pushed in all.
    pub(crate) fn pushes(&self) -> u64 {
        self.producers().map(Producer::position).iter().sum()
    }

    pub(crate) fn reader(&self) -> TailReader {
        TailReader(self.producers().map(Producer::reader))
    }
}

/// Sees pushes with no lock.
pub(crate) struct TailReader([PositionReader; 4]);

impl TailReader {
    /// A recent [`QueueTail::pushes`].
    #[inline]
    pub(crate) fn pushes(&self) -> u64 {
        self.0.iter().map(PositionReader::position).sum()
    }
}
