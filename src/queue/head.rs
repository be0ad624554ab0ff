//! The end of the queue that jobs are taken from.

use std::iter;

use super::fifo::Consumer;
use super::ordered::{Counts, OrderedQueue};
use super::priorities::{LOW_TO_HIGH, PassedOver};
use super::tail::QueueTail;
use crate::sync::SEGMENT_SIZE;
use crate::task::{Arrival, Job, Lane, Priority, Task};

/// Everything that is queued.
///
/// Its counts and searches cover the jobs that were there at the last [`Self::refresh`].
pub(crate) struct JobQueue {
    plain: Consumer,
    inbox: Consumer,
    passed_over: PassedOver,
    ordered: OrderedQueue,
}

/// # Learning of new jobs
impl JobQueue {
    pub(super) fn new(plain: Consumer, inbox: Consumer) -> Self {
        let (passed_over, ordered) = Default::default();
        Self { plain, inbox, passed_over, ordered }
    }

    /// Learns of all the jobs that have been pushed.
    ///
    /// The inbox is read last. So no job that is still in it is older than a known plain job.
    pub(crate) fn refresh(&mut self) {
        self.plain.refresh();
        self.inbox.refresh();
        while let Some(job) = self.inbox.pop() {
            self.ordered.push(job);
        }
    }

    /// Refreshes if a job that is not known yet might go before those that are.
    ///
    /// A new plain job goes behind the known ones. So while there are some, it can wait.
    #[inline(always)]
    fn refresh_if_urgent(&mut self) {
        if self.inbox.is_behind() {
            self.refresh();
        }
        // That refresh may have found a job in the inbox, and missed an older plain one.
        while self.plain.len() == 0 && self.plain.is_behind() {
            self.refresh();
        }
    }
}

/// # Counts
impl JobQueue {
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

    /// How many ready jobs would start before a new one of this priority.
    pub(crate) fn ready_ahead_of(&self, priority: Priority) -> usize {
        let plain = if priority <= Priority::Normal { self.plain.len() } else { 0 };
        plain + self.ordered.ready_from(priority)
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.plain.len() + self.ordered.len()
    }

    /// Whether the ready jobs are all plain, so that they run strictly in order of arrival.
    #[inline]
    pub(crate) fn has_only_plain_ready(&self) -> bool {
        self.ordered.counts().ready == 0
    }

    /// Whether a new job would be ready at once.
    pub(crate) fn has_free_turn(&self, lane: Option<Lane>) -> bool {
        lane.is_none_or(|lane| self.ordered.has_free_turn(lane))
    }

    pub(crate) fn width(&self, lane: Lane) -> usize {
        self.ordered.width(lane)
    }

    /// Makes the lane's next job ready beyond its width, for a thread that has a turn and waits for that lane.
    pub(crate) fn lend_turn(&mut self, lane: Lane) {
        self.ordered.give_turn(lane, usize::MAX);
    }

    pub(crate) fn set_key_width(&mut self, width: usize) {
        self.ordered.set_key_width(width);
    }

    /// How many jobs of this lane are queued, and how many of those are ready.
    pub(crate) fn queued_in(&self, lane: Lane) -> (usize, usize) {
        self.ordered.queued_in(lane)
    }

    #[inline]
    fn has_ready(&self, priority: Priority) -> bool {
        (priority == Priority::Normal && self.plain.len() > 0)
            || self.ordered.first_ready(priority).is_some()
    }
}

/// # Taking jobs out
impl JobQueue {
    /// Takes the next job to run. If it has a lane, [`Self::end_turn`] must follow its run.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<Job> {
        self.refresh_if_urgent();
        // A priority that was passed over keeps its count until it is chosen. If it did not, high jobs
        // that come one at a time would pass it for ever.
        let must_choose = !self.has_only_plain_ready() || self.passed_over.any();
        if must_choose { self.pop_by_priority() } else { self.plain.pop() }
    }

    #[inline]
    fn pop_by_priority(&mut self) -> Option<Job> {
        let has_ready = LOW_TO_HIGH.map(|priority| self.has_ready(priority));
        let priority = self.passed_over.choose(has_ready)?;
        match self.ordered.first_ready(priority) {
            Some((key, age)) if self.goes_before_plain(age, priority) => {
                Some(self.ordered.take(key))
            }
            _ => self.plain.pop(),
        }
    }

    /// Whether a job of the ordered queue goes before the plain jobs, among the jobs of this priority.
    fn goes_before_plain(&mut self, age: Arrival, priority: Priority) -> bool {
        priority != Priority::Normal
            || self.plain.with_first(arrival).is_none_or(|first| age < first)
    }

    /// As [`Self::pop`], but for one task, wherever it is in the queue. It may give an earlier job of the
    /// task's lane, which must run first.
    pub(crate) fn pop_for(&mut self, task: &Task) -> Option<Job> {
        match self.ordered.find(task) {
            Some(key) => self.ordered.ready_for(key).map(|ready| self.ordered.take(ready)),
            None => self.remove_plain(task),
        }
    }

    /// The lane of a queued task, if running jobs have all of its turns.
    pub(crate) fn waits_in(&self, task: &Task) -> Option<Lane> {
        let key = self.ordered.find(task)?;
        self.ordered.job(key).lane().filter(|_| self.ordered.ready_for(key).is_none())
    }

    /// Gives a task's job the highest priority. It returns `false` if that changes nothing.
    pub(crate) fn raise_to_high(&mut self, task: &Task, tail: &mut QueueTail) -> bool {
        if let Some(key) = self.ordered.find(task) {
            return self.ordered.raise_to_high(key);
        }
        let Some(mut job) = self.remove_plain(task) else { return false };
        job.options_mut().priority = Priority::High;
        tail.push(job);
        self.refresh();
        true
    }

    /// Passes on the turn of a job that has run. It returns the job that this has made ready, if any.
    pub(crate) fn end_turn(&mut self, lane: Lane) -> Option<&Job> {
        // That job must go behind the new jobs of other lanes, and they may still be in the inbox.
        if self.inbox.is_behind() {
            self.refresh();
        }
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
            self.compact();
        }
        Some(job)
    }

    #[cold]
    fn compact(&mut self) {
        let (end, old_positions) = (self.plain.end_position(), self.plain.compact());
        // The other jobs tell their age by the positions of plain jobs, which have just changed.
        for job in self.ordered.jobs_mut() {
            let position = &mut job.options_mut().arrival.plain_position;
            *position = end - old_positions.partition_point(|old| old >= position) as u64;
        }
    }

    /// Takes out the oldest job of the lowest priority, unless that is above `highest`.
    pub(crate) fn evict(&mut self, highest: Priority) -> Option<Job> {
        let mut priorities = LOW_TO_HIGH.into_iter().filter(|&priority| priority <= highest);
        priorities.find_map(|priority| match self.ordered.oldest_evictable(priority) {
            Some(key) if self.goes_before_plain(self.ordered.arrival(key), priority) => {
                Some(self.ordered.remove(key))
            }
            _ if priority == Priority::Normal => self.plain.pop(),
            _ => None,
        })
    }

    /// As [`Self::evict`], but it passes over the ready jobs. Call it only if those are few.
    pub(crate) fn evict_waiting(&mut self, highest: Priority) -> Option<Job> {
        let mut priorities = LOW_TO_HIGH.into_iter().filter(|&priority| priority <= highest);
        let key = priorities.find_map(|priority| self.ordered.oldest_waiting(priority))?;
        Some(self.ordered.remove(key))
    }

    /// Takes out a lane's oldest job, unless it has no slot or its priority is above `highest`.
    pub(crate) fn evict_from(&mut self, lane: Lane, highest: Priority) -> Option<Job> {
        let key = self.ordered.oldest_in(lane)?;
        let options = self.ordered.job(key).options()?;
        (options.takes_slot() && options.priority <= highest).then(|| self.ordered.remove(key))
    }

    /// Takes out every job, oldest first.
    pub(crate) fn drain(&mut self) -> Vec<Job> {
        let mut jobs: Vec<_> =
            iter::from_fn(|| Some((self.plain.with_first(arrival)?, self.plain.pop()?))).collect();
        jobs.extend(self.ordered.drain().into_iter().map(|job| (arrival(&job, 0), job)));
        jobs.sort_unstable_by_key(|(arrival, _)| *arrival);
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
