//! The jobs that wait for a thread. This layer knows nothing of threads, locks or limits.
//!
//! ```text
//!              +--> plain FIFO ---------------------+
//!   QueueTail -+                                    +--> JobQueue::pop
//!              +--> inbox FIFO --> OrderedQueue ----+
//! ```
//!
//! A push is always cheap: it appends to one of two FIFOs. A job with a priority, a lane or a delay
//! goes to the *inbox*, and the workers' end sorts it into the [`OrderedQueue`] later. Every other
//! job is *plain*, and stays in its FIFO whatever else is queued. So plain jobs never pay for others.
//!
//! To compare ages, a job in the inbox records where the plain FIFO ended when it arrived.

#[allow(unsafe_code)]
mod fifo;
mod list;
mod ordered;
mod priorities;

use std::iter;

use fifo::{Consumer, PositionReader, Producer};
use list::Key;
pub(crate) use ordered::Counts;
use ordered::OrderedQueue;
use priorities::{LOW_TO_HIGH, PassedOver};

use crate::sync::{Arc, AtomicU64, CachePadded, Ordering, SEGMENT_SIZE};
use crate::task::{Job, Lane, Options, Priority, Task};

/// One bit for each priority that a job in the inbox may have. It seldom changes, so it is cheap to read.
type InboxPriorities = Arc<CachePadded<AtomicU64>>;

pub(crate) fn new() -> (QueueTail, JobQueue) {
    let ((plain_tail, plain), (inbox_tail, inbox)) = (fifo::fifo(), fifo::fifo());
    let inbox_priorities = Arc::new(AtomicU64::new(0).into());
    let tail = QueueTail {
        plain: plain_tail,
        inbox: inbox_tail,
        announced: 0,
        inbox_priorities: Arc::clone(&inbox_priorities),
    };
    let (ordered, passed_over) = Default::default();
    (tail, JobQueue { plain, inbox_priorities, inbox, passed_over, ordered })
}

/// The end that jobs are pushed on.
#[repr(C)]
pub(crate) struct QueueTail {
    plain: Producer,
    inbox: Producer,
    /// A copy of `inbox_priorities`, which only this end changes.
    announced: u64,
    inbox_priorities: InboxPriorities,
}

impl QueueTail {
    #[inline(always)]
    pub(crate) fn push(&mut self, job: Job) {
        if job.options().is_some_and(Options::needs_sorting) {
            self.push_to_inbox(job);
        } else {
            job.set_position(self.plain.position());
            self.plain.push(job);
        }
    }

    fn push_to_inbox(&mut self, mut job: Job) {
        let options = job.options_mut();
        options.arrival = self.plain.position();
        let bit = 1 << options.priority as u8;
        if self.announced & bit == 0 {
            self.announced |= bit;
            self.inbox_priorities.store(self.announced, Ordering::Relaxed);
        }
        self.inbox.push(job);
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
        self.0[0].position() + self.0[1].position()
    }
}

/// The end that jobs are taken from, and everything that is queued.
///
/// Its counts and searches cover the jobs that were there at the last [`Self::refresh`].
#[repr(C)]
pub(crate) struct JobQueue {
    plain: Consumer,
    inbox_priorities: InboxPriorities,
    inbox: Consumer,
    passed_over: PassedOver,
    ordered: OrderedQueue,
}

/// What [`JobQueue::pop_for`] found.
pub(crate) enum Found {
    /// The task's job, or one that must run before it.
    Ready(Job),
    /// It is queued, but all the turns of its lane are in use by running jobs.
    WaitingIn(Lane),
    Absent,
}

impl JobQueue {
    /// Learns of all the jobs that have been pushed.
    #[inline]
    pub(crate) fn refresh(&mut self) {
        // In this order, no job in the inbox is older than a plain job that is known.
        self.plain.refresh();
        if self.inbox.is_behind() {
            self.sort_inbox();
        }
    }

    /// As [`Self::refresh`], for a caller that holds both ends.
    #[inline]
    pub(crate) fn refresh_with(&mut self, tail: &mut QueueTail) {
        self.refresh();
        if tail.announced != 0 {
            tail.announced = 0;
            self.inbox_priorities.store(0, Ordering::Relaxed);
        }
    }

    #[inline(never)]
    fn sort_inbox(&mut self) {
        self.inbox.refresh();
        while let Some(job) = self.inbox.pop() {
            self.ordered.push(job);
        }
    }

    /// Sorts the inbox, if it may hold a job that goes before those that are known.
    #[inline(always)]
    fn sort_inbox_if_urgent(&mut self) {
        let in_inbox = self.inbox_priorities.load(Ordering::Relaxed);
        if in_inbox != 0 {
            // A new job goes behind the known jobs of its own priority, so for those it can wait.
            let known = self.has_ready();
            let is_urgent = (0..3).any(|index| in_inbox & (1 << index) != 0 && !known[index]);
            if is_urgent && self.inbox.is_behind() {
                self.refresh();
            }
        }
    }

    #[inline]
    fn has_ready(&self) -> [bool; 3] {
        let mut has_ready = self.ordered.has_ready();
        has_ready[Priority::Normal as usize] |= self.plain.len() > 0;
        has_ready
    }

    #[inline]
    pub(crate) fn counts(&self) -> Counts {
        let mut counts = self.ordered.counts();
        counts.ready += self.plain.len();
        counts
    }

    /// How many jobs need only a thread.
    #[inline]
    pub(crate) fn ready(&self) -> usize {
        self.counts().ready
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.plain.len() + self.ordered.len()
    }

    /// Whether the ready jobs are all plain, so that they run strictly in order of arrival.
    #[inline]
    pub(crate) fn is_first_in_first_out(&self) -> bool {
        self.ordered.counts().ready == 0
    }

    /// Whether a new job would be ready at once.
    pub(crate) fn has_free_turn(&self, lane: Option<Lane>) -> bool {
        lane.is_none_or(|lane| self.ordered.has_free_turn(lane))
    }

    /// Takes the next job to run. If it has a lane, [`Self::end_turn`] must follow its run.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<Job> {
        // A plain job that is not known yet may have to go before a known job of the ordered queue.
        if self.plain.len() == 0 && (self.is_first_in_first_out() || self.plain.is_behind()) {
            self.refresh();
        } else {
            self.sort_inbox_if_urgent();
        }
        if self.is_first_in_first_out() {
            self.passed_over = PassedOver::default();
            self.plain.pop()
        } else {
            self.pop_by_priority()
        }
    }

    /// As [`Self::pop`], if the next job is known already and is only a closure.
    #[inline(always)]
    pub(crate) fn pop_closure(&mut self) -> Option<Job> {
        self.sort_inbox_if_urgent();
        if self.is_first_in_first_out() { self.plain.pop_if(Job::is_closure) } else { None }
    }

    #[inline(never)]
    fn pop_by_priority(&mut self) -> Option<Job> {
        let priority = self.passed_over.choose(self.has_ready())?;
        match self.ordered.oldest_ready(priority) {
            Some(key) if !self.has_older_plain_job(key, priority) => Some(self.ordered.take(key)),
            _ => self.plain.pop(),
        }
    }

    fn has_older_plain_job(&self, key: Key, priority: Priority) -> bool {
        priority == Priority::Normal
            && self
                .plain
                .front_position()
                .is_some_and(|front| front < arrival(self.ordered.job(key)))
    }

    /// As [`Self::pop`], but for one task, wherever it is in the queue.
    pub(crate) fn pop_for(&mut self, task: &Task) -> Found {
        let Some(key) = self.ordered.find(task) else {
            return self.remove_plain(task).map_or(Found::Absent, Found::Ready);
        };
        match (self.ordered.ready_for(key), self.ordered.job(key).lane()) {
            (Some(ready), _) => Found::Ready(self.ordered.take(ready)),
            (None, lane) => lane.map_or(Found::Absent, Found::WaitingIn),
        }
    }

    /// Passes on the turn of a job that has run. It returns whether that made another job ready.
    pub(crate) fn end_turn(&mut self, lane: Lane) -> bool {
        self.ordered.end_turn(lane)
    }

    /// Takes out the job of a task that will not run.
    pub(crate) fn remove(&mut self, task: &Task) -> Option<Job> {
        match self.ordered.find(task) {
            Some(key) => Some(self.ordered.remove(key)),
            None => self.remove_plain(task),
        }
    }

    fn remove_plain(&mut self, task: &Task) -> Option<Job> {
        let job = self.plain.remove(task.position(), |job| job.task() == Some(task))?;
        // Compacting visits each job once, so it waits until there is a hole to pay for each.
        if self.plain.holes() > SEGMENT_SIZE.max(self.len()) {
            let (end, old_positions) = (self.plain.end_position(), self.plain.compact());
            for job in self.ordered.jobs_mut() {
                let arrival = &mut job.options_mut().arrival;
                let younger = old_positions.partition_point(|position| position >= arrival);
                *arrival = end - younger as u64;
            }
        }
        Some(job)
    }

    /// Takes out the oldest job of the lowest priority, unless that is above `highest`.
    pub(crate) fn evict(&mut self, highest: Priority) -> Option<Job> {
        let mut priorities = LOW_TO_HIGH.into_iter().filter(|&priority| priority <= highest);
        priorities.find_map(|priority| match self.ordered.oldest_evictable(priority) {
            Some(key) if !self.has_older_plain_job(key, priority) => Some(self.ordered.remove(key)),
            _ if priority == Priority::Normal => self.plain.pop(),
            _ => None,
        })
    }

    /// Takes out every job, oldest first.
    pub(crate) fn drain(&mut self) -> Vec<Job> {
        let mut jobs = Vec::with_capacity(self.len());
        for job in self.ordered.drain() {
            while self.plain.front_position().is_some_and(|front| front < arrival(&job)) {
                jobs.extend(self.plain.pop());
            }
            jobs.push(job);
        }
        jobs.extend(iter::from_fn(|| self.plain.pop()));
        jobs
    }
}

fn arrival(job: &Job) -> u64 {
    job.options().map_or(0, |options| options.arrival)
}
