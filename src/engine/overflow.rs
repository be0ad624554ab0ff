//! Step 4 of a submit: what becomes of a job when the pool is full.

use super::Engine;
use super::admit::Patience;
use super::control::Control;
use super::membership::Visit;
use crate::error::{JoinError, JoinErrorKind};
use crate::settings::{FullHandler, OnFull};
use crate::sync::discard;
use crate::task::{Fate, Job, Slot};

/// How deep `CallerRuns` may nest. A chain of tasks that each submit the next has no other bound.
const MOST_CALLER_RUNS: usize = 32;

pub(super) enum WhenFull {
    /// The job was queued after all, or discarded.
    Settled,
    Refuse,
    Wait,
    Overflow(Overflow),
}

/// A way to deal with a job outside the pool, and so outside its locks.
pub(super) enum Overflow {
    RunHere,
    Handler(FullHandler),
}

impl Control<'_> {
    pub(super) fn when_full(&mut self, slot: &mut Slot, patience: Patience) -> WhenFull {
        match patience {
            Patience::None => WhenFull::Refuse,
            Patience::Until(_) => WhenFull::Wait,
            Patience::Block => self.block(slot),
            Patience::Policy => self.follow_policy(slot),
        }
    }

    fn follow_policy(&mut self, slot: &mut Slot) -> WhenFull {
        // Outside the pool, nothing would hold such a job to its turn.
        let has_lane = slot.job().lane().is_some();
        let visitors = &self.intake.visitors;
        match &self.intake.settings.on_full {
            OnFull::Block => self.block(slot),
            OnFull::Reject => WhenFull::Refuse,
            OnFull::CallerRuns
                if has_lane
                    || self.outlet.paused
                    || visitors.depth(Visit::CallerRun) >= MOST_CALLER_RUNS =>
            {
                self.block(slot)
            }
            OnFull::CallerRuns => WhenFull::Overflow(Overflow::RunHere),
            OnFull::Discard => {
                self.discard(slot.take(), JoinErrorKind::Discarded.into());
                WhenFull::Settled
            }
            OnFull::DiscardOldest => {
                self.displace(slot.take());
                WhenFull::Settled
            }
            OnFull::Custom(_) if visitors.depth(Visit::FullHandler) > 0 => WhenFull::Refuse,
            OnFull::Custom(_) if has_lane => self.block(slot),
            OnFull::Custom(handler) => {
                self.outlet.counts.rejected += 1;
                WhenFull::Overflow(Overflow::Handler(handler.clone()))
            }
        }
    }

    /// If the pool's own threads could wait, all of them might, with none left to make room.
    fn block(&mut self, slot: &mut Slot) -> WhenFull {
        if !self.is_inside() {
            return WhenFull::Wait;
        }
        self.enqueue(slot.take());
        WhenFull::Settled
    }

    fn displace(&mut self, newcomer: Job) {
        let lost = match self.outlet.backlog.evict_for(&newcomer) {
            Some(oldest) => {
                self.enqueue(newcomer);
                oldest
            }
            // Blocked submitters have a claim on every place, but have yet to take one.
            None if self.outlet.backlog.places() == 0 => return self.enqueue(newcomer),
            None => newcomer,
        };
        self.discard(lost, JoinErrorKind::Discarded.into());
    }

    /// Fails a job that is not in the queue, and counts it.
    pub(super) fn discard(&mut self, job: Job, error: JoinError) {
        self.outlet.counts.discarded += u64::from(job.fail(error));
        self.later.failed.push(job);
    }
}

impl Engine {
    pub(super) fn overflow(&self, overflow: Overflow, job: Job) {
        let hooks = self.hooks();
        match overflow {
            Overflow::RunHere => {
                let outcome = self.visit(Visit::CallerRun, || job.perform(&*hooks));
                let mut outlet = self.outlet.lock();
                outlet.counts.ran_on_caller += u64::from(outcome.fate != Fate::Skipped);
                outlet.counts.panicked += u64::from(outcome.fate == Fate::Panicked);
                drop(outlet);
                drop(outcome.publish());
            }
            Overflow::Handler(handler) => {
                job.set_home(None);
                _ = self.visit(Visit::FullHandler, || hooks.guard(|| handler.0(job)));
                discard(handler);
            }
        }
    }
}
