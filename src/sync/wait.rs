//! How a thread waits: until when, whether it spins first, and on what it sleeps.

use std::cell::OnceCell;
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

use super::{Arc, Parker, imp, local, now};

/// When a wait ends. A timeout too long for the clock means never.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Deadline {
    At(Instant),
    Never,
}

impl Deadline {
    pub(crate) fn after(timeout: Duration) -> Self {
        Self::since(now(), timeout)
    }

    pub(crate) fn since(start: Instant, timeout: Duration) -> Self {
        start.checked_add(timeout).map_or(Self::Never, Self::At)
    }

    pub(crate) fn remaining(self) -> Option<Duration> {
        match self {
            Self::At(instant) => Some(instant.saturating_duration_since(now())),
            Self::Never => None,
        }
    }

    pub(crate) fn has_passed(self) -> bool {
        self.remaining() == Some(Duration::ZERO)
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }
}

local! {
    /// Kept, so that a wait allocates nothing.
    static PARKER: OnceCell<Arc<Parker>> = OnceCell::new();
}

/// Lends this thread's parker. All its waits share it, so each must expect stray wake-ups.
pub(crate) fn with_parker<R>(f: impl FnOnce(&Arc<Parker>) -> R) -> R {
    let new = || Arc::new(Parker::for_this_thread());
    // The thread-local is gone when another one's destructor waits.
    let parker = PARKER.try_with(|kept| Arc::clone(kept.get_or_init(new)));
    f(&parker.unwrap_or_else(|_| new()))
}

/// Lends a waker that wakes this thread's parker.
pub(crate) fn with_waker<R>(f: impl FnOnce(&Waker) -> R) -> R {
    with_parker(|parker| f(&Arc::clone(parker).into()))
}

/// Polls until ready, asleep between wake-ups. It polls once more at the deadline.
pub(crate) fn block_on<R>(
    deadline: Deadline,
    mut poll: impl FnMut(&Waker) -> Poll<R>,
) -> Option<R> {
    with_parker(|parker| {
        let waker = Waker::from(Arc::clone(parker));
        loop {
            let last = deadline.has_passed();
            match poll(&waker) {
                Poll::Ready(value) => return Some(value),
                Poll::Pending if last => return None,
                Poll::Pending => parker.park(deadline),
            }
        }
    })
}

/// Spins before a sleep, for as long as that has lately paid.
///
/// Each spin that fails doubles the number of waits that go without one. So a quiet or an
/// oversubscribed machine loses almost no time to spinning, and a busy pool saves the system calls.
#[derive(Clone, Copy)]
pub(crate) struct Spinner {
    skip: u8,
    penalty: u8,
}

impl Spinner {
    /// About what it costs to put a thread to sleep and wake it.
    const BUDGET: Duration = Duration::from_micros(50);
    const MOST_SKIPPED: u8 = 64;

    pub(crate) const fn new() -> Self {
        Self { skip: 0, penalty: 0 }
    }

    /// Whether this wait should spin.
    pub(crate) fn is_due(&mut self) -> bool {
        let due = self.skip == 0;
        self.skip = self.skip.saturating_sub(1);
        due
    }

    /// A wait that lasted far longer than a spin could is likely to be followed by another.
    pub(crate) fn note_sleep(&mut self, since: Instant) {
        if now() - since > 4 * Self::BUDGET {
            self.skip = self.skip.max(1);
        }
    }

    /// Polls `ready` once every `gap`, and returns whether it came true.
    pub(crate) fn spin(&mut self, gap: Duration, ready: impl FnMut() -> bool) -> bool {
        let paid = imp::spin(Self::BUDGET, gap, ready);
        self.skip = if paid { 0 } else { self.penalty };
        self.penalty = if paid { 0 } else { (self.penalty * 2).clamp(1, Self::MOST_SKIPPED) };
        paid
    }
}
