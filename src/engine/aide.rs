//! A thread that serves the pool and runs none of its tasks, such as the timer's.

use std::io;
use std::task::Waker;

use super::Engine;
use super::membership::Membership;
use crate::sync::{Arc, Deadline, Life, Parker, discard, thread, with_parker};

#[derive(Default)]
pub(super) struct Aides {
    /// The pool terminates only once they have all ended.
    pub(super) count: usize,
    /// No task and no worker is left.
    pub(super) dismissed: bool,
    pub(super) wakers: Vec<Waker>,
}

impl Engine {
    /// Starts a thread that calls `step`, sleeps until the deadline that it returns or until its
    /// parker is woken, and repeats. Its last step comes after the pool's last task.
    pub(crate) fn start_aide(
        &self,
        role: &str,
        mut step: impl FnMut(&Engine, &Arc<Parker>) -> Deadline + Send + 'static,
    ) -> io::Result<()> {
        self.intake.lock().aides.count += 1;
        let engine = self.share();
        let spawned =
            thread::Builder::new().name(format!("{}-{role}", self.name)).spawn(move || {
                Membership { pool: engine.id, working: false, tasks: 0 }.install();
                with_parker(|parker| {
                    engine.intake.lock().aides.wakers.push(Arc::clone(parker).into());
                    while !engine.are_aides_dismissed() {
                        let until = step(&engine, parker);
                        // The step may have waited for something, and used up the wake-up.
                        if !engine.are_aides_dismissed() {
                            parker.park(until);
                        }
                    }
                    step(&engine, parker);
                });
                discard(step);
                engine.control(|control| control.intake.aides.count -= 1);
            });
        self.control(|control| {
            control.intake.aides.count -= usize::from(spawned.is_err());
            spawned.map(|thread| control.intake.roster.retired.push((thread, Life::default())))
        })
    }

    fn are_aides_dismissed(&self) -> bool {
        self.intake.lock().aides.dismissed
    }
}
