//! What a task's handle may ask of the pool that holds the task.

use std::task::Waker;

use super::control::Control;
use super::membership::Membership;
use super::work::Then;
use super::{Engine, Stats};
use crate::error::JoinErrorKind;
use crate::queue::Unavailable;
use crate::sync::is_same;
use crate::task::{Help, Home, Job, Lane, Task};

impl Home for Engine {
    fn revoke(&self, task: &Task, reason: JoinErrorKind) -> bool {
        let (revoked, later) = self.decide(|control| {
            let claim = task.revoke_alone(reason)?;
            let outlet = &mut *control.outlet;
            let Stats { expired, cancelled, .. } = &mut outlet.counts;
            *(if reason == JoinErrorKind::Expired { expired } else { cancelled }) += 1;
            // If it is not there, a worker has just taken it, and will find it claimed.
            let was_idle = outlet.is_idle();
            let job = outlet.backlog.remove(task);
            if !was_idle {
                outlet.check_idle();
            }
            outlet.news.room = true;
            outlet.news.unblocked = job.as_ref().and_then(Job::lane).is_some();
            Some((claim, job))
        });
        let was_pending = revoked.is_some();
        drop(revoked);
        self.act(later);
        was_pending
    }

    fn help(&self, task: &Task, waker: &Waker) -> Help {
        if !Membership::of(self).is_some_and(|member| member.working) {
            return Help::No;
        }
        match self.control(|control| control.take_for(task, waker)) {
            Ok(job) => {
                self.finish(job.perform(&*self.hooks()), Then::Return, None);
                Help::Ran
            }
            Err(Unavailable::Gone) => Help::No,
            Err(Unavailable::NotYet(lane)) => {
                let waits_for_itself = lane.is_some_and(Lane::is_held_here);
                assert!(
                    !waits_for_itself,
                    "a task cannot wait for a later task that has its own key"
                );
                Help::Later
            }
        }
    }
}

impl Control<'_> {
    /// Takes a job for a worker to run inside its task. If it is too soon, `waker` will be woken.
    fn take_for(&mut self, task: &Task, waker: &Waker) -> Result<Job, Unavailable> {
        let outlet = &mut *self.outlet;
        let found = if outlet.paused {
            Err(Unavailable::NotYet(None))
        } else {
            outlet.backlog.pop_for(task)
        };
        let may_come = match found {
            Ok(_) => {
                outlet.running += 1;
                outlet.nested += 1;
                outlet.news.room = true;
                Membership::count_tasks(1);
                false
            }
            Err(Unavailable::NotYet(_)) => true,
            // It goes to the queue if its new thread never begins.
            Err(Unavailable::Gone) => self.intake.roster.holds_first(task),
        };
        // Only the crate's own waits offer help, so a clone of the waker runs no user code.
        if may_come && !outlet.joiners.iter().any(|other| is_same(other, waker)) {
            outlet.joiners.push(waker.clone());
        }
        found
    }
}
