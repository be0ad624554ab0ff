//! Chooses the next limit to try: in which direction, how far, and when.

use std::f64::consts::LN_2;
use std::ops::RangeInclusive;

use super::measurement::MAX_ROUNDS;
use super::sample::Sample;

/// About 10%. The effect of a smaller step is too hard to measure.
const MIN_STEP: f64 = 0.1;

/// At most double the threads, because too many can overload a server for a long time.
const MAX_STEP_UP: f64 = LN_2;

/// At most divide the threads by four. Too few do harm only until the trial is undone.
const MAX_STEP_DOWN: f64 = 2.0 * LN_2;

/// With a gain above this, the best limit is probably much higher still.
const HIGH_GAIN: f64 = 0.7;

/// With a gain below this, the best limit is probably much lower still.
const LOW_GAIN: f64 = 0.1;

/// More threads are tried if tasks wait for more than this share of the time. It is low, so that
/// a light load gets enough threads for its peaks.
const MIN_BACKLOG_TO_GROW: f64 = 0.1;

/// If a smaller share of the limit is in use, tasks wait for something other than a thread.
const MIN_USE_TO_GROW: f64 = 0.3;

/// After a failed trial, its direction is not tried for this many times the time that it lost.
/// So failed trials cost about one part in 40 of the throughput for each direction.
const COOLDOWN_PER_LOST_SECOND: f64 = 40.0;

/// Tasks whose speed has changed by this log ratio are a new load, on which no trial has failed.
const NEW_LOAD: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
}

impl Direction {
    fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

/// A time during which one direction is not tried.
#[derive(Clone, Copy)]
struct Cooldown {
    until: f64,
    /// The speed of the tasks when it began.
    speed: f64,
}

pub(super) struct Search {
    direction: Direction,
    /// The log ratio between the accepted limit and the next one to try.
    step: f64,
    /// One for each direction.
    cooldowns: [Option<Cooldown>; 2],
    /// No trial starts before this time.
    start: f64,
}

impl Search {
    /// A search that begins by doubling the limit.
    pub(super) fn new() -> Self {
        Self { direction: Direction::Up, step: MAX_STEP_UP, cooldowns: [None; 2], start: 0.0 }
    }

    /// A search from a limit that is thought to be close to the best.
    pub(super) fn nearby() -> Self {
        Self { step: MAX_STEP_UP / 2.0, ..Self::new() }
    }

    pub(super) fn starting_at(start: f64) -> Self {
        Self { start, ..Self::new() }
    }

    pub(super) fn step(&self) -> f64 {
        self.step.max(MIN_STEP)
    }

    /// The limit to try, if any. `round_error` is the standard error of one round's speed.
    pub(super) fn next_limit(
        &mut self,
        limit: usize,
        bounds: RangeInclusive<usize>,
        baseline: &Sample,
        round_error: f64,
        now: f64,
    ) -> Option<usize> {
        let may_try = |direction| {
            let could_help = match direction {
                Direction::Up => limit < *bounds.end() && needs_threads(baseline, limit),
                Direction::Down => limit > *bounds.start() && baseline.is_saturated(),
            };
            could_help && now >= self.start && !self.is_cooling_down(direction, baseline, now)
        };
        if !may_try(self.direction) {
            if !may_try(self.direction.opposite()) {
                return None;
            }
            self.direction = self.direction.opposite();
            self.use_smallest_step();
        }
        // Noisy tasks need a larger step, for its effect to be two errors by the end of the trial.
        let measurable = 2.0 * round_error / MAX_ROUNDS.sqrt();
        self.step = self.step.max(measurable.clamp(MIN_STEP, MAX_STEP_UP));

        let scaled = |step: f64| (limit as f64 * step.exp()).round() as usize;
        Some(match self.direction {
            Direction::Up => scaled(self.step).clamp(limit + 1, *bounds.end()),
            Direction::Down => scaled(-self.step).clamp(*bounds.start(), limit - 1),
        })
    }

    fn is_cooling_down(&self, direction: Direction, baseline: &Sample, now: f64) -> bool {
        self.cooldowns[direction as usize].is_some_and(|cooldown| {
            now < cooldown.until && (baseline.speed() / cooldown.speed).ln().abs() < NEW_LOAD
        })
    }

    pub(super) fn use_smallest_step(&mut self) {
        self.step = 0.0;
    }

    /// Goes on in the same direction, faster if the best limit seems far away.
    pub(super) fn trial_succeeded(&mut self, gain: f64) {
        self.step = match self.direction {
            Direction::Up if gain > HIGH_GAIN => (2.0 * self.step).min(MAX_STEP_UP),
            Direction::Down if gain < LOW_GAIN => (2.0 * self.step).min(MAX_STEP_DOWN),
            _ => self.step / 2.0,
        };
    }

    /// Turns round, with a smaller step. The trial took `seconds`, of which it lost `lost`.
    pub(super) fn trial_failed(&mut self, baseline: &Sample, seconds: f64, lost: f64, now: f64) {
        let until = now + (COOLDOWN_PER_LOST_SECOND * lost).max(seconds);
        self.cooldowns[self.direction as usize] = Some(Cooldown { until, speed: baseline.speed() });
        self.direction = self.direction.opposite();
        self.step /= 2.0;
    }
}

fn needs_threads(sample: &Sample, limit: usize) -> bool {
    sample.backlog() > MIN_BACKLOG_TO_GROW && sample.mean_busy() > MIN_USE_TO_GROW * limit as f64
}
