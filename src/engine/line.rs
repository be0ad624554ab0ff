//! The submitters that wait for room, in order of arrival.
//!
//! Only the first in line may take room, and a newcomer may take only what the whole line will not
//! need. So none starves, and yet a busy line does not force every submit through a thread switch.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Waker;

pub(super) type Place = u64;

#[derive(Default)]
pub(super) struct Line {
    /// A waiter has no waker from when it is called until it looks again.
    waiters: BTreeMap<Place, Option<Waker>>,
    /// The waiters that could use a thread. The others wait for their lane, and must not keep a
    /// free thread from those behind them.
    runnable: BTreeSet<Place>,
    arrivals: u64,
}

/// How many others have a better claim. For a waiter whose turn has not come, it is everyone.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    pub(super) for_queue: usize,
    pub(super) for_thread: usize,
}

impl Ahead {
    pub(super) fn is_first(self) -> bool {
        self.for_queue == 0 || self.for_thread == 0
    }
}

impl Line {
    pub(super) fn len(&self) -> usize {
        self.waiters.len()
    }

    pub(super) fn ahead_of(&self, place: Option<Place>) -> Ahead {
        let Some(place) = place else {
            return Ahead { for_queue: self.waiters.len(), for_thread: self.runnable.len() };
        };
        let behind = |first: Option<&Place>| {
            if first.is_some_and(|&first| first < place) { usize::MAX } else { 0 }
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
        runnable: bool,
        waker: Waker,
    ) -> Option<Waker> {
        let place = *place.get_or_insert_with(|| {
            self.arrivals += 1;
            self.arrivals
        });
        if runnable {
            self.runnable.insert(place);
        } else {
            self.runnable.remove(&place);
        }
        self.waiters.insert(place, Some(waker))?
    }

    pub(super) fn is_runnable(&self, place: Place) -> bool {
        self.runnable.contains(&place)
    }

    pub(super) fn leave(&mut self, place: Place) -> Option<Waker> {
        self.runnable.remove(&place);
        self.waiters.remove(&place)?
    }

    /// The wakers of the waiters whose turn it is.
    pub(super) fn call_first(&mut self) -> [Option<Waker>; 2] {
        let firsts = [self.waiters.keys().next().copied(), self.runnable.first().copied()];
        firsts.map(|place| self.waiters.get_mut(&place?)?.take())
    }

    pub(super) fn call_all(&mut self) -> impl Iterator<Item = Waker> {
        self.waiters.values_mut().filter_map(Option::take)
    }
}
