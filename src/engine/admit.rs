//! The four steps of a submit, and waiting for room.

use std::io;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::control::Control;
use super::intake::Intake;
use super::line::{Ahead, EVERYONE, Place};
use super::overflow::{Overflow, WhenFull};
use super::roster::{Purpose, Seat};
use super::{Engine, State};
use crate::error::Refusal;
use crate::events::event;
use crate::queue::is_plain;
use crate::sync::{Arc, Deadline, MutexGuard, spin, with_parker};
use crate::task::{Job, Lane, Slot};

/// How long a blocked submitter leaves freed places alone, in the hope of many at once.
///
/// Waking it for each would cost more than a short task does. The workers lose nothing, since it
/// is woken early when the queue is half empty.
const NAP: Duration = Duration::from_millis(1);

/// How long it spins before that: time for tiny tasks to drain half of the default queue.
const SPIN: Duration = Duration::from_micros(12);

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

/// Asked before each wait for room. It is lent the waker that would end the wait.
pub(crate) type GiveUp<'a> = &'a mut dyn FnMut(&Waker) -> bool;

/// Holds the submitters' lock.
pub(crate) struct Credit<'a>(MutexGuard<'a, Intake>);

/// One submit that could not take the fast path. Dropping it gives up its place in line.
pub(crate) struct Applicant<'a> {
    engine: &'a Engine,
    place: Option<Place>,
    napping: bool,
}

enum Step {
    Queued,
    Start(Arc<Seat>),
    Overflow(Overflow),
    Refuse(Refusal),
    Wait,
}

impl Engine {
    /// The fast path: leave to do step 2 for one plain job, with no look at the workers' side.
    #[inline(always)]
    pub(crate) fn credit(&self) -> Option<Credit<'_>> {
        Some(self.intake.lock()).filter(|intake| intake.credit > 0).map(Credit)
    }

    /// Takes the job from `slot` if the fast path applies.
    #[inline(always)]
    pub(crate) fn admit_on_credit(&self, slot: &mut Slot) -> bool {
        // A revoke takes the same lock, so it cannot come between the look and the push.
        let credit = is_plain(slot.job())
            .then(|| self.credit())
            .flatten()
            .filter(|_| !slot.job().is_revoked());
        credit.map(|credit| credit.spend(slot.take())).is_some()
    }

    pub(super) fn report_refusal(&self, refusal: &Refusal) {
        event!(WARN, self.name, "refused a task", reason = format!("{:?}", refusal.kind()));
    }

    /// Counts a submit that failed before it could be offered.
    pub(crate) fn count_refusal(&self, refusal: &Refusal) {
        self.outlet.lock().counts.rejected += 1;
        self.report_refusal(refusal);
    }

    /// Takes the job from `slot`, or leaves it there and says why. Giving up counts as `Full`.
    #[inline]
    pub(crate) fn admit(
        &self,
        slot: &mut Slot,
        patience: Patience,
        give_up: GiveUp<'_>,
    ) -> Result<(), Refusal> {
        if self.admit_on_credit(slot) { Ok(()) } else { self.admit_slowly(slot, patience, give_up) }
    }

    fn admit_slowly(
        &self,
        slot: &mut Slot,
        patience: Patience,
        give_up: GiveUp<'_>,
    ) -> Result<(), Refusal> {
        let deadline =
            if let Patience::Until(deadline) = patience { deadline } else { Deadline::Never };
        let expires =
            slot.job().extras().and_then(|extras| extras.expires).unwrap_or(Deadline::Never);
        let mut applicant = Applicant { napping: true, ..Applicant::new(self) };
        let mut nap = None;
        with_parker(|parker| {
            let waker = Waker::from(Arc::clone(parker));
            loop {
                let patience = if deadline.has_passed() { Patience::None } else { patience };
                if let Poll::Ready(answer) = applicant.poll(slot, patience, &waker) {
                    return answer;
                }
                if give_up(&waker) {
                    return Err(Refusal::Full);
                }
                if expires.has_passed() {
                    self.expire(slot.take());
                    return Ok(());
                }
                let mut until = deadline.min(expires);
                if applicant.napping {
                    // Tiny tasks drain half the queue sooner than this thread could sleep and wake.
                    if nap.is_none() {
                        spin(SPIN, Duration::ZERO, || parker.is_woken());
                    }
                    until = until.min(*nap.get_or_insert_with(|| Deadline::after(NAP)));
                }
                parker.park(until);
                applicant.napping = !nap.is_some_and(Deadline::has_passed);
            }
        })
    }
}

impl Credit<'_> {
    /// The job must have no priority, lane or delay.
    #[inline(always)]
    pub(crate) fn spend(self, job: Job) {
        let mut intake = self.0;
        intake.credit -= 1;
        intake.tail.push(job);
        if intake.roster.needs_searcher() {
            wake_searcher(intake);
        }
    }
}

#[cold]
fn wake_searcher(mut intake: MutexGuard<'_, Intake>) {
    let searcher = intake.roster.appoint_searcher();
    drop(intake);
    searcher.inspect(|searcher| searcher.unpark());
}

impl<'a> Applicant<'a> {
    pub(crate) fn new(engine: &'a Engine) -> Self {
        Self { engine, place: None, napping: false }
    }

    /// Tries the four steps. If it must wait, `waker` is woken when it should try again.
    pub(crate) fn poll(
        &mut self,
        slot: &mut Slot,
        patience: Patience,
        waker: &Waker,
    ) -> Poll<Result<(), Refusal>> {
        let engine = self.engine;
        let mut failed_start = None;
        loop {
            let mut waker = Some(waker.clone());
            let step = engine.control(|control| {
                let step = self.choose(control, slot, patience, failed_start.as_ref(), &mut waker);
                if !matches!(step, Step::Wait | Step::Start(_)) {
                    self.leave(control);
                }
                step
            });
            let answer = match step {
                Step::Queued => Ok(()),
                Step::Wait => return Poll::Pending,
                Step::Refuse(refusal) => Err(refusal),
                Step::Overflow(overflow) => {
                    engine.overflow(overflow, slot.take());
                    Ok(())
                }
                Step::Start(seat) => match engine.start(&seat, Some(slot)) {
                    Err(Refusal::Spawn(cause)) => {
                        failed_start = Some(cause);
                        continue;
                    }
                    answer => answer,
                },
            };
            return Poll::Ready(answer.inspect_err(|refusal| engine.report_refusal(refusal)));
        }
    }

    /// The four steps.
    fn choose(
        &mut self,
        pool: &mut Control<'_>,
        slot: &mut Slot,
        patience: Patience,
        failed_start: Option<&Arc<io::Error>>,
        waker: &mut Option<Waker>,
    ) -> Step {
        if !pool.is_accepting() {
            return pool.refuse(Refusal::Shutdown);
        }
        if slot.job().is_revoked() {
            pool.later.failed.push(slot.take());
            return Step::Queued;
        }
        let threads = pool.intake.roster.len();
        if let (Some(cause), 0) = (failed_start, threads) {
            return pool.refuse(Refusal::Spawn(Arc::clone(cause)));
        }
        let lane = slot.job().lane();
        let ahead = pool.intake.line.ahead_of(self.place, lane);
        let runnable = lane.is_none_or(|lane| pool.outlet.backlog.has_turn(lane));
        let may_start = runnable && !pool.outlet.paused && failed_start.is_none();

        if may_start && pool.prefers_new_thread(ahead) {
            return Step::Start(pool.reserve(Purpose::FirstTask));
        }
        if pool.has_room(ahead, runnable) {
            self.leave(pool);
            pool.enqueue(slot.take());
            return Step::Queued;
        }
        if may_start && threads.saturating_add(ahead.for_thread) < pool.intake.settings.max {
            return Step::Start(pool.reserve(Purpose::FirstTask));
        }
        match pool.when_full(slot, patience) {
            WhenFull::Settled => Step::Queued,
            WhenFull::Refuse => pool.refuse(Refusal::Full),
            WhenFull::Overflow(overflow) => Step::Overflow(overflow),
            WhenFull::Wait => {
                if let Some(waker) = waker.take() {
                    self.wait(pool, ahead, lane, runnable, waker);
                }
                Step::Wait
            }
        }
    }

    fn wait(
        &mut self,
        pool: &mut Control<'_>,
        ahead: Ahead,
        lane: Option<Lane>,
        runnable: bool,
        waker: Waker,
    ) {
        // One that can no longer use a thread hands that turn to the next.
        pool.outlet.news.room |=
            !runnable && self.place.is_some_and(|place| pool.intake.line.is_runnable(place));
        pool.later.stale = pool.intake.line.wait(&mut self.place, lane, runnable, waker);
        let half = pool.outlet.backlog.places().min(pool.intake.settings.capacity()) / 2;
        self.napping &= ahead.is_first() && half > 1;
        if ahead.is_first() {
            pool.outlet.set_alarm(if self.napping { half } else { 1 });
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

    /// Step 1: the pool is below its core, or puts threads first and has none to spare.
    fn prefers_new_thread(&mut self, ahead: Ahead) -> bool {
        let (threads, settings) = (self.intake.roster.len(), &self.intake.settings);
        let grows =
            settings.threads_first() && threads.saturating_add(ahead.for_thread) < settings.max;
        let below_core = threads < settings.core.max(1) && ahead.for_thread != EVERYONE;
        below_core || (grows && !self.has_spare_thread(ahead))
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
        let is_open = !intake.is_closing() && !outlet.paused;
        if is_open
            && outlet.backlog.is_plain()
            && intake.roster.len() >= intake.settings.eager_threads()
        {
            intake.credit = intake
                .settings
                .capacity()
                .saturating_sub(outlet.backlog.places() + intake.line.len());
        }
    }
}
