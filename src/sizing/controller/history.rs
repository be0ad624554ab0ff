//! What the controller has learned about the tasks: how much their speed varies, and its best.

use super::sample::Sample;

/// Assume widely varying task times until some have been measured.
const INITIAL_NOISE: f64 = 1.0;

/// The weight of the newest round in the moving average of the noise.
const NOISE_WEIGHT: f64 = 0.1;

/// Speeds differ by this log ratio for reasons other than the number of threads.
const NORMAL_SLOWDOWN: f64 = 0.15;

pub(super) struct History {
    /// The speed measured over `n` tasks has a relative error of about `noise / sqrt(n)`.
    noise: f64,
    best_speed: Option<f64>,
}

impl History {
    pub(super) fn new() -> Self {
        Self { noise: INITIAL_NOISE, best_speed: None }
    }

    pub(super) fn noise(&self) -> f64 {
        self.noise
    }

    /// The standard error of the logarithm of the sample's speed.
    pub(super) fn error(&self, sample: &Sample) -> f64 {
        self.noise / sample.completed.sqrt()
    }

    /// Learns from two rounds in a row at the same limit.
    pub(super) fn learn_noise(&mut self, last_speed: f64, round: &Sample) {
        let seen = (round.speed() / last_speed).ln().abs() * round.completed.sqrt();
        // A much larger difference is a change in the load. The sum lets a noise of zero grow.
        let largest = 3.0 * self.noise + 0.1;
        self.noise += NOISE_WEIGHT * (seen.min(largest) - self.noise);
    }

    pub(super) fn learn_best_speed(&mut self, sample: &Sample) {
        // Two errors lower, or the luckiest sample would count as the best.
        let speed = sample.speed() / (2.0 * self.error(sample)).exp();
        self.best_speed = Some(self.best_speed.map_or(speed, |best| best.max(speed)));
    }

    pub(super) fn best_speed(&self) -> Option<f64> {
        self.best_speed
    }

    pub(super) fn forget_best_speed(&mut self) {
        self.best_speed = None;
    }

    /// How much slower than at their best the tasks surely were, as a log ratio.
    pub(super) fn slowdown(&self, sample: &Sample) -> f64 {
        let Some(best) = self.best_speed else { return 0.0 };
        ((best / sample.speed()).ln() - self.error(sample) - NORMAL_SLOWDOWN).max(0.0)
    }
}
