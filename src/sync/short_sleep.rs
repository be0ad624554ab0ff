//! Finding out whether a short sleep is short.
//!
//! Linux can end a sleep after 100 µs. Windows rounds it up to a timer tick of about 15.6 ms, and so may
//! any system that saves power. So no task may wait for such a sleep until one was seen to end in time.
//! A thread that has to sleep anyway measures that, and can be woken meanwhile as from any sleep.
//!
//! It cannot tell a timeout from an `unpark` by user code. Two of those in a row, each within a millisecond,
//! pass the trial wrongly. That costs only latency, and on Windows there is no trial.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

/// A sleep is short if it is meant to last less than this.
pub(super) const SHORT: Duration = Duration::from_millis(1);
const TRIAL_SLEEP: Duration = Duration::from_micros(50);
/// The time from a failed trial to the next. A busy machine can fail one, so there always is a next.
const TRIAL_GAP: Duration = Duration::from_millis(100);

static HAS_PASSED: AtomicBool = AtomicBool::new(false);
static NEXT_TRIAL_NANOS: AtomicU64 = AtomicU64::new(0);

/// Whether a short sleep is known to end in time. Once it is true, it stays true.
#[inline]
pub(crate) fn short_sleeps_work() -> bool {
    HAS_PASSED.load(Relaxed)
}

/// Windows counts a timed wait in whole milliseconds, so there only a stray `unpark` could pass a trial.
#[inline]
pub(super) fn needs_trial() -> bool {
    !cfg!(windows) && !short_sleeps_work()
}

/// Makes a trial if one is due, as the first part of a long sleep. `time_left` is that sleep's limit.
#[cold]
pub(super) fn measure(now_nanos: u64, time_left: Option<Duration>, is_woken: impl Fn() -> bool) {
    let is_long = time_left.is_none_or(|left| left > TRIAL_GAP);
    if !is_long || now_nanos < NEXT_TRIAL_NANOS.load(Relaxed) || is_woken() {
        return;
    }
    // One sleep could end in time by luck, just before a tick. The second would then last a whole tick.
    for _ in 0..2 {
        let start = Instant::now();
        thread::park_timeout(TRIAL_SLEEP);
        let slept = start.elapsed();
        if is_woken() || slept < TRIAL_SLEEP {
            return;
        }
        if slept >= SHORT {
            NEXT_TRIAL_NANOS.store(now_nanos + TRIAL_GAP.as_nanos() as u64, Relaxed);
            return;
        }
    }
    HAS_PASSED.store(true, Relaxed);
}

/// Stands in for a short sleep that might not be short: it offers the CPU to other threads until the
/// time is up, or `is_woken`.
pub(super) fn yield_for(time: Duration, is_woken: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_woken() && start.elapsed() < time {
        thread::yield_now();
    }
}
