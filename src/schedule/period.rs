//! When a periodic task is next due.

use std::time::{Duration, Instant};

use crate::sync::Deadline;

#[derive(Clone, Copy)]
pub(crate) enum Period {
    /// From one start to the next.
    Rate(Duration),
    /// From one end to the next start.
    Gap(Duration),
}

impl Period {
    /// The time that follows a run that was due at `last` and has ended `now`.
    pub(super) fn next(self, last: Instant, now: Instant) -> Deadline {
        let wait = match self {
            Self::Gap(gap) => gap,
            // The next tick that is still ahead, so those that were missed are skipped.
            Self::Rate(rate) => match (now - last).as_nanos().checked_rem(rate.as_nanos()) {
                Some(into_tick) => {
                    rate - Duration::from_nanos(u64::try_from(into_tick).unwrap_or(0))
                }
                None => Duration::ZERO,
            },
        };
        Deadline::since(now, wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn a_rate_keeps_to_its_ticks_and_skips_the_missed_ones() {
        let start = Instant::now();
        let next = |ended| Period::Rate(10 * MS).next(start, start + ended);
        assert_eq!(next(3 * MS), Deadline::At(start + 10 * MS));
        assert_eq!(next(10 * MS), Deadline::At(start + 20 * MS));
        assert_eq!(next(1003 * MS), Deadline::At(start + 1010 * MS));
    }

    #[test]
    fn a_gap_counts_from_the_end_of_the_run() {
        let start = Instant::now();
        assert_eq!(Period::Gap(10 * MS).next(start, start + 3 * MS), Deadline::At(start + 13 * MS));
    }

    #[test]
    fn the_extreme_periods_mean_at_once_and_never() {
        let start = Instant::now();
        assert_eq!(Period::Rate(Duration::ZERO).next(start, start + MS), Deadline::At(start + MS));
        assert_eq!(Period::Rate(Duration::MAX).next(start, start + MS), Deadline::Never);
    }
}
