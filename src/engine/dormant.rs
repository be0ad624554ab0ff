//! Jobs that are accepted and may not start yet: those not due, and all of them while paused.

use std::mem;

use super::Engine;
use super::control::Control;
use super::roster::Purpose;
use crate::error::{JoinErrorKind, Refusal};
use crate::task::{Job, Slot, Task};

impl Engine {
    /// Accepts a delayed job, which stays out of the queue until [`Self::make_due`].
    pub(crate) fn admit_dormant(&self, slot: &mut Slot) -> Result<(), Refusal> {
        self.control(|control| {
            control.keep_credit();
            let refusal = if control.intake.is_closing() {
                Refusal::Shutdown
            } else if control.outlet.backlog.delayed_places() >= control.intake.settings.max_delayed
            {
                Refusal::Full
            } else {
                control.keep_dormant(slot.take());
                return Ok(());
            };
            control.outlet.counts.rejected += 1;
            Err(refusal)
        })
        .inspect_err(|refusal| self.report_refusal(refusal))
    }

    /// Takes back a periodic job between its runs. It was accepted once, so no limit applies.
    pub(crate) fn readmit_dormant(&self, job: Job) {
        self.control(|control| {
            control.keep_credit();
            if control.intake.is_closing() {
                control.discard(job, JoinErrorKind::Shutdown.into());
            } else {
                control.keep_dormant(job);
            }
        });
    }

    /// Moves jobs to the queue, and returns whether [`Self::staff`] should follow. That is left to
    /// the caller, since the thread factory may block.
    pub(crate) fn make_due(&self, tasks: &[Task]) -> bool {
        let ((), mut later) = self.decide(|control| {
            for task in tasks {
                if let Some(job) = control.outlet.backlog.take_dormant(task) {
                    control.enqueue(job);
                }
            }
            control.outlet.news.unblocked = true;
        });
        let is_short = mem::take(&mut later.hire) > 0;
        self.act(later);
        is_short
    }

    /// Starts the threads that the ready jobs lack.
    pub(crate) fn staff(&self) {
        self.hire(usize::MAX, Purpose::Queue);
    }

    /// A pool that is closing cannot pause, or it might never end.
    pub(crate) fn set_paused(&self, paused: bool) {
        self.control(|control| {
            control.outlet.paused = paused && !control.intake.is_closing();
            control.outlet.news.unblocked = true;
        });
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.outlet.lock().paused
    }
}

impl Control<'_> {
    fn keep_dormant(&mut self, job: Job) {
        // A revoke that came first found nothing to remove, and no other will come.
        if job.is_revoked() {
            self.later.failed.push(job)
        } else {
            self.outlet.backlog.push_dormant(job)
        }
    }
}
