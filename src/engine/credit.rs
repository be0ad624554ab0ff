//! The fast path of a submit: step 2, with no look at the workers' side.

use super::Engine;
use super::intake::Intake;
use crate::queue::is_plain;
use crate::sync::BriefGuard;
use crate::task::{Job, Slot};

/// Leave to queue one plain job unchecked. It holds the submitters' lock until it is spent.
pub(crate) struct Credit<'a>(BriefGuard<'a, Intake>);

impl Engine {
    #[inline(always)]
    pub(crate) fn credit(&self) -> Option<Credit<'_>> {
        let intake = self.intake.lock();
        (intake.credit > 0).then(|| Credit(intake))
    }

    /// Takes the job from `slot` if the fast path applies.
    #[inline(always)]
    pub(crate) fn admit_on_credit(&self, slot: &mut Slot) -> bool {
        // This pool's revokes take the same lock, so none comes between the last look and the push.
        if is_plain(slot.job())
            && let Some(credit) = self.credit()
            && !slot.job().is_revoked()
        {
            credit.spend(slot.take());
            return true;
        }
        false
    }
}

impl Credit<'_> {
    /// Makes the job here, straight into the queue. Moved in, it would stall on store forwarding.
    #[inline(always)]
    pub(crate) fn spend_on(mut self, f: impl FnOnce() + Send + 'static) {
        let job = Job::stowed(f, &mut self.0.stowage);
        self.spend(job);
    }

    #[inline(always)]
    fn spend(self, job: Job) {
        let mut intake = self.0;
        intake.credit -= 1;
        intake.tail.push(job);
        if intake.roster.needs_searcher() {
            wake_searcher(intake);
        }
    }
}

#[cold]
fn wake_searcher(mut intake: BriefGuard<'_, Intake>) {
    if let Some(searcher) = intake.roster.appoint_searcher() {
        drop(intake);
        searcher.unpark();
    }
}
