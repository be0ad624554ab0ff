//! Deciding which blocked submitter gets room next. This keeps invariant 3 of `state.rs`.

use super::blocked::{Reservation, SubmitterId, Wants};
use super::room::{KeptRoom, slots_in_use};
use super::state::{Events, Locked};
use crate::task::Lane;

impl Locked<'_> {
    pub(super) fn serve_blocked_submitters(&mut self) {
        let Some((_, first)) = self.submit_side.blocked.first() else { return };
        if self.events != Events::default() || !first.waits_for_batch {
            self.reserve_room_for_blocked();
        }
        if let Some((_, first)) = self.submit_side.blocked.first() {
            let queue = self.worker_side.queue.counts();
            let slots = slots_in_use(queue, 0).min(self.submit_side.settings.capacity());
            let tasks = if first.waits_for_batch { (slots / 2).max(1) } else { 1 };
            self.worker_side.report_after(tasks);
        }
    }

    pub(super) fn are_blocked_submitters_served(&self) -> bool {
        self.submit_side.blocked.first().is_none_or(|(_, first)| {
            let must_wait = first.waits_for_batch || self.reservation_for(first).is_none();
            must_wait && self.worker_side.countdown > 0
        })
    }

    /// Reserves room for as many blocked submitters as can go on, in order.
    pub(super) fn reserve_room_for_blocked(&mut self) {
        while let Some((first, wants)) = self.submit_side.blocked.first() {
            if self.is_lane_full(wants.lane) {
                self.submit_side.blocked.wait_for_lane(first);
                continue;
            }
            let chosen = match self.reservation_for(wants) {
                Some(reservation) => Some((first, reservation)),
                None => self.reservation_for_first_runnable(),
            };
            let Some((id, reservation)) = chosen else { return };
            self.submit_side.blocked.reserve(id, reservation, self.deferred);
        }
    }

    fn reservation_for_first_runnable(&mut self) -> Option<(SubmitterId, Reservation)> {
        let queue = &self.worker_side.queue;
        let (id, wants) =
            self.submit_side.blocked.first_runnable(|lane| queue.has_free_turn(lane))?;
        Some((id, self.reservation_for(wants)?))
    }

    fn reservation_for(&self, wants: Wants) -> Option<Reservation> {
        let (queue, blocked) = (&self.worker_side.queue, &self.submit_side.blocked);
        let is_runnable = queue.has_free_turn(wants.lane);
        // With no thread at all it must try again, or nothing would ever wake it.
        let may_start_thread = wants.may_start_thread || self.threads() == 0;
        let room = self.room_at(wants.priority).after(blocked.reserved());
        let room = room.for_task(is_runnable, may_start_thread);
        let usual = Reservation { is_runnable, beyond_limits: false, overtaken_in_lane: false };
        if !room.is_full() {
            return Some(usual);
        }
        // Subtasks and delayed tasks are queued beyond the limits, so they could keep the pool full
        // for ever. If more of them have come than are still ready, one of them has started before
        // this submitter, which came earlier. Then it is let in too.
        let is_overtaken = blocked.overtaken_by() > queue.counts().ready;
        let may_enter = is_overtaken && self.may_exceed_limits(is_runnable);
        may_enter.then_some(Reservation { beyond_limits: true, ..usual })
    }

    /// Whether a submitter that was overtaken may come in. If its lane is busy it still needs a slot,
    /// or the progress of other lanes would let its own grow without end.
    fn may_exceed_limits(&self, is_runnable: bool) -> bool {
        let waiting = self.worker_side.queue.counts().waiting_with_slot();
        is_runnable || waiting < self.submit_side.settings.capacity()
    }

    /// The room that a newcomer must leave for the blocked submitters.
    #[inline]
    pub(super) fn kept_room(&self) -> KeptRoom {
        let lanes_have_limit = self.submit_side.settings.lane_limit().is_some();
        self.submit_side.blocked.kept_room(lanes_have_limit)
    }

    /// As [`Self::kept_room`]. It is `None` if the newcomer must wait for its lane, whatever room there is.
    pub(super) fn kept_from_newcomer(&self, lane: Option<Lane>) -> Option<KeptRoom> {
        let is_behind = lane.is_some_and(|lane| self.submit_side.blocked.first_in(lane).is_some());
        (!is_behind && !self.is_lane_full(lane)).then(|| self.kept_room())
    }

    /// The room that a blocked submitter must leave for the others. It is `None` until its turn has come.
    pub(super) fn kept_from_blocked(&mut self, id: SubmitterId) -> Option<KeptRoom> {
        self.reserve_room_for_blocked();
        let blocked = &self.submit_side.blocked;
        let mut kept = blocked.reserved();
        match blocked.reservation(id) {
            Some(own) => *kept.of_kind(own.is_runnable) -= 1,
            None if blocked.is_starting_thread(id) => {}
            None => return None,
        }
        Some(kept)
    }

    /// Whether a submitter comes in though the pool is full, because later jobs have taken its room.
    pub(super) fn is_owed_a_slot(&self, id: SubmitterId, is_runnable: bool) -> bool {
        let blocked = &self.submit_side.blocked;
        blocked.reservation(id).is_some_and(|own| own.overtaken_in_lane)
            || (blocked.is_reservation_overtaken(id) && self.may_exceed_limits(is_runnable))
    }

    /// Whether a new job of this lane would pass `max_queued_per_key`.
    pub(super) fn is_lane_full(&self, lane: Option<Lane>) -> bool {
        let queue = &self.worker_side.queue;
        let Some((lane, limit)) = lane.zip(self.submit_side.settings.lane_limit()) else {
            return false;
        };
        let (queued, ready) = queue.queued_in(lane);
        let waiting = if self.ready_jobs_have_threads() { queued - ready } else { queued };
        if waiting < limit {
            return false;
        }
        if !queue.has_free_turn(Some(lane)) {
            return true;
        }
        let is_only_job = queued == 0;
        let threads = self.submit_side.settings.eager_threads().min(self.thread_limit());
        let has_thread = self.room().free_threads > 0 || self.threads() < threads;
        let starts_at_once = has_thread && !self.worker_side.paused;
        !is_only_job && !starts_at_once
    }

    /// Follows `max_running_per_key`. Jobs that become ready may need threads.
    pub(super) fn set_key_width(&mut self) {
        let queue = &mut self.worker_side.queue;
        let ready = queue.ready();
        queue.set_key_width(self.submit_side.settings.max_running_per_key);
        self.events.ready |= queue.ready() > ready;
    }

    /// A job of this lane has started, ended or been removed, so its first submitter may go on.
    pub(super) fn lane_has_changed(&mut self, lane: Lane) {
        let is_runnable = self.worker_side.queue.has_free_turn(Some(lane));
        let blocked = &mut self.submit_side.blocked;
        blocked.look_again_at(lane, is_runnable);
        // A lane whose tasks submit their successors is never free. The rule is as for the whole pool:
        // once a later job has started before a submitter, that submitter is let in.
        let (queued, _) = self.worker_side.queue.queued_in(lane);
        if let Some(id) = blocked.overtaken_in(lane, queued) {
            let room = Reservation { is_runnable, beyond_limits: true, overtaken_in_lane: true };
            blocked.reserve(id, room, self.deferred);
        }
    }
}
