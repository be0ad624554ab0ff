//! Two signs that the limit is far too high, each of which lowers it without a trial.

use std::time::Duration;

use super::history::History;
use super::sample::Sample;

/// Tasks that take this many times as long as before are beyond any noise.
const SUDDEN_SLOWDOWN: f64 = 4.0;

/// A slowdown of this log ratio is a reason to measure the best speed again.
const LASTING_SLOWDOWN: f64 = 0.2;

/// The limit is divided by this to measure the best speed again.
const REMEASURE_DIVISOR: usize = 4;

/// It takes some rounds to get the limit back, so remeasuring is at least this many seconds apart,
const MIN_REMEASURE_PERIOD: f64 = 4.0;

/// and at least this many times the time of a task.
const REMEASURE_PERIOD_IN_TASK_TIMES: f64 = 100.0;

/// How many seconds the clocks of machines may differ. A pool may start to remeasure this late,
/// and keeps its low limit for this long.
pub(super) const CLOCK_TOLERANCE: f64 = 0.1;

/// If tasks have suddenly become much slower, returns a limit that is lower by the same ratio.
pub(super) fn after_sudden_slowdown(
    limit: usize,
    baseline: &Sample,
    round: &Sample,
) -> Option<usize> {
    let expected = round.busy_seconds * baseline.speed();
    // Each thread may be about to finish a task.
    let is_slow = expected > SUDDEN_SLOWDOWN * (round.completed + limit as f64);
    is_slow.then(|| (limit as f64 * round.speed() / baseline.speed()).ceil() as usize)
}

/// If tasks stay slow and it is time to measure their best speed again, returns the limit for it.
///
/// Pools that share a full server can each gain by taking calls from the others, so all would
/// grow without end. They lower their limits at the same moments of the wall clock, and so each
/// sees how fast the server is when it is not full.
pub(super) fn to_remeasure(
    limit: usize,
    baseline: &Sample,
    history: &History,
    wall_clock: Duration,
) -> Option<usize> {
    if !baseline.is_saturated() || history.slowdown(baseline) < LASTING_SLOWDOWN {
        return None;
    }
    let period = (REMEASURE_PERIOD_IN_TASK_TIMES / history.best_speed()?).max(MIN_REMEASURE_PERIOD);
    // With powers of two, pools that have different periods still share some of the moments.
    let period = period.log2().ceil().exp2();
    let is_time = wall_clock.as_secs_f64() % period < CLOCK_TOLERANCE;
    is_time.then(|| limit.div_ceil(REMEASURE_DIVISOR))
}
