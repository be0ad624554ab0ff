//! Decides how many tasks may run at once.

mod reason;
mod sample;

use std::time::Duration;

pub use self::reason::SizingReason;
use self::sample::Sample;

/// What the pool did since the last tick.
pub(crate) struct Tick {
    /// The time since the last tick, about 5 ms.
    pub(crate) elapsed: Duration,
    /// The time since the Unix epoch.
    pub(crate) wall_clock: Duration,
    /// How many tasks ended since the last tick.
    pub(crate) completed: u64,
    /// How many tasks are running.
    pub(crate) busy: usize,
    /// Whether a task is queued, or was refused since the last tick.
    pub(crate) has_backlog: bool,
}

pub(crate) struct Controller {
    min: usize,
    max: usize,
    limit: usize,
    reason: SizingReason,
    kept: usize,
    now: f64,
    round: Sample,
    since: Sample,
    sum: Sample,
    rounds: f64,
    base: Option<(Sample, f64)>,
    previous: Option<f64>,
    settling: bool,
    noise: f64,
    best: f64,
    up: bool,
    step: f64,
    not_before: [f64; 2],
    stall_after: f64,
    stalled: f64,
    before_drop: Option<usize>,
}

impl Controller {
    pub(crate) fn new(min: usize, max: usize, cores: usize) -> Self {
        let mut this = Self {
            min: min.max(1),
            max: max.max(min).max(1),
            limit: 0,
            reason: SizingReason::Start,
            kept: 0,
            now: 0.0,
            round: Sample::default(),
            since: Sample::default(),
            sum: Sample::default(),
            rounds: 0.0,
            base: None,
            previous: None,
            settling: true,
            noise: 0.7,
            best: f64::NEG_INFINITY,
            up: true,
            step: 0.7,
            not_before: [0.0; 2],
            stall_after: 0.05,
            stalled: 0.0,
            before_drop: None,
        };
        this.restart(cores.min(4), SizingReason::Start);
        this
    }

    pub(crate) fn set_bounds(&mut self, min: usize, max: usize) {
        self.min = min.max(1);
        self.max = max.max(self.min);
        let bounds = self.min..=self.max;
        if !bounds.contains(&self.limit) || !bounds.contains(&self.kept) {
            self.restart(self.limit, SizingReason::Settings);
        }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn reason(&self) -> SizingReason {
        self.reason
    }

    fn go(&mut self, limit: usize, reason: SizingReason) {
        if limit != self.limit {
            self.reason = reason;
        }
        self.limit = limit;
        self.round = Sample::default();
        self.since = Sample::default();
        self.sum = Sample::default();
        self.rounds = 0.0;
        self.previous = None;
        self.settling = true;
    }

    fn restart(&mut self, limit: usize, reason: SizingReason) {
        self.kept = limit.clamp(self.min, self.max);
        self.best = f64::NEG_INFINITY;
        self.base = None;
        self.not_before = [0.0; 2];
        self.up = true;
        self.step = 0.7;
        self.go(self.kept, reason);
    }

    fn slowdown(&self, sample: &Sample) -> f64 {
        (self.best - sample.speed().ln() - self.noise / sample.completed.sqrt() - 0.1).max(0.0)
    }

    fn start_trial(&mut self) {
        let base = self.sum;
        let per_round = base.completed / self.rounds;
        self.base = Some((base, self.rounds));
        let allowed = [
            self.kept > self.min && base.backlog() > 0.9 && self.now >= self.not_before[0],
            self.kept < self.max && base.backlog() > 0.5 && self.now >= self.not_before[1],
        ];
        if allowed == [false; 2] {
            self.sum = Sample::default();
            self.rounds = 0.0;
            return;
        }
        if !allowed[usize::from(self.up)] {
            self.up = !self.up;
            self.step = 0.0;
        }
        if base.backlog() <= 0.9 {
            self.step = 0.0;
        }
        self.step = self.step.max((2.0 * self.noise / (5.0 * per_round).sqrt()).clamp(0.15, 0.7));
        let kept = self.kept as f64;
        if self.up {
            let limit = (kept * self.step.min(0.7).exp()).round() as usize;
            self.go(limit.clamp(self.kept + 1, self.max), SizingReason::TryingMore);
        } else {
            let limit = (kept * (-self.step).exp()).round() as usize;
            self.go(limit.clamp(self.min, self.kept - 1), SizingReason::TryingFewer);
        }
    }

    fn undo(&mut self, base: &Sample) {
        let lost = self.since.seconds - self.since.completed / base.throughput();
        self.not_before[usize::from(self.up)] = self.now + (30.0 * lost).max(self.since.seconds);
        self.up = !self.up;
        self.step /= 2.0;
        self.go(self.kept, SizingReason::TrialUndone);
    }

    pub(crate) fn tick(&mut self, tick: &Tick, cpus_are_full: impl FnOnce() -> bool) {
        let sample = Sample::of(tick);
        self.now += sample.seconds;
        if sample.seconds == 0.0 || (tick.busy == 0 && tick.completed == 0 && !tick.has_backlog) {
            return;
        }
        self.round.add(&sample);
        self.since.add(&sample);
        let ratio = (self.limit as f64 / self.kept as f64).ln();
        let in_trial = self.limit != self.kept;
        if tick.completed > 0 || !tick.has_backlog {
            self.stalled = 0.0;
        } else {
            self.stalled += sample.seconds;
        }
        if let Some((base, _)) = self.base {
            let period = (100.0 / self.best.exp()).max(4.0).log2().ceil().exp2();
            if tick.wall_clock.as_secs_f64() % period < 0.1
                && base.backlog() > 0.9
                && self.slowdown(&base) >= 0.2
            {
                self.before_drop = Some(self.kept);
                self.restart(self.kept.div_ceil(4), SizingReason::Remeasuring);
                self.not_before = [self.now + 0.1; 2];
                return;
            }
            let due = base.throughput() * self.since.seconds * (0.2 * ratio).min(0.0).exp();
            if in_trial
                && self.since.completed + self.kept as f64 + 3.0 * self.noise * due.sqrt()
                    < 0.7 * due
            {
                return self.undo(&base);
            }
        }
        if !in_trial && self.stalled >= self.stall_after {
            self.stalled = 0.0;
            if self.limit < self.max && tick.busy >= self.limit && !cpus_are_full() {
                self.stall_after *= 1.5;
                let limit = self.before_drop.take().unwrap_or(self.kept.saturating_mul(2));
                return self.restart(limit, SizingReason::Stall);
            }
        }
        if self.settling && tick.busy > self.limit {
            self.round = Sample::default();
            return;
        }
        let round = self.round;
        if round.seconds < 0.02 || round.completed < 4.0 {
            return;
        }
        if let Some((base, _)) = self.base
            && !in_trial
            && round.busy_seconds * base.speed() > 4.0 * (round.completed + self.limit as f64)
        {
            let limit = (self.kept as f64 * round.speed() / base.speed()).ceil() as usize;
            return self.restart(limit, SizingReason::Overload);
        }
        if round.completed < (self.limit as f64).min(2.0 * round.mean_busy()) {
            return;
        }
        self.round = Sample::default();
        self.stall_after = (2.0 * round.seconds).max(0.05);
        if std::mem::take(&mut self.settling) {
            return;
        }
        self.before_drop = None;
        if let Some(previous) = self.previous.replace(round.speed()) {
            let seen = (round.speed() / previous).ln().abs() * round.completed.sqrt();
            self.noise += 0.1 * (seen.min(3.0 * self.noise + 0.1) - self.noise);
        }
        self.sum.add(&round);
        self.rounds += 1.0;
        let sum = self.sum;
        self.best = self.best.max(sum.speed().ln() - 2.0 * self.noise / sum.completed.sqrt());
        let (rounds, noise) = (self.rounds, self.noise);
        let enough = |x: f64| rounds >= 5.0 || sum.completed >= (4.0 * noise / x).powi(2);
        let Some((base, _)) = self.base else {
            if enough(self.step.max(0.15)) {
                self.start_trial();
            }
            return;
        };
        let change = (sum.speed() / base.speed()).ln();
        let error = noise * (1.0 / sum.completed + 1.0 / base.completed).sqrt();
        if !in_trial {
            if change.abs() > 0.3 + 2.0 * error {
                self.not_before = [0.0; 2];
                self.up = change > 0.0;
                self.step = change.abs();
            } else if !enough(self.step.max(0.15)) {
                return;
            }
            return self.start_trial();
        }
        let price = (0.2 + self.slowdown(&base) + self.slowdown(&sum)).min(0.8);
        let score = change + (1.0 - price) * ratio;
        if score.abs() < 2.0 * error && !enough(ratio) {
            return;
        }
        if score <= 0.0 {
            return self.undo(&base);
        }
        self.kept = self.limit;
        self.step = (2.0 * self.step).min(if self.up { 0.7 } else { 1.4 });
        self.start_trial();
    }
}
