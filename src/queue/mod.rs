//! The jobs that wait for a thread. This layer knows nothing of threads, locks or limits.
//!
//! ```text
//!              +--> plain FIFO ---------------------+
//!   QueueTail -+                                    +--> JobQueue::pop
//!              +--> inbox FIFO --> OrderedQueue ----+
//! ```
//!
//! A push is always cheap: it appends to a FIFO. A job is *plain* if it has the normal priority, no lane and
//! no delay. It stays in its FIFO, whatever else is queued. Any other job goes to the *inbox*, and the
//! workers' end sorts it into the [`OrderedQueue`](ordered::OrderedQueue) later.

#[allow(unsafe_code)]
mod fifo;
mod head;
mod list;
mod ordered;
mod priorities;
mod tail;

pub(crate) use head::JobQueue;
pub(crate) use ordered::Counts;
pub(crate) use tail::{QueueTail, TailReader};

pub(crate) fn new() -> (QueueTail, JobQueue) {
    let [(plain, from_plain), (inbox, from_inbox)] = [fifo::fifo(), fifo::fifo()];
    (QueueTail { plain, inbox }, JobQueue::new(from_plain, from_inbox))
}
