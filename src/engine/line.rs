//! The submitters that wait for room, in order of arrival.
//!
//! Only the first in line may take room, and a newcomer may take only what the whole line will not
//! need. So none starves, and yet a busy line does not force every submit through a thread switch.
//!
//! A waiter whose lane is busy cannot use a thread, and must not keep one from those behind it. So
//! there are two firsts: one for a place in the queue, and one for a thread.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Waker;

use crate::task::{Lane, LaneId};

pub(super) type Place = u64;

#[derive(Default)]
pub(super) struct Line {
    waiters: BTreeMap<Place, Waiter>,
    /// The waiters that could use a thread.
    runnable: BTreeSet<Place>,
    /// The waiters that could, if their lane had a turn: the first of each busy lane.
    held: BTreeMap<Place, Lane>,
    lanes: BTreeSet<(LaneId, Place)>,
    arrivals: u64,
}

pub(super) struct Waiter {
    /// `None` from when it is called until it looks again.
    pub(super) waker: Option<Waker>,
    pub(super) lane: Option<Lane>,
    /// It waits because the thread that it asked for did not start.
    pub(super) failed_start: bool,
}

/// How many others have a better claim. For a waiter whose turn has not come, it is everyone.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    pub(super) for_queue: usize,
    pub(super) for_thread: usize,
}

pub(super) const EVERYONE: usize = usize::MAX;

impl Ahead {
    /// Whether it is either of the firsts. The first for a place has nobody ahead for a thread.
    pub(super) fn is_first(self) -> bool {
        self.for_thread == 0
    }
}

impl Line {
    pub(super) fn len(&self) -> usize {
        self.waiters.len()
    }

    fn first_of(&self, lane: Lane) -> Option<Place> {
        self.lanes.range((lane.id, 0)..=(lane.id, Place::MAX)).next().map(|&(_, place)| place)
    }

    fn is_behind_in_lane(&self, place: Option<Place>, lane: Option<Lane>) -> bool {
        lane.and_then(|lane| self.first_of(lane)).is_some_and(|first| Some(first) != place)
    }

    pub(super) fn ahead_of(&self, place: Option<Place>, lane: Option<Lane>) -> Ahead {
        if self.is_behind_in_lane(place, lane) {
            return Ahead { for_queue: EVERYONE, for_thread: EVERYONE };
        }
        let Some(place) = place else {
            return Ahead { for_queue: self.waiters.len(), for_thread: self.runnable.len() };
        };
        let behind = |first: Option<&Place>| {
            if first.is_some_and(|&first| first < place) { EVERYONE } else { 0 }
        };
        Ahead {
            for_queue: behind(self.waiters.keys().next()),
            for_thread: behind(self.runnable.first()),
        }
    }

    /// Joins the line, or stays in it. It returns the waker that this one replaces.
    pub(super) fn wait(
        &mut self,
        place: &mut Option<Place>,
        waiter: Waiter,
        has_turn: bool,
    ) -> Option<Waker> {
        let lane = waiter.lane;
        let place = *place.get_or_insert_with(|| {
            self.arrivals += 1;
            self.arrivals
        });
        self.lanes.extend(lane.map(|lane| (lane.id, place)));
        self.runnable.remove(&place);
        self.held.remove(&place);
        match lane {
            _ if self.is_behind_in_lane(Some(place), lane) => {}
            Some(lane) if !has_turn => _ = self.held.insert(place, lane),
            _ => _ = self.runnable.insert(place),
        }
        self.waiters.insert(place, waiter)?.waker
    }

    /// Whether the first waiter that could use a thread has failed to start one.
    pub(super) fn has_first_failed(&self) -> bool {
        let first = self.runnable.first().and_then(|place| self.waiters.get(place));
        first.is_some_and(|waiter| waiter.failed_start)
    }

    pub(super) fn is_runnable(&self, place: Place) -> bool {
        self.runnable.contains(&place)
    }

    pub(super) fn leave(&mut self, place: Place) -> Option<Waker> {
        let Waiter { waker, lane, .. } = self.waiters.remove(&place)?;
        self.runnable.remove(&place);
        self.held.remove(&place);
        if let Some(lane) = lane {
            self.lanes.remove(&(lane.id, place));
            let next = self.first_of(lane).filter(|next| !self.runnable.contains(next));
            self.held.extend(next.map(|next| (next, lane)));
        }
        waker
    }

    /// The wakers of the waiters whose turn it is.
    pub(super) fn call_first(&mut self, has_turn: impl Fn(Lane) -> bool) -> [Option<Waker>; 2] {
        self.held.retain(|&place, &mut lane| !(has_turn(lane) && self.runnable.insert(place)));
        let firsts = [self.waiters.keys().next().copied(), self.runnable.first().copied()];
        firsts.map(|place| self.waiters.get_mut(&place?)?.waker.take())
    }

    pub(super) fn call_all(&mut self) -> impl Iterator<Item = Waker> {
        self.waiters.values_mut().filter_map(|waiter| waiter.waker.take())
    }
}
