//! What a worker is running and since when, recorded so cheaply that it can always be on.
//!
//! Reading the clock costs more than a tiny task does. So a worker numbers its tasks, and records the
//! start time of each only while they are slow. For the others, a reader works out bounds from the
//! last recorded time and from its own earlier reads.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::sync::{Mutex, Time};
use crate::task::Name;

/// If recorded starts come closer together than this, fewer are recorded.
const QUICK: Duration = Duration::from_micros(50);
/// At least one start in this many is recorded.
const MAX_INTERVAL: u64 = 256;

pub(crate) struct Activity {
    /// Counts the starts and the ends of tasks, so it is odd during a task, and identifies that task.
    /// The pool's protocol does not depend on it, so it is std's atomic even under loom.
    serial: AtomicU64,
    times: Mutex<Times>,
}

struct Times {
    /// The last task whose start the worker recorded.
    recorded_serial: u64,
    recorded_at: Time,
    name: Option<Name>,
    /// The last task that a reader saw running. It started between these two reads.
    seen_serial: u64,
    not_seen_at: Time,
    first_seen_at: Time,
    last_read_at: Time,
}

/// A running task, as seen from outside.
pub(crate) struct CurrentTask {
    /// Tells this task from the worker's others.
    pub(crate) serial: u64,
    pub(crate) name: Option<Name>,
    /// Bounds on how long it has run. They are equal if the worker recorded its start.
    pub(crate) at_least: Duration,
    pub(crate) at_most: Duration,
}

impl Activity {
    pub(super) fn new() -> Self {
        let now = Time::now();
        let times = Times {
            recorded_serial: 0,
            recorded_at: now,
            name: None,
            seen_serial: 0,
            not_seen_at: now,
            first_seen_at: now,
            last_read_at: now,
        };
        Self { serial: AtomicU64::new(0), times: Mutex::new(times) }
    }

    pub(crate) fn current_task(&self) -> Option<CurrentTask> {
        let mut times = self.times.lock();
        let previous_read = std::mem::replace(&mut times.last_read_at, Time::now());
        let serial = self.serial.load(Ordering::Acquire);
        let now = Time::now();
        if serial.is_multiple_of(2) {
            return None;
        }
        if times.seen_serial != serial {
            (times.seen_serial, times.not_seen_at, times.first_seen_at) =
                (serial, previous_read, now);
        }
        let (name, earliest_start, latest_start) = if times.recorded_serial == serial {
            (times.name.clone(), times.recorded_at, times.recorded_at)
        } else {
            let earliest = times.not_seen_at.max(times.recorded_at).min(times.first_seen_at);
            (None, earliest, times.first_seen_at)
        };
        let (at_least, at_most) = (now.since(latest_start), now.since(earliest_start));
        Some(CurrentTask { serial, name, at_least, at_most })
    }
}

/// The worker's own end of its [`Activity`].
pub(super) struct Recorder<'a> {
    activity: &'a Activity,
    /// The serial from which a start is recorded again.
    record_from: Cell<u64>,
    /// How many tasks there are from one recorded start to the next.
    interval: Cell<u64>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(activity: &'a Activity) -> Self {
        Self { activity, record_from: Cell::new(0), interval: Cell::new(1) }
    }

    #[inline]
    pub(super) fn begin(&self, name: Option<&Name>) {
        let serial = self.activity.serial.load(Ordering::Relaxed) + 1;
        if serial >= self.record_from.get() || name.is_some() {
            self.record(serial, name);
        }
        self.activity.serial.store(serial, Ordering::Release);
    }

    #[inline]
    pub(super) fn end(&self) {
        let serial = &self.activity.serial;
        serial.store(serial.load(Ordering::Relaxed) + 1, Ordering::Release);
    }

    /// Makes it record the next start. After a sleep, the last recorded time says nothing of it.
    pub(super) fn record_next_start(&self) {
        self.record_from.set(0);
    }

    #[inline(never)]
    fn record(&self, serial: u64, name: Option<&Name>) {
        let (now, name) = (Time::now(), name.cloned());
        let mut times = self.activity.times.lock();
        let is_quick = now.since(times.recorded_at) < QUICK;
        self.interval.set(if is_quick { MAX_INTERVAL.min(2 * self.interval.get()) } else { 1 });
        self.record_from.set(serial + 2 * self.interval.get());
        (times.recorded_serial, times.recorded_at, times.name) = (serial, now, name);
    }
}
