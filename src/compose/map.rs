//! A parallel map that reads a bounded window ahead.

use std::collections::VecDeque;
use std::fmt;
use std::iter::FusedIterator;
use std::time::Duration;

use super::batch::{Batch, Member};
use super::input::Input;
use super::subtask;
use super::window::Window;
use crate::error::{JoinError, SubmitError, SubmitErrorKind};
use crate::pool::{NewTask, SharedPool};
use crate::scheduler::WaitMode;
use crate::sync::{Arc, Parker, short_sleeps_work};
use crate::task::{Job, TaskHandle, current};
use crate::wait::Waiter;

/// With short items, a consumer that finds no result waits for many, but no longer than this. Where so
/// short a sleep may be long, it waits for one.
const BATCH_WAIT: Duration = Duration::from_millis(1);

/// Asked before each wait for room. See [`Scheduler::submit`](crate::scheduler::Scheduler::submit).
pub(super) type GiveUp<'a> = &'a mut dyn FnMut(&Arc<Parker>) -> bool;

/// Submits the next item. `None` means that there is none, or that it gave up waiting for room.
type Feed<'a, I, T> = Box<dyn FnMut(&mut Input<I>, GiveUp<'_>) -> Option<Member<T>> + Send + 'a>;

/// The results of a function on each item of an input, computed on a pool.
///
/// It is lazy, and reads only a [window](Self::window) ahead, so the input may be endless. Every
/// item yields one result: an error if its task panicked or never ran. Dropping it cancels the rest.
///
/// It reads the input on the thread that asks for a result. So while the input itself waits, as a
/// channel does, finished results wait with it; a [`Group`](crate::Group) suits such input better.
///
/// Inside a task, its tasks are subtasks, as in a [`Scope`](crate::Scope), and may exceed the queue's capacity.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let squares = pool.map(1u64.., |n| n * n).take(4);
/// assert_eq!(squares.collect::<Result<Vec<_>, _>>()?, [1, 4, 9, 16]);
/// # Ok::<(), ebbpool::JoinError>(())
/// ```
#[must_use = "a map is lazy, and does nothing until it is iterated"]
pub struct Map<'a, I, T> {
    items: Input<I>,
    feed: Feed<'a, I, T>,
    window: Window,
    /// The tasks in flight, unless they are in `unordered`.
    ordered: VecDeque<Member<T>>,
    unordered: Option<Batch<T>>,
    /// Whether it has yielded an error.
    has_failed: bool,
}

/// # Mapping
impl SharedPool {
    /// Applies `f` to each item on the pool, and yields the results in the order of the items.
    ///
    /// See [`Map`]. To borrow from the stack, use [`Scope::map`](crate::Scope::map).
    pub fn map<I, F, T>(&self, items: I, f: F) -> Map<'static, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        let pool = self.share();
        let submit = move |task, give_up: GiveUp<'_>| {
            let task = NewTask::new(
                subtask::options(&pool),
                task,
                |(item, f): (_, SharedFn<F>), owner| Job::owned_by(move || f(item), owner),
            );
            task.submit_unless(pool.scheduler(), WaitMode::Block, give_up)
        };
        Map::new(self, items.into_iter(), task_for_each(f), submit)
    }
}

/// Makes a function that turns an item into the closure of its task.
pub(super) fn task_for_each<Item, F>(f: F) -> impl FnMut(Item) -> (Item, SharedFn<F>) {
    /// If all the tasks counted their references to `f` in one place, the submitter and the workers
    /// would compete for its cache line. So each run of this many tasks has a count of its own.
    const RUN: usize = 32;

    let (mut shared, mut uses) = (Arc::new(Arc::new(f)), 0);
    move |item| {
        if uses == RUN {
            (shared, uses) = (Arc::new(Arc::clone(&*shared)), 0);
        }
        uses += 1;
        (item, Arc::clone(&shared))
    }
}

pub(super) type SharedFn<F> = Arc<Arc<F>>;

impl<'a, I: Iterator, T> Map<'a, I, T> {
    pub(super) fn new<F: Send + 'a>(
        pool: &SharedPool,
        items: I,
        mut task_for: impl FnMut(I::Item) -> F + Send + 'a,
        submit: impl Fn(F, GiveUp<'_>) -> Result<TaskHandle<T>, SubmitError<F>> + Send + 'a,
    ) -> Self {
        let window = pool.scheduler().read_settings(Window::default_for);
        let mut without_room = None;
        let feed = move |items: &mut Input<I>, give_up: GiveUp<'_>| match submit(
            without_room.take().or_else(|| items.next().map(&mut task_for))?,
            give_up,
        ) {
            Ok(handle) => Some(Ok(handle)),
            Err(refused) if refused.kind() == SubmitErrorKind::Full => {
                without_room = Some(refused.into_inner());
                None
            }
            Err(refused) => Some(Err(refused.into_join_error())),
        };
        let (items, feed) = (Input::new(items), Box::new(feed));
        Self { items, feed, window, ordered: VecDeque::new(), unordered: None, has_failed: false }
    }

    /// Sets how many items may be read and not yet yielded. Zero counts as 1.
    ///
    /// The default starts at four for each of the pool's `max_threads`, and at most 4,096. While items
    /// take only microseconds it widens, to 512 at most. A window that you set is exact.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let mut read = 0;
    /// pool.map((0..100).inspect(|_| read += 1), |n| n + 1).window(3).next();
    /// assert_eq!(read, 3);
    /// ```
    pub fn window(mut self, items: usize) -> Self {
        self.window = Window::exactly(items.max(1));
        self
    }

    /// Yields each result as its task finishes, so that a slow item holds up no other.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// assert_eq!(pool.map(1..=4, |n| n * 10).unordered().sum::<Result<u32, _>>()?, 100);
    /// # Ok::<(), ebbpool::JoinError>(())
    /// ```
    pub fn unordered(mut self) -> Self {
        let batch = self.unordered.get_or_insert_with(Batch::new);
        self.ordered.drain(..).for_each(|member| batch.add(member));
        self
    }

    /// Fills the window. If there is a result to yield, it waits neither for room nor for a slow input.
    fn fill(&mut self) {
        while self.in_flight() < self.window.size() && !(self.items.is_slow() && self.has_result())
        {
            let mut has_result = |parker: &Arc<Parker>| {
                let waiter = || Waiter::Thread(Arc::clone(parker));
                match (&mut self.unordered, self.ordered.front()) {
                    (Some(batch), _) => batch.poll_any(|| Some(waiter())).is_ready(),
                    (None, Some(Ok(handle))) => handle.task().poll_done(waiter).is_ready(),
                    (None, first) => first.is_some(),
                }
            };
            let Some(member) = (self.feed)(&mut self.items, &mut has_result) else { return };
            match &mut self.unordered {
                Some(batch) => batch.add(member),
                None => self.ordered.push_back(member),
            }
        }
    }
}

impl<I, T> Map<'_, I, T> {
    /// Says that it has yielded a result that is an error to its user.
    pub(super) fn record_failure(&mut self) {
        self.has_failed = true;
    }

    fn has_result(&self) -> bool {
        match (&self.unordered, self.ordered.front()) {
            (Some(batch), _) => batch.has_result(),
            (None, Some(Ok(handle))) => handle.is_finished(),
            (None, first) => first.is_some(),
        }
    }

    /// Waits for half of the tasks in flight, so that this thread is not woken for each.
    fn wait_for_many(&mut self) {
        // A worker must run the tasks that it waits for, if no other thread does.
        if current::worker().is_some() {
            return;
        }
        let half = self.in_flight() / 2;
        match (&mut self.unordered, self.ordered.get(half)) {
            (Some(batch), _) => batch.wait_for_many(half, BATCH_WAIT),
            (None, Some(Ok(handle))) => _ = handle.task().wait_done(Some(BATCH_WAIT)),
            (None, _) => {}
        }
    }

    fn in_flight(&self) -> usize {
        self.unordered.as_ref().map_or(self.ordered.len(), Batch::len)
    }
}

impl<I: Iterator, T> Iterator for Map<'_, I, T> {
    type Item = Result<T, JoinError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.fill();
        if self.window.has_short_items() && short_sleeps_work() && !self.has_result() {
            self.wait_for_many();
        }
        self.window.count_result();
        let result = match &mut self.unordered {
            Some(batch) => batch.next(None)?.1,
            None => self.ordered.pop_front()?.and_then(TaskHandle::join),
        };
        self.has_failed |= result.is_err();
        Some(result)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.items.size_hint();
        // One more item may be waiting for room, inside `feed`.
        (
            least.saturating_add(self.in_flight()),
            most.and_then(|most| most.checked_add(self.in_flight() + 1)),
        )
    }
}

impl<I: Iterator, T> FusedIterator for Map<'_, I, T> {}

impl<I, T> Drop for Map<'_, I, T> {
    fn drop(&mut self) {
        // Stopping at the first error is usual, and a scope must not then panic over the second.
        if self.has_failed {
            let ordered = self.ordered.iter().flatten().map(TaskHandle::task);
            let tasks = ordered.chain(self.unordered.iter().flat_map(Batch::tasks));
            tasks.for_each(|task| task.mark_seen());
        }
        super::batch::cancel_all(self.ordered.iter());
    }
}

impl<I, T> fmt::Debug for Map<'_, I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map")
            .field("window", &self.window.size())
            .field("in_flight", &self.in_flight())
            .finish_non_exhaustive()
    }
}
