//! Waiting for the whole pool: to be idle, or to have terminated.

use std::collections::BTreeMap;
use std::mem;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::control::Control;
use super::membership::Membership;
use super::roster::Purpose;
use super::{Engine, State};
use crate::sync::{Deadline, block_on, discard};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Idle,
    Terminated,
}

#[derive(Default)]
pub(super) struct Watchers {
    /// A watcher has no waker from when it is called until it looks again.
    wakers: BTreeMap<u64, Option<Waker>>,
    arrivals: u64,
    /// What the watchers on the pool's own threads add up to.
    inside: Inside,
    /// How many times those have found that they are all that keeps the pool busy.
    standstills: u64,
}

#[derive(Clone, Copy, Default)]
struct Inside {
    watchers: usize,
    workers: usize,
    tasks: usize,
}

impl Watchers {
    pub(super) fn is_empty(&self) -> bool {
        self.wakers.is_empty()
    }

    pub(super) fn has_insiders(&self) -> bool {
        self.inside.watchers > 0
    }

    pub(super) fn call_all(&mut self) -> impl Iterator<Item = Waker> {
        self.wakers.values_mut().filter_map(Option::take)
    }
}

/// One wait. Dropping it ends the wait.
pub(crate) struct Watch<'a> {
    engine: &'a Engine,
    goal: Goal,
    entry: Option<Entry>,
    /// Whether it may do the queued work itself, if no thread can be started for it.
    may_rescue: bool,
    has_hired: bool,
}

/// What a watcher found on arrival. A moment that passes before it looks again still counts.
#[derive(Clone, Copy)]
struct Entry {
    id: u64,
    inside: Inside,
    idle_count: u64,
    standstills: u64,
}

enum Sight {
    Reached,
    /// The goal needs this very thread to go on, so the wait must end without it.
    Unreachable,
    Stranded,
    NotYet,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(engine: &'a Engine, goal: Goal) -> Self {
        Self { engine, goal, entry: None, may_rescue: true, has_hired: false }
    }

    /// Ready with whether the goal was reached.
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<bool> {
        loop {
            let mut waker = Some(waker.clone());
            match self.engine.control(|control| self.look(control, &mut waker)) {
                Sight::Reached => return Poll::Ready(true),
                Sight::Unreachable => return Poll::Ready(false),
                Sight::Stranded if !mem::replace(&mut self.has_hired, true) => {
                    self.engine.hire(1, Purpose::Retry)
                }
                Sight::Stranded if self.may_rescue => self.engine.rescue(),
                Sight::Stranded | Sight::NotYet => return Poll::Pending,
            }
        }
    }

    fn look(&mut self, pool: &mut Control<'_>, waker: &mut Option<Waker>) -> Sight {
        pool.keep_credit();
        let entry = *self.entry.get_or_insert_with(|| pool.add_watcher(self.goal));
        let reached = match self.goal {
            Goal::Terminated if pool.intake.state == State::Terminated => true,
            Goal::Terminated if pool.is_inside() => return Sight::Unreachable,
            Goal::Terminated => false,
            Goal::Idle => {
                pool.outlet.is_idle()
                    || pool.outlet.idle_count != entry.idle_count
                    || pool.has_stood_still(entry)
            }
        };
        if reached {
            return Sight::Reached;
        }
        pool.later.stale = pool.outlet.watchers.wakers.insert(entry.id, waker.take()).flatten();
        if pool.is_stranded() { Sight::Stranded } else { Sight::NotYet }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let Some(Entry { id, inside, .. }) = self.entry else { return };
        let mut outlet = self.engine.outlet.lock();
        let total = &mut outlet.watchers.inside;
        total.watchers -= inside.watchers;
        total.workers -= inside.workers;
        total.tasks -= inside.tasks;
        let waker = outlet.watchers.wakers.remove(&id);
        drop(outlet);
        discard(waker);
    }
}

impl Control<'_> {
    fn add_watcher(&mut self, goal: Goal) -> Entry {
        let mut inside = Inside::default();
        if goal == Goal::Idle && self.is_inside() {
            let (working, tasks) = Membership::of(self.engine)
                .map_or((false, 0), |member| (member.working, member.tasks));
            inside = Inside { watchers: 1, workers: usize::from(working), tasks };
        }
        let idle_count = self.outlet.idle_count;
        let watchers = &mut self.outlet.watchers;
        watchers.inside.watchers += inside.watchers;
        watchers.inside.workers += inside.workers;
        watchers.inside.tasks += inside.tasks;
        watchers.arrivals += 1;
        Entry { id: watchers.arrivals, inside, idle_count, standstills: watchers.standstills }
    }

    /// For a watcher inside the pool: whether every busy thread has been waiting too, with no
    /// other thread to take what is queued.
    fn has_stood_still(&mut self, entry: Entry) -> bool {
        if entry.inside.watchers == 0 {
            return false;
        }
        if self.outlet.watchers.standstills != entry.standstills {
            return true;
        }
        let inside = self.outlet.watchers.inside;
        let can_take = self.outlet.ready() > 0 && self.intake.roster.launched() > inside.workers;
        let stands_still = self.outlet.running == inside.tasks && !can_take;
        if stands_still {
            self.outlet.watchers.standstills += 1;
            self.wake_watchers();
        } else {
            self.outlet.count_down(1);
        }
        stands_still
    }
}

impl Engine {
    /// Blocks until the goal is reached, and returns whether it was.
    pub(crate) fn wait(&self, goal: Goal, timeout: Option<Duration>) -> bool {
        let mut watch = Watch::new(self, goal);
        watch.may_rescue = timeout.is_none();
        let deadline = timeout.map_or(Deadline::Never, Deadline::after);
        let reached = block_on(deadline, |waker| watch.poll(waker)) == Some(true);
        drop(watch);
        if reached && goal == Goal::Terminated && !self.control(|control| control.is_inside()) {
            self.join_threads();
        }
        reached
    }

    fn join_threads(&self) {
        let joining = self.joining.lock();
        let threads = mem::take(&mut self.intake.lock().roster.retired);
        let endings: Vec<_> = threads.into_iter().map(|(thread, _)| thread.join()).collect();
        drop(joining);
        endings.into_iter().for_each(discard);
    }
}
