//! A worker's life: start, run tasks one after another, and end.

use std::any::Any;
use std::borrow::Cow;

use super::Engine;
use super::activity::Recorder;
use super::hooks::Hooks;
use super::membership::Membership;
use super::outlet::{News, Outlet};
use super::pace::Pace;
use super::roster::{Purpose, Seat};
use crate::events::event;
use crate::sync::{Arc, BriefGuard, Life, Parker, Spinner, discard, with_parker};
use crate::task::{Aftermath, Job, Observer, Outcome, Stop};

/// What a worker does after a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    TakeNext,
    /// In a stream: takes the next job only if that fights nobody for a cache line.
    TakeIfCheap,
    /// Goes back to the task inside which it ran this one.
    Return,
}

/// One worker, from its start until it retires.
pub(super) struct Shift<'a> {
    pub(super) engine: &'a Engine,
    pub(super) seat: &'a Seat,
    hooks: &'a Hooks,
    pub(super) parker: &'a Arc<Parker>,
    pub(super) recorder: Recorder<'a>,
    pub(super) spinner: Spinner,
    pub(super) pace: Pace,
}

impl Engine {
    /// Works in `seat`, on this thread, until it retires.
    pub(super) fn work(&self, seat: &Seat, first: Option<Job>) {
        Life::begin();
        let hooks = self.hooks();
        let member =
            Membership { pool: self.id, working: true, tasks: usize::from(first.is_some()) };
        let former = (member.install(), Stop::install(Some(Arc::clone(&seat.stop))));
        hooks.call(&hooks.on_thread_start);
        with_parker(|parker| {
            let (engine, hooks) = (self, &*hooks);
            let (recorder, spinner, pace) =
                (Recorder::new(&seat.activity), Spinner::new(), Pace::new());
            Shift { engine, seat, hooks, parker, recorder, spinner, pace }.run(first);
        });
        Membership { working: false, tasks: 0, ..member }.install();
        event!(DEBUG, self.label, "a thread retired", thread = seat.name);
        hooks.call(&hooks.on_thread_stop);
        drop(hooks);
        let ended = self.control(|control| {
            control.intake.roster.leaving -= 1;
            // A rescuer is nobody's to join, so it must not take over joining others.
            if seat.purpose == Purpose::Rescue {
                Vec::new()
            } else {
                control.intake.roster.take_ended()
            }
        });
        ended.into_iter().for_each(|thread| discard(thread.join()));
        Stop::install(former.1);
        if seat.purpose == Purpose::Rescue {
            former.0.install();
        }
    }

    /// Counts a task, resolves its handle and takes the next job, all in one visit to the lock.
    ///
    /// So whoever sees the handle resolved also sees the task counted and its thread free.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        outcome: Outcome,
        then: Then,
        recorder: Option<&Recorder<'_>>,
    ) -> Option<Job> {
        let lane = outcome.lane;
        let (mut outlet, contended) = match self.outlet.try_lock() {
            Some(outlet) => (outlet, false),
            None => (self.outlet.lock(), true),
        };
        outlet.count(outcome.fate);
        let mut aftermath = outcome.publish();
        if let Some(rest) = aftermath.take_if(|rest| rest.is_part_of_task()) {
            // A callback or a destructor: user code, during which the thread is still busy.
            drop(outlet);
            match recorder {
                Some(recorder) => recorder.record(|| drop(rest)),
                None => drop(rest),
            }
            outlet = self.outlet.lock();
        }
        outlet.end(lane);
        outlet.nested -= usize::from(then == Then::Return);
        let wants_next = match then {
            Then::TakeNext => true,
            Then::TakeIfCheap => !contended && !outlet.backlog.has_caught_up(),
            Then::Return => false,
        };
        let wakes_first = aftermath.as_ref().is_some_and(|rest| rest.has_listeners());
        let next = if wants_next && !wakes_first { outlet.take() } else { None };
        if next.is_none() {
            outlet.check_idle();
            Membership::count_tasks(-1);
        }
        if lane.is_some() {
            outlet.news.unblocked = outlet.ready() > 0 || !outlet.joiners.is_empty();
        }
        outlet.tick();
        match outlet.take_news() {
            Some(news) => self.spread(outlet, news, aftermath),
            None => drop((outlet, aftermath)),
        }
        next
    }

    /// The aftermath runs after the wake-ups, which it must not delay, and before the idle hook.
    #[cold]
    fn spread(&self, mut outlet: BriefGuard<'_, Outlet>, news: News, aftermath: Option<Aftermath>) {
        let has_hook = news.idle && outlet.has_idle_hook;
        outlet.in_idle_hook += usize::from(has_hook);
        drop(outlet);
        let ((), later) = self.decide(|control| control.outlet.news = news);
        drop(aftermath);
        self.act(later);
        if has_hook {
            self.control(|control| {
                control.outlet.in_idle_hook -= 1;
                control.outlet.news.room = true;
            });
        }
    }
}

impl Shift<'_> {
    /// The worker's loop.
    fn run(mut self, first: Option<Job>) {
        let mut next = first;
        loop {
            if next.is_none() {
                next = self.find_work();
            }
            let Some(job) = next else { return };
            let mut outcome = job.perform(&self);
            self.pace.count_tasks(1);
            if outcome.is_bare_return() && self.pace.is_in_stream() && !self.hooks.surround_tasks()
            {
                outcome = self.run_flood();
            }
            let then = if self.pace.is_in_stream() { Then::TakeIfCheap } else { Then::TakeNext };
            next = self.engine.finish(outcome, then, Some(&self.recorder));
        }
    }

    /// The same loop for jobs with no cell, cut down to stay in registers, at half the cost.
    /// It ends with a task that has run, for `finish`.
    #[inline(never)]
    fn run_flood(&mut self) -> Outcome {
        let (outlet, mut count) = (&self.engine.outlet, 0);
        self.recorder.begin(None);
        let next = || {
            let job = outlet.try_lock()?.relay()?;
            self.recorder.next();
            count += 1;
            Some(job)
        };
        let fate = Job::perform_all(next, self);
        self.pace.count_tasks(count);
        Outcome::bare(fate)
    }
}

impl Observer for Shift<'_> {
    #[inline]
    fn before(&self, name: Option<&Cow<'static, str>>) {
        self.recorder.begin(name);
        self.hooks.before(name);
    }

    fn panicked(&self, payload: &(dyn Any + Send)) {
        self.hooks.panicked(payload);
    }

    #[inline]
    fn after(&self, name: Option<&Cow<'static, str>>, panicked: bool) {
        self.hooks.after(name, panicked);
        self.recorder.end();
    }
}
