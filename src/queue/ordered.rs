//! The jobs for which first in, first out is not enough: those with a priority, a lane or no slot.
//!
//! A job here is either *ready*, which means that it needs only a thread, or *waiting* for a turn in
//! its lane. A lane has `width` turns. A job keeps its turn from when it is ready until it has run.
//!
//! Ready jobs leave in the order in which they became ready. So lanes take turns: a lane's next job goes
//! behind the ready jobs of the others.

use std::collections::BTreeSet;
use std::{iter, mem};

use foldhash::HashMap;
use slab::Slab;

use super::list::{Key, Links, List};
use super::priorities::LOW_TO_HIGH;
use crate::task::{Arrival, Job, Lane, Priority, Task};

/// The tables keep room for this many jobs, and give back the rest as they empty.
const KEPT_CAPACITY: usize = 256;

/// How many jobs there are of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) ready: usize,
    pub(crate) waiting: usize,
    /// Those of `ready` and of `waiting` that take no slot.
    pub(crate) ready_without_slot: usize,
    pub(crate) waiting_without_slot: usize,
}

impl Counts {
    pub(crate) fn ready_with_slot(self) -> usize {
        self.ready - self.ready_without_slot
    }

    pub(crate) fn waiting_with_slot(self) -> usize {
        self.waiting - self.waiting_without_slot
    }
}

struct Node {
    job: Job,
    priority: Priority,
    /// The priority at which it is ready, which its lane may have raised. `None` if it is waiting.
    ready_at: Option<Priority>,
    takes_slot: bool,
    in_lane: Links,
    in_priority: Links,
    in_ready: Links,
}

/// A lane with no queued or running job has no state.
#[derive(Default)]
struct LaneState {
    /// Its queued jobs, oldest first. The ready ones come before the waiting ones.
    jobs: List,
    first_waiting: Option<Key>,
    turns_in_use: u32,
    /// How many of those turns belong to jobs that are still queued.
    ready: u32,
    /// How many of its queued jobs have each priority.
    priorities: [u32; 3],
}

impl LaneState {
    /// A job must not wait behind lower ones of its own lane, so the whole lane goes at its highest.
    fn priority(&self) -> Priority {
        let is_present = |priority: &Priority| self.priorities[*priority as usize] > 0;
        LOW_TO_HIGH.into_iter().rfind(is_present).unwrap_or_default()
    }
}

#[derive(Default)]
pub(super) struct OrderedQueue {
    counts: Counts,
    /// For each priority, the ready jobs with no lane, and those with one.
    ready: [[List; 2]; 3],
    ready_counts: [usize; 3],
    /// For each priority, when the ready jobs with a lane arrived.
    lane_arrivals: [BTreeSet<Arrival>; 3],
    nodes: Slab<Node>,
    /// For each priority, the jobs that take a slot, oldest first. `DiscardOldest` evicts from these.
    evictable: [List; 3],
    lanes: HashMap<Lane, LaneState>,
    /// `max_running_per_key`.
    key_width: usize,
}

impl OrderedQueue {
    #[inline]
    pub(super) fn counts(&self) -> Counts {
        self.counts
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// How many ready jobs have this priority or a higher one.
    pub(super) fn ready_from(&self, priority: Priority) -> usize {
        self.ready_counts[priority as usize..].iter().sum()
    }

    /// Whether a new job of this lane would be ready at once.
    pub(super) fn has_free_turn(&self, lane: Lane) -> bool {
        self.lanes.get(&lane).is_none_or(|state| (state.turns_in_use as usize) < self.width(lane))
    }

    pub(super) fn width(&self, lane: Lane) -> usize {
        lane.own_width().unwrap_or(self.key_width)
    }

    /// A job that has a turn keeps it, even if the new width is lower.
    pub(super) fn set_key_width(&mut self, width: usize) {
        if width > mem::replace(&mut self.key_width, width) {
            for lane in self.lanes.keys().copied().collect::<Vec<_>>() {
                while self.give_turn(lane, 0).is_some() {}
            }
        }
    }

    /// How many jobs of this lane are queued, and how many of those are ready.
    pub(super) fn queued_in(&self, lane: Lane) -> (usize, usize) {
        let Some(state) = self.lanes.get(&lane) else { return (0, 0) };
        (state.priorities.iter().sum::<u32>() as usize, state.ready as usize)
    }

    pub(super) fn oldest_in(&self, lane: Lane) -> Option<Key> {
        self.lanes.get(&lane)?.jobs.first()
    }

    pub(super) fn push(&mut self, job: Job) {
        let options = job.options().expect("a job needs sorting because of its options");
        let (priority, lane, takes_slot) = (options.priority, options.lane, options.takes_slot());
        let key = Key::try_from(self.nodes.vacant_key()).expect("so many jobs fit in no memory");
        job.set_position(key.into());
        self.nodes.insert(Node {
            job,
            priority,
            ready_at: None,
            takes_slot,
            in_lane: Links::UNLINKED,
            in_priority: Links::UNLINKED,
            in_ready: Links::UNLINKED,
        });
        self.counts.waiting += 1;
        if takes_slot {
            self.evictable[priority as usize].push(&mut self.nodes, in_priority, key);
        } else {
            self.counts.waiting_without_slot += 1;
        }

        let Some(lane) = lane else { return self.make_ready(key, priority) };
        let state = self.lanes.entry(lane).or_default();
        state.jobs.push(&mut self.nodes, in_lane, key);
        state.first_waiting.get_or_insert(key);
        self.count_priority(lane, priority, 1);
        self.give_turn(lane, 0);
    }

    /// Makes the lane's oldest waiting job ready, if there is one and a turn is free. `lent` turns are
    /// counted as free.
    pub(super) fn give_turn(&mut self, lane: Lane, lent: usize) -> Option<Key> {
        let width = self.width(lane).saturating_add(lent);
        let state = self.lanes.get_mut(&lane)?;
        let key = state.first_waiting.filter(|_| (state.turns_in_use as usize) < width)?;
        state.first_waiting = self.nodes[key as usize].in_lane.next();
        state.turns_in_use += 1;
        state.ready += 1;
        let priority = state.priority();
        self.make_ready(key, priority);
        Some(key)
    }

    /// Counts a job that enters or leaves a lane. The lane's ready jobs follow its priority, in their order.
    fn count_priority(&mut self, lane: Lane, priority: Priority, change: i32) {
        let Some(state) = self.lanes.get_mut(&lane) else { return };
        let (before, count) = (state.priority(), &mut state.priorities[priority as usize]);
        *count = count.wrapping_add_signed(change);
        let (priority, mut key) = (state.priority(), state.jobs.first());
        if priority != before {
            for _ in 0..state.ready {
                self.set_ready_priority(key, priority);
                key = key.and_then(|key| self.nodes[key as usize].in_lane.next());
            }
        }
    }

    /// The next of the ready jobs of this priority, and the age by which it competes with plain jobs.
    ///
    /// The next job with a lane has the age of the oldest such job. Otherwise each new lane would
    /// put a busy one behind all the jobs that have none.
    #[inline]
    pub(super) fn first_ready(&self, priority: Priority) -> Option<(Key, Arrival)> {
        let [no_lane, lane] = self.ready[priority as usize].map(|list| list.first());
        let lane = lane.zip(self.lane_arrivals[priority as usize].first().copied());
        let no_lane = no_lane.map(|key| (key, self.arrival(key)));
        no_lane.into_iter().chain(lane).min_by_key(|&(_, age)| age)
    }

    pub(super) fn arrival(&self, key: Key) -> Arrival {
        self.job(key).options().expect("a plain job is not sorted").arrival
    }

    /// The oldest job that has this priority and takes a slot.
    pub(super) fn oldest_evictable(&self, priority: Priority) -> Option<Key> {
        self.evictable[priority as usize].first()
    }

    /// As [`Self::oldest_evictable`], among the jobs that wait for a turn in their lane.
    pub(super) fn oldest_waiting(&self, priority: Priority) -> Option<Key> {
        let next = |&key: &Key| self.nodes[key as usize].in_priority.next();
        iter::successors(self.oldest_evictable(priority), next)
            .find(|&key| self.nodes[key as usize].ready_at.is_none())
    }

    pub(super) fn job(&self, key: Key) -> &Job {
        &self.nodes[key as usize].job
    }

    pub(super) fn jobs_mut(&mut self) -> impl Iterator<Item = &mut Job> {
        self.nodes.iter_mut().map(|(_, node)| &mut node.job)
    }

    pub(super) fn find(&self, task: &Task) -> Option<Key> {
        let key = Key::try_from(task.position()).ok()?;
        (self.nodes.get(key as usize)?.job.task() == Some(task)).then_some(key)
    }

    /// The ready job that must start for this one to start: itself, or the oldest of its lane.
    pub(super) fn ready_for(&self, key: Key) -> Option<Key> {
        let is_ready = |key: &Key| self.nodes[*key as usize].ready_at.is_some();
        match self.job(key).lane() {
            None => Some(key),
            Some(Lane::Limited { .. }) if is_ready(&key) => Some(key),
            Some(lane) => self.lanes[&lane].jobs.first().filter(is_ready),
        }
    }

    /// Gives the highest priority to [`Self::ready_for`] this job. It returns whether that is a change.
    pub(super) fn raise_to_high(&mut self, key: Key) -> bool {
        let is_lower = |key: &Key| self.nodes[*key as usize].ready_at != Some(Priority::High);
        let ready = self.ready_for(key).filter(is_lower);
        self.set_ready_priority(ready, Priority::High);
        ready.is_some()
    }

    /// Takes out a job. If it is ready and has a lane, it keeps its turn until [`Self::end_turn`].
    pub(super) fn take(&mut self, key: Key) -> Job {
        self.leave_ready_list(key);
        let node = self.nodes.remove(key as usize);
        let without_slot = if node.takes_slot { 0 } else { 1 };
        if node.ready_at.is_some() {
            self.counts.ready -= 1;
            self.counts.ready_without_slot -= without_slot;
        } else {
            self.counts.waiting -= 1;
            self.counts.waiting_without_slot -= without_slot;
        }
        if node.takes_slot {
            let evictable = &mut self.evictable[node.priority as usize];
            evictable.unlink(&mut self.nodes, in_priority, node.in_priority);
        }
        if let Some(lane) = node.job.lane()
            && let Some(state) = self.lanes.get_mut(&lane)
        {
            state.jobs.unlink(&mut self.nodes, in_lane, node.in_lane);
            if state.first_waiting == Some(key) {
                state.first_waiting = node.in_lane.next();
            }
            state.ready -= u32::from(node.ready_at.is_some());
            self.count_priority(lane, node.priority, -1);
        }
        if self.nodes.capacity() > KEPT_CAPACITY + 8 * self.nodes.len() {
            self.shrink();
        }
        node.job
    }

    /// Takes out a job that will not run.
    pub(super) fn remove(&mut self, key: Key) -> Job {
        let has_turn = self.nodes[key as usize].ready_at.is_some();
        let job = self.take(key);
        if has_turn && let Some(lane) = job.lane() {
            self.end_turn(lane);
        }
        job
    }

    /// Takes out every job, in no particular order. The running jobs keep their turns.
    pub(super) fn drain(&mut self) -> Vec<Job> {
        let mut all = mem::replace(self, Self { key_width: self.key_width, ..Self::default() });
        for (lane, state) in all.lanes {
            let turns_in_use = state.turns_in_use - state.ready;
            if turns_in_use > 0 {
                self.lanes.insert(lane, LaneState { turns_in_use, ..LaneState::default() });
            }
        }
        all.nodes.drain().map(|node| node.job).collect()
    }

    /// Gives a turn that has ended to the lane's oldest waiting job. It returns that job, if there is one.
    pub(super) fn end_turn(&mut self, lane: Lane) -> Option<&Job> {
        let state = self.lanes.get_mut(&lane)?;
        state.turns_in_use -= 1;
        if state.first_waiting.is_some() {
            return self.give_turn(lane, 0).map(|key| self.job(key));
        }
        if state.turns_in_use == 0 {
            self.lanes.remove(&lane);
            if self.lanes.capacity() > KEPT_CAPACITY + 8 * self.lanes.len() {
                self.lanes.shrink_to(2 * self.lanes.len());
            }
        }
        None
    }

    fn make_ready(&mut self, key: Key, priority: Priority) {
        self.counts.waiting -= 1;
        self.counts.ready += 1;
        if !self.nodes[key as usize].takes_slot {
            self.counts.waiting_without_slot -= 1;
            self.counts.ready_without_slot += 1;
        }
        self.add_ready(key, priority);
    }

    /// Moves a job to another priority, if there is such a job and it is ready.
    fn set_ready_priority(&mut self, key: Option<Key>, priority: Priority) {
        if let Some(key) = key
            && let Some(old) = self.nodes[key as usize].ready_at
            && old != priority
        {
            self.leave_ready_list(key);
            self.add_ready(key, priority);
        }
    }

    fn add_ready(&mut self, key: Key, priority: Priority) {
        let (index, has_lane) = (priority as usize, self.job(key).lane().is_some());
        self.nodes[key as usize].ready_at = Some(priority);
        self.ready[index][usize::from(has_lane)].push(&mut self.nodes, in_ready, key);
        self.ready_counts[index] += 1;
        if has_lane {
            self.lane_arrivals[index].insert(self.arrival(key));
        }
    }

    fn leave_ready_list(&mut self, key: Key) {
        let Node { ready_at: Some(priority), in_ready: links, .. } = self.nodes[key as usize]
        else {
            return;
        };
        let (index, has_lane) = (priority as usize, self.job(key).lane().is_some());
        self.ready[index][usize::from(has_lane)].unlink(&mut self.nodes, in_ready, links);
        self.ready_counts[index] -= 1;
        if has_lane {
            self.lane_arrivals[index].remove(&self.arrival(key));
        }
    }

    /// Moves the jobs to the start of the slab, and frees the rest of it. That changes their keys.
    #[cold]
    fn shrink(&mut self) {
        let mut moves = HashMap::default();
        self.nodes.compact(|node, from, to| {
            node.job.set_position(to as u64);
            moves.insert(from as Key, to as Key);
            true
        });
        let new_key = |key| moves.get(&key).copied().unwrap_or(key);
        for (_, node) in &mut self.nodes {
            for links in [&mut node.in_lane, &mut node.in_priority, &mut node.in_ready] {
                links.follow(new_key);
            }
        }
        for list in self.ready.iter_mut().flatten().chain(&mut self.evictable) {
            list.follow(new_key);
        }
        for state in self.lanes.values_mut() {
            state.jobs.follow(new_key);
            state.first_waiting = state.first_waiting.map(new_key);
        }
    }
}

fn in_lane(node: &mut Node) -> &mut Links {
    &mut node.in_lane
}

fn in_priority(node: &mut Node) -> &mut Links {
    &mut node.in_priority
}

fn in_ready(node: &mut Node) -> &mut Links {
    &mut node.in_ready
}
