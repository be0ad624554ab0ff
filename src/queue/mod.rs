//! The jobs that wait for a thread. This layer knows nothing of threads, locks or limits.
//!
//! ```text
//!              +--> a FIFO for each priority -------+
//!   QueueTail -+                                    +--> JobQueue::pop
//!              +--> inbox FIFO --> OrderedQueue ----+
//! ```
//!
//! A push is always cheap: it appends to a FIFO. A job with a lane or a delay goes to the *inbox*,
//! and the workers' end sorts it into the [`OrderedQueue`](ordered::OrderedQueue) later. Every other
//! job stays in the FIFO of its priority, whatever else is queued.
//!
//! A job is *plain* if it has the normal priority, no lane and no delay. Plain jobs never pay for others.

#[allow(unsafe_code)]
mod fifo;
mod head;
mod list;
mod ordered;
mod priorities;
mod tail;

pub(crate) use head::{Found, JobQueue};
pub(crate) use ordered::Counts;
pub(crate) use tail::{QueueTail, TailReader};

pub(crate) fn new() -> (QueueTail, JobQueue) {
    let (tail, consumers) = QueueTail::new();
    (tail, JobQueue::new(consumers))
}
