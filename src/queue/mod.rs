//! The jobs that wait for a thread. This layer knows nothing of threads, locks or limits.
//!
//! Plain jobs go through the [`fifo`], whose two ends work apart. The others go on the
//! [`agenda`], and while any of those is due, plain jobs join them there. So whatever is in the
//! FIFO is older than whatever is due on the agenda, and order needs no timestamps.

mod agenda;
#[allow(unsafe_code)]
mod fifo;
mod lanes;
mod ranks;

use std::iter;

use agenda::Agenda;
use ranks::{LOW_TO_HIGH, priority_of};

use crate::task::{Extras, Job, Lane, LaneId, Priority, Task};

pub(crate) type Lookout = fifo::Lookout<Job>;

pub(crate) fn queue() -> (Tail, Backlog) {
    let (producer, consumer) = fifo::fifo();
    (Tail(producer), Backlog { fifo: consumer, agenda: None })
}

#[inline]
pub(crate) fn is_plain(job: &Job) -> bool {
    !job.extras().is_some_and(Extras::is_planned)
}

/// The end that jobs are put on.
pub(crate) struct Tail(fifo::Producer<Job>);

impl Tail {
    /// Queues a job that [`is_plain`], while the backlog [`is_plain`](Backlog::is_plain) too.
    #[inline(always)]
    pub(crate) fn push(&mut self, job: Job) {
        job.set_ticket(self.0.position());
        self.0.push(job);
    }

    pub(crate) fn position(&self) -> u64 {
        self.0.position()
    }

    pub(crate) fn lookout(&self) -> Lookout {
        self.0.lookout()
    }
}

/// Why a waiting worker cannot run the task that it waits for.
pub(crate) enum Unavailable {
    /// It is not in the queue.
    Gone,
    /// It is not due, or its lane is busy.
    NotYet(Option<Lane>),
}

/// The end that jobs are taken from, and everything that is queued.
pub(crate) struct Backlog {
    fifo: fifo::Consumer<Job>,
    /// Made when first needed.
    agenda: Option<Box<Agenda>>,
}

impl Backlog {
    #[inline]
    fn count(&self, f: impl FnOnce(&Agenda) -> usize) -> usize {
        self.agenda.as_deref().map_or(0, f)
    }

    /// How many jobs count against the capacity.
    pub(crate) fn places(&mut self) -> usize {
        self.fifo.len() + self.count(Agenda::places)
    }

    /// How many jobs need only a thread.
    pub(crate) fn ready(&mut self) -> usize {
        self.fifo.len() + self.count(Agenda::ready)
    }

    /// How many delayed jobs have not started, due or not.
    pub(crate) fn delayed(&self) -> usize {
        self.count(Agenda::delayed)
    }

    /// As [`Self::delayed`], with the periodic jobs that are running and will come back.
    pub(crate) fn delayed_places(&mut self) -> usize {
        self.delayed() + self.agenda.as_deref_mut().map_or(0, Agenda::away)
    }

    /// Whether no job is due.
    #[inline]
    pub(crate) fn is_empty(&mut self) -> bool {
        self.fifo.len() == 0 && self.is_plain()
    }

    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.count(Agenda::len) == 0
    }

    /// Whether all the jobs that were there at the last look have been taken.
    #[inline]
    pub(crate) fn has_caught_up(&self) -> bool {
        self.fifo.has_caught_up() && self.is_plain()
    }

    /// Whether a new job of this lane would need only a thread.
    pub(crate) fn has_turn(&self, lane: Lane) -> bool {
        self.agenda.as_ref().is_none_or(|agenda| agenda.has_turn(lane))
    }

    pub(crate) fn push(&mut self, tail: &mut Tail, job: Job) {
        if is_plain(&job) && self.is_plain() {
            tail.push(job);
        } else {
            self.agenda.get_or_insert_default().push(job);
        }
    }

    /// Keeps a job that is not yet due.
    pub(crate) fn push_dormant(&mut self, job: Job) {
        self.agenda.get_or_insert_default().push_dormant(job);
    }

    pub(crate) fn take_dormant(&mut self, task: &Task) -> Option<Job> {
        self.agenda.as_mut()?.take_dormant(task)
    }

    pub(crate) fn drain_dormant(&mut self) -> Vec<Job> {
        self.agenda.as_deref_mut().map(Agenda::drain_dormant).unwrap_or_default()
    }

    /// Takes the next job to run. If it has a lane, [`Self::pass_turn`] must follow its run.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<Job> {
        // Writing the tickets again fetches a run of cells in one burst, not one stall at a time.
        self.fifo.look_ahead(Job::set_ticket);
        if self.agenda.is_none() { self.fifo.pop() } else { self.pop_by_priority() }
    }

    /// As [`Self::pop`], if the job has no cell and nothing rare is in the way.
    #[inline(always)]
    pub(crate) fn pop_bare(&mut self) -> Option<Job> {
        if self.is_plain() { self.fifo.pop_quickly(|job| job.task().is_none()) } else { None }
    }

    #[inline(never)]
    fn pop_by_priority(&mut self) -> Option<Job> {
        let agenda = self.agenda.as_mut()?;
        let plain = self.fifo.len() > 0;
        match agenda.next_priority(plain)? {
            Priority::Normal if plain => self.fifo.pop(),
            priority => agenda.pop(priority),
        }
    }

    /// As [`Self::pop`], out of turn: the job of `task`, or one that must run before it.
    pub(crate) fn pop_for(&mut self, task: &Task) -> Result<Job, Unavailable> {
        match &mut self.agenda {
            Some(agenda) if agenda.holds(task) => {
                agenda.pop_for(task).ok_or_else(|| Unavailable::NotYet(agenda.held_in(task)))
            }
            _ => self.remove(task).ok_or(Unavailable::Gone),
        }
    }

    pub(crate) fn pass_turn(&mut self, lane: LaneId) {
        if let Some(agenda) = &mut self.agenda {
            agenda.pass_turn(lane);
        }
    }

    /// Takes out the job of a task that will not run.
    pub(crate) fn remove(&mut self, task: &Task) -> Option<Job> {
        match &mut self.agenda {
            Some(agenda) if agenda.holds(task) => agenda.remove(task.ticket()),
            _ => self.fifo.remove(task.ticket(), |job| job.task() == Some(task), Job::set_ticket),
        }
    }

    /// Takes out the oldest job of the lowest priority, unless that is higher than `newcomer`'s.
    pub(crate) fn evict_for(&mut self, newcomer: &Job) -> Option<Job> {
        LOW_TO_HIGH.into_iter().filter(|&priority| priority <= priority_of(newcomer)).find_map(
            |priority| {
                let plain = (priority == Priority::Normal).then(|| self.fifo.pop()).flatten();
                plain.or_else(|| self.agenda.as_mut()?.evict(priority))
            },
        )
    }

    /// Takes out every job that is due, oldest first.
    pub(crate) fn drain(&mut self) -> Vec<Job> {
        let mut jobs: Vec<Job> = iter::from_fn(|| self.fifo.pop()).collect();
        jobs.extend(self.agenda.as_deref_mut().map(Agenda::drain).unwrap_or_default());
        jobs
    }
}
