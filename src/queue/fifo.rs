//! A first-in, first-out queue of jobs with two ends, each used by one thread at a time.
//!
//! Jobs have positions, which count up from 0 and are never reused. They lie in segments, so that
//! the queue grows without a copy and gives its memory back as it empties.
//!
//! 1. The [`Producer`] owns the entries from `tail` on.
//! 2. Storing `tail` with `Release` passes the entries before it to the [`Consumer`].
//! 3. The consumer's entries from `head` on are initialised: a job, or a hole where one was removed.
//! 4. The consumer returns a segment only once `head` is past all of it.

use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};

use crate::sync::{Arc, AtomicU64, CachePadded, Mutex, Ordering, SEGMENT_SIZE, UnsafeCell};
use crate::task::Job;

const SIZE: u64 = SEGMENT_SIZE as u64;

/// How many segments a list of segments keeps room for.
const KEPT_CAPACITY: usize = 32;

/// Aligned so that no job lies across two cache lines.
#[repr(align(32))]
struct Entry(UnsafeCell<MaybeUninit<Job>>);

// SAFETY: an entry has one owner at a time (rules 1, 2 and 4), so its job is moved, never shared.
unsafe impl Sync for Entry {}

/// A slice and not an array, so that it is built on the heap. A thread's stack may be very small.
type Segment = Arc<[Entry]>;

#[inline]
fn entry(segment: &Segment, position: u64) -> &UnsafeCell<MaybeUninit<Job>> {
    &segment[(position % SIZE) as usize].0
}

struct Shared {
    tail: CachePadded<AtomicU64>,
    segments: Mutex<Segments>,
}

/// The segments on their way from one end to the other.
#[derive(Default)]
struct Segments {
    /// Begun by the producer, oldest first, and not yet seen by the consumer.
    begun: Vec<Segment>,
    /// Two at most. A short queue lies in two segments at most, so it never allocates.
    spare: Vec<Segment>,
}

pub(super) fn fifo() -> (Producer, Consumer) {
    let shared = Arc::new(Shared { tail: AtomicU64::new(0).into(), segments: Mutex::default() });
    let producer = Producer { shared: Arc::clone(&shared), segment: None, tail: 0 };
    (producer, Consumer { shared, segments: VecDeque::new(), head: 0, tail: 0, holes: 0 })
}

pub(super) struct Producer {
    tail: u64,
    segment: Option<Segment>,
    shared: Arc<Shared>,
}

impl Producer {
    /// The position that the next job will have.
    #[inline]
    pub(super) fn position(&self) -> u64 {
        self.tail
    }

    #[inline(always)]
    pub(super) fn push(&mut self, job: Job) {
        let segment = match &self.segment {
            Some(segment) if !self.tail.is_multiple_of(SIZE) => segment,
            _ => self.segment.insert(self.shared.begin_segment()),
        };
        // SAFETY: rule 1.
        entry(segment, self.tail).with_mut(|entry| unsafe { entry.write(MaybeUninit::new(job)) });
        self.tail += 1;
        self.shared.tail.store(self.tail, Ordering::Release);
    }

    pub(super) fn reader(&self) -> PositionReader {
        PositionReader(Arc::clone(&self.shared))
    }
}

impl Shared {
    #[cold]
    fn begin_segment(&self) -> Segment {
        let new = || (0..SIZE).map(|_| Entry(UnsafeCell::new(MaybeUninit::uninit()))).collect();
        let mut segments = self.segments.lock();
        let segment = segments.spare.pop().unwrap_or_else(new);
        segments.begun.push(Arc::clone(&segment));
        segment
    }
}

/// Sees pushes without holding either end.
pub(super) struct PositionReader(Arc<Shared>);

impl PositionReader {
    /// A recent [`Producer::position`].
    #[inline]
    pub(super) fn position(&self) -> u64 {
        self.0.tail.load(Ordering::Relaxed)
    }
}

/// It knows only of the jobs that were there at the last [`Self::refresh`]. Reading the tail
/// seldom keeps the two ends from moving one cache line back and forth.
pub(super) struct Consumer {
    head: u64,
    tail: u64,
    /// How many entries from `head` on are holes. The one at `head` never is.
    holes: u64,
    /// The segment of `head`, and those after it up to `tail` at least.
    segments: VecDeque<Segment>,
    shared: Arc<Shared>,
}

impl Consumer {
    /// Learns of the jobs that have been pushed.
    #[inline]
    pub(super) fn refresh(&mut self) {
        self.tail = self.shared.tail.load(Ordering::Acquire);
        if self.tail > (self.head / SIZE + self.segments.len() as u64) * SIZE {
            self.collect_segments();
        }
    }

    /// Whether a refresh would find more jobs.
    #[inline]
    pub(super) fn is_behind(&self) -> bool {
        self.shared.tail.load(Ordering::Relaxed) != self.tail
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        (self.tail - self.head - self.holes) as usize
    }

    /// Lends the oldest job and its position, if there is a job.
    pub(super) fn with_first<R>(&mut self, f: impl FnOnce(&Job, u64) -> R) -> Option<R> {
        let head = self.head;
        (head != self.tail).then(|| self.with_job(head, |job| f(job, head)))
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Job> {
        if self.head == self.tail {
            return None;
        }
        let entry = entry(&self.segments[0], self.head);
        // SAFETY: rule 3. `head` moves on, so the job is not read again.
        let job = entry.with(|entry| unsafe { entry.read().assume_init() });
        self.advance();
        if self.holes > 0 {
            self.skip_holes();
        }
        Some(job)
    }

    /// Takes out the job at `position`, if there is one and it is `wanted`. That leaves a hole.
    pub(super) fn remove(&mut self, position: u64, wanted: impl Fn(&Job) -> bool) -> Option<Job> {
        if !(self.head..self.tail).contains(&position)
            || !self.with_job(position, |job| wanted(job))
        {
            return None;
        }
        let job = self.with_job(position, |job| mem::replace(job, Job::hole()));
        self.holes += 1;
        self.skip_holes();
        Some(job)
    }

    pub(super) fn holes(&self) -> usize {
        self.holes as usize
    }

    /// Closes the holes by moving the jobs towards the tail, and frees the segments that this empties.
    ///
    /// It returns the jobs' old positions, the newest job's first.
    pub(super) fn compact(&mut self) -> Vec<u64> {
        let mut old_positions = Vec::with_capacity(self.len());
        let mut first = self.tail;
        for position in (self.head..self.tail).rev() {
            let job = self.with_job(position, |job| mem::replace(job, Job::hole()));
            if !job.is_hole() {
                first -= 1;
                job.set_position(first);
                self.with_job(first, |hole| *hole = job);
                old_positions.push(position);
            }
        }
        for _ in self.head / SIZE..first / SIZE {
            self.return_segment();
        }
        self.head = first;
        self.holes = 0;
        old_positions
    }

    /// The position after the newest job that it knows of.
    pub(super) fn end_position(&self) -> u64 {
        self.tail
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.head += 1;
        if self.head.is_multiple_of(SIZE) {
            self.return_segment();
        }
    }

    #[cold]
    fn skip_holes(&mut self) {
        while self.holes > 0 && self.with_job(self.head, |job| job.is_hole()) {
            self.holes -= 1;
            self.advance();
        }
    }

    fn with_job<R>(&mut self, position: u64, f: impl FnOnce(&mut Job) -> R) -> R {
        assert!((self.head..self.tail).contains(&position));
        let segment = &self.segments[(position / SIZE - self.head / SIZE) as usize];
        // SAFETY: rules 2 and 3, and `&mut self` makes this the only reference.
        entry(segment, position).with_mut(|entry| f(unsafe { (*entry).assume_init_mut() }))
    }

    #[cold]
    fn collect_segments(&mut self) {
        let begun = &mut self.shared.segments.lock().begun;
        self.segments.extend(begun.drain(..));
        begun.shrink_to(KEPT_CAPACITY);
    }

    #[cold]
    fn return_segment(&mut self) {
        let segment = self.segments.pop_front();
        if self.segments.len() < self.segments.capacity() / 4 {
            self.segments.shrink_to((2 * self.segments.len()).max(KEPT_CAPACITY));
        }
        let spare = &mut self.shared.segments.lock().spare;
        spare.extend(segment.filter(|_| spare.len() < 2));
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.refresh();
        while self.pop().is_some() {}
    }
}
