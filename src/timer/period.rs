//! When a periodic task is next due.

use std::time::Duration;

use crate::sync::Time;

#[derive(Clone, Copy)]
pub(crate) enum Period {
    /// From one start to the next.
    Rate(Duration),
    /// From one end to the next start.
    Gap(Duration),
}

impl Period {
    /// When the run after one that lasted from `started` to `ended` is due. The first was due at `first`.
    pub(super) fn next(self, first: Time, started: Time, ended: Time) -> Time {
        match self {
            Self::Gap(gap) => ended.plus(gap),
            // The first tick after the start. If that came during the run, the next run is due at
            // once, and it stands for any further ticks that were missed.
            Self::Rate(rate) => {
                match started.since(first).as_nanos().checked_rem(rate.as_nanos()) {
                    Some(into_tick) => {
                        started.plus(rate - Duration::from_nanos(into_tick as u64)).max(ended)
                    }
                    None => ended,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All in milliseconds from the first tick.
    fn next(period: Period, started: u64, ended: u64) -> u128 {
        let first = Time::now();
        let at = |millis| first.plus(Duration::from_millis(millis));
        period.next(first, at(started), at(ended)).since(first).as_millis()
    }

    const TEN: Duration = Duration::from_millis(10);

    #[test]
    fn a_rate_keeps_to_its_ticks() {
        assert_eq!(next(Period::Rate(TEN), 0, 3), 10);
        assert_eq!(next(Period::Rate(TEN), 12, 13), 20);
    }

    #[test]
    fn a_tick_during_a_run_is_due_when_that_ends_and_further_ticks_are_skipped() {
        assert_eq!(next(Period::Rate(TEN), 0, 1003), 1003);
        assert_eq!(next(Period::Rate(TEN), 1003, 1004), 1010);
    }

    #[test]
    fn a_gap_counts_from_the_end_of_the_run() {
        assert_eq!(next(Period::Gap(TEN), 0, 3), 13);
    }

    #[test]
    fn the_extreme_periods_mean_at_once_and_never() {
        assert_eq!(next(Period::Rate(Duration::ZERO), 0, 1), 1);
        let now = Time::now();
        assert_eq!(Period::Rate(Duration::MAX).next(now, now, now), Time::NEVER);
    }
}
