//! The task that every move submits. It checks its own fate against what the pool says of it.

use std::cell::{Cell, RefCell};
use std::hint;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ebbpool::{Job, JoinError, JoinErrorKind, State, SubmitError, SubmitErrorKind};

use crate::actor::Actor;
use crate::capacity::{Cause, Excuse};
use crate::plan::{give_way, moment, one_in, percent};
use crate::rig::{IS_WORKER, Rig, maybe_panic};
use crate::schedule::Turn;
use crate::support::{HOUR, thread_name};
use crate::watchdog;

/// The payload of a task's planned panic.
pub struct TaskPanic;

const STARTED: u8 = 1;
const RUNNING: u8 = 2;
/// It was run by the test, out of a `Job` that the pool gave away.
const ELSEWHERE: u8 = 4;
/// The pool has said that it will not run, or not again.
const BARRED: u8 = 8;
const DROPPED: u8 = 16;
const CANCEL_ASKED: u8 = 32;
const REFUSED: u8 = 64;

thread_local! {
    /// Tells the next task to start on this thread that the pool is not running it.
    static NEXT_IS_ELSEWHERE: Cell<bool> = const { Cell::new(false) };
    /// The innermost task that the pool is running on this thread.
    static CURRENT: RefCell<Option<Arc<Record>>> = const { RefCell::new(None) };
}

/// Disposes of a job that the pool has given away.
pub fn run_or_drop(job: Job) {
    if one_in(2) {
        NEXT_IS_ELSEWHERE.set(true);
        job.run();
        NEXT_IS_ELSEWHERE.set(false);
    }
}

/// Waits for the cancel signal, and drops the guard while its callback may still be running.
fn await_signal() {
    let (sender, calls) = mpsc::channel();
    let has_returned = Arc::new(AtomicBool::new(false));
    let returns = Arc::clone(&has_returned);
    let guard = ebbpool::on_cancel(move || {
        _ = sender.send(());
        give_way();
        returns.store(true, Relaxed);
    });
    if one_in(2) {
        assert!(ebbpool::sleep(Duration::MAX).is_err());
    }
    calls.recv().expect("on_cancel was dropped uncalled");
    drop(guard);
    assert!(has_returned.load(Relaxed), "a cancel callback outlived its guard");
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Work {
    #[default]
    Little,
    AwaitSignal,
    /// It waits for subtasks that only its own signal can end.
    PassOnSignal,
    Subtasks,
}

/// What its submit does if the pool is full.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum IfFull {
    Fails,
    FollowsPolicy,
    /// It may wait, whatever the policy.
    #[default]
    MayWait,
    /// As `run` does, where the policy says to wait.
    MayBeQueued,
}

#[derive(Debug, Default)]
pub struct Script {
    pub if_full: IfFull,
    pub work: Work,
    pub turn: Option<Turn>,
    pub not_before: Option<Instant>,
    pub expires_in: Option<Duration>,
    pub timeout: Option<Duration>,
    pub repeats: bool,
    /// A map, a group or an invoke holds it, and may cancel it or drop it on the submitter.
    pub batched: bool,
    /// It belongs to a scope, a map, a group or an invoke. Inside a task, that makes it a subtask.
    pub is_member: bool,
    /// It is delayed and has no handle, so only `shutdown_now` or its expiry may keep it from running.
    pub must_run: bool,
}

impl Script {
    /// Whether the task may be queued in a full pool, or let others in by overtaking them.
    fn may_exceed_capacity(&self, rig: &Rig, is_inside: bool) -> bool {
        if let Some(due) = self.not_before {
            return due < Instant::now() + HOUR / 2;
        }
        // That policy overtakes those who wait.
        let discards_oldest = rig.signs.discards_oldest.load(Relaxed);
        match self.if_full {
            IfFull::Fails => false,
            IfFull::FollowsPolicy => is_inside,
            IfFull::MayWait => is_inside || discards_oldest,
            IfFull::MayBeQueued => true,
        }
    }
}

/// What is known of one task.
pub struct Record {
    rig: Arc<Rig>,
    script: Script,
    parent: Option<Arc<Record>>,
    /// Open until the task is known to have been queued, or to have left the pool.
    excuse: Option<Excuse>,
    made: Instant,
    pauses: u64,
    panics: bool,
    state: AtomicU8,
}

/// What a closure captures.
pub struct Ticket(Arc<Record>);

/// What a closure returns.
pub struct Receipt {
    record: Arc<Record>,
    may_panic: bool,
}

impl Ticket {
    pub fn new(rig: &Arc<Rig>, script: Script) -> (Ticket, Arc<Record>) {
        rig.ledger.submitted.add(1);
        rig.ledger.alive.add(1);
        rig.ledger.batched.add(usize::from(script.batched));
        rig.ledger.periodic.add(usize::from(script.repeats));
        let current = CURRENT.with_borrow(Clone::clone);
        let may_exceed = script.may_exceed_capacity(rig, current.is_some());
        let record = Arc::new(Record {
            parent: current.filter(|_| script.is_member),
            excuse: may_exceed.then(|| rig.queue.excuse(Cause::Task)),
            rig: Arc::clone(rig),
            made: Instant::now(),
            pauses: rig.signs.pauses.get(),
            panics: percent(rig.plan.faults.tasks),
            state: AtomicU8::new(if script.batched { CANCEL_ASKED } else { 0 }),
            script,
        });
        (Ticket(Arc::clone(&record)), record)
    }

    pub fn run(self) -> Receipt {
        self.tick();
        self.0.rig.ledger.alive.add(1);
        Receipt { record: Arc::clone(&self.0), may_panic: !self.0.script.batched }
    }

    /// One run, which for a periodic task is one of many.
    pub fn tick(&self) {
        let record = &self.0;
        let (rig, script) = (&record.rig, &record.script);
        let by_pool = !NEXT_IS_ELSEWHERE.take();
        let before = record.set(STARTED | RUNNING | if by_pool { 0 } else { ELSEWHERE });
        let forbidden = RUNNING | BARRED | DROPPED | if script.repeats { 0 } else { STARTED };
        assert_eq!(before & forbidden, 0, "a task ran that must not: {script:?}");
        record.excuse.iter().for_each(if script.repeats { Excuse::renew } else { Excuse::end });
        Excuse::end_failed_start();
        if by_pool {
            rig.ledger.runs.add(1);
            rig.ledger.ticks.add(usize::from(script.repeats));
            rig.ledger.panics.add(usize::from(record.panics));
            let may_be_late = !IS_WORKER.get() && rig.signs.closing.load(Relaxed);
            rig.ledger
                .late_runs
                .add(usize::from(may_be_late && rig.pool().state() >= State::Tidying));
            record.check_start();
            match rig.plan.worker_locals {
                true => rig.locals.around(|| record.work()),
                false => record.work(),
            }
        }
        record.state.fetch_and(!RUNNING, Relaxed);
        if record.panics {
            resume_unwind(Box::new(TaskPanic));
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let before = self.0.set(DROPPED);
        assert_eq!(before & (DROPPED | RUNNING), 0, "a closure was dropped twice, or in use");
        let Record { rig, script, excuse, .. } = &*self.0;
        let is_lost = script.must_run && before & (STARTED | REFUSED) == 0;
        assert!(
            !is_lost || !self.0.is_sure_to_run(),
            "a delayed task from `execute` was dropped unrun"
        );
        excuse.iter().for_each(Excuse::end);
        watchdog::note_progress();
        rig.ledger.alive.sub(1);
        if before & (STARTED | REFUSED) == 0 && !self.0.script.batched {
            maybe_panic(rig.plan.faults.tasks);
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.record.rig.ledger.alive.sub(1);
        if self.may_panic {
            maybe_panic(self.record.rig.plan.faults.tasks);
        }
    }
}

impl Receipt {
    /// Drops it with no panic, which only the pool is meant to meet.
    pub fn defuse(mut self) {
        self.may_panic = false;
    }

    pub fn is_from(&self, record: &Record) -> bool {
        std::ptr::eq(&*self.record, record)
    }
}

impl Record {
    fn set(&self, flags: u8) -> u8 {
        self.state.fetch_or(flags, Relaxed)
    }

    fn has(&self, flags: u8) -> bool {
        self.state.load(Relaxed) & flags != 0
    }

    pub fn has_started(&self) -> bool {
        self.has(STARTED)
    }

    pub fn is_delayed(&self) -> bool {
        self.script.not_before.is_some()
    }

    /// Its place among the tasks of its key, unless it is delayed.
    pub fn turn(&self) -> Option<Turn> {
        self.script.turn.filter(|_| !self.is_delayed())
    }

    pub fn is_sure_to_run(&self) -> bool {
        let is_stopping = self.rig.signs.stopping.load(Relaxed);
        self.script.must_run && !is_stopping && !self.is_older_than(self.script.expires_in)
    }

    /// A subtask is part of its parent, so only `shutdown_now` turns it away.
    fn may_meet_shutdown(&self) -> bool {
        let signs = &self.rig.signs;
        if self.parent.is_some() { &signs.stopping } else { &signs.closing }.load(Relaxed)
    }

    fn may_be_signalled(&self) -> bool {
        self.has(CANCEL_ASKED)
            || self.rig.signs.stopping.load(Relaxed)
            || self.is_older_than(self.script.timeout)
            || self.parent.as_ref().is_some_and(|parent| parent.may_be_signalled())
    }

    pub fn is_dropped(&self) -> bool {
        self.has(DROPPED)
    }

    pub fn expect_cancel(&self) {
        self.set(CANCEL_ASKED);
    }

    fn is_older_than(&self, time: Option<Duration>) -> bool {
        time.is_some_and(|time| self.made.elapsed() >= time)
    }

    fn check_start(&self) {
        let (signs, script) = (&self.rig.signs, &self.script);
        assert!(script.not_before.is_none_or(|due| due <= Instant::now()), "it started early");
        assert_ne!(script.expires_in, Some(Duration::ZERO), "it started after it expired");
        let in_one_pause = self.pauses % 2 == 1 && self.pauses == signs.pauses.get();
        assert!(!in_one_pause || signs.closing.load(Relaxed), "it started in a paused pool");
    }

    fn work(self: &Arc<Self>) {
        let signs = &self.rig.signs;
        let outer = CURRENT.replace(Some(Arc::clone(self)));
        // A temporary thread stands in for a worker that is counted already.
        let is_temporary = || thread_name().ends_with("-nested");
        let threads = usize::from(IS_WORKER.get() && outer.is_none() && !is_temporary());
        let busy = signs.busy.add(threads);
        assert!(busy <= signs.thread_ceiling.load(Relaxed) as u64, "{busy} workers are busy");
        self.script.turn.inspect(|turn| turn.begin(signs));
        match self.script.work {
            Work::Little if one_in(200) => _ = ebbpool::sleep(moment()),
            Work::Little if one_in(40) => give_way(),
            Work::Little => (0..fastrand::u8(..20)).for_each(|_| hint::spin_loop()),
            Work::AwaitSignal => await_signal(),
            Work::PassOnSignal => Actor::pass_on_signal(&self.rig),
            Work::Subtasks => Actor::play_subtasks(&self.rig),
        }
        assert!(!ebbpool::is_cancelled() || self.may_be_signalled(), "a stray signal");
        self.script.turn.inspect(|turn| turn.end(signs));
        signs.busy.sub(threads);
        CURRENT.set(outer);
    }

    /// The pool has said that the task will not run, or not again.
    pub fn bar(&self) {
        let forbidden = if self.script.repeats { RUNNING } else { STARTED };
        assert_eq!(self.set(BARRED) & forbidden, 0, "it ran, though the pool said not");
    }

    /// Takes the pool's answer to a submit.
    pub fn accepted<T, F>(&self, answer: Result<T, SubmitError<F>>) -> Option<T> {
        let Rig { plan, ledger, .. } = &*self.rig;
        let error = match answer {
            Ok(accepted) => {
                self.excuse.iter().filter(|_| !self.is_delayed()).for_each(Excuse::end);
                return Some(accepted);
            }
            Err(error) => error,
        };
        match error.kind() {
            SubmitErrorKind::Shutdown => assert!(self.may_meet_shutdown(), "{error}"),
            SubmitErrorKind::Spawn => assert!(plan.faults.starts > 0, "{error}"),
            _ => {}
        }
        ledger.refused.add(1);
        assert_eq!(self.set(REFUSED | BARRED) & (STARTED | DROPPED), 0, "a refusal used it up");
        drop(error.into_inner());
        assert!(self.is_dropped(), "a refusal gave back some other closure");
        None
    }

    pub fn resolved(&self, result: Result<Receipt, JoinError>) {
        self.check(result.as_ref().map_err(JoinError::kind));
        result.into_iter().for_each(Receipt::defuse);
    }

    /// Checks what the task's handle gave.
    pub fn check(&self, result: Result<&Receipt, JoinErrorKind>) {
        match result {
            Ok(receipt) => assert!(receipt.is_from(self) && !self.panics && self.is_dropped()),
            Err(kind) => self.check_failure(kind),
        }
    }

    pub fn check_failure(&self, kind: JoinErrorKind) {
        let plan = &self.rig.plan;
        let has_cause = match kind {
            JoinErrorKind::Panicked => self.panics && self.has_started() && !self.script.repeats,
            JoinErrorKind::Cancelled => self.has(CANCEL_ASKED),
            JoinErrorKind::Discarded => plan.may_discard(),
            JoinErrorKind::Spawn => plan.faults.starts > 0 && !self.script.repeats,
            JoinErrorKind::Expired => {
                self.is_older_than(self.script.expires_in) && !self.has_started()
            }
            JoinErrorKind::Shutdown => {
                let state = self.state.load(Relaxed);
                let is_unrun = state & (STARTED | ELSEWHERE) != STARTED || self.script.repeats;
                is_unrun && self.may_meet_shutdown()
            }
            _ => false,
        };
        assert!(has_cause, "{kind:?} has no cause: {:?}", self.script);
        // The test may yet run a job that `shutdown_now` returned.
        if !matches!(kind, JoinErrorKind::Panicked | JoinErrorKind::Shutdown) {
            self.bar();
        }
    }
}
