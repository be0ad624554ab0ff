//! A library that gives any Linux program the timer of Windows. `scripts/emulate` preloads it.

mod intercept;

use std::time::Duration;

const TICK: Duration = Duration::from_micros(15_625);

/// Rounds up to whole ticks.
fn stretch(sleep: Duration) -> Duration {
    let ticks = sleep.as_nanos().div_ceil(TICK.as_nanos());
    u32::try_from(ticks).map_or(sleep, |ticks| TICK * ticks)
}
