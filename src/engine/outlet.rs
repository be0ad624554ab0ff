//! What the workers' lock guards.

use std::mem;
use std::task::Waker;

use super::stats::Stats;
use super::watch::Watchers;
use crate::queue::Backlog;
use crate::task::{Fate, Job, LaneId};

/// What happened under the outlet lock that someone elsewhere must hear of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct News {
    /// A thread or a place may have come free.
    pub(super) room: bool,
    /// A job that had to wait may start now.
    pub(super) unblocked: bool,
    /// The last outstanding task ended.
    pub(super) idle: bool,
}

/// Laid out in order, so that what each task touches stays within two cache lines.
#[repr(C)]
pub(super) struct Outlet {
    /// Tasks that were taken and have not ended.
    pub(super) running: usize,
    /// Counts down with each task, and reports room when it gets to zero. Zero is off.
    countdown: usize,
    pub(super) paused: bool,
    /// There are more threads than the maximum, so a worker should retire rather than take.
    pub(super) surplus: bool,
    /// Someone waits for the pool to go idle.
    pub(super) heeds_idle: bool,
    pub(super) has_idle_hook: bool,
    pub(super) news: News,
    pub(super) completed: u64,
    pub(super) backlog: Backlog,
    /// How many times the pool has gone idle.
    pub(super) idle_count: u64,
    /// Those of `running` that a worker runs inside another task, as it waits for them.
    pub(super) nested: usize,
    /// Workers that have no task, and are in the idle hook.
    pub(super) in_idle_hook: usize,
    /// The other counters. Its other fields are filled in when it is read.
    pub(super) counts: Stats,
    pub(super) watchers: Watchers,
    /// Workers that wait for a queued task that may not start yet.
    pub(super) joiners: Vec<Waker>,
}

impl Outlet {
    pub(super) fn new(backlog: Backlog, has_idle_hook: bool) -> Self {
        Self {
            running: 0,
            countdown: 0,
            paused: false,
            surplus: false,
            heeds_idle: has_idle_hook,
            has_idle_hook,
            news: News::default(),
            completed: 0,
            backlog,
            idle_count: 0,
            nested: 0,
            in_idle_hook: 0,
            counts: Stats::default(),
            watchers: Watchers::default(),
            joiners: Vec::new(),
        }
    }

    /// Threads with a task.
    pub(super) fn busy(&self) -> usize {
        self.running - self.nested
    }

    /// Jobs that a free thread could take now.
    pub(super) fn ready(&mut self) -> usize {
        if self.paused { 0 } else { self.backlog.ready() }
    }

    #[inline]
    pub(super) fn is_idle(&mut self) -> bool {
        self.running == 0 && self.backlog.is_empty()
    }

    #[inline(always)]
    pub(super) fn take(&mut self) -> Option<Job> {
        if self.paused || self.surplus {
            return None;
        }
        let job = self.backlog.pop()?;
        self.running += 1;
        Some(job)
    }

    /// Ends a task that had no cell and takes another, unless there would be news of that.
    #[inline(always)]
    pub(super) fn relay(&mut self) -> Option<Job> {
        if self.paused || self.surplus || self.countdown == 1 {
            return None;
        }
        let job = self.backlog.pop_bare()?;
        self.completed += 1;
        self.countdown = self.countdown.saturating_sub(1);
        Some(job)
    }

    #[inline]
    pub(super) fn count(&mut self, fate: Fate) {
        self.completed += u64::from(fate != Fate::Skipped);
        if fate == Fate::Panicked {
            self.counts.panicked += 1;
        }
    }

    #[inline]
    pub(super) fn end(&mut self, lane: Option<LaneId>) {
        self.running -= 1;
        if let Some(lane) = lane {
            self.backlog.pass_turn(lane);
        }
    }

    /// Asks for news of room once `tasks` more have been taken or have ended, or sooner.
    pub(super) fn count_down(&mut self, tasks: usize) {
        self.countdown = if self.countdown == 0 { tasks } else { self.countdown.min(tasks) };
    }

    /// A task was taken, or ended, or both.
    #[inline]
    pub(super) fn tick(&mut self) {
        if self.countdown != 0 {
            self.countdown -= 1;
            self.news.room |= self.countdown == 0;
        }
    }

    /// A task has gone, and may have been the last.
    #[inline]
    pub(super) fn check_idle(&mut self) {
        if self.is_idle() {
            self.idle_count += 1;
            self.news.idle = self.heeds_idle;
        }
    }

    #[inline]
    pub(super) fn take_news(&mut self) -> Option<News> {
        (self.news != News::default()).then(|| mem::take(&mut self.news))
    }
}
