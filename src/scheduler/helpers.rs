//! Threads that serve the pool and run none of its tasks, such as the timer's.

use std::io;

use super::state::Scheduler;
use crate::sync::{Arc, Parker, ThreadExit, Time, drop_guarded, thread};
use crate::task::current;
use crate::wait::current_parker;

impl Scheduler {
    /// Starts a thread that calls `step`, sleeps until the time that it returns or until its parker is
    /// woken, and repeats. Termination waits for it. The last step comes after the pool's last task,
    /// and is told so.
    pub(crate) fn start_helper(
        &self,
        role: &str,
        mut step: impl FnMut(&Arc<Parker>, bool) -> Time + Send + 'static,
    ) -> io::Result<()> {
        let mut side = self.submit_side.lock();
        side.helpers += 1;
        drop(side);

        let scheduler = self.share();
        let body = move || {
            current::set_home(scheduler.id());
            let parker = current_parker();
            loop {
                let until = step(&parker, false);
                if !may_sleep(&scheduler) {
                    break;
                }
                parker.park_until(until);
            }
            step(&parker, true);
            drop_guarded(step);
            scheduler.lock(|pool| pool.submit_side.helpers -= 1);
        };
        let spawned = thread::Builder::new().name(format!("{}-{role}", self.name())).spawn(body);
        self.lock(|pool| match spawned {
            Ok(thread) => {
                pool.submit_side.workers.join_later(thread, ThreadExit::default());
                Ok(())
            }
            Err(cause) => {
                pool.submit_side.helpers -= 1;
                Err(cause)
            }
        })
    }
}

/// Returns `false` if the helper should end. Otherwise it will be woken when it should.
fn may_sleep(scheduler: &Scheduler) -> bool {
    let mut side = scheduler.submit_side.lock();
    side.sleeping_helpers.insert_current_thread();
    !side.helpers_may_end
}
