//! Telling when no task has ended for too long.

use super::demand::LATE_TICK;
use super::sample::{Sample, Tick};

/// The least patience: two ticks; more in a search, which noise must not end; and more again while the CPUs are
/// full, since threads do not help a computation.
const LEAST_PATIENCE: (f64, f64, f64) = (0.009, 0.03, 0.1);
/// How much longer the next stall must last: in a burst, and otherwise.
const BACKOFF: (f64, f64) = (1.4, 3.0);
/// A stall in a search that is shorter than this may be a pause of the server, as for garbage collection.
const LONGEST_PAUSE: f64 = 0.25;
/// Unless tasks end in waves, only this many threads count towards the patience. Otherwise hung tasks would
/// make it ever longer.
const COUNTED_THREADS: f64 = 8.0;

#[derive(Default)]
pub(super) struct Stall {
    /// How long no task has ended.
    pub(super) secs: f64,
    /// How long is too long: about two task times.
    patience: f64,
    /// `Some` while a stall is taken for a pause.
    patience_before_pause: Option<f64>,
    /// No round has ended since a pause, so the next stall is not taken for one.
    was_paused: bool,
}

impl Stall {
    /// `round` includes the tick.
    pub(super) fn observe(&mut self, tick: &Tick, round: &Sample, has_waves: bool) {
        if tick.ended() == 0.0 {
            self.secs += tick.secs.min(LATE_TICK / 2.0);
            return;
        }
        // Tasks that get slower step by step are no stall. More threads may be the very cause.
        self.patience = self.patience.max(busy_secs(round, has_waves) / (round.ended + 1.0));
        self.secs = 0.0;
    }

    pub(super) fn end_round(&mut self, round: &Sample, has_waves: bool) {
        let task_time = busy_secs(round, has_waves) / round.ended;
        (self.patience, self.was_paused) = ((2.0 * task_time).max(self.patience / 2.0), false);
    }

    pub(super) fn patience(&self, cpus_are_full: bool, is_searching: bool) -> f64 {
        self.patience.max(match (cpus_are_full, is_searching) {
            (false, false) => LEAST_PATIENCE.0,
            (false, true) => LEAST_PATIENCE.1,
            (true, _) => LEAST_PATIENCE.2,
        })
    }

    pub(super) fn back_off(&mut self, cpus_are_full: bool, is_searching: bool, is_overload: bool) {
        let backoff = if cpus_are_full || is_overload { BACKOFF.1 } else { BACKOFF.0 };
        self.patience = backoff * self.patience(cpus_are_full, is_searching);
    }

    /// A server may get slower with more threads. Twice as many may take three times as long, as after a stall.
    pub(super) fn allow_for_growth(&mut self, factor: f64) {
        self.patience *= BACKOFF.1.powf(factor.log2());
    }

    pub(super) fn forget_slow_tasks(&mut self) {
        self.patience = self.patience.min(LEAST_PATIENCE.2);
    }

    /// Returns whether this stall may be a pause.
    pub(super) fn begin_pause(&mut self) -> bool {
        let is_pause = !self.was_paused && self.secs < LONGEST_PAUSE;
        if is_pause {
            self.patience_before_pause.get_or_insert(self.patience);
        }
        is_pause
    }

    /// Returns whether there was one.
    pub(super) fn end_pause(&mut self) -> bool {
        let Some(patience) = self.patience_before_pause.take() else { return false };
        (self.patience, self.was_paused) = (patience, true);
        true
    }

    pub(super) fn start_over(&mut self) {
        *self = Self { patience: self.patience, ..Self::default() };
    }
}

fn busy_secs(round: &Sample, has_waves: bool) -> f64 {
    if has_waves { round.busy_secs } else { round.busy_secs.min(COUNTED_THREADS * round.secs) }
}
