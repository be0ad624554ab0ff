//! What a task's handle may ask of the pool that holds the task.

use std::task::Waker;

use super::Engine;
use super::membership::Membership;
use super::work::Then;
use crate::error::JoinErrorKind;
use crate::queue::Unavailable;
use crate::sync::is_same;
use crate::task::{Help, Home, Job, Task};

impl Home for Engine {
    fn revoke(&self, task: &Task, reason: JoinErrorKind) -> bool {
        let (revoked, later) = self.decide(|control| {
            let claim = task.revoke_alone(reason)?;
            let outlet = &mut *control.outlet;
            match reason {
                JoinErrorKind::Cancelled => outlet.counts.cancelled += 1,
                JoinErrorKind::Expired => outlet.counts.expired += 1,
                _ => outlet.counts.discarded += 1,
            }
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
        let taken = self.control(|control| {
            let outlet = &mut *control.outlet;
            let found = if outlet.paused {
                Err(Unavailable::NotYet(None))
            } else {
                outlet.backlog.pop_for(task)
            };
            match found {
                Ok(job) => {
                    outlet.running += 1;
                    outlet.nested += 1;
                    outlet.news.room = true;
                    Membership::count_tasks(1);
                    Ok((job, control.intake.hooks.clone()))
                }
                Err(Unavailable::Gone) => Err(Some(Help::No)),
                Err(Unavailable::NotYet(Some(lane))) if lane.is_held_here() => Err(None),
                Err(Unavailable::NotYet(_)) => {
                    // Only `block_on` offers help, so the waker is the crate's own.
                    if !outlet.joiners.iter().any(|other| is_same(other, waker)) {
                        outlet.joiners.push(waker.clone());
                    }
                    Err(Some(Help::Later))
                }
            }
        });
        match taken {
            Ok((job, hooks)) => {
                self.finish(job.perform(&*hooks), Then::Return);
                Help::Ran
            }
            Err(help) => help.expect("a task cannot wait for a later task that has its own key"),
        }
    }
}
