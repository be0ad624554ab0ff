//! A worker's life: run, take the next, search, sleep, retire.

use std::any::Any;
use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::activity::Recorder;
use super::control::Control;
use super::hooks::Hooks;
use super::membership::Membership;
use super::outlet::News;
use super::roster::{Purpose, Seat, Stage};
use super::{Engine, State};
use crate::events::event;
use crate::sync::{Arc, Deadline, Life, Parker, Spinner, discard, now, with_parker};
use crate::task::{Job, Observer, Outcome, Stop};

/// The time between a searcher's looks at the queue. Looking at once would take each job as it
/// lands, and fight the submitter for every cache line.
const POLL_GAP: Duration = Duration::from_micros(2);

/// What a worker does after a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    TakeNext,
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
    /// Whether the last task had a handle. Then someone is likely waiting for each result.
    had_handle: bool,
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
                had_handle: false,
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
        let mut outlet = self.outlet.lock();
        outlet.count(outcome.fate);
        let mut aftermath = outcome.publish();
        if let Some(rest) = aftermath.take_if(|rest| rest.is_part_of_task()) {
            drop(outlet);
            drop(rest);
            outlet = self.outlet.lock();
        }
        outlet.end(lane);
        outlet.nested -= usize::from(then == Then::Return);
        let takes =
            then == Then::TakeNext && aftermath.as_ref().is_none_or(|rest| !rest.has_listeners());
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
        while let Some(job) = next.or_else(|| self.find_work()) {
            let outcome = job.perform(&self);
            self.had_handle = outcome.has_cell();
            next = self.engine.finish(outcome, Then::TakeNext);
        }
    }

    /// Waits for a job. `None` means that this thread has retired.
    #[inline(never)]
    fn find_work(&mut self) -> Option<Job> {
        let mut lull = Lull { since: None, may_spin: self.spinner.is_due(), is_sleeper: false };
        loop {
            match self.engine.control(|pool| self.plan(pool, &mut lull)) {
                Plan::Run(job) => return Some(job),
                Plan::Search(position) => {
                    let gap = if self.had_handle { Duration::ZERO } else { POLL_GAP };
                    lull.may_spin =
                        self.spinner.spin(gap, || self.engine.lookout.position() != position);
                }
                Plan::Sleep(deadline) => {
                    self.recorder.note_next();
                    self.parker.park(deadline);
                }
                Plan::Retire => return None,
            }
        }
    }

    fn plan(&self, pool: &mut Control<'_>, lull: &mut Lull) -> Plan {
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

    fn choose(&self, pool: &mut Control<'_>, lull: &mut Lull) -> Plan {
        if let Some(job) = pool.outlet.take() {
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
        if lull.may_spin && !lull.is_sleeper && pool.intake.roster.volunteer(self.seat.id) {
            return Plan::Search(pool.intake.tail.position());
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
