//! Why the limit last changed.

use std::fmt;

/// Why a pool that finds its own size last changed its limit on running tasks.
///
/// A busy pool keeps trying other limits, so it is normal to see the reason change often.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SizingReason {
    /// The limit has not changed yet.
    Start,
    /// Tasks were waiting, and nothing spoke against more threads, so the pool raised the limit.
    Demand,
    /// The pool raised the limit to see whether more threads finish more tasks.
    TryingMore,
    /// The pool lowered the limit to see whether fewer threads finish as many tasks.
    TryingFewer,
    /// The limit that the pool tried was no better, so it went back to the one before.
    TrialUndone,
    /// Tasks were waiting and none finished, so the pool raised the limit.
    Stall,
    /// Tasks succeed again after a stall or an outage, so the pool went back to its size before.
    AfterStall,
    /// Every task fails, so the pool lowered the limit. Something that they use, such as a server, may be
    /// down or overloaded.
    Overload,
    /// The pool never gives this reason.
    Remeasuring,
    /// The core or the maximum number of threads changed, and the limit had to follow.
    Settings,
}

impl SizingReason {
    /// Every reason.
    #[cfg(feature = "metrics")]
    pub(crate) const ALL: [Self; 10] = [
        Self::Start,
        Self::Demand,
        Self::TryingMore,
        Self::TryingFewer,
        Self::TrialUndone,
        Self::Stall,
        Self::AfterStall,
        Self::Overload,
        Self::Remeasuring,
        Self::Settings,
    ];

    /// The name in kebab-case, such as `"trying-more"`, for logs and metric labels.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Demand => "demand",
            Self::TryingMore => "trying-more",
            Self::TryingFewer => "trying-fewer",
            Self::TrialUndone => "trial-undone",
            Self::Stall => "stall",
            Self::AfterStall => "after-stall",
            Self::Overload => "overload",
            Self::Remeasuring => "remeasuring",
            Self::Settings => "settings",
        }
    }
}

impl fmt::Display for SizingReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
