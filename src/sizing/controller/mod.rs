//! Decides how many tasks may run at once. It sees the pool only through ticks, and reads no clock.
//!
//! The controller measures the pool at the *accepted* limit, which gives the *baseline*. Then it
//! runs a *trial* of a higher or lower limit, and accepts that limit or goes back. What decides is
//! the *gain*, the relative change in throughput over the relative change in threads. It is 1 if
//! each added thread does as much as the others, and 0 if the added threads do nothing.
//!
//! | module | its question |
//! |---|---|
//! | `measurement` | How fast are tasks at the present limit? |
//! | `history` | How exact is that figure, and how fast were they at their best? |
//! | `search` | Which limit should be tried next? |
//! | `trial` | Is that limit better? |
//! | `stall` | Does no task finish at all, so that there is nothing to measure? |
//! | `overload` | Is the limit too high to wait for trials? |
//!
//! Times are in seconds. Limits and speeds are compared by *log ratio*, `ln(a / b)`: 0.1 is about
//! 10% more, 0.7 is double, and -0.7 is half.

mod history;
mod measurement;
mod overload;
mod reason;
mod sample;
mod search;
#[cfg(test)]
#[path = "../../../tests/sizing/mod.rs"]
mod simulation;
mod stall;
#[cfg(test)]
mod tests;
mod trial;

use std::time::Duration;

use self::history::History;
use self::measurement::Measurement;
pub use self::reason::SizingReason;
use self::sample::Sample;
use self::search::Search;
use self::stall::Stall;
use self::trial::{Trial, Verdict};

/// The first limit is the number of cores, up to this. Doubling soon reaches a large machine's
/// size, and a small server is not flooded at the start.
const MAX_FIRST_LIMIT: usize = 4;

/// After this long without ticks, or with no task waiting, the next tasks may be of another kind than the last.
const LONG_GAP: Duration = Duration::from_secs(1);

/// What the pool did since the last tick.
pub(crate) struct Tick {
    /// The time since the last tick, about 5 ms. It leaves out any time when ticks were stopped.
    pub(crate) elapsed: Duration,
    /// The time since the Unix epoch. A jump in it costs a few trials at most.
    pub(crate) wall_clock: Duration,
    /// How many tasks ended since the last tick.
    pub(crate) completed: u64,
    /// How many tasks are running. It can be above a limit that was just lowered.
    pub(crate) busy: usize,
    /// Whether a task is queued, or was refused since the last tick.
    pub(crate) has_backlog: bool,
}

pub(crate) struct Controller {
    min: usize,
    max: usize,
    /// It differs from `accepted` exactly during a trial. Both are within the bounds.
    limit: usize,
    accepted: usize,
    reason: SizingReason,
    /// The last measurement at the accepted limit. There is always one during a trial.
    baseline: Option<Sample>,
    /// The sum of the ticks' times.
    now: f64,
    last_wall_clock: Duration,
    time_without_backlog: Duration,
    measurement: Measurement,
    history: History,
    search: Search,
    stall: Stall,
}

impl Controller {
    pub(crate) fn new(min: usize, max: usize, cores: usize) -> Self {
        let (min, max) = valid_bounds(min, max);
        let limit = cores.min(MAX_FIRST_LIMIT).clamp(min, max);
        Self {
            min,
            max,
            limit,
            accepted: limit,
            reason: SizingReason::Start,
            baseline: None,
            now: 0.0,
            last_wall_clock: Duration::ZERO,
            time_without_backlog: Duration::ZERO,
            measurement: Measurement::default(),
            history: History::new(),
            search: Search::new(),
            stall: Stall::new(),
        }
    }

    /// The limit is within the new bounds when this returns.
    pub(crate) fn set_bounds(&mut self, min: usize, max: usize) {
        (self.min, self.max) = valid_bounds(min, max);
        let bounds = self.min..=self.max;
        if !bounds.contains(&self.limit) || !bounds.contains(&self.accepted) {
            self.restart(self.accepted, Search::new(), SizingReason::Settings);
        }
    }

    /// How many tasks may run at once.
    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// Why the limit last changed.
    pub(crate) fn reason(&self) -> SizingReason {
        self.reason
    }

    /// `cpus_are_full` tells whether a worker is runnable for each core. That is expensive to
    /// find out, so it is called only in a stall.
    pub(crate) fn tick(&mut self, tick: &Tick, cpus_are_full: impl FnOnce() -> bool) {
        self.advance_time(tick);
        self.measurement.add(&Sample::of(tick), tick.busy > self.limit);

        // Each step that changes the limit starts a new measurement, which has no round yet.
        self.undo_failing_trial();
        self.handle_stall(tick, cpus_are_full);
        self.handle_overload(tick);
        if let Some(round) = self.measurement.end_round(self.limit, &mut self.history) {
            self.stall.round_ended(&round);
            match self.trial() {
                Some(trial) => self.judge(&trial),
                None if self.measurement.is_enough_for(self.search.step(), &self.history) => {
                    self.accept_and_try_next();
                }
                None => {}
            }
        }
    }

    fn advance_time(&mut self, tick: &Tick) {
        self.now += tick.elapsed.as_secs_f64();
        let gap = tick.wall_clock.saturating_sub(self.last_wall_clock).saturating_sub(tick.elapsed);
        self.last_wall_clock = tick.wall_clock;
        let backlog_is_new = tick.has_backlog && self.time_without_backlog > LONG_GAP;
        self.time_without_backlog = if tick.has_backlog {
            Duration::ZERO
        } else {
            self.time_without_backlog + tick.elapsed
        };
        if backlog_is_new {
            // If a higher limit was on trial, it has been enough for all this time.
            self.accepted = self.accepted.max(self.limit);
        }
        if gap > LONG_GAP || backlog_is_new {
            // The baseline stays, to show an overload if the old limit is too high for new tasks.
            self.stall.forget_tasks();
            self.search = Search::new();
            self.set_limit(self.accepted, SizingReason::TrialUndone);
        }
    }

    fn handle_stall(&mut self, tick: &Tick, cpus_are_full: impl FnOnce() -> bool) {
        if let Some(limit) = self.stall.observe(tick, self.now)
            && limit < self.accepted
        {
            self.restart(limit, Search::nearby(), SizingReason::AfterStall);
        }
        // A trial that stalls fails first. Only then is it known that the accepted limit stalls.
        let is_held_by_limit = tick.busy >= self.limit && self.limit < self.max;
        if !self.stall.has_timed_out() || !is_held_by_limit || self.trial().is_some() {
            return;
        }
        if cpus_are_full() {
            // The tasks are long computations, so the best limit is near.
            self.search.use_smallest_step();
            self.stall.wait_longer();
        } else {
            self.stall.raising_limit(self.limit, self.now);
            self.restart(self.limit.saturating_mul(2), Search::new(), SizingReason::Stall);
        }
    }

    fn handle_overload(&mut self, tick: &Tick) {
        let Some(baseline) = self.baseline else { return };
        if let Some(limit) =
            overload::to_remeasure(self.accepted, &baseline, &self.history, tick.wall_clock)
        {
            let search = Search::starting_at(self.now + overload::CLOCK_TOLERANCE);
            return self.restart(limit, search, SizingReason::Remeasuring);
        }
        // While no task finishes this may be the start of a stall, which needs more threads.
        if tick.completed > 0
            && self.trial().is_none()
            && let Some(round) = self.measurement.round()
            && let Some(limit) = overload::after_sudden_slowdown(self.limit, &baseline, &round)
        {
            self.restart(limit, Search::new(), SizingReason::Overload);
        }
    }

    fn trial(&self) -> Option<Trial> {
        let trial = Trial { accepted: self.accepted, tried: self.limit, baseline: self.baseline? };
        (trial.tried != trial.accepted).then_some(trial)
    }

    fn undo_failing_trial(&mut self) {
        if let Some(trial) = self.trial()
            && trial.is_failing(self.measurement.all_ticks(), &self.history)
        {
            self.undo(&trial);
        }
    }

    fn judge(&mut self, trial: &Trial) {
        match trial.judge(&self.measurement, &self.history) {
            Verdict::Undecided => {}
            Verdict::Worse => self.undo(trial),
            Verdict::Better { gain } => {
                self.search.trial_succeeded(gain);
                self.accept_and_try_next();
            }
        }
    }

    fn undo(&mut self, trial: &Trial) {
        let ticks = self.measurement.all_ticks();
        let lost = trial.lost_seconds(ticks);
        self.search.trial_failed(&trial.baseline, ticks.seconds, lost, self.now);
        self.set_limit(self.accepted, SizingReason::TrialUndone);
    }

    /// Accepts the present limit, with its measurement as the baseline, and starts any next trial.
    fn accept_and_try_next(&mut self) {
        let Some(baseline) = self.measurement.total() else { return };
        self.accepted = self.limit;
        self.baseline = Some(baseline);
        let round_error = self.history.noise() / self.measurement.tasks_per_round().sqrt();
        let bounds = self.min..=self.max;
        match self.search.next_limit(self.limit, bounds, &baseline, round_error, self.now) {
            Some(limit) if limit > self.limit => self.set_limit(limit, SizingReason::TryingMore),
            Some(limit) => self.set_limit(limit, SizingReason::TryingFewer),
            None => self.measurement.clear_total(),
        }
    }

    /// Accepts a limit without a trial, and forgets the speeds that were measured before.
    fn restart(&mut self, limit: usize, search: Search, reason: SizingReason) {
        self.accepted = limit.clamp(self.min, self.max);
        self.baseline = None;
        self.history.forget_best_speed();
        self.search = search;
        self.set_limit(self.accepted, reason);
    }

    fn set_limit(&mut self, limit: usize, reason: SizingReason) {
        if limit != self.limit {
            self.limit = limit;
            self.reason = reason;
        }
        self.measurement = Measurement::default();
    }
}

/// At least one task may run, and the maximum wins over the minimum.
fn valid_bounds(min: usize, max: usize) -> (usize, usize) {
    let max = max.max(1);
    (min.clamp(1, max), max)
}
