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
    /// The pool raised the limit to see whether more threads finish more tasks.
    TryingMore,
    /// The pool lowered the limit to see whether fewer threads finish as many tasks.
    TryingFewer,
    /// The limit that the pool tried was no better, so it went back to the one before.
    TrialUndone,
    /// Tasks were waiting and none finished, so the pool raised the limit.
    Stall,
    /// Tasks finish again after a stall, and too few to need all the added threads, so the pool
    /// lowered the limit.
    AfterStall,
    /// Tasks became several times slower, so the pool lowered the limit. Something that they use,
    /// such as a server, may be overloaded.
    Overload,
    /// Tasks have been slower than at their best, so the pool lowered the limit to measure how
    /// fast they are with little competition.
    Remeasuring,
    /// The core or the maximum number of threads changed, and the limit had to follow.
    Settings,
}

impl SizingReason {
    /// Every reason.
    #[cfg(any(test, feature = "metrics"))]
    pub(crate) const ALL: [Self; 9] = [
        Self::Start,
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
