//! The slow path: decide under both locks, restore the invariants, and act once they are released.

use std::mem;
use std::task::Waker;

use super::Engine;
use super::hooks::Hooks;
use super::intake::Intake;
use super::membership::Visit;
use super::outlet::Outlet;
use super::roster::Purpose;
use crate::error::ConfigError;
use crate::settings::Settings;
use crate::sync::{self, Arc, BriefGuard, Parker, discard};
use crate::task::Job;

/// The whole pool, held still.
pub(super) struct Control<'a> {
    pub(super) engine: &'a Engine,
    pub(super) intake: BriefGuard<'a, Intake>,
    pub(super) outlet: BriefGuard<'a, Outlet>,
    pub(super) wake: Wake,
    pub(super) later: Later,
    /// The submitters' credit, which is withdrawn unless [`Self::keep_credit`] is called.
    credit: usize,
}

/// Who to wake as soon as the locks are released.
#[derive(Default)]
pub(super) struct Wake {
    /// The searcher: newly appointed, or dozing.
    pub(super) searcher: Option<Arc<Parker>>,
    /// The first in line. Apart from `others`, so that a busy line allocates nothing.
    line: [Option<Waker>; 2],
    pub(super) others: Vec<Waker>,
}

/// What was decided under the locks, and may take long.
#[derive(Default)]
pub(super) struct Later {
    /// A waker that is no longer wanted.
    pub(super) stale: Option<Waker>,
    /// Jobs that have failed, to drop.
    pub(super) failed: Vec<Job>,
    /// How many threads to start, at most, for the jobs that are ready.
    pub(super) hire: usize,
    idle_hook: Option<Arc<Hooks>>,
    tidy: bool,
}

impl Engine {
    /// Runs `decide`, which must run no user code, with the pool held still.
    #[inline]
    pub(super) fn control<R>(&self, decide: impl FnOnce(&mut Control<'_>) -> R) -> R {
        let (result, later) = self.decide(decide);
        self.act(later);
        result
    }

    /// The first half of [`Self::control`], for a caller with something to do before the second.
    #[inline]
    pub(super) fn decide<R>(&self, decide: impl FnOnce(&mut Control<'_>) -> R) -> (R, Later) {
        let mut intake = self.intake.lock();
        let credit = mem::take(&mut intake.credit);
        let outlet = self.outlet.lock();
        let (wake, later) = Default::default();
        let mut control = Control { engine: self, intake, outlet, wake, later, credit };
        let result = decide(&mut control);
        control.reconcile();
        let Control { wake, later, intake, outlet, .. } = control;
        drop((outlet, intake));
        if let Some(searcher) = wake.searcher {
            searcher.unpark();
        }
        let [for_queue, for_thread] = wake.line;
        if for_queue.is_some() || for_thread.is_some() || !wake.others.is_empty() {
            for_queue.into_iter().chain(for_thread).chain(wake.others).for_each(sync::wake);
        }
        (result, later)
    }

    /// The second half of [`Self::control`].
    #[inline]
    pub(super) fn act(&self, later: Later) {
        if later.tidy {
            // The pool now ends only when this thread goes on, so user code here counts as inside it.
            self.visit(Visit::Errand, || self.act_on(later));
            self.tidy();
        } else {
            self.act_on(later);
        }
    }

    #[inline]
    fn act_on(&self, later: Later) {
        // Every waiter hears before the factory or the first destructor runs.
        later.failed.iter().filter_map(Job::task).for_each(|task| task.notify());
        if later.hire > 0 {
            self.hire(later.hire, Purpose::Queue);
        }
        drop(later.failed);
        discard(later.stale);
        if let Some(hooks) = later.idle_hook {
            hooks.call(&hooks.on_idle);
        }
    }

    /// Changes the settings, all or nothing.
    pub(crate) fn configure(&self, change: impl Fn(&mut Settings)) -> Result<(), ConfigError> {
        // The settings that lose come out of the lock, since they may hold the user's handler.
        let (result, unused) = self.control(|control| {
            let mut settings = control.intake.settings.clone();
            change(&mut settings);
            let result = settings.validate();
            if result.is_ok() {
                let before = control.intake.settings.eager_threads();
                control.later.hire = settings.eager_threads().saturating_sub(before);
                mem::swap(&mut control.intake.settings, &mut settings);
                control.wake_everyone();
            }
            (result, settings)
        });
        discard(unused);
        result
    }

    pub(crate) fn settings(&self) -> Settings {
        self.intake.lock().settings.clone()
    }

    pub(crate) fn hooks(&self) -> Arc<Hooks> {
        Arc::clone(&self.intake.lock().hooks)
    }
}

impl Control<'_> {
    /// For a decision that changes nothing that a submit depends on.
    pub(super) fn keep_credit(&mut self) {
        self.intake.credit = self.credit;
    }

    /// Threads with no task, awake, asleep or starting, that are not about to retire.
    pub(super) fn free_threads(&self) -> usize {
        let Intake { roster, settings, .. } = &*self.intake;
        // A hook may take long, so a pool that can grow does not count on the thread that is in one.
        let in_hook = if roster.len() < settings.max { self.outlet.in_idle_hook } else { 0 };
        let taken = roster.spoken_for() + self.outlet.busy() + in_hook;
        roster.len().min(settings.max).saturating_sub(taken)
    }

    /// The rules have changed, so every sleeping worker and every waiter looks again.
    pub(super) fn wake_everyone(&mut self) {
        self.wake.others.extend(self.intake.roster.sleepers());
        self.wake_line();
        self.wake_watchers();
    }

    pub(super) fn wake_line(&mut self) {
        self.wake.others.extend(self.intake.line.call_all());
    }

    pub(super) fn wake_watchers(&mut self) {
        self.wake.others.extend(self.outlet.watchers.call_all());
    }

    /// Restores the invariants, whatever was changed.
    fn reconcile(&mut self) {
        let news = self.outlet.take_news().unwrap_or_default();
        if news.idle {
            self.wake_watchers();
            self.later.idle_hook =
                self.outlet.has_idle_hook.then(|| Arc::clone(&self.intake.hooks));
        }
        if news.unblocked {
            self.wake.others.append(&mut self.outlet.joiners);
            if self.is_short_of_threads() {
                self.later.hire = usize::MAX;
            }
        }
        if news.room || news.unblocked {
            self.wake.line = self.intake.line.call_first(|lane| self.outlet.backlog.has_turn(lane));
            if self.outlet.watchers.has_insiders() {
                self.wake_watchers();
            }
        }
        if self.intake.roster.needs_searcher() && self.outlet.ready() > 0 {
            self.wake.searcher = self.intake.roster.appoint_searcher();
        }
        if self.intake.is_closing() {
            self.later.tidy = self.wind_down();
        }
        let outlet = &mut *self.outlet;
        outlet.surplus = self.intake.roster.len() > self.intake.settings.max;
        outlet.heeds_idle =
            outlet.has_idle_hook || self.intake.draining || !outlet.watchers.is_empty();
    }

    /// Whether a ready job has no free thread, while the pool would rather grow than let it wait.
    pub(super) fn is_short_of_threads(&mut self) -> bool {
        let waiting = self.jobs_without_thread();
        let settings = &self.intake.settings;
        // Delayed jobs take no place, so no submit finds the queue full of them. They grow the pool here.
        let has_delayed = self.outlet.ready() > self.outlet.backlog.places();
        let overflows = has_delayed && waiting > settings.capacity();
        let limit = if overflows { settings.max } else { settings.eager_threads() };
        waiting > 0 && self.intake.roster.len() < limit
    }

    /// The ready jobs that are left once each free thread has taken one.
    pub(super) fn jobs_without_thread(&mut self) -> usize {
        self.outlet.ready().saturating_sub(self.free_threads())
    }
}
