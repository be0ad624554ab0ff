//! Jobs in order of priority, and the rule that keeps a low one from starving.

use std::collections::BTreeMap;

use crate::task::{Job, Priority};

/// How many turns in a row a priority can be passed over.
const PATIENCE: u8 = 64;

pub(super) const LOW_TO_HIGH: [Priority; 3] = [Priority::Low, Priority::Normal, Priority::High];

pub(super) fn priority_of(job: &Job) -> Priority {
    job.extras().map_or(Priority::Normal, |extras| extras.priority)
}

/// For each priority, jobs by ticket: oldest first.
#[derive(Default)]
pub(super) struct Ranks([BTreeMap<u64, Job>; 3]);

impl Ranks {
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(BTreeMap::len).sum()
    }

    pub(super) fn of(&self, priority: Priority) -> &BTreeMap<u64, Job> {
        &self.0[priority as usize]
    }

    pub(super) fn get(&self, ticket: u64) -> Option<&Job> {
        self.0.iter().find_map(|rank| rank.get(&ticket))
    }

    pub(super) fn insert(&mut self, ticket: u64, job: Job) {
        self.0[priority_of(&job) as usize].insert(ticket, job);
    }

    pub(super) fn remove(&mut self, ticket: u64) -> Option<Job> {
        self.0.iter_mut().find_map(|rank| rank.remove(&ticket))
    }

    pub(super) fn tickets(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|rank| rank.keys().copied())
    }
}

/// For each priority, how many turns in a row it has been passed over.
#[derive(Default)]
pub(super) struct Turns([u8; 3]);

impl Turns {
    /// Whose turn it is, among the priorities that have a job `waiting`.
    pub(super) fn next(&mut self, waiting: impl Fn(Priority) -> bool) -> Option<Priority> {
        let mut contenders = LOW_TO_HIGH.into_iter().filter(|&priority| waiting(priority));
        let starved = contenders.clone().find(|&priority| self.0[priority as usize] >= PATIENCE);
        let chosen = starved.or_else(|| contenders.next_back());
        for (priority, passed_over) in LOW_TO_HIGH.into_iter().zip(&mut self.0) {
            *passed_over =
                if waiting(priority) && Some(priority) != chosen { *passed_over + 1 } else { 0 };
        }
        chosen
    }
}
