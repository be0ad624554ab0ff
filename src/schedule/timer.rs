//! One thread that keeps the time for a pool: it makes tasks due, expires them and times them out.
//!
//! It holds no job. The queue does, so a delayed task is cancelled and shut down like any other.

use std::any::Any;
use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use super::period::Period;
use crate::engine::{Engine, Hooks, Patience, State, Visit};
use crate::error::{JoinErrorKind, Refusal};
use crate::settings::{Growth, Queue, Settings};
use crate::sync::{Arc, BriefLock, Deadline, Mutex, Parker, Weak, now, pause};
use crate::task::{Extras, Job, Slot, Task, Wrap};

/// How many alarms ring under one hold of the lock, so that a flood of them delays no cancel.
const BATCH: usize = 256;

/// About how late a timed sleep ends. The thread sleeps that much less, and spins for any rest,
/// which leaves a due task only its worker's wake-up to wait for.
const OVERSLEEP: Duration = Duration::from_micros(80);

pub(crate) struct Timer {
    engine: Weak<Engine>,
    /// Whether the thread exists. Held while it is started.
    started: Mutex<bool>,
    table: BriefLock<Table>,
}

/// The time, and a number that keeps equal times in order.
pub(crate) type AlarmId = (Instant, u64);

#[derive(Default)]
struct Table {
    alarms: BTreeMap<AlarmId, (Action, Task)>,
    /// Set while the thread sleeps, with when it will wake by itself.
    sleeper: Option<(Arc<Parker>, Deadline)>,
}

impl Table {
    fn next(&self) -> Deadline {
        self.alarms.keys().next().map_or(Deadline::Never, |id| Deadline::At(id.0))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    MakeDue,
    Expire,
    Signal,
}

/// An entry in the table, made or still to be made. Dropping it removes the entry.
struct Alarm {
    timer: Arc<Timer>,
    id: AlarmId,
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let removed = self.timer.table.lock().alarms.remove(&self.id);
        drop(removed);
    }
}

/// An alarm that has no use once its task starts.
impl Wrap for Option<Alarm> {
    fn enter(&mut self) -> Option<Box<dyn Any>> {
        *self = None;
        None
    }
}

/// Sets an alarm for as long as each run lasts.
struct Timeout {
    timer: Arc<Timer>,
    task: Task,
    limit: Duration,
}

impl Wrap for Timeout {
    fn enter(&mut self) -> Option<Box<dyn Any>> {
        let alarm = self.timer.alarm(Deadline::after(self.limit))?;
        self.timer.set(alarm.id, Action::Signal, &self.task);
        Some(Box::new(alarm))
    }
}

impl Timer {
    pub(crate) fn new(engine: &Arc<Engine>) -> Self {
        Self {
            engine: Arc::downgrade(engine),
            started: Mutex::new(false),
            table: BriefLock::default(),
        }
    }

    /// Starts the thread, unless it exists or the pool will refuse the task anyway.
    pub(crate) fn start(self: &Arc<Self>, engine: &Engine) -> io::Result<()> {
        let mut started = self.started.lock();
        if !*started && engine.state() == State::Running {
            let (timer, chores) = (Arc::clone(self), Chores::new(engine));
            engine
                .start_aide("timer", move |engine, parker| timer.ring(engine, &chores, parker))?;
            *started = true;
        }
        Ok(())
    }

    pub(crate) fn expire(self: &Arc<Self>, extras: &mut Extras, task: &Task, at: Deadline) {
        let alarm = self.alarm(at);
        if let Some(alarm) = &alarm {
            self.set(alarm.id, Action::Expire, task);
        }
        extras.expires = Some(at);
        extras.wraps.push(Box::new(alarm));
    }

    pub(crate) fn time_out(self: &Arc<Self>, extras: &mut Extras, task: &Task, limit: Duration) {
        extras.wraps.push(Box::new(Timeout { timer: Arc::clone(self), task: task.clone(), limit }));
    }

    /// Makes a job a delayed one. [`Self::admit`] must follow, with the id that this returns.
    pub(crate) fn delay(self: &Arc<Self>, extras: &mut Extras, due: Deadline) -> Option<AlarmId> {
        let alarm = self.alarm(due);
        let id = alarm.as_ref().map(|alarm| alarm.id);
        extras.due = Some(due);
        extras.due_alarm = Some(Box::new(alarm));
        id
    }

    /// The alarm is set only once the pool has the job, or it might ring for nothing.
    pub(crate) fn admit(
        &self,
        engine: &Engine,
        slot: &mut Slot,
        task: &Task,
        alarm: Option<AlarmId>,
    ) -> Result<(), Refusal> {
        engine.admit_dormant(slot)?;
        if let Some(id) = alarm {
            self.set(id, Action::MakeDue, task);
        }
        Ok(())
    }

    pub(crate) fn repeat(self: &Arc<Self>, extras: &mut Extras, period: Period) {
        let timer = Arc::clone(self);
        extras.again = Some(Arc::new(move |job| timer.reschedule(job, period)));
    }

    fn reschedule(self: &Arc<Self>, job: Job, period: Period) {
        let (Some(engine), Some(task)) = (self.engine.upgrade(), job.task().cloned()) else {
            return;
        };
        let mut alarm = None;
        engine.readmit_dormant(job.with_extras(|extras| {
            extras.expires = None;
            let Some(Deadline::At(last)) = extras.due else { return };
            alarm = self.delay(extras, period.next(last, now()));
        }));
        if let Some(id) = alarm {
            self.set(id, Action::MakeDue, &task);
        }
    }

    fn alarm(self: &Arc<Self>, at: Deadline) -> Option<Alarm> {
        static COUNT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let Deadline::At(at) = at else { return None };
        Some(Alarm {
            timer: Arc::clone(self),
            id: (at, COUNT.fetch_add(1, crate::sync::Ordering::Relaxed)),
        })
    }

    fn set(&self, id: AlarmId, action: Action, task: &Task) {
        let mut table = self.table.lock();
        // A task is done before its alarm is dropped, so this leaves no entry behind.
        if task.is_done() {
            return;
        }
        table.alarms.insert(id, (action, task.clone()));
        let sleeper = table.sleeper.take_if(|(_, until)| Deadline::At(id.0) < *until);
        drop(table);
        if let Some((parker, _)) = sleeper {
            parker.unpark();
        }
    }

    /// Acts on the alarms whose time has come, and returns the time of the next.
    fn ring(&self, engine: &Engine, chores: &Chores, parker: &Arc<Parker>) -> Deadline {
        let early_by = self.table.lock().next().remaining();
        if let Some(time) = early_by.filter(|&time| time <= OVERSLEEP) {
            pause(time);
        }
        loop {
            let (time, mut rung) = (now(), Vec::new());
            let mut table = self.table.lock();
            while rung.len() < BATCH
                && let Some(first) =
                    table.alarms.first_entry().filter(|first| first.key().0 <= time)
            {
                let (action, task) = first.remove();
                // Under the lock, so that the signal cannot reach a later run of the task.
                if action == Action::Signal {
                    task.signal();
                }
                rung.push((action, task));
            }
            if rung.is_empty() {
                let next = table.next();
                table.sleeper = Some((Arc::clone(parker), next));
                return match next {
                    // Alarms that come closer than this are slept for, or the thread would never sleep.
                    Deadline::At(at) if at - time > OVERSLEEP => Deadline::At(at - OVERSLEEP),
                    _ => next,
                };
            }
            drop(table);
            let due: Vec<Task> = rung
                .extract_if(.., |(action, _)| *action == Action::MakeDue)
                .map(|(_, task)| task)
                .collect();
            if engine.make_due(&due) {
                chores.run(engine, Engine::staff);
            }
            for (action, task) in rung {
                chores.run(engine, move |_| match action {
                    Action::Expire => _ = task.revoke(JoinErrorKind::Expired),
                    _ => task.notify_signal(),
                });
            }
        }
    }
}

/// A small pool for the user code that an alarm sets off: destructors, callbacks, the thread factory.
/// On the timer's thread, one that blocked would stop the clock for every other task.
/// Sixteen may block at once before expiries and timeouts are late.
struct Chores(Arc<Engine>);

impl Chores {
    fn new(engine: &Engine) -> Self {
        let settings = Settings {
            core: 0,
            max: 16,
            keep_alive: Duration::from_secs(1),
            queue: Some(Queue::Unbounded),
            growth: Some(Growth::ThreadsFirst),
            ..Settings::default()
        };
        Self(Engine::new(format!("{}-timer", engine.name()), settings, Hooks::default()))
    }

    fn run(&self, engine: &Engine, chore: impl FnOnce(&Engine) + Send + 'static) {
        let engine = engine.share();
        let job = Job::new(move || engine.visit(Visit::Errand, || chore(&engine)));
        if let Err(refused) =
            Slot::offer(job, |slot| self.0.admit(slot, Patience::None, &mut |_| false))
        {
            refused.into_inner().run();
        }
    }
}

impl Drop for Chores {
    fn drop(&mut self) {
        self.0.drain();
    }
}
