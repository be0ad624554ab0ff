//! The end of the queue that jobs are taken from.

use std::iter;

use super::fifo::Consumer;
use super::list::Key;
use super::ordered::{Counts, OrderedQueue};
use super::priorities::{LOW_TO_HIGH, PassedOver};
use super::tail::{Consumers, Pushed, QueueTail};
use crate::sync::SEGMENT_SIZE;
use crate::task::{Arrival, Job, Lane, Priority, Task};

const LOW: usize = Priority::Low as usize;
const PLAIN: usize = Priority::Normal as usize;
const HIGH: usize = Priority::High as usize;

/// Everything that is queued.
///
/// Its counts and searches cover the jobs that were there at the last [`Self::refresh`].
pub(crate) struct JobQueue {
    /// Indexed by priority.
    fifos: [Consumer; 3],
    inbox: Consumer,
    pushed: Pushed,
    /// If it is `false`, every ready job is plain. That spares a plain job the choice of a priority.
    may_have_others: bool,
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

/// # Learning of new jobs
impl JobQueue {
    pub(super) fn new(Consumers { fifos, inbox, pushed }: Consumers) -> Self {
        let (passed_over, ordered) = Default::default();
        Self { fifos, inbox, pushed, may_have_others: false, passed_over, ordered }
    }

    /// Learns of all the jobs that have been pushed.
    #[inline]
    pub(crate) fn refresh(&mut self) {
        self.fifos[PLAIN].refresh();
        if self.pushed.bits() != 0 {
            self.refresh_others();
        }
    }

    /// As [`Self::refresh`], for a caller that holds both ends.
    #[inline]
    pub(crate) fn refresh_with(&mut self, tail: &mut QueueTail) {
        self.refresh();
        tail.clear_pushed();
    }

    /// The inbox is read last. So no job that is still in it is older than a known job of a FIFO.
    #[inline(never)]
    fn refresh_others(&mut self) {
        self.fifos[LOW].refresh();
        self.fifos[HIGH].refresh();
        self.inbox.refresh();
        while let Some(job) = self.inbox.pop() {
            self.ordered.push(job);
        }
        self.may_have_others = self.must_choose_priority();
    }

    /// Refreshes if a job that is not known yet might go before those that are.
    ///
    /// A new job goes behind the known jobs of its own priority. So while there are some, it can wait.
    #[inline]
    fn refresh_if_urgent(&mut self, pushed: u64) {
        let in_inbox =
            |priority| pushed & Pushed::to_inbox(priority) != 0 && !self.has_ready(priority);
        if LOW_TO_HIGH.into_iter().any(in_inbox) && self.inbox.is_behind() {
            self.refresh();
        }
        // A refresh reads the tails one after another, so it can find a job and miss an older one.
        // Each turn of this loop gives a job to a FIFO that had none, so there are three at most.
        while self.fifos.iter().any(|fifo| fifo.len() == 0 && fifo.is_behind()) {
            self.fifos[PLAIN].refresh();
            self.refresh_others();
        }
    }
}

/// # Counts
impl JobQueue {
    #[inline]
    fn in_fifos(&self) -> usize {
        self.fifos.iter().map(Consumer::len).sum()
    }

    #[inline]
    pub(crate) fn counts(&self) -> Counts {
        let mut counts = self.ordered.counts();
        counts.ready += self.in_fifos();
        counts
    }

    /// How many jobs need only a thread.
    #[inline]
    pub(crate) fn ready(&self) -> usize {
        if self.may_have_others { self.counts().ready } else { self.fifos[PLAIN].len() }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.in_fifos() + self.ordered.len()
    }

    /// Whether the ready jobs are all plain, so that they run strictly in order of arrival.
    pub(crate) fn has_only_plain_ready(&self) -> bool {
        self.counts().ready == self.fifos[PLAIN].len()
    }

    /// Whether a new job would be ready at once.
    pub(crate) fn has_free_turn(&self, lane: Option<Lane>) -> bool {
        lane.is_none_or(|lane| self.ordered.has_free_turn(lane))
    }

    /// How many jobs of this lane are queued, and how many of those are ready.
    pub(crate) fn queued_in(&self, lane: Lane) -> (usize, usize) {
        self.ordered.queued_in(lane)
    }

    #[inline]
    fn has_ready(&self, priority: Priority) -> bool {
        self.fifos[priority as usize].len() > 0 || self.ordered.has_ready(priority)
    }
}

/// # Taking jobs out
impl JobQueue {
    /// Takes the next job to run. If it has a lane, [`Self::end_turn`] must follow its run.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<Job> {
        let pushed = self.pushed.bits();
        if pushed == 0 && !self.may_have_others && self.fifos[PLAIN].len() == 0 {
            self.refresh();
        }
        if pushed != 0 || self.may_have_others {
            self.refresh_if_urgent(pushed);
        }
        if self.may_have_others { self.pop_by_priority() } else { self.fifos[PLAIN].pop() }
    }

    /// As [`Self::pop`], if the next job is plain, is known already and is only a closure.
    #[inline(always)]
    pub(crate) fn pop_closure(&mut self) -> Option<Job> {
        let pushed = self.pushed.bits();
        if pushed != 0 && self.fifos[PLAIN].len() > 0 {
            self.refresh_if_urgent(pushed);
        }
        if self.may_have_others { None } else { self.fifos[PLAIN].pop_if(Job::is_closure) }
    }

    #[inline]
    fn pop_by_priority(&mut self) -> Option<Job> {
        let has_ready = LOW_TO_HIGH.map(|priority| self.has_ready(priority));
        let job = self.passed_over.choose(has_ready).and_then(|priority| {
            match self.ordered.oldest_ready(priority) {
                Some(key) if self.is_older_than_fifo(key, priority) => Some(self.ordered.take(key)),
                _ => self.fifos[priority as usize].pop(),
            }
        });
        self.may_have_others = self.must_choose_priority();
        job
    }

    /// A priority that was passed over keeps its count until it is chosen. If it did not, high jobs
    /// that come one at a time would pass it for ever.
    fn must_choose_priority(&self) -> bool {
        !self.has_only_plain_ready() || self.passed_over.any()
    }

    /// Whether a job of the ordered queue is older than all in the FIFO of this priority.
    fn is_older_than_fifo(&mut self, key: Key, priority: Priority) -> bool {
        let fifo = &mut self.fifos[priority as usize];
        let first = fifo.with_first(arrival);
        first.is_none_or(|first| arrival(self.ordered.job(key), 0) < first)
    }

    /// As [`Self::pop`], but for one task, wherever it is in the queue.
    pub(crate) fn pop_for(&mut self, task: &Task) -> Found {
        let Some(key) = self.ordered.find(task) else {
            return self.remove_from(&[PLAIN, HIGH, LOW], task).map_or(Found::Absent, Found::Ready);
        };
        match (self.ordered.ready_for(key), self.ordered.job(key).lane()) {
            (Some(ready), _) => Found::Ready(self.ordered.take(ready)),
            (None, lane) => lane.map_or(Found::Absent, Found::WaitingIn),
        }
    }

    /// Gives a task's job the highest priority. It returns `false` if that changes nothing.
    pub(crate) fn raise_to_high(&mut self, task: &Task, tail: &mut QueueTail) -> bool {
        if let Some(key) = self.ordered.find(task) {
            return self.ordered.raise_to_high(key);
        }
        let Some(mut job) = self.remove_from(&[PLAIN, LOW], task) else { return false };
        job.options_mut().priority = Priority::High;
        tail.push(job);
        self.refresh_with(tail);
        true
    }

    /// Passes on the turn of a job that has run. It returns whether that made another job ready.
    pub(crate) fn end_turn(&mut self, lane: Lane) -> bool {
        let has_made_ready = self.ordered.end_turn(lane);
        self.may_have_others |= has_made_ready;
        has_made_ready
    }

    /// Takes out the job of a task that will not run.
    pub(crate) fn remove(&mut self, task: &Task) -> Option<Job> {
        match self.ordered.find(task) {
            Some(key) => Some(self.ordered.remove(key)),
            None => self.remove_from(&[PLAIN, HIGH, LOW], task),
        }
    }

    fn remove_from(&mut self, fifos: &[usize], task: &Task) -> Option<Job> {
        let remove =
            |fifo: &mut Consumer| fifo.remove(task.position(), |job| job.task() == Some(task));
        let (index, job) =
            fifos.iter().find_map(|&index| Some((index, remove(&mut self.fifos[index])?)))?;
        // Compacting visits each job once, so it waits until there is a hole to pay for each.
        if self.fifos[index].holes() > SEGMENT_SIZE.max(self.len()) {
            self.compact(index);
        }
        Some(job)
    }

    #[cold]
    fn compact(&mut self, index: usize) {
        let (end, old_positions) = (self.fifos[index].end_position(), self.fifos[index].compact());
        if index == PLAIN {
            // The other jobs tell their age by the positions of plain jobs, which have just changed.
            let update = |job: &mut Job| {
                let position = &mut job.options_mut().arrival.plain_position;
                *position = end - old_positions.partition_point(|old| old >= position) as u64;
            };
            self.ordered.jobs_mut().for_each(update);
            self.fifos[LOW].for_each_job(update);
            self.fifos[HIGH].for_each_job(update);
        }
    }

    /// Takes out the oldest job of the lowest priority, unless that is above `highest`.
    pub(crate) fn evict(&mut self, highest: Priority) -> Option<Job> {
        let mut priorities = LOW_TO_HIGH.into_iter().filter(|&priority| priority <= highest);
        priorities.find_map(|priority| match self.ordered.oldest_evictable(priority) {
            Some(key) if self.is_older_than_fifo(key, priority) => Some(self.ordered.remove(key)),
            _ => self.fifos[priority as usize].pop(),
        })
    }

    /// As [`Self::evict`], but it passes over the ready jobs. Call it only if those are few.
    pub(crate) fn evict_waiting(&mut self, highest: Priority) -> Option<Job> {
        let mut priorities = LOW_TO_HIGH.into_iter().filter(|&priority| priority <= highest);
        let key = priorities.find_map(|priority| self.ordered.oldest_waiting(priority))?;
        Some(self.ordered.remove(key))
    }

    /// Takes out a lane's oldest job, unless it was delayed or its priority is above `highest`.
    pub(crate) fn evict_from(&mut self, lane: Lane, highest: Priority) -> Option<Job> {
        let key = self.ordered.oldest_in(lane)?;
        let options = self.ordered.job(key).options()?;
        (options.takes_slot() && options.priority <= highest).then(|| self.ordered.remove(key))
    }

    /// Takes out every job, oldest first.
    pub(crate) fn drain(&mut self) -> Vec<Job> {
        let mut jobs = Vec::with_capacity(self.len());
        for fifo in &mut self.fifos {
            jobs.extend(iter::from_fn(|| Some((fifo.with_first(arrival)?, fifo.pop()?))));
        }
        jobs.extend(self.ordered.drain().into_iter().map(|job| (arrival(&job, 0), job)));
        jobs.sort_by_key(|(arrival, _)| *arrival);
        jobs.into_iter().map(|(_, job)| job).collect()
    }
}

/// A job's age. That of a plain job follows from its position.
fn arrival(job: &Job, position: u64) -> Arrival {
    match job.options() {
        Some(options) if !options.is_plain() => options.arrival,
        _ => Arrival { plain_position: position, number: u64::MAX },
    }
}
