//! The submitters that wait for room, in order of arrival.
//!
//! When room appears, it is *reserved* for the first submitters, and each is woken to use it. A
//! reservation is for one task. So a future that is woken and never polled keeps one unit of room,
//! and those behind it get the rest. A newcomer may take only room that nobody here needs.
//!
//! A submitter whose lane is busy cannot use a thread, and must not keep one from those behind it.
//! So there are two firsts: the first of all, and the first that is runnable.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::room::KeptRoom;
use crate::task::{Lane, Priority};
use crate::wait::{Deferred, Waiter};

/// Counts up from submitter to submitter, so it tells the order of arrival.
pub(super) type SubmitterId = u64;

#[derive(Default)]
pub(super) struct BlockedSubmitters {
    submitters: BTreeMap<SubmitterId, Submitter>,
    /// Those that are `Waiting`, have no earlier submitter in their lane, and whose lane was last
    /// seen to be below its limit.
    next: BTreeSet<SubmitterId>,
    /// Those of `next` whose lane was last seen to have a free turn, or that have no lane.
    runnable: BTreeSet<SubmitterId>,
    by_lane: BTreeSet<(Lane, SubmitterId)>,
    reserved: KeptRoom,
    starting: usize,
    /// How many jobs have been queued beyond the limits since room was last reserved.
    overtaken_by: usize,
    /// How many jobs have been queued beyond the limits in all.
    overtakings: u64,
    last_id: SubmitterId,
}

struct Submitter {
    status: Status,
    /// `None` from when it is woken until it polls again.
    waiter: Option<Waiter>,
    wants: Wants,
    /// How many later jobs of its own lane were queued while it was the first of that lane.
    passed_by: usize,
}

#[derive(Clone, Copy)]
enum Status {
    Waiting,
    /// With the count of `overtakings` at that time.
    Reserved(Reservation, u64),
    /// It is in the thread factory, which may take long. It holds a thread, and needs no more room.
    StartingThread,
}

/// What a blocked submitter needs.
#[derive(Clone, Copy)]
pub(super) struct Wants {
    pub(super) lane: Option<Lane>,
    /// `false` once a thread that it tried to start has failed.
    pub(super) may_start_thread: bool,
    pub(super) priority: Priority,
    /// It will look again soon by itself, so it need not be woken for each free slot.
    pub(super) waits_for_batch: bool,
    pub(super) is_thread: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Reservation {
    pub(super) is_runnable: bool,
    /// The pool is full, but only because later jobs were queued beyond the limits.
    pub(super) beyond_limits: bool,
    /// It goes beyond every limit, because a later job of its own lane has started.
    pub(super) overtaken_in_lane: bool,
}

impl BlockedSubmitters {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.submitters.is_empty()
    }

    /// How many wait for room, or have yet to use their reservation.
    pub(super) fn len(&self) -> usize {
        self.submitters.len() - self.starting
    }

    pub(super) fn has_other_than(&self, id: Option<SubmitterId>) -> bool {
        self.submitters.len() > usize::from(id.is_some())
    }

    #[inline]
    pub(super) fn has_lanes(&self) -> bool {
        !self.by_lane.is_empty()
    }

    pub(super) fn reserved(&self) -> KeptRoom {
        self.reserved
    }

    /// The room that a newcomer must leave. If lanes have a limit, those behind others of their
    /// lane may be waiting only for that, so they claim nothing.
    #[inline]
    pub(super) fn kept_room(&self, lanes_have_limit: bool) -> KeptRoom {
        let KeptRoom { runnable, not_runnable } = self.reserved;
        let all =
            if lanes_have_limit { self.next.len() + runnable + not_runnable } else { self.len() };
        let runnable = runnable + self.runnable.len();
        KeptRoom { runnable, not_runnable: all - runnable }
    }

    pub(super) fn first_in(&self, lane: Lane) -> Option<SubmitterId> {
        self.by_lane.range((lane, 0)..=(lane, SubmitterId::MAX)).next().map(|&(_, id)| id)
    }

    /// The first that room could be reserved for.
    pub(super) fn first(&self) -> Option<(SubmitterId, Wants)> {
        let id = *self.next.first()?;
        Some((id, self.submitters[&id].wants))
    }

    /// The first that could use a thread.
    pub(super) fn first_runnable(
        &mut self,
        has_free_turn: impl Fn(Option<Lane>) -> bool,
    ) -> Option<(SubmitterId, Wants)> {
        loop {
            let id = *self.runnable.first()?;
            let wants = self.submitters[&id].wants;
            if has_free_turn(wants.lane) {
                return Some((id, wants));
            }
            self.runnable.pop_first();
        }
    }

    /// Passes over a submitter whose lane is at its limit, until [`Self::look_again_at`] that lane.
    pub(super) fn wait_for_lane(&mut self, id: SubmitterId) {
        self.next.remove(&id);
        self.runnable.remove(&id);
    }

    pub(super) fn look_again_at(&mut self, lane: Lane, is_runnable: bool) {
        if let Some(id) = self.first_in(lane)
            && matches!(self.submitters[&id].status, Status::Waiting)
        {
            self.make_next(id, is_runnable);
        }
    }

    pub(super) fn overtaken_by(&self) -> usize {
        self.overtaken_by
    }

    /// Says that a job was queued beyond the limits, and so ahead of those who wait.
    pub(super) fn record_overtaking(&mut self) {
        self.overtakings += 1;
        if !self.next.is_empty() {
            self.overtaken_by += 1;
        }
    }

    /// Says that a job was queued ahead of the submitters of its own lane.
    pub(super) fn record_overtaking_in(&mut self, lane: Option<Lane>) {
        let first = lane.and_then(|lane| self.first_in(lane));
        if let Some(submitter) = first.and_then(|id| self.submitters.get_mut(&id)) {
            submitter.passed_by += 1;
        }
    }

    /// The lane's first submitter, if it still waits and more than `jobs` jobs have overtaken it.
    pub(super) fn overtaken_in(&self, lane: Lane, jobs: usize) -> Option<SubmitterId> {
        self.first_in(lane).filter(|id| {
            let first = &self.submitters[id];
            matches!(first.status, Status::Waiting) && first.passed_by > jobs
        })
    }

    pub(super) fn has_woken_thread(&self) -> bool {
        let has_room = |own: &Submitter| matches!(own.status, Status::Reserved(..));
        self.submitters.values().any(|own| own.wants.is_thread && has_room(own))
    }

    pub(super) fn new_id(&mut self) -> SubmitterId {
        self.last_id += 1;
        self.last_id
    }

    /// Adds a submitter, or makes it wait again. It keeps its position.
    pub(super) fn wait(
        &mut self,
        id: SubmitterId,
        waiter: Waiter,
        mut wants: Wants,
        is_runnable: bool,
        deferred: &mut Deferred,
    ) {
        // After a failed start, polling again is no reason to try another.
        if let Some(Submitter { status: Status::Waiting, wants: before, .. }) =
            self.submitters.get(&id)
        {
            wants.may_start_thread &= before.may_start_thread;
        }
        self.set_status(id, Status::Waiting, deferred);
        let passed_by = self.submitters.get(&id).map_or(0, |own| own.passed_by);
        let (status, waiter) = (Status::Waiting, Some(waiter));
        self.submitters.insert(id, Submitter { status, waiter, wants, passed_by });
        if let Some(lane) = wants.lane {
            self.by_lane.insert((lane, id));
        }
        if wants.lane.is_none_or(|lane| self.first_in(lane) == Some(id)) {
            self.make_next(id, is_runnable);
        }
    }

    /// Reserves room for a submitter, and wakes it.
    pub(super) fn reserve(&mut self, id: SubmitterId, room: Reservation, deferred: &mut Deferred) {
        let Some(submitter) = self.submitters.get_mut(&id) else { return };
        if let Some(waiter) = submitter.waiter.take() {
            waiter.wake(deferred);
        }
        self.set_status(id, Status::Reserved(room, self.overtakings), deferred);
        *self.reserved.of_kind(room.is_runnable) += 1;
        self.overtaken_by = 0;
    }

    pub(super) fn reservation(&self, id: SubmitterId) -> Option<Reservation> {
        match self.submitters.get(&id)?.status {
            Status::Reserved(reservation, _) => Some(reservation),
            Status::Waiting | Status::StartingThread => None,
        }
    }

    /// Whether this submitter has a reservation that holds even if the pool is full.
    pub(super) fn is_reservation_overtaken(&self, id: SubmitterId) -> bool {
        match self.submitters.get(&id).map(|own| own.status) {
            Some(Status::Reserved(own, before)) => own.beyond_limits || before != self.overtakings,
            _ => false,
        }
    }

    pub(super) fn is_starting_thread(&self, id: SubmitterId) -> bool {
        self.submitters.get(&id).is_some_and(|own| matches!(own.status, Status::StartingThread))
    }

    /// Lets the others go on while this one starts a thread. It still holds up its own lane.
    pub(super) fn starts_thread(&mut self, id: SubmitterId, deferred: &mut Deferred) {
        self.set_status(id, Status::StartingThread, deferred);
        self.starting += 1;
    }

    pub(super) fn remove(
        &mut self,
        id: SubmitterId,
        has_free_turn: impl Fn(Option<Lane>) -> bool,
        deferred: &mut Deferred,
    ) {
        self.set_status(id, Status::Waiting, deferred);
        let Some(lane) = self.submitters.remove(&id).map(|removed| removed.wants.lane) else {
            return;
        };
        if let Some(lane) = lane {
            let was_first = self.first_in(lane) == Some(id);
            self.by_lane.remove(&(lane, id));
            if was_first && let Some(successor) = self.first_in(lane) {
                self.make_next(successor, has_free_turn(Some(lane)));
            }
        }
        if self.next.is_empty() {
            self.overtaken_by = 0;
        }
    }

    /// Wakes each one to look again, after a change of the settings or of the state.
    pub(super) fn wake_all(&mut self, deferred: &mut Deferred) {
        for submitter in self.submitters.values_mut() {
            submitter.wants.may_start_thread = true;
            if let Some(waiter) = submitter.waiter.take() {
                waiter.wake(deferred);
            }
        }
    }

    fn make_next(&mut self, id: SubmitterId, is_runnable: bool) {
        self.next.insert(id);
        if is_runnable {
            self.runnable.insert(id);
        }
    }

    /// Takes a submitter out of the sets and the counts of its old status, and drops its waiter.
    fn set_status(&mut self, id: SubmitterId, status: Status, deferred: &mut Deferred) {
        let Some(submitter) = self.submitters.get_mut(&id) else { return };
        if let Some(waiter) = submitter.waiter.take() {
            waiter.forget(deferred);
        }
        match mem::replace(&mut submitter.status, status) {
            Status::Waiting => {
                self.next.remove(&id);
                self.runnable.remove(&id);
            }
            Status::Reserved(reservation, _) => {
                *self.reserved.of_kind(reservation.is_runnable) -= 1;
            }
            Status::StartingThread => self.starting -= 1,
        }
    }
}
