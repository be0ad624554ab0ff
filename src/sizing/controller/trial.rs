//! Judges a trial: whether the limit that is being tried is better than the accepted one.

use super::history::History;
use super::measurement::Measurement;
use super::sample::Sample;

/// The gain that threads must have to be worth keeping: 10% more of them must finish 1.5% more
/// tasks.
const MIN_GAIN: f64 = 0.15;

/// The required gain rises to this while tasks are slower than at their best. One of eight pools
/// that share a full server has a gain of 7/8, all of it taken from the others.
const MAX_REQUIRED_GAIN: f64 = 0.95;

/// A trial ends at once if it surely finishes less than this share of the tasks that it should.
const FAILING_SHARE: f64 = 0.7;

pub(super) enum Verdict {
    Undecided,
    Better { gain: f64 },
    Worse,
}

pub(super) struct Trial {
    pub(super) accepted: usize,
    pub(super) tried: usize,
    /// The measurement at the accepted limit.
    pub(super) baseline: Sample,
}

impl Trial {
    /// The log ratio of the limits. It is negative for a trial of fewer threads.
    fn step(&self) -> f64 {
        (self.tried as f64 / self.accepted as f64).ln()
    }

    /// Whether the trial is too bad to wait for its rounds, which may never end.
    pub(super) fn is_failing(&self, so_far: &Sample, history: &History) -> bool {
        let allowed_loss = (MIN_GAIN * self.step()).min(0.0).exp();
        let expected = self.baseline.throughput() * so_far.seconds * allowed_loss;
        // Each thread may be about to finish a task, and the count has three errors of doubt.
        let doubt = self.accepted as f64 + 3.0 * history.noise() * expected.sqrt();
        so_far.completed + doubt < FAILING_SHARE * expected
    }

    /// How long the accepted limit would need for the tasks that the trial has failed to finish.
    pub(super) fn lost_seconds(&self, so_far: &Sample) -> f64 {
        so_far.seconds - so_far.completed / self.baseline.throughput()
    }

    pub(super) fn judge(&self, measurement: &Measurement, history: &History) -> Verdict {
        let Some(total) = measurement.total() else { return Verdict::Undecided };
        let step = self.step();
        // Throughput is threads times speed, so their log ratios add up.
        let gain = (step + (total.speed() / self.baseline.speed()).ln()) / step;
        let slowdown = history.slowdown(&self.baseline) + history.slowdown(&total);
        let required_gain = (MIN_GAIN + slowdown).min(MAX_REQUIRED_GAIN);

        let advantage = (gain - required_gain) * step;
        let error = history.error(&total).hypot(history.error(&self.baseline));
        if advantage.abs() < 2.0 * error && !measurement.is_enough_for(step, history) {
            Verdict::Undecided
        } else if advantage > 0.0 {
            Verdict::Better { gain }
        } else {
            Verdict::Worse
        }
    }
}
