//! Plays one case on the pool and on the model, and compares them after each operation.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ebbpool::{CancelOutcome, JoinErrorKind};
use proptest::sample::Index;

use crate::model::{Fate, Id, Model};
use crate::operations::{Call, Operation, Settings, Task};
use crate::real::{EXPIRY, Real};
use crate::support::{PATIENCE, holds_within};

/// Once a test has failed, its shrinking may be less patient.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Waiters may leave in any order, so each one more doubles the states that the model goes through.
const MOST_BLOCKED: usize = 6;

struct Case {
    real: Real,
    /// Every state that the pool may be in. They differ only in what cannot be seen.
    models: Vec<Model>,
}

/// A task expired before the pool was seen at rest, so the model cannot say which came first.
struct TooSlow;

pub fn play(settings: Settings, operations: Vec<Operation>) {
    let real = Real::new(settings);
    assert_eq!(real.is_ok(), settings.are_valid());
    let Ok(real) = real else { return };
    let mut case = Case { real, models: vec![Model::new(settings)] };
    let mut all = operations.into_iter().chain([Operation::Shutdown { now: false }]);
    if all.try_for_each(|operation| case.apply(operation)).is_ok() {
        while let Some(&id) = case.with_fate(&[Fate::Running]).first() {
            case.finish(id);
            case.settle();
        }
        // What is left must run, but is not due or has no thread.
        if !case.models[0].is_idle() {
            _ = case.apply(Operation::Shutdown { now: true });
        }
        assert!(case.real.counts().terminated);
    }
    case.real.close();
}

impl Case {
    fn update(&mut self, change: impl FnMut(&mut Model)) {
        self.models.iter_mut().for_each(change);
    }

    fn with_fate(&self, wanted: &[Fate]) -> Vec<Id> {
        let fates = &self.models[0].fates;
        (0..fates.len()).filter(|&id| wanted.contains(&fates[id])).collect()
    }

    fn pick(&self, index: Index, wanted: &[Fate], call: fn(Call) -> bool) -> Option<Id> {
        let mut ids = self.with_fate(wanted);
        ids.retain(|&id| call(self.models[0].tasks[id].call));
        (!ids.is_empty()).then(|| *index.get(&ids))
    }

    fn pick_future(&self, index: Index) -> Option<Id> {
        self.pick(index, &[Fate::Submitting], |call| call == Call::ManualFuture)
    }

    fn has_blocked(&self) -> bool {
        !self.with_fate(&[Fate::Submitting]).is_empty()
    }

    fn apply(&mut self, operation: Operation) -> Result<(), TooSlow> {
        match operation {
            // The timer may be trying a start just now. A task is then queued behind it, and not refused.
            Operation::Submit(_)
                if self
                    .models
                    .iter()
                    .any(|model| model.starts_fail && model.timer_wants_thread()) => {}
            Operation::Submit(task) => self.submit(task)?,
            Operation::Subtask(index) => {
                if let Some(parent) = self.pick(index, &[Fate::Running], |_| true) {
                    self.submit(Task::plain(Call::SubtaskOf(parent)))?;
                }
            }
            Operation::Poll(index) => {
                if let Some(id) = self.pick_future(index) {
                    self.real.poll(id);
                    self.update(|model| model.admit(id));
                }
            }
            Operation::DropFuture(index) => {
                if let Some(id) = self.pick_future(index) {
                    self.real.drop_future(id);
                    self.update(|model| model.withdraw(id));
                }
            }
            Operation::Finish(index) => {
                self.pick(index, &[Fate::Running], |_| true)
                    .into_iter()
                    .for_each(|id| self.finish(id));
            }
            Operation::Cancel(index) => {
                let id = self
                    .pick(index, &[Fate::Accepted, Fate::Running], |call| call != Call::Execute);
                id.into_iter().for_each(|id| self.cancel(id));
            }
            Operation::Change(change) => {
                let settings = change.applied_to(self.models[0].settings);
                assert_eq!(self.real.change(change).is_ok(), settings.are_valid());
                if settings.are_valid() {
                    self.update(|model| model.configure(settings));
                }
            }
            // The rules do not say when a waiter or the timer tries a failed start again.
            Operation::FailStarts(_)
                if self.has_blocked() || self.models.iter().any(Model::timer_wants_thread) => {}
            Operation::FailStarts(fail) => {
                self.real.fail_starts(fail);
                self.update(|model| model.starts_fail = fail);
            }
            Operation::Pause(paused) => {
                if paused {
                    self.real.pool.pause()
                } else {
                    self.real.pool.resume()
                };
                self.update(|model| model.pause(paused));
            }
            Operation::Shutdown { now: false } => {
                self.real.pool.shutdown();
                self.update(Model::shutdown);
            }
            Operation::Shutdown { now: true } => {
                let jobs = self.real.pool.shutdown_now();
                let ids: Vec<Option<Id>> =
                    jobs.iter().map(|job| job.name().map(|name| name.parse().unwrap())).collect();
                self.models.retain_mut(|model| {
                    let returned = model.shutdown_now();
                    let has_name = |&id: &Id| !matches!(model.tasks[id].call, Call::SubtaskOf(_));
                    returned.into_iter().map(|id| Some(id).filter(has_name)).eq(ids.iter().copied())
                });
                assert!(!self.models.is_empty(), "shutdown_now returned {ids:?}");
            }
        }
        self.settle();
        self.check_signals_and_idleness();
        Ok(())
    }

    fn check_signals_and_idleness(&self) {
        let model = &self.models[0];
        for id in self.with_fate(&[Fate::Running]) {
            let is_signalled = self.real.inside(id, ebbpool::is_cancelled);
            assert_eq!(is_signalled, model.is_signalled(id), "the signal of task {id}");
        }
        // Only with nothing queued or running, where the call cannot start or wake a thread.
        if model.counts().queued + model.counts().active == 0 {
            assert_eq!(self.real.pool.wait_idle_timeout(Duration::ZERO), model.is_idle(), "idle");
        }
    }

    fn submit(&mut self, mut task: Task) -> Result<(), TooSlow> {
        // The rules do not say when a waiter tries a failed start again, so such a submit does not wait.
        if self.models[0].starts_fail || self.with_fate(&[Fate::Submitting]).len() >= MOST_BLOCKED {
            let would_wait = |model: &Model| {
                let mut after = model.clone();
                after.submit(task);
                after.counts().blocked > model.counts().blocked
            };
            if self.models.iter().any(would_wait) {
                task.call = Call::TrySubmit;
            }
        }
        let (id, start) = (self.models[0].fates.len(), Instant::now());
        self.real.submit(task);
        self.update(|model| model.submit(task));
        if task.expires {
            if !self.settles_within(EXPIRY) || start.elapsed() >= EXPIRY {
                return Err(TooSlow);
            }
            self.update(|model| model.revoke(id, JoinErrorKind::Expired));
        }
        Ok(())
    }

    fn finish(&mut self, id: Id) {
        self.real.finish(id);
        self.update(|model| model.finish(id));
    }

    fn cancel(&mut self, id: Id) {
        let is_running = self.models[0].fates[id] == Fate::Running;
        let expected = if is_running { CancelOutcome::Signalled } else { CancelOutcome::Removed };
        self.real.cancel(id).inspect(|outcome| assert_eq!(*outcome, expected));
        self.update(|model| model.signal(id));
        self.update(|model| model.revoke(id, JoinErrorKind::Cancelled));
    }

    fn settle(&mut self) {
        let patience = if HAS_FAILED.load(Relaxed) { Duration::from_millis(300) } else { PATIENCE };
        if !self.settles_within(patience) {
            HAS_FAILED.store(true, Relaxed);
            let show =
                |(model, _): (Model, bool)| format!("{:?}\n{:?}", model.fates, model.counts());
            let at_rest = self.reachable().into_iter().filter(|(_, is_at_rest)| *is_at_rest);
            let expected = at_rest.map(show).collect::<Vec<_>>().join("\nor\n");
            panic!(
                "the pool has\n{:?}\n{:?}\nand the model\n{expected}",
                self.real.fates(),
                self.real.counts()
            );
        }
    }

    /// Every state that the steps can lead to, and whether it is at rest.
    fn reachable(&self) -> Vec<(Model, bool)> {
        let (mut seen, mut pending, mut found) =
            (foldhash::HashSet::default(), self.models.clone(), Vec::new());
        while let Some(model) = pending.pop() {
            if seen.insert(model.clone()) {
                pending.extend(model.steps());
                let is_at_rest = model.is_at_rest();
                found.push((model, is_at_rest));
            }
        }
        found
    }

    /// Waits until the pool looks like a model at rest, and keeps the models that look like that.
    fn settles_within(&mut self, patience: Duration) -> bool {
        let mut reachable = self.reachable();
        reachable.retain(|(model, _)| !model.owes_reservation());
        let look = || {
            let fates = self.real.fates();
            let mut alike: Vec<_> =
                reachable.iter().filter(|(model, _)| model.fates == fates).collect();
            if alike.iter().any(|(_, is_at_rest)| *is_at_rest) {
                let counts = self.real.counts();
                alike.retain(|(model, _)| model.counts() == counts);
                alike.retain(|(model, _)| !model.reserved().any(|id| self.real.is_asleep(id)));
            }
            let is_at_rest = alike.iter().any(|(_, is_at_rest)| *is_at_rest);
            if is_at_rest {
                self.models = alike.into_iter().map(|(model, _)| model.clone()).collect();
            }
            is_at_rest
        };
        holds_within(patience, look)
    }
}
