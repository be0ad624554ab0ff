//! The jobs that are not yet due, in order of time.

use std::collections::{BTreeMap, BTreeSet};

use crate::sync::Time;
use crate::task::{Job, Task};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DelayKind {
    /// From `execute`. Nobody would learn of its loss, so the pool waits for it before it ends.
    MustRun,
    /// From `submit`. If the pool ends first, its handle says so.
    HasHandle,
    /// One run of a periodic task.
    Periodic,
}

pub(super) struct DelayedJob {
    pub(super) job: Job,
    pub(super) due: Time,
    pub(super) kind: DelayKind,
}

/// Both collections are trees, which give their memory back job by job.
#[derive(Default)]
pub(super) struct DelayedJobs {
    /// By number. Numbers count up, and so keep equal times in order of arrival.
    jobs: BTreeMap<u64, DelayedJob>,
    by_time: BTreeSet<(Time, u64)>,
    last_number: u64,
    periodic: usize,
}

impl DelayedJobs {
    pub(super) fn len(&self) -> usize {
        self.jobs.len()
    }

    /// How many are not runs of a periodic task.
    pub(super) fn one_shots(&self) -> usize {
        self.jobs.len() - self.periodic
    }

    pub(super) fn insert(&mut self, delayed: DelayedJob) {
        self.last_number += 1;
        delayed.job.set_position(self.last_number);
        if delayed.kind == DelayKind::Periodic {
            self.periodic += 1;
        }
        self.by_time.insert((delayed.due, self.last_number));
        self.jobs.insert(self.last_number, delayed);
    }

    pub(super) fn remove(&mut self, task: &Task) -> Option<DelayedJob> {
        let number = task.position();
        (self.jobs.get(&number)?.job.task() == Some(task)).then(|| self.take(number))
    }

    /// When the first job is due.
    pub(super) fn next_time(&self) -> Time {
        self.by_time.first().map_or(Time::NEVER, |&(due, _)| due)
    }

    pub(super) fn pop_due(&mut self, now: Time) -> Option<DelayedJob> {
        let &(due, number) = self.by_time.first()?;
        (due <= now).then(|| self.take(number))
    }

    /// Takes out the jobs that are `wanted`, in order of arrival.
    pub(super) fn take_all(&mut self, wanted: impl Fn(DelayKind) -> bool) -> Vec<Job> {
        let jobs = self.jobs.iter().filter(|(_, delayed)| wanted(delayed.kind));
        let numbers: Vec<u64> = jobs.map(|(&number, _)| number).collect();
        numbers.into_iter().map(|number| self.take(number).job).collect()
    }

    fn take(&mut self, number: u64) -> DelayedJob {
        let delayed = self.jobs.remove(&number).expect("the caller has found it");
        if delayed.kind == DelayKind::Periodic {
            self.periodic -= 1;
        }
        self.by_time.remove(&(delayed.due, number));
        delayed
    }
}
