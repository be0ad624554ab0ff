//! The steps between a task's last line and its waiters waking, which a pool interleaves with its own.

use super::cell::{Claim, Leftover, Ran};
use super::extras::Extras;
use super::job::Job;
use super::lane::LaneId;
use super::listeners::Role;
use crate::error::JoinErrorKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Returned,
    Panicked,
    /// It was cancelled, or expired, just as it was taken.
    Skipped,
}

/// A job that has run, and whose handle has not yet resolved.
#[must_use = "the handle resolves only through `publish`"]
pub(crate) struct Outcome {
    pub(crate) fate: Fate,
    pub(crate) lane: Option<LaneId>,
    pub(super) unpublished: Option<Unpublished>,
}

pub(super) enum Unpublished {
    Once(Ran),
    Again(Box<(Claim, Box<Extras>)>),
}

impl Outcome {
    /// The outcome of a job with no cell.
    #[inline]
    pub(crate) fn bare(fate: Fate) -> Self {
        Self { fate, lane: None, unpublished: None }
    }

    #[inline]
    pub(crate) fn is_bare_return(&self) -> bool {
        self.fate == Fate::Returned && self.unpublished.is_none()
    }

    /// Resolves the handle. It runs no user code, so a pool can do it in one step with its counts.
    #[inline]
    pub(crate) fn publish(self) -> Option<Aftermath> {
        match self.unpublished? {
            Unpublished::Once(ran) => ran.complete().map(|left| Aftermath(Rest::Once(left))),
            Unpublished::Again(job) => Some(Aftermath(Rest::Again { _job: Again(Some(job)) })),
        }
    }
}

/// The user code that follows a run: wakers, callbacks and destructors. Dropping it runs them.
pub(crate) struct Aftermath(Rest);

enum Rest {
    Once(Leftover),
    Again { _job: Again },
}

impl Aftermath {
    /// Whether the thread should count as busy until this is over.
    pub(crate) fn is_part_of_task(&self) -> bool {
        match &self.0 {
            Rest::Once(leftover) => leftover.is_part_of_task(),
            Rest::Again { .. } => true,
        }
    }

    /// Whether it wakes anyone. A waker may block, so the thread should hold no other task meanwhile.
    pub(crate) fn has_listeners(&self) -> bool {
        matches!(&self.0, Rest::Once(leftover) if leftover.has_listeners())
    }
}

/// A repeating job between two runs. Dropping it schedules the next.
struct Again(Option<Box<(Claim, Box<Extras>)>>);

impl Drop for Again {
    fn drop(&mut self) {
        let Some((claim, extras)) = self.0.take().map(|job| *job) else { return };
        claim.task().forget(|role, _| role == Role::Signal);
        match (claim.rearm(), extras.again.clone()) {
            (Ok(runnable), Some(again)) => again(Job::tracked(runnable, Some(extras))),
            (Ok(runnable), None) => drop(runnable),
            (Err(claim), _) => _ = claim.task().fail(JoinErrorKind::Cancelled.into(), 0, 0),
        }
    }
}
