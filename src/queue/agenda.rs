//! The jobs for which first in, first out is not enough: those with a priority, a lane or a delay.

use std::collections::BTreeMap;

use super::lanes::{Lanes, Standing};
use super::ranks::{Ranks, Turns};
use crate::task::{Job, Lane, LaneId, Priority, Task};

fn is_delayed(job: &Job) -> bool {
    job.extras().is_some_and(|extras| extras.due.is_some())
}

/// A job is in one of `dormant`, `held` and `ready`, under a ticket that tells its age.
#[derive(Default)]
pub(super) struct Agenda {
    /// Not yet due.
    dormant: BTreeMap<u64, Job>,
    /// Waiting for a turn in their lane.
    held: Ranks,
    ready: Ranks,
    /// How many of the held and ready jobs were delayed. Those take no place in the queue.
    delayed: usize,
    /// Periodic tasks that were taken to run. They keep their place until they end for good.
    away: Vec<Task>,
    lanes: Lanes,
    turns: Turns,
    tickets: u64,
}

impl Agenda {
    /// How many jobs are due.
    pub(super) fn len(&self) -> usize {
        self.held.len() + self.ready.len()
    }

    pub(super) fn places(&self) -> usize {
        self.len() - self.delayed
    }

    pub(super) fn delayed(&self) -> usize {
        self.dormant.len() + self.delayed
    }

    pub(super) fn away(&mut self) -> usize {
        self.away.retain(|task| !task.is_done());
        self.away.len()
    }

    pub(super) fn ready(&self) -> usize {
        self.ready.len()
    }

    pub(super) fn has_turn(&self, lane: Lane) -> bool {
        self.lanes.has_turn(lane)
    }

    /// A periodic job that comes back is no longer away.
    fn issue_ticket(&mut self, job: &Job) -> u64 {
        self.away.retain(|task| !task.is_done() && Some(task) != job.task());
        self.tickets += 1;
        job.set_ticket(self.tickets);
        self.tickets
    }

    pub(super) fn push(&mut self, job: Job) {
        let ticket = self.issue_ticket(&job);
        self.delayed += usize::from(is_delayed(&job));
        match job.lane().map(|lane| self.lanes.join(lane, ticket)) {
            Some(Standing::Held) => self.held.insert(ticket, job),
            Some(Standing::Ready) | None => self.ready.insert(ticket, job),
        }
    }

    pub(super) fn push_dormant(&mut self, job: Job) {
        let ticket = self.issue_ticket(&job);
        self.dormant.insert(ticket, job);
    }

    pub(super) fn take_dormant(&mut self, task: &Task) -> Option<Job> {
        let ticket = task.ticket();
        (self.dormant.get(&ticket)?.task() == Some(task)).then(|| self.dormant.remove(&ticket))?
    }

    pub(super) fn drain_dormant(&mut self) -> Vec<Job> {
        std::mem::take(&mut self.dormant).into_values().collect()
    }

    /// Whose turn it is. `plain` tells that older jobs of normal priority wait elsewhere.
    pub(super) fn next_priority(&mut self, plain: bool) -> Option<Priority> {
        self.turns.next(|priority| {
            !self.ready.of(priority).is_empty() || (plain && priority == Priority::Normal)
        })
    }

    /// Takes a job to run it. Its lane's turn stays in use until [`Self::pass_turn`].
    pub(super) fn pop(&mut self, priority: Priority) -> Option<Job> {
        let (&ticket, _) = self.ready.of(priority).first_key_value()?;
        self.take_to_run(ticket)
    }

    /// Whether the task is here, due or not.
    pub(super) fn holds(&self, task: &Task) -> bool {
        let ticket = task.ticket();
        let job = self
            .ready
            .get(ticket)
            .or_else(|| self.held.get(ticket))
            .or_else(|| self.dormant.get(&ticket));
        job.is_some_and(|job| job.task() == Some(task))
    }

    /// The lane whose turn the task waits for. It must be one that [`Self::holds`] finds.
    pub(super) fn held_in(&self, task: &Task) -> Option<Lane> {
        self.held.get(task.ticket())?.lane()
    }

    /// As [`Self::pop`], for a task that it holds, or else for the job that blocks it in its lane.
    pub(super) fn pop_for(&mut self, task: &Task) -> Option<Job> {
        let ticket = match self.held_in(task) {
            Some(lane) => self.lanes.oldest(lane.id, Standing::Ready)?,
            None => task.ticket(),
        };
        self.take_to_run(ticket)
    }

    /// Takes out a job that will not run.
    pub(super) fn remove(&mut self, ticket: u64) -> Option<Job> {
        let Some(job) = self.take(ticket, Standing::Ready) else {
            return self.take(ticket, Standing::Held).or_else(|| self.dormant.remove(&ticket));
        };
        if let Some(lane) = job.lane() {
            self.pass_turn(lane.id);
        }
        Some(job)
    }

    /// Removes the oldest job of this priority that has a place in the queue.
    pub(super) fn evict(&mut self, priority: Priority) -> Option<Job> {
        let oldest = |ranks: &Ranks| {
            ranks.of(priority).iter().find(|(_, job)| !is_delayed(job)).map(|(&ticket, _)| ticket)
        };
        let ticket = oldest(&self.ready).into_iter().chain(oldest(&self.held)).min()?;
        self.remove(ticket)
    }

    /// Removes the jobs that are due, oldest first.
    pub(super) fn drain(&mut self) -> Vec<Job> {
        let mut tickets: Vec<u64> = self.ready.tickets().chain(self.held.tickets()).collect();
        tickets.sort_unstable();
        tickets.into_iter().filter_map(|ticket| self.remove(ticket)).collect()
    }

    pub(super) fn pass_turn(&mut self, lane: LaneId) {
        if let Some(ticket) = self.lanes.pass_turn(lane)
            && let Some(job) = self.held.remove(ticket)
        {
            self.ready.insert(ticket, job);
        }
    }

    fn take_to_run(&mut self, ticket: u64) -> Option<Job> {
        let job = self.take(ticket, Standing::Ready)?;
        if job.extras().is_some_and(|extras| extras.again.is_some()) {
            self.away.extend(job.task().cloned());
        }
        Some(job)
    }

    fn take(&mut self, ticket: u64, standing: Standing) -> Option<Job> {
        let job = match standing {
            Standing::Ready => self.ready.remove(ticket)?,
            Standing::Held => self.held.remove(ticket)?,
        };
        self.delayed -= usize::from(is_delayed(&job));
        if let Some(lane) = job.lane() {
            self.lanes.leave(lane.id, standing, ticket);
        }
        Some(job)
    }
}
