//! `auto_size`: the limit on running tasks follows demand, and is held back only on evidence.

use super::demand::Demand;
use super::evidence::{Best, Evidence, FEW_THREADS};
use super::outage::Outage;
use super::reason::SizingReason;
use super::sample::{MARGIN, Sample, Tick};
use super::search::{Search, Verdict};
use super::stall::Stall;

/// How many times the need the limit may reach: while the CPUs are full, in a burst, and in an overload.
/// Higher ceilings overload a server before the evidence is in, and lower ones lag when tasks get slower.
const CEILINGS: (f64, f64, f64) = (1.5, 2.5, 3.0);
/// How much the limit may rise in one tick: in a burst, and in an overload.
const GROWTH: (f64, f64) = (2.0, 1.4);
/// A round has at least this many tasks, and one for each busy thread. Fewer are noise.
const ROUND_TASKS: f64 = 8.0;
/// It also lasts at least this long, unless the limit is still on its first way up.
const ROUND_SECS: f64 = 0.0199;

#[derive(Default)]
pub(crate) struct Controller {
    min: usize,
    max: usize,
    cpus: usize,
    limit: usize,
    reason: Option<SizingReason>,
    now: f64,
    /// The ticks of the round that has not ended yet.
    round: Sample,
    demand: Demand,
    evidence: Evidence,
    /// While there is one, it sets the limit, and demand does not.
    search: Option<Search>,
    stall: Stall,
    outage: Outage,
}

impl Controller {
    pub(crate) fn new(min: usize, max: usize, cpus: usize) -> Self {
        let mut new = Self { min, max, cpus, ..Self::default() };
        new.start_over(cpus.min(4), SizingReason::Start);
        new
    }

    pub(crate) fn set_bounds(&mut self, min: usize, max: usize) {
        if (min, max) != (self.min, self.max) {
            (self.min, self.max) = (min, max);
            let must_move = !(min..=max).contains(&self.limit);
            self.start_over(
                self.limit,
                if must_move { SizingReason::Settings } else { self.reason() },
            );
        }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn reason(&self) -> SizingReason {
        self.reason.unwrap_or(SizingReason::Start)
    }

    /// The threads that the next ticks would add if tasks were waiting.
    pub(crate) fn spare_threads(&self) -> usize {
        if self.search.is_some() || self.evidence.has_flat_round() || self.outage.dip().is_some() {
            return 0;
        }
        let has_no_ceiling = self.evidence.best.is_none() && !self.demand.cpus_are_full();
        let reach = if has_no_ceiling { self.max } else { self.max.min(3 * self.limit) };
        reach - self.limit
    }

    pub(crate) fn tick(&mut self, tick: &Tick) {
        // A higher limit is of no use to tasks that wait while the threads are still starting.
        let tick = &Tick { has_backlog: tick.has_backlog && 2 * tick.busy >= self.limit, ..*tick };
        self.drop_old_evidence(tick);
        self.now += tick.secs;
        self.demand.observe(tick, self.max, self.cpus);
        if tick.busy == 0 && tick.ended() == 0.0 {
            (self.stall.secs, self.evidence.age, self.outage.failed_rounds) = (0.0, 0.0, 0);
            return;
        }
        self.round += Sample::of(tick);
        self.stall.observe(tick, &self.round, self.tasks_end_in_waves());
        self.outage.tick(self.now, self.stall.secs);
        if tick.succeeded > 0
            && let Some(before) = self.outage.end()
        {
            self.start_over(before.need().ceil() as usize, SizingReason::AfterStall);
            self.evidence.best = Some(before);
            // The queue of the outage is no burst. Starting it all at once would bring the server down again.
            self.demand.forget_arrivals(before.cost);
        }
        self.watch_search(tick);
        self.evidence.observe(tick);

        if let Some(healthy) = self.outage.dip() {
            let need = healthy.need().max(FEW_THREADS).ceil() as usize;
            if self.limit > need.max(self.min) {
                self.set_limit(need, SizingReason::Overload);
            }
        } else if self.is_stalled(tick) {
            return self.end_stall(tick.busy);
        }
        if let Some(round) = self.end_round(tick) {
            self.judge(round);
        }
        let is_held = self.search.is_some() || self.outage.dip().is_some();
        if tick.has_backlog && !is_held {
            self.follow_demand();
        }
    }

    /// After a quiet time, the next tasks may be of another kind.
    fn drop_old_evidence(&mut self, tick: &Tick) {
        if !self.demand.is_quiet() {
            return;
        }
        if let Some(search) = self.search.take_if(|search| !search.rests_from_going_up(self.now)) {
            self.set_limit(self.limit.max(search.home), self.reason());
        }
        if tick.has_backlog {
            self.stall.forget_slow_tasks();
            self.round = Sample::default();
            if self.evidence.best.is_none() {
                self.start_over(self.limit, self.reason());
            }
        }
    }

    /// What must not wait for the end of a round.
    fn watch_search(&mut self, tick: &Tick) {
        let Some(search) = &mut self.search else { return };
        let verdict = if search.holds_callers_back() && tick.tasks() as f64 > self.evidence.callers
        {
            // The tasks keep coming while others wait, so they are from no fixed set of callers.
            self.evidence.callers = f64::INFINITY;
            let home = search.home;
            self.search = None;
            Verdict::Set(home, SizingReason::TrialUndone)
        } else if tick.succeeded > 0 && self.stall.end_pause() {
            search.set(search.home, SizingReason::AfterStall)
        } else {
            search.tick(Sample::of(tick), self.now)
        };
        self.obey(verdict);
    }

    fn follow_demand(&mut self) {
        let need = self.evidence.best.map_or(0.0, Best::need);
        let is_overload = self.demand.is_overload();
        let ceiling = match (self.demand.cpus_are_full(), is_overload) {
            (true, true) => return,
            (true, false) => CEILINGS.0 * need,
            (false, _) if self.outage.is_on() => f64::INFINITY,
            (false, false) => {
                (CEILINGS.1 * need).max(MARGIN * self.demand.burst()).max(FEW_THREADS)
            }
            (false, true) => CEILINGS.2 * need,
        };
        let growth = if is_overload { GROWTH.1 } else { GROWTH.0 };
        let limit = (ceiling.min((growth * self.limit as f64).ceil()) as usize).min(self.max);
        if limit as f64 > MARGIN * self.limit as f64 {
            self.evidence.forget_flat_rounds();
        }
        if limit > self.limit {
            if self.evidence.best.is_some() {
                self.stall.allow_for_growth(limit as f64 / self.limit as f64);
            }
            (self.limit, self.reason) = (limit, Some(SizingReason::Demand));
        }
    }

    /// Tasks that begin together end together, so there are long gaps in which none ends.
    fn tasks_end_in_waves(&self) -> bool {
        self.demand.is_deep || self.search.is_some() || self.outage.failed_rounds > 0
    }

    fn is_stalled(&self, tick: &Tick) -> bool {
        let patience = self.stall.patience(self.demand.cpus_are_full(), self.search.is_some());
        tick.has_backlog
            && tick.busy >= self.limit
            && self.limit < self.max
            && self.stall.secs >= patience
    }

    fn end_stall(&mut self, busy: usize) {
        let cpus_are_full = self.demand.cpus_are_full();
        let is_pause = self.search.as_ref().is_some_and(|search| !search.tries_fewer())
            && !cpus_are_full
            && self.stall.begin_pause();
        self.stall.back_off(cpus_are_full, self.search.is_some(), self.demand.is_overload());
        match &mut self.search {
            Some(search) if search.tries_fewer() => {
                self.stall.secs = 0.0;
                let verdict = search.undo(self.now);
                self.obey(verdict);
            }
            // The search goes on from its home at the next success.
            Some(search) if is_pause => {
                search.set(search.home, SizingReason::Stall);
                self.set_limit(busy + busy.div_ceil(2), SizingReason::Stall);
            }
            _ if cpus_are_full => {
                self.start_over(busy + self.cpus.div_ceil(2), SizingReason::Stall)
            }
            _ => self.start_over(2 * busy, SizingReason::Stall),
        }
    }

    fn end_round(&mut self, tick: &Tick) -> Option<Sample> {
        if tick.busy > self.limit {
            // These tasks began under a higher limit.
            self.round = Sample::default();
        }
        let (round, is_following) = (self.round, self.search.is_none());
        // On the way up, half of the threads are too new to have ended a task.
        let is_rising = is_following && self.evidence.is_gaining();
        let is_long_enough = round.secs >= ROUND_SECS || is_rising;
        // In an overload, tasks that hang must not keep the round open.
        let is_overdue = is_following
            && self.demand.is_overload()
            && self.evidence.best.is_none_or(|best| round.secs >= 2.0 * best.cost);
        let is_whole =
            round.ended >= round.threads() / if is_rising { 2.0 } else { 1.0 } || is_overdue;
        if !is_long_enough || !is_whole || round.ended < ROUND_TASKS {
            return None;
        }
        self.stall.end_round(&round, self.tasks_end_in_waves());
        self.round = Sample::default();
        Some(round)
    }

    fn judge(&mut self, round: Sample) {
        if round.succeeded == 0.0 && !self.search.as_ref().is_some_and(Search::is_in_trial) {
            self.outage.add_round(self.now, round.busy_secs / round.ended);
            if self.outage.failed_rounds == 2 {
                self.start_over(self.limit, self.reason());
            }
        } else if let Some(search) = &mut self.search {
            let verdict = search.end_round(round, self.now, self.min..=self.max);
            if let Verdict::LoadHasChanged = verdict {
                self.stall.secs = round.secs;
            }
            self.obey(verdict);
        } else {
            self.learn(round);
        }
    }

    fn learn(&mut self, round: Sample) {
        if round.succeeded > 0.9 * round.ended {
            self.outage.healthy = self.evidence.best.or(self.outage.healthy);
        }
        let flat = self.evidence.learn(round, self.limit);
        let Some(best) = self.evidence.best else { return };
        self.demand.task_time = best.cost;
        if let Some(flat) = flat {
            let search =
                Search::start(self.limit, self.min, flat, best, !self.demand.cpus_are_full());
            let reason =
                if search.is_in_trial() { SizingReason::TryingFewer } else { self.reason() };
            self.set_limit(search.limit, reason);
            self.search = Some(search);
            self.demand.no_backlog_for = 0.0;
        }
    }

    fn obey(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Wait => {}
            Verdict::Set(limit, reason) => self.set_limit(limit, reason),
            Verdict::LoadHasChanged => self.start_over(self.limit, self.reason()),
        }
    }

    /// Forgets the evidence, so that the limit follows demand again.
    fn start_over(&mut self, limit: usize, reason: SizingReason) {
        // A new load began when the last task of the old one ended.
        let age = if self.evidence.best.is_some() { self.stall.secs } else { self.evidence.age };
        (self.evidence, self.search) = (Evidence::aged(age), None);
        self.stall.start_over();
        self.demand.forget_task_time();
        self.set_limit(limit, reason);
    }

    fn set_limit(&mut self, limit: usize, reason: SizingReason) {
        (self.limit, self.reason) = (limit.clamp(self.min, self.max), Some(reason));
        self.round = Sample::default();
    }
}
