//! What ebbpool aims for in a row. In every row, less is better.

use std::fmt;

use crate::report::Row;

/// The contenders that a ratio is taken against.
#[derive(Clone, Copy, PartialEq)]
pub enum Peers {
    Rust,
    Jdk,
    Any,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The best of these peers costs at least this many times what ebbpool does.
    Lead(f64, Peers),
    /// ebbpool costs at most this many times what the named contender does.
    Within(f64, &'static str),
    AtMost(f64),
}

impl Target {
    pub const NO_WORSE: Self = Self::Lead(1.0, Peers::Any);

    /// `None` if a contender that it needs did not run.
    pub fn is_met(self, row: &Row) -> Option<bool> {
        let ours = row.ours()?.median;
        Some(match self {
            Self::Lead(factor, peers) => ours * factor <= row.best(peers)?.median,
            Self::Within(factor, contender) => ours <= factor * row.of(contender)?.median,
            Self::AtMost(limit) => ours <= limit,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lead(1.0, Peers::Any) => write!(f, "no worse than any"),
            Self::Lead(factor, Peers::Any) => write!(f, "{factor}x any"),
            Self::Lead(factor, Peers::Rust) => write!(f, "{factor}x Rust's"),
            Self::Lead(factor, Peers::Jdk) => write!(f, "{factor}x the JDK's"),
            Self::Within(factor, contender) => write!(f, "within {factor}x of {contender}"),
            Self::AtMost(limit) => write!(f, "at most {limit}"),
        }
    }
}
