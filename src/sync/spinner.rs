//! Deciding whether a thread should spin before it sleeps.

use std::time::Duration;

use super::imp::spin_until;

/// Spins before a sleep, as long as recent spins have been successful.
///
/// Each spin that fails doubles the number of waits that go without one. So a quiet or an
/// overloaded machine loses almost no time to spinning, and a busy pool saves the system calls.
#[derive(Clone, Copy)]
pub(crate) struct Spinner {
    /// How many of the next waits will not spin.
    skip: u8,
    /// What `skip` becomes if the next spin fails.
    penalty: u8,
}

impl Spinner {
    /// The longest spin: about what it costs to put a thread to sleep and wake it.
    const LIMIT: Duration = Duration::from_micros(50);
    const MAX_PENALTY: u8 = 64;

    pub(crate) const fn new() -> Self {
        Self { skip: 0, penalty: 0 }
    }

    /// For a new thread, whose starter may still need the CPU: its first wait does not spin.
    pub(crate) const fn skipping_first() -> Self {
        Self { skip: 1, penalty: 0 }
    }

    /// Whether this wait should spin.
    pub(crate) fn should_spin(&mut self) -> bool {
        let should_spin = self.skip == 0;
        self.skip = self.skip.saturating_sub(1);
        should_spin
    }

    /// After a long wait, the next is likely to be long too, so it will not spin.
    pub(crate) fn record_sleep(&mut self, slept: Duration) {
        if slept > 4 * Self::LIMIT {
            self.skip = self.skip.max(1);
        }
    }

    /// Calls `ready` once every `gap`, and returns whether it became true in time.
    pub(crate) fn spin(&mut self, gap: Duration, ready: impl FnMut() -> bool) -> bool {
        self.record_spin(spin_until(Self::LIMIT, gap, ready))
    }

    pub(crate) fn record_spin(&mut self, succeeded: bool) -> bool {
        if succeeded {
            *self = Self::new();
        } else {
            self.skip = self.penalty;
            self.penalty = (self.penalty * 2).clamp(1, Self::MAX_PENALTY);
        }
        succeeded
    }
}
