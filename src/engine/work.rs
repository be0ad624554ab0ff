//! A worker's life: run, take the next, search, sleep, retire.

use std::any::Any;
use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::activity::Recorder;
use super::control::Control;
use super::hooks::Hooks;
use super::membership::Membership;
use super::outlet::News;
use super::pace::{DOZE, POLL_GAP, Pace};
use super::roster::{Purpose, Seat, Stage};
use super::{Engine, State};
use crate::events::event;
use crate::sync::{Arc, Deadline, Life, Parker, Spinner, discard, now, pause, with_parker};
use crate::task::{Job, Observer, Outcome, Stop};

/// What a worker does after a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    TakeNext,
    /// In a stream: takes the next job only if that fights nobody for a cache line.
    TakeIfCheap,
    /// Goes back to the task inside which it ran this one.
    Return,
}

struct Shift<'a> {
    engine: &'a Engine,
    seat: &'a Seat,
    hooks: &'a Hooks,
    parker: &'a Arc<Parker>,
    recorder: Recorder<'a>,
    spinner: Spinner,
    pace: Pace,
}

/// One spell without a task.
struct Lull {
    since: Option<Instant>,
    may_spin: bool,
    is_sleeper: bool,
}

enum Plan {
    Run(Job),
    /// Spin until the queue's tail has moved on from here.
    Search(u64),
    /// Sleep for a moment, as the searcher.
    Doze,
    Sleep(Deadline),
    Retire,
}

impl Engine {
    /// Works in `seat`, on this thread, until it retires.
    pub(super) fn work(&self, seat: &Seat, first: Option<Job>) {
        // Before any hook can make a thread-local.
        Life::of_this_thread();
        let hooks = self.hooks();
        let member =
            Membership { pool: self.id, working: true, tasks: usize::from(first.is_some()) };
        let former = (member.install(), Stop::install(Some(Arc::clone(&seat.stop))));
        hooks.call(&hooks.on_thread_start);
        with_parker(|parker| {
            let (recorder, spinner) = (Recorder::new(&seat.activity), Spinner::new());
            Shift {
                engine: self,
                seat,
                hooks: &hooks,
                parker,
                recorder,
                spinner,
                pace: Pace::new(),
            }
            .run(first);
        });
        Membership { working: false, tasks: 0, ..member }.install();
        event!(DEBUG, self.name, "a thread retired", thread = seat.name);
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
    pub(super) fn finish(&self, outcome: Outcome, then: Then) -> Option<Job> {
        let lane = outcome.lane;
        let (mut outlet, contended) = match self.outlet.try_lock() {
            Some(outlet) => (outlet, false),
            None => (self.outlet.lock(), true),
        };
        outlet.count(outcome.fate);
        let mut aftermath = outcome.publish();
        if let Some(rest) = aftermath.take_if(|rest| rest.is_part_of_task()) {
            drop(outlet);
            drop(rest);
            outlet = self.outlet.lock();
        }
        outlet.end(lane);
        outlet.nested -= usize::from(then == Then::Return);
        let takes = match then {
            Then::TakeNext => true,
            Then::TakeIfCheap => !contended && !outlet.backlog.has_caught_up(),
            Then::Return => false,
        } && aftermath.as_ref().is_none_or(|rest| !rest.has_listeners());
        let next = if takes { outlet.take() } else { None };
        if next.is_none() {
            outlet.check_idle();
            Membership::count_tasks(-1);
        }
        if lane.is_some() {
            outlet.news.unblocked = outlet.ready() > 0 || !outlet.joiners.is_empty();
        }
        outlet.tick();
        let news = outlet.take_news();
        drop(outlet);
        match news {
            Some(news) => self.spread(news, || drop(aftermath)),
            None => drop(aftermath),
        }
        next
    }

    /// `meanwhile` runs after the wake-ups, which it must not delay, and before the hooks.
    #[cold]
    fn spread(&self, news: News, meanwhile: impl FnOnce()) {
        let ((), later) = self.decide(|control| control.outlet.news = news);
        meanwhile();
        self.act(later);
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
            next = self.engine.finish(outcome, then);
        }
    }

    /// The same loop for jobs with no cell, cut down to stay in registers, at a third of the cost.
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

    /// Waits for a job. `None` means that this thread has retired.
    #[inline(never)]
    fn find_work(&mut self) -> Option<Job> {
        // Outside a stream, someone is likely waiting for each task's result.
        let gap = if self.pace.end_streak() { POLL_GAP } else { Duration::ZERO };
        if !gap.is_zero() {
            pause(gap);
        }
        let engine = self.engine;
        let mut lull = Lull { since: None, may_spin: self.spinner.is_due(), is_sleeper: false };
        loop {
            match engine.control(|pool| self.plan(pool, &mut lull)) {
                Plan::Run(job) => {
                    lull.since.inspect(|&since| self.spinner.note_sleep(since));
                    return Some(job);
                }
                Plan::Search(position) => {
                    lull.may_spin =
                        self.spinner.spin(gap, || self.engine.lookout.position() != position);
                }
                Plan::Sleep(deadline) => {
                    self.recorder.note_next();
                    self.parker.park(deadline);
                }
                Plan::Doze => self.parker.park(Deadline::after(DOZE)),
                Plan::Retire => return None,
            }
        }
    }

    fn plan(&mut self, pool: &mut Control<'_>, lull: &mut Lull) -> Plan {
        let id = self.seat.id;
        // Whoever appoints a searcher takes it off the list of sleepers.
        lull.is_sleeper &= !pool.intake.roster.resign(id);
        let plan = self.choose(pool, lull);
        let roster = &mut pool.intake.roster;
        match (matches!(plan, Plan::Sleep(_)), lull.is_sleeper) {
            (true, false) => roster.add_sleeper(id, self.parker),
            (false, true) => roster.remove_sleeper(id),
            _ => {}
        }
        lull.is_sleeper = matches!(plan, Plan::Sleep(_));
        if matches!(plan, Plan::Retire) {
            pool.retire(self.seat);
        } else {
            pool.keep_credit();
        }
        plan
    }

    fn choose(&mut self, pool: &mut Control<'_>, lull: &mut Lull) -> Plan {
        let roster = &mut pool.intake.roster;
        let others = roster.awake() - usize::from(!lull.is_sleeper);
        let holds_back =
            !lull.is_sleeper && self.pace.others_keep_up(others, pool.outlet.completed);
        if holds_back && roster.volunteer(self.seat.id) {
            roster.dozer = Some(Arc::clone(self.parker));
            return Plan::Doze;
        }
        if !holds_back && let Some(job) = pool.outlet.take() {
            pool.outlet.tick();
            Membership::count_tasks(1);
            return Plan::Run(job);
        }
        if pool.outlet.surplus
            || pool.intake.state != State::Running
            || self.seat.purpose == Purpose::Rescue
        {
            return Plan::Retire;
        }
        let roster = &mut pool.intake.roster;
        if lull.may_spin
            && !lull.is_sleeper
            && !holds_back
            && (roster.volunteer(self.seat.id) || roster.dozer.is_some())
        {
            return Plan::Search(pool.intake.tail.position());
        }
        if !holds_back {
            // The flood is over, and the next task must not wait for the end of a doze.
            pool.later.searcher = roster.dozer.take();
        }
        let since = *lull.since.get_or_insert_with(now);
        let settings = &pool.intake.settings;
        // A thread that sleeps with no deadline did so within the core, so at most `core` do.
        if !settings.core_timeout && pool.intake.roster.len() <= settings.core {
            return Plan::Sleep(Deadline::Never);
        }
        let deadline = Deadline::since(since, settings.keep_alive);
        if deadline.has_passed() { Plan::Retire } else { Plan::Sleep(deadline) }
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

impl Control<'_> {
    fn retire(&mut self, seat: &Seat) {
        let roster = &mut self.intake.roster;
        if let Some(Stage::Launched { thread, .. }) = roster.remove(seat.id) {
            roster.retired.extend(thread.zip(Some(Life::of_this_thread())));
        }
        roster.leaving += 1;
        self.outlet.news.room = true;
    }
}
