//! Finding the best limit by trials, once more threads have stopped helping.
//!
//! The search has a *home*: the best limit so far. A *trial* measures another limit. Then that one is the home,
//! or the trial is undone. Steps and changes are natural logarithms, so 0.1 is about 10%.

use std::ops::RangeInclusive;

use super::evidence::Best;
use super::reason::SizingReason;
use super::sample::{MARGIN, Sample};

/// The steps of trials: the smallest, the first and the largest. The largest doubles or halves the limit.
const STEPS: (f64, f64, f64) = (0.12, 0.35, 0.7);
/// How much more goodput more threads must give: 0.2 means 2% for 10%. The price rises as tasks get slower,
/// which keeps two pools from taking a server from each other.
const PRICES: (f64, f64) = (0.2, 0.65);
/// A change in cost that is no more than noise.
const DRIFT: f64 = 0.25;
/// A change in cost, about threefold, that means a new load.
const NEW_LOAD: f64 = 1.1;
/// A direction that has failed rests for this many times the time that it lost. So trials cost about 3%.
const REST: f64 = 30.0;
/// No sample is shorter. It spans most of a period of a CPU quota.
const SAMPLE_SECS: f64 = 0.09;

pub(super) enum Verdict {
    Wait,
    Set(usize, SizingReason),
    LoadHasChanged,
}

pub(super) struct Search {
    pub(super) home: usize,
    at_home: Sample,
    /// The limit that is being measured.
    pub(super) limit: usize,
    /// Every tick at that limit.
    ticks: Sample,
    /// Its rounds but the first, whose tasks began under the limit before.
    rounds: Option<Sample>,
    step: f64,
    goes_up: bool,
    /// For trials down, and trials up.
    rests_until: [f64; 2],
    best_cost: f64,
    /// `at_home` is still of the rounds before the search, in which the limit was rising.
    is_rough: bool,
}

impl Search {
    /// `flat` is of the rounds in which more threads did not help. The first trial goes near the need, or lower.
    pub(super) fn start(
        limit: usize,
        min: usize,
        flat: Sample,
        best: Best,
        may_go_up: bool,
    ) -> Self {
        let home = if flat.is_saturated() {
            limit
        } else {
            (flat.threads().ceil() as usize).clamp(min, limit)
        };
        // A server that thrashes did best somewhere between the threads that it has and those that would
        // give it this goodput with no delay.
        let halfway = (flat.threads() * flat.goodput() * best.cost).sqrt();
        let enough = (MARGIN * best.need()).min(halfway).round();
        let first = if MARGIN * enough < home as f64 {
            enough as usize
        } else if flat.is_saturated() {
            home
        } else {
            scaled(home, -STEPS.1)
        };
        let first = first.max(min);
        Self {
            home,
            at_home: flat,
            limit: first,
            ticks: Sample::default(),
            rounds: None,
            step: STEPS.1,
            goes_up: first == home && may_go_up,
            rests_until: [0.0; 2],
            best_cost: best.cost,
            is_rough: first != home,
        }
    }

    pub(super) fn is_in_trial(&self) -> bool {
        self.limit != self.home
    }

    pub(super) fn tries_fewer(&self) -> bool {
        self.limit < self.home
    }

    /// Whether the trial makes tasks wait that did not wait before.
    pub(super) fn holds_callers_back(&self) -> bool {
        self.tries_fewer() && !self.at_home.is_saturated()
    }

    pub(super) fn rests_from_going_up(&self, now: f64) -> bool {
        now <= self.rests_until[1]
    }

    /// Undoes a trial at once if it is clearly failing, since its rounds can take very long.
    pub(super) fn tick(&mut self, tick: Sample, now: f64) -> Verdict {
        self.ticks += tick;
        let expected = self.at_home.goodput() * self.ticks.secs;
        let noise = self.home as f64 + 3.0 * expected.sqrt();
        let least_share = 0.7 * (self.limit as f64 / self.home as f64).min(1.0).sqrt();
        let is_failing = self.ticks.succeeded + noise < least_share * expected;
        if self.is_in_trial() && is_failing { self.undo(now) } else { Verdict::Wait }
    }

    pub(super) fn end_round(
        &mut self,
        round: Sample,
        now: f64,
        bounds: RangeInclusive<usize>,
    ) -> Verdict {
        let Some(rounds) = &mut self.rounds else {
            self.rounds = Some(Sample::default());
            return Verdict::Wait;
        };
        *rounds += round;
        let sample = *rounds;
        if sample.secs < SAMPLE_SECS {
            return Verdict::Wait;
        }
        let change = (self.at_home.cost() / sample.cost()).ln().abs();
        let noise = 2.0 * (1.0 / sample.ended + 1.0 / self.at_home.ended).sqrt();
        if self.is_in_trial() {
            let step = (self.limit as f64 / self.home as f64).ln().abs();
            if !self.is_large_enough(&sample, step) {
                return Verdict::Wait;
            } else if !self.wins(&sample, step) {
                return self.undo(now);
            }
        } else if change > DRIFT + noise {
            if change > NEW_LOAD && !self.is_rough {
                return Verdict::LoadHasChanged;
            }
            self.rests_until = [0.0; 2];
            (self.goes_up, self.step) = (!self.is_rough, change.min(STEPS.2));
        } else if !self.is_large_enough(&sample, self.step) {
            return Verdict::Wait;
        }
        if self.is_rough {
            // This replaces any step set above. If tasks are hardly slower than at their best, the home is near.
            self.step = ((sample.cost() / self.best_cost).ln() / 2.0).clamp(STEPS.0, STEPS.2);
        }
        (self.home, self.at_home) = (self.limit, sample);
        (self.rounds, self.is_rough) = (Some(Sample::default()), false);
        self.next_trial(now, bounds)
    }

    /// Whether the step stands out from the noise in so many tasks. Slow tasks must do with six rounds.
    fn is_large_enough(&self, sample: &Sample, step: f64) -> bool {
        let has_six_rounds = sample.ended >= 6.0 * self.limit.max(8) as f64 && sample.secs > 0.25;
        sample.ended >= (2.5 / step).powi(2) || has_six_rounds
    }

    /// Whether the trial is better than the home. A clear win makes the next step larger.
    fn wins(&mut self, trial: &Sample, step: f64) -> bool {
        let slowdown = (self.at_home.cost().min(trial.cost()) / self.best_cost).ln();
        let price = (PRICES.0 + slowdown - DRIFT).clamp(PRICES.0, PRICES.1);
        let more_goodput = (trial.goodput() / self.at_home.goodput()).ln();
        let more_threads = (trial.threads() / self.at_home.threads()).ln();
        let gain = more_goodput - price * more_threads;
        if gain > price * step / 2.0 && step < 1.5 * self.step {
            self.step = (1.5 * self.step).min(STEPS.2);
        }
        gain > 0.0
    }

    fn next_trial(&mut self, now: f64, bounds: RangeInclusive<usize>) -> Verdict {
        let (min, max) = bounds.into_inner();
        let is_slow = self.at_home.cost() > 2.0 * self.best_cost;
        let may_go_down = self.home > min
            && (self.at_home.is_saturated() || is_slow)
            && now >= self.rests_until[0];
        let may_go_up = self.home < max && !self.at_home.is_calm() && now >= self.rests_until[1];
        if may_go_up && (self.goes_up || !may_go_down) {
            self.goes_up = true;
            self.set(
                scaled(self.home, self.step).clamp(self.home + 1, max),
                SizingReason::TryingMore,
            )
        } else if may_go_down {
            self.goes_up = false;
            self.set(
                scaled(self.home, -self.step).clamp(min, self.home - 1),
                SizingReason::TryingFewer,
            )
        } else {
            Verdict::Wait
        }
    }

    pub(super) fn undo(&mut self, now: f64) -> Verdict {
        let went_up = self.limit > self.home;
        let lost = self.ticks.secs - self.ticks.succeeded / self.at_home.goodput();
        self.rests_until[usize::from(went_up)] = now + (REST * lost).max(self.ticks.secs);
        (self.goes_up, self.step) = (!went_up, (self.step / 2.0).max(STEPS.0));
        self.set(self.home, SizingReason::TrialUndone)
    }

    /// Measures this limit from now on.
    pub(super) fn set(&mut self, limit: usize, reason: SizingReason) -> Verdict {
        (self.limit, self.ticks, self.rounds) = (limit, Sample::default(), None);
        Verdict::Set(limit, reason)
    }
}

fn scaled(threads: usize, step: f64) -> usize {
    (threads as f64 * step.exp()).round() as usize
}
