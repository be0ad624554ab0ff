//! The four steps of a submit.

use std::io;
use std::task::{Poll, Waker};

use super::control::Control;
use super::line::{Ahead, EVERYONE, Place, Waiter};
use super::overflow::{Overflow, WhenFull};
use super::roster::{Purpose, Seat};
use super::{Engine, State};
use crate::error::Refusal;
use crate::events::event;
use crate::sync::{Arc, Deadline};
use crate::task::{Job, Slot};

/// What a submit does if the pool is full.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// What the pool's `OnFull` says.
    Policy,
    /// As `OnFull::Block`.
    Block,
    /// Waits until then, even on one of the pool's own threads.
    Until(Deadline),
    /// Fails at once.
    None,
}

/// One submit that could not take the fast path. Dropping it gives up its place in line.
///
/// It should hold no place while its thread runs user code, which might submit and wait behind it.
pub(crate) struct Applicant<'a> {
    engine: &'a Engine,
    place: Option<Place>,
    /// Whether it will look again soon by itself, and so need not be woken for each free place.
    pub(super) may_nap: bool,
    is_napping: bool,
    /// Why the thread that it last asked for did not start.
    failed_start: Option<Arc<io::Error>>,
}

enum Step {
    /// The job is the pool's: queued, or discarded.
    Settled,
    Start(Arc<Seat>),
    Overflow(Overflow),
    Refuse(Refusal),
    Wait,
}

impl Engine {
    pub(super) fn report_refusal(&self, refusal: &Refusal) {
        event!(WARN, self.label, "refused a task", reason = format!("{:?}", refusal.kind()));
    }

    /// Counts a submit that failed before it could be offered.
    pub(crate) fn count_refusal(&self, refusal: &Refusal) {
        self.outlet.lock().counts.rejected += 1;
        self.report_refusal(refusal);
    }
}

impl<'a> Applicant<'a> {
    pub(crate) fn new(engine: &'a Engine) -> Self {
        Self { engine, place: None, may_nap: false, is_napping: false, failed_start: None }
    }

    pub(super) fn is_napping(&self) -> bool {
        self.is_napping
    }

    /// Tries the four steps. If it must wait, `waker` is woken when it should try again.
    pub(crate) fn poll(
        &mut self,
        slot: &mut Slot,
        patience: Patience,
        waker: &Waker,
    ) -> Poll<Result<(), Refusal>> {
        let engine = self.engine;
        self.failed_start = None;
        loop {
            let mut waker = Some(waker.clone());
            let step = engine.control(|pool| {
                let step = self.choose(pool, slot, patience);
                match step {
                    Step::Wait => self.wait(pool, slot.job(), waker.take()),
                    Step::Start(_) => self.step_aside(pool, slot.job()),
                    _ => self.leave(pool),
                }
                step
            });
            let answer = match step {
                Step::Settled => Ok(()),
                Step::Wait => return Poll::Pending,
                Step::Refuse(refusal) => Err(refusal),
                Step::Overflow(overflow) => {
                    engine.overflow(overflow, slot.take());
                    Ok(())
                }
                Step::Start(seat) => match engine.start(&seat, Some(slot)) {
                    Err(Refusal::Spawn(cause)) => {
                        self.failed_start = Some(cause);
                        continue;
                    }
                    Ok(()) if !slot.is_taken() => continue,
                    answer => answer,
                },
            };
            return Poll::Ready(answer.inspect_err(|refusal| engine.report_refusal(refusal)));
        }
    }

    /// The four steps.
    fn choose(&mut self, pool: &mut Control<'_>, slot: &mut Slot, patience: Patience) -> Step {
        if let Some(step) = self.turn_away(pool, slot) {
            return step;
        }
        let ahead = pool.intake.line.ahead_of(self.place, slot.job().lane());
        let runnable = pool.has_turn(slot.job());
        let may_start = runnable && !pool.outlet.paused && self.failed_start.is_none();

        if may_start && pool.prefers_new_thread(ahead) {
            return Step::Start(pool.reserve(Purpose::FirstTask));
        }
        if pool.has_room(ahead, runnable) {
            self.leave(pool);
            pool.enqueue(slot.take());
            return Step::Settled;
        }
        if may_start && pool.may_grow(ahead) {
            return Step::Start(pool.reserve(Purpose::FirstTask));
        }
        match pool.when_full(slot, patience) {
            WhenFull::Settled => Step::Settled,
            WhenFull::Refuse => pool.refuse(Refusal::Full),
            WhenFull::Overflow(overflow) => Step::Overflow(overflow),
            WhenFull::Wait => Step::Wait,
        }
    }

    /// The answer for a job that no step could apply to.
    fn turn_away(&self, pool: &mut Control<'_>, slot: &mut Slot) -> Option<Step> {
        if !pool.is_accepting() {
            return Some(pool.refuse(Refusal::Shutdown));
        }
        if slot.job().is_revoked() {
            pool.later.failed.push(slot.take());
            return Some(Step::Settled);
        }
        let cause = self.failed_start.as_ref().filter(|_| pool.intake.roster.len() == 0)?;
        Some(pool.refuse(Refusal::Spawn(Arc::clone(cause))))
    }

    fn wait(&mut self, pool: &mut Control<'_>, job: &Job, waker: Option<Waker>) {
        let (has_turn, line) = (pool.has_turn(job), &mut pool.intake.line);
        // One that can no longer use a thread hands that turn to the next.
        pool.outlet.news.room |=
            !has_turn && self.place.is_some_and(|place| line.is_runnable(place));
        let is_first = line.ahead_of(self.place, job.lane()).is_first();
        let waiter = Waiter { waker, lane: job.lane(), failed_start: self.failed_start.is_some() };
        pool.later.stale = line.wait(&mut self.place, waiter, has_turn);
        let half = pool.outlet.backlog.places().min(pool.intake.settings.capacity()) / 2;
        self.is_napping = self.may_nap && is_first && half > 1;
        if is_first {
            pool.outlet.count_down(if self.is_napping { half } else { 1 });
        }
    }

    /// Lets the line move while the factory runs, and keeps its number in case the start fails.
    /// A job with a lane stays, or the next of that lane might overtake it.
    fn step_aside(&self, pool: &mut Control<'_>, job: &Job) {
        if let (Some(place), None) = (self.place, job.lane()) {
            pool.later.stale = pool.intake.line.leave(place);
            pool.offer_seat();
        }
    }

    /// Leaves the line, and passes on the turn.
    fn leave(&mut self, pool: &mut Control<'_>) {
        if let Some(place) = self.place.take() {
            pool.later.stale = pool.intake.line.leave(place);
            pool.outlet.news.room = true;
        }
    }
}

impl Drop for Applicant<'_> {
    fn drop(&mut self) {
        if self.place.is_some() {
            self.engine.control(|control| self.leave(control));
        }
    }
}

impl Control<'_> {
    pub(super) fn is_accepting(&self) -> bool {
        self.intake.state == State::Running && (!self.intake.draining || self.is_inside())
    }

    fn refuse(&mut self, refusal: Refusal) -> Step {
        self.outlet.counts.rejected += 1;
        Step::Refuse(refusal)
    }

    /// Whether the job would need only a thread.
    pub(super) fn has_turn(&self, job: &Job) -> bool {
        job.lane().is_none_or(|lane| self.outlet.backlog.has_turn(lane))
    }

    /// Calls the line for a thread that could be started. Waiters whose own starts have failed are
    /// left until something else changes, or they would call each other without end.
    pub(super) fn offer_seat(&mut self) {
        self.outlet.news.room |=
            self.intake.roster.len() == 0 || !self.intake.line.has_first_failed();
    }

    /// Step 1: the pool is below its core, or puts threads first and has none to spare.
    fn prefers_new_thread(&mut self, ahead: Ahead) -> bool {
        let settings = &self.intake.settings;
        let below_core = self.intake.roster.len() < settings.core.max(1);
        (below_core && ahead.for_thread != EVERYONE)
            || (settings.threads_first() && self.may_grow(ahead) && !self.has_spare_thread(ahead))
    }

    /// Step 3: the pool would be below its maximum even after those who come first.
    fn may_grow(&self, ahead: Ahead) -> bool {
        self.intake.roster.len().saturating_add(ahead.for_thread) < self.intake.settings.max
    }

    /// Whether a thread would still be free after the jobs and the submitters that come first.
    fn has_spare_thread(&mut self, ahead: Ahead) -> bool {
        // A paused pool starts no thread, so it counts those that it will start when it resumes.
        let unstarted = self.intake.settings.max.saturating_sub(self.intake.roster.len());
        let threads = self.free_threads() + if self.outlet.paused { unstarted } else { 0 };
        self.outlet.backlog.ready().saturating_add(ahead.for_thread) < threads
    }

    /// Step 2: the queue has a place, or the job needs none because a thread is free for it.
    fn has_room(&mut self, ahead: Ahead, runnable: bool) -> bool {
        let capacity = self.intake.settings.capacity();
        if self.outlet.backlog.places().saturating_add(ahead.for_queue) < capacity {
            return true;
        }
        // A queue that is full of jobs waiting for their lanes must not keep a thread idle.
        let bypasses = capacity == 0
            || (!self.outlet.paused && self.outlet.backlog.ready() < self.outlet.backlog.places());
        runnable && bypasses && self.has_spare_thread(ahead)
    }

    /// Queues an accepted job, and works out how many more may follow it unchecked.
    pub(super) fn enqueue(&mut self, job: Job) {
        if job.is_revoked() {
            return self.later.failed.push(job);
        }
        let (intake, outlet) = (&mut *self.intake, &mut *self.outlet);
        outlet.backlog.push(&mut intake.tail, job);
        let is_open = !intake.is_closing() && !outlet.paused && outlet.backlog.is_plain();
        if is_open && intake.roster.len() >= intake.settings.eager_threads() {
            let claimed = outlet.backlog.places() + intake.line.len();
            intake.credit = intake.settings.capacity().saturating_sub(claimed);
        }
    }
}
