//! A submit that may block its thread until there is room.

use std::task::{Poll, Waker};
use std::time::Duration;

use super::Engine;
use super::admit::{Applicant, Patience};
use crate::error::{JoinErrorKind, Refusal};
use crate::sync::{Arc, Deadline, spin, with_parker};
use crate::task::Slot;

/// How long a blocked submitter leaves freed places alone, in the hope of many at once.
///
/// Waking it for each would cost more than a short task does. The workers lose nothing, since it
/// is woken early when the queue is half empty.
const NAP: Duration = Duration::from_millis(1);

/// How long it spins before that: time for tiny tasks to drain half of the default queue.
const SPIN: Duration = Duration::from_micros(12);

/// Asked before each wait for room, and lent the waker that would end the wait. It must run no
/// user code, since the submitter has a place in line.
pub(crate) type GiveUp<'a> = &'a mut dyn FnMut(&Waker) -> bool;

impl Engine {
    /// Takes the job from `slot`, or leaves it there and says why. Giving up counts as `Full`.
    #[inline]
    pub(crate) fn admit(
        &self,
        slot: &mut Slot,
        patience: Patience,
        give_up: GiveUp<'_>,
    ) -> Result<(), Refusal> {
        if self.admit_on_credit(slot) { Ok(()) } else { self.admit_slowly(slot, patience, give_up) }
    }

    fn admit_slowly(
        &self,
        slot: &mut Slot,
        patience: Patience,
        give_up: GiveUp<'_>,
    ) -> Result<(), Refusal> {
        let deadline =
            if let Patience::Until(deadline) = patience { deadline } else { Deadline::Never };
        let expires =
            slot.job().extras().and_then(|extras| extras.expires).unwrap_or(Deadline::Never);
        with_parker(|parker| {
            let waker = Waker::from(Arc::clone(parker));
            let mut applicant = Applicant::new(self);
            let mut nap = None;
            loop {
                let patience = if deadline.has_passed() { Patience::None } else { patience };
                applicant.may_nap = !nap.is_some_and(Deadline::has_passed);
                if let Poll::Ready(answer) = applicant.poll(slot, patience, &waker) {
                    return answer;
                }
                if give_up(&waker) {
                    return Err(Refusal::Full);
                }
                if expires.has_passed() {
                    drop(applicant);
                    if let Some(task) = slot.take().task() {
                        task.revoke(JoinErrorKind::Expired);
                    }
                    return Ok(());
                }
                let mut until = deadline.min(expires);
                if applicant.is_napping() {
                    if nap.is_none() {
                        spin(SPIN, Duration::ZERO, || parker.is_woken());
                    }
                    until = until.min(*nap.get_or_insert_with(|| Deadline::after(NAP)));
                }
                parker.park(until);
            }
        })
    }
}
