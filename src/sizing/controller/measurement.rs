//! Measures the pool at one limit.
//!
//! The ticks are grouped into *rounds*. A round lasts until each thread has finished about one
//! task, so that it means the same for tasks of a millisecond and of a minute. The first round
//! after a change is left out, because its tasks started under the limit before.

use super::history::History;
use super::sample::Sample;

/// A shorter round would show mostly how the operating system schedules the threads.
const MIN_ROUND_SECONDS: f64 = 0.02;

/// Fewer tasks say too little about their mean time.
const MIN_ROUND_TASKS: f64 = 4.0;

/// After this many rounds, a doubtful decision costs less than more waiting.
pub(super) const MAX_ROUNDS: f64 = 5.0;

/// A measurement can end early when the effect that it looks for is this many standard errors.
const CLEAR_EFFECT: f64 = 4.0;

#[derive(Default)]
pub(super) struct Measurement {
    all_ticks: Sample,
    round: Sample,
    is_past_first_round: bool,
    last_round_speed: Option<f64>,
    total: Sample,
    rounds: f64,
}

impl Measurement {
    pub(super) fn add(&mut self, tick: &Sample, is_above_limit: bool) {
        self.all_ticks.add(tick);
        // A lowered limit has its effect only when enough of the running tasks have ended.
        if self.is_past_first_round || !is_above_limit {
            self.round.add(tick);
        } else {
            self.round = Sample::default();
        }
    }

    /// Everything since the limit was set, with the first round and the present one.
    pub(super) fn all_ticks(&self) -> &Sample {
        &self.all_ticks
    }

    /// The round in progress, once it is long enough to mean something.
    pub(super) fn round(&self) -> Option<Sample> {
        let round = self.round;
        (round.seconds >= MIN_ROUND_SECONDS && round.completed >= MIN_ROUND_TASKS).then_some(round)
    }

    /// Ends the round and returns it, if it is complete.
    pub(super) fn end_round(&mut self, limit: usize, history: &mut History) -> Option<Sample> {
        let round = self.round()?;
        // A pool that uses few of its threads need not wait for a task from each.
        if round.completed < (limit as f64).min(2.0 * round.mean_busy()) {
            return None;
        }
        self.round = Sample::default();
        if self.is_past_first_round {
            if let Some(last_speed) = self.last_round_speed.replace(round.speed()) {
                history.learn_noise(last_speed, &round);
            }
            self.total.add(&round);
            self.rounds += 1.0;
            history.learn_best_speed(&self.total);
        }
        self.is_past_first_round = true;
        Some(round)
    }

    /// The sum of the rounds that count, if there is one.
    pub(super) fn total(&self) -> Option<Sample> {
        (self.rounds > 0.0).then_some(self.total)
    }

    pub(super) fn tasks_per_round(&self) -> f64 {
        self.total.completed / self.rounds
    }

    /// Whether the total is good enough to show a difference in speed of this log ratio.
    pub(super) fn is_enough_for(&self, effect: f64, history: &History) -> bool {
        self.rounds >= MAX_ROUNDS || effect.abs() >= CLEAR_EFFECT * history.error(&self.total)
    }

    /// Starts a new total at the same limit, so that old rounds do not hide a change in the load.
    pub(super) fn clear_total(&mut self) {
        self.total = Sample::default();
        self.rounds = 0.0;
    }
}
