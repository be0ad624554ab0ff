//! A point in time that fits in one word and cannot overflow.

use std::time::Duration;

use super::imp::{Parker, nanos_now};

/// Nanoseconds on the monotonic clock. Anything over 584 years away is [`Time::NEVER`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(u64);

impl Time {
    pub(crate) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn now() -> Self {
        Self(nanos_now())
    }

    #[inline]
    pub(crate) fn after(duration: Duration) -> Self {
        Self::now().plus(duration)
    }

    #[inline]
    pub(crate) fn plus(self, duration: Duration) -> Self {
        let nanos = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(nanos))
    }

    /// Zero if `earlier` is not earlier.
    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// How long it is until then. `None` means for ever.
    pub(crate) fn remaining(self) -> Option<Duration> {
        (self != Self::NEVER).then(|| self.since(Self::now()))
    }

    #[inline]
    pub(crate) fn has_passed(self) -> bool {
        self != Self::NEVER && self <= Self::now()
    }
}

impl Parker {
    /// Sleeps until it is woken, or until the deadline. It returns whether it was woken.
    #[cfg_attr(ebbpool_loom, track_caller)]
    pub(crate) fn park_until(&self, deadline: Time) -> bool {
        self.park(|| deadline.remaining())
    }
}
