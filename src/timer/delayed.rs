//! The jobs that are not yet due, in order of time.

use slab::Slab;

use crate::storage::LazyHeap;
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

#[derive(Default)]
pub(super) struct DelayedJobs {
    /// Each with a number that keeps equal times in order of arrival.
    jobs: Slab<(u64, DelayedJob)>,
    /// Their keys, by time and number.
    by_time: LazyHeap<(Time, u64), usize>,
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
        let key = self.jobs.vacant_key();
        delayed.job.set_position(key as u64);
        if delayed.kind == DelayKind::Periodic {
            self.periodic += 1;
        }
        self.by_time.insert((delayed.due, self.last_number), key);
        self.jobs.insert((self.last_number, delayed));
    }

    pub(super) fn remove(&mut self, task: &Task) -> Option<DelayedJob> {
        let key = task.position() as usize;
        let (_, delayed) = self.jobs.get(key)?;
        (delayed.job.task() == Some(task)).then(|| self.take(key))
    }

    /// When the first job is due.
    pub(super) fn next_time(&mut self) -> Time {
        self.first().map_or(Time::NEVER, |((due, _), _)| due)
    }

    pub(super) fn pop_due(&mut self, now: Time) -> Option<DelayedJob> {
        let (_, key) = self.first().filter(|&((due, _), _)| due <= now)?;
        Some(self.take(key))
    }

    fn first(&mut self) -> Option<((Time, u64), usize)> {
        self.by_time.first(|(_, number), key| is_current(&self.jobs, number, key))
    }

    /// Takes out the jobs that are `wanted`, in order of arrival.
    pub(super) fn take_all(&mut self, wanted: impl Fn(DelayKind) -> bool) -> Vec<Job> {
        let jobs = self.jobs.iter().filter(|(_, (_, delayed))| wanted(delayed.kind));
        let mut keys: Vec<_> = jobs.map(|(key, &(number, _))| (number, key)).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, key)| self.take(key).job).collect()
    }

    fn take(&mut self, key: usize) -> DelayedJob {
        let (_, delayed) = self.jobs.remove(key);
        if delayed.kind == DelayKind::Periodic {
            self.periodic -= 1;
        }
        self.by_time.count_removal(|(_, number), key| is_current(&self.jobs, number, key));
        if self.jobs.is_empty() && self.jobs.capacity() > 1024 {
            (self.jobs, self.by_time) = Default::default();
        }
        delayed
    }
}

fn is_current(jobs: &Slab<(u64, DelayedJob)>, number: u64, key: usize) -> bool {
    jobs.get(key).is_some_and(|(own, _)| *own == number)
}
