//! Jobs that are accepted, and not yet due.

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
                Refusal::TooManyDelayed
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
    pub(crate) fn make_due<'a>(&self, tasks: impl Iterator<Item = &'a Task>) -> bool {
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
}

impl Control<'_> {
    /// Keeps a delayed job until it is due, or queues it if it is due already.
    fn keep_dormant(&mut self, job: Job) {
        if job.is_revoked() {
            // The revoke found nothing to remove, and no other will come.
            self.later.failed.push(job);
        } else if job.extras().is_some_and(|extras| extras.due_alarm.is_some()) {
            self.outlet.backlog.push_dormant(job);
        } else {
            self.intake.credit = 0;
            self.enqueue(job);
            self.outlet.news.unblocked = true;
        }
    }
}
