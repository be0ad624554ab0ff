//! What a worker is doing, recorded so cheaply that it can always be on.
//!
//! Reading the clock costs more than a tiny task does. So a worker counts its tasks, and notes the
//! time of each only while they are slow. Those who look narrow the rest down from what they saw last.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::sync::{Mutex, Ordering, now};

/// Notes that come closer together than this are made less often.
const QUICK: Duration = Duration::from_micros(50);
const LONGEST_STRIDE: u32 = 256;

pub(crate) struct Activity {
    /// Counts the starts and the ends of tasks, so it is odd during one. It orders nothing that
    /// matters, so it is std's even under loom.
    serial: std::sync::atomic::AtomicU64,
    notes: Mutex<Notes>,
}

struct Notes {
    /// The last task whose start the worker noted.
    noted: (u64, Instant),
    name: Option<Cow<'static, str>>,
    /// The last task that anyone saw running: when first, and when they had looked before that.
    seen: (u64, Instant, Instant),
    last_look: Instant,
}

/// A running task, as seen from outside.
pub(crate) struct Sighting {
    /// Tells this task from the worker's others.
    pub(crate) serial: u64,
    pub(crate) name: Option<Cow<'static, str>>,
    /// Bounds on how long it has run. They are equal if the worker noted its start.
    pub(crate) at_least: Duration,
    pub(crate) at_most: Duration,
}

impl Activity {
    pub(super) fn new() -> Self {
        let start = now();
        let notes =
            Notes { noted: (0, start), name: None, seen: (0, start, start), last_look: start };
        Self { serial: 0.into(), notes: Mutex::new(notes) }
    }

    pub(crate) fn look(&self) -> Option<Sighting> {
        let mut notes = self.notes.lock();
        let before = now();
        let serial = self.serial.load(Ordering::Acquire);
        let (time, last_look) = (now(), std::mem::replace(&mut notes.last_look, before));
        if serial.is_multiple_of(2) {
            return None;
        }
        if notes.seen.0 != serial {
            notes.seen = (serial, time, last_look);
        }
        let ((noted, noted_at), (_, first_seen, unseen_at)) = (notes.noted, notes.seen);
        let (name, latest, earliest) = if noted == serial {
            (notes.name.clone(), noted_at, noted_at)
        } else {
            (None, first_seen, unseen_at.max(noted_at).min(first_seen))
        };
        Some(Sighting { serial, name, at_least: time - latest, at_most: time - earliest })
    }
}

/// The worker's own end of its [`Activity`].
pub(super) struct Recorder<'a> {
    activity: &'a Activity,
    /// The serial from which the next task's start is noted.
    next_note: Cell<u64>,
    stride: Cell<u32>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(activity: &'a Activity) -> Self {
        Self { activity, next_note: Cell::new(0), stride: Cell::new(1) }
    }

    #[inline]
    pub(super) fn begin(&self, name: Option<&Cow<'static, str>>) {
        self.advance(1, name);
    }

    /// Ends one task and begins another, which has no name.
    #[inline]
    pub(super) fn next(&self) {
        self.advance(2, None);
    }

    #[inline]
    fn advance(&self, steps: u64, name: Option<&Cow<'static, str>>) {
        let serial = self.activity.serial.load(Ordering::Relaxed) + steps;
        if serial >= self.next_note.get() || name.is_some() {
            self.note(serial, name);
        }
        self.activity.serial.store(serial, Ordering::Release);
    }

    #[inline]
    pub(super) fn end(&self) {
        let serial = &self.activity.serial;
        serial.store(serial.load(Ordering::Relaxed) + 1, Ordering::Release);
    }

    /// Runs `f`, which must not panic, as a task with no name.
    pub(super) fn record(&self, f: impl FnOnce()) {
        self.begin(None);
        f();
        self.end();
    }

    /// After a sleep, the last note says nothing of the next task.
    pub(super) fn note_next(&self) {
        self.next_note.set(0);
    }

    #[cold]
    fn note(&self, serial: u64, name: Option<&Cow<'static, str>>) {
        let (time, name) = (now(), name.cloned());
        let mut notes = self.activity.notes.lock();
        let stride = if time - notes.noted.1 < QUICK {
            LONGEST_STRIDE.min(2 * self.stride.get())
        } else {
            1
        };
        (notes.noted, notes.name) = ((serial, time), name);
        self.stride.set(stride);
        self.next_note.set(serial + 2 * u64::from(stride));
    }
}
