//! The timer's thread, which rings the alarms.

use std::time::Duration;

use super::chores::Chores;
use super::timer::{Action, Timer};
use crate::engine::Engine;
use crate::error::JoinErrorKind;
use crate::sync::{Arc, Deadline, Parker, now, pause};
use crate::task::Task;

/// About how late a timed sleep ends. The thread sleeps that much less, and spins for any rest,
/// which leaves a due task only its worker's wake-up to wait for.
const OVERSLEEP: Duration = Duration::from_micros(80);

pub(super) struct Clock {
    timer: Arc<Timer>,
    chores: Chores,
}

impl Clock {
    pub(super) fn new(timer: &Arc<Timer>, engine: &Engine) -> Self {
        Self { timer: Arc::clone(timer), chores: Chores::new(engine) }
    }

    /// Acts on the alarms whose time has come, and returns when to be called again.
    pub(super) fn step(&mut self, engine: &Engine, parker: &Arc<Parker>) -> Deadline {
        if let Some(early) = self.timer.next().remaining().filter(|&early| early <= OVERSLEEP) {
            pause(early);
        }
        let next = loop {
            match self.timer.take_rung(parker) {
                Ok(rung) => self.act_on(engine, rung),
                Err(next) => break next,
            }
        };
        self.chores.mind().min(match next {
            // Alarms that come closer than this are slept for, or the thread would never sleep.
            Deadline::At(at) if at - now() > OVERSLEEP => Deadline::At(at - OVERSLEEP),
            _ => next,
        })
    }

    fn act_on(&mut self, engine: &Engine, rung: Vec<(Action, Task)>) {
        let due = rung.iter().filter(|(action, _)| *action == Action::MakeDue);
        if engine.make_due(due.map(|(_, task)| task)) {
            self.chores.run(engine, Engine::staff);
        }
        for (action, task) in rung {
            match action {
                Action::MakeDue => {}
                Action::Expire => {
                    self.chores.run(engine, move |_| _ = task.revoke(JoinErrorKind::Expired))
                }
                Action::Signal => self.chores.run(engine, move |_| task.notify_signal()),
            }
        }
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.timer.close();
    }
}
