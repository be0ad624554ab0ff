//! Which jobs of a lane may start. A lane with no job takes no memory.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::task::{Lane, LaneId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// It has one of the lane's turns, and needs only a thread.
    Ready,
    /// It waits for a turn.
    Held,
}

#[derive(Default)]
pub(super) struct Lanes {
    /// The turns in use, by jobs that are ready or running. Never zero.
    turns: BTreeMap<LaneId, usize>,
    /// The tickets of the queued jobs.
    queued: BTreeSet<(LaneId, Standing, u64)>,
}

impl Lanes {
    pub(super) fn has_turn(&self, lane: Lane) -> bool {
        self.turns.get(&lane.id).is_none_or(|&used| used < lane.width)
    }

    pub(super) fn join(&mut self, lane: Lane, ticket: u64) -> Standing {
        let standing = if self.has_turn(lane) { Standing::Ready } else { Standing::Held };
        if standing == Standing::Ready {
            *self.turns.entry(lane.id).or_default() += 1;
        }
        self.queued.insert((lane.id, standing, ticket));
        standing
    }

    /// A job leaves the queue. If it was ready it keeps its turn, until [`Self::pass_turn`].
    pub(super) fn leave(&mut self, lane: LaneId, standing: Standing, ticket: u64) {
        self.queued.remove(&(lane, standing, ticket));
    }

    /// Gives a turn that has ended to the oldest held job, and returns that job's ticket.
    pub(super) fn pass_turn(&mut self, lane: LaneId) -> Option<u64> {
        let next = self.oldest(lane, Standing::Held);
        if let Some(ticket) = next {
            self.leave(lane, Standing::Held, ticket);
            self.queued.insert((lane, Standing::Ready, ticket));
        } else if let Entry::Occupied(mut used) = self.turns.entry(lane) {
            *used.get_mut() -= 1;
            if *used.get() == 0 {
                used.remove();
            }
        }
        next
    }

    pub(super) fn oldest(&self, lane: LaneId, standing: Standing) -> Option<u64> {
        let mut jobs = self.queued.range((lane, standing, 0)..=(lane, standing, u64::MAX));
        jobs.next().map(|&(.., ticket)| ticket)
    }
}
