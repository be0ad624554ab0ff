//! A pool's alarms, which make tasks due, expire them and time them out.
//!
//! It holds no job. The queue does, so a delayed task is cancelled and shut down like any other.

use std::any::Any;
use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use super::clock::Clock;
use super::period::Period;
use crate::engine::{Engine, State};
use crate::error::Refusal;
use crate::sync::{Arc, BriefLock, Deadline, Mutex, Parker, Weak, now, thread};
use crate::task::{Extras, Job, Slot, Task, Wrap};

/// How many alarms ring under one hold of the lock, so that a flood of them delays no cancel.
const BATCH: usize = 256;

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
    closed: bool,
}

impl Table {
    fn next(&self) -> Deadline {
        self.alarms.keys().next().map_or(Deadline::Never, |id| Deadline::At(id.0))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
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
            // A start that fails drops its clock, which closes the table.
            self.table.lock().closed = false;
            let mut clock = Clock::new(self, engine);
            engine.start_aide("timer", move |engine, parker| clock.step(engine, parker))?;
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
    pub(crate) fn delay(self: &Arc<Self>, extras: &mut Extras, delay: Duration) -> Option<AlarmId> {
        let due = Deadline::after(delay);
        extras.due = Some(due);
        if delay.is_zero() { None } else { self.wait_until(extras, due) }
    }

    fn wait_until(self: &Arc<Self>, extras: &mut Extras, due: Deadline) -> Option<AlarmId> {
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
            // Even if that is now: the way round by the timer lets blocked submitters have the thread.
            alarm = self.wait_until(extras, period.next(last, now()));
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
        if table.closed {
            drop(table);
            return outlive(id, action, task.clone());
        }
        table.alarms.insert(id, (action, task.clone()));
        let sleeper = table.sleeper.take_if(|(_, until)| Deadline::At(id.0) < *until);
        drop(table);
        if let Some((parker, _)) = sleeper {
            parker.unpark();
        }
    }

    pub(super) fn next(&self) -> Deadline {
        self.table.lock().next()
    }

    /// Takes some alarms whose time has come. If there are none it returns the time of the next,
    /// and `parker` is woken for any that is set before that.
    pub(super) fn take_rung(&self, parker: &Arc<Parker>) -> Result<Vec<(Action, Task)>, Deadline> {
        let (time, mut rung) = (now(), Vec::new());
        let mut table = self.table.lock();
        while rung.len() < BATCH
            && let Some(first) = table.alarms.first_entry().filter(|first| first.key().0 <= time)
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
            return Err(next);
        }
        Ok(rung)
    }

    /// The pool has no task left, and its clock stops.
    pub(super) fn close(&self) {
        let mut table = self.table.lock();
        table.closed = true;
        let alarms = std::mem::take(&mut table.alarms);
        drop(table);
        for (id, (action, task)) in alarms {
            outlive(id, action, task);
        }
    }
}

/// A task that runs outside the pool, as on its submitter, may go on after the pool has ended.
/// Its timeout then gets a thread of its own, which ends when the task does.
fn outlive((at, _): AlarmId, action: Action, task: Task) {
    if action == Action::Signal {
        let watched = task.clone();
        let watch = move || {
            if !watched.ends_within(at - now()) && watched.signal() {
                watched.notify_signal();
            }
        };
        // With no thread to be had, a signal that is early is better than none.
        if thread::Builder::new().spawn(watch).is_err() && task.signal() {
            task.notify_signal();
        }
    }
}
