//! A parallel map that reads a bounded window ahead.

use std::collections::VecDeque;
use std::fmt;
use std::iter::FusedIterator;
use std::time::Duration;

use super::batch::{Batch, Member};
use super::input::Input;
use super::subtask;
use super::window::{ITEMS_PER_THREAD, Window};
use crate::error::{JoinError, SubmitError, SubmitErrorKind};
use crate::pool::{NewTask, SharedPool};
use crate::scheduler::WaitMode;
use crate::sync::{Arc, BATCH_WAIT, Parker};
use crate::task::{Job, TaskHandle, current};
use crate::wait::Waiter;

/// Asked before each wait for room. See [`Scheduler::submit`](crate::scheduler::Scheduler::submit).
pub(super) type GiveUp<'a> = &'a mut dyn FnMut(&Arc<Parker>) -> bool;

/// How often a reader that waits looks whether the pool has more threads for its items.
const LOOK_AT_THREADS: Duration = Duration::from_millis(10);

type Submitted<Item, F, T> = Result<TaskHandle<T>, SubmitError<(Item, Arc<F>)>>;

/// Turns the items of an input into tasks.
trait Feed<I, T>: Send {
    /// Submits the next item. `None` means that there is none, or that it gave up waiting for room.
    fn submit_next(&mut self, items: &mut Input<I>, give_up: GiveUp<'_>) -> Option<Member<T>>;
}

struct Feeder<Item, F, Submit> {
    f: Arc<F>,
    submit: Submit,
    /// An item that was read and found no room, with `f`.
    pending: Option<(Item, Arc<F>)>,
}

impl<I, T, F, Submit> Feed<I, T> for Feeder<I::Item, F, Submit>
where
    I: Iterator<Item: Send>,
    F: Send + Sync,
    Submit: Fn((I::Item, Arc<F>), GiveUp<'_>) -> Submitted<I::Item, F, T> + Send,
{
    fn submit_next(&mut self, items: &mut Input<I>, give_up: GiveUp<'_>) -> Option<Member<T>> {
        let task = match self.pending.take() {
            Some(task) => task,
            None => (items.next()?, Arc::clone(&self.f)),
        };
        match (self.submit)(task, give_up) {
            Err(refused) if refused.kind() == SubmitErrorKind::Full => {
                self.pending = Some(refused.into_inner());
                None
            }
            answer => Some(answer.map_err(SubmitError::into_join_error)),
        }
    }
}

/// The results of a function on each item of an input, computed on a pool.
///
/// It is lazy, and reads only a [window](Self::window) ahead, so the input may be endless. Every
/// item yields one result: an error if its task panicked or never ran. Dropping it cancels the rest.
///
/// It reads the input on the thread that asks for a result. So while the input itself waits, as a
/// channel does, finished results wait with it; a [`Group`](crate::Group) suits such input better.
///
/// Each item is a task. So if an item takes only a few microseconds, map over `chunks` of them.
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
    pool: SharedPool,
    items: Input<I>,
    feed: Box<dyn Feed<I, T> + 'a>,
    window: Window,
    /// The tasks in flight, unless they are in `unordered`.
    ordered: VecDeque<Member<T>>,
    unordered: Option<Batch<T>>,
    /// Whether it has yielded an error.
    has_failed: bool,
    /// It submits no more items.
    pub(super) is_stopped: bool,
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
            let make = |(item, f): (_, Arc<F>), owner| Job::owned_by(move || f(item), owner);
            let task = NewTask::new(subtask::options(&pool), task, make);
            task.submit_unless(pool.scheduler(), WaitMode::Block, give_up)
        };
        Map::new(self, items.into_iter(), f, submit)
    }
}

impl<'a, I: Iterator, T> Map<'a, I, T> {
    pub(super) fn new<F: Send + Sync + 'a>(
        pool: &SharedPool,
        items: I,
        f: F,
        submit: impl Fn((I::Item, Arc<F>), GiveUp<'_>) -> Submitted<I::Item, F, T> + Send + 'a,
    ) -> Self
    where
        I::Item: Send + 'a,
    {
        Self {
            pool: pool.share(),
            items: Input::new(items),
            feed: Box::new(Feeder { f: Arc::new(f), submit, pending: None }),
            window: pool.scheduler().read_settings(Window::default_for),
            ordered: VecDeque::new(),
            unordered: None,
            has_failed: false,
            is_stopped: false,
        }
    }

    /// Sets how many items may be read and not yet yielded. Zero counts as 1.
    ///
    /// The default starts at two. It widens only while the reader has to wait for a result, at first to an item
    /// for each thread, and narrows again when the results wait for the reader.
    ///
    /// Its limit is four for each of the pool's `max_threads`, and at
    /// most 4,096; or 512 if that is more, while items take only microseconds. A window that you set is exact.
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
        while self.in_flight() < self.window.size() {
            if (self.items.is_slow() && self.has_result()) || !self.submit_next() {
                return;
            }
        }
    }

    /// For a reader that has no result: doubles the window, and then gives each thread an item, for as long
    /// as no result comes.
    fn widen(&mut self) {
        let is_worker = current::worker().is_some();
        let (mut size, mut finished) = (self.window.size().saturating_mul(2), 0);
        while !self.has_result() && self.window.can_widen() {
            if self.window.size() >= size {
                // A worker cannot look again, so it reads for the items that may end meanwhile.
                let each = if is_worker { ITEMS_PER_THREAD } else { 1 };
                size = finished + each * self.pool.scheduler().threads_to_feed();
            }
            if self.window.size() < size {
                if !self.submit_next() {
                    return;
                }
                self.window.widen_to(self.in_flight());
            } else if is_worker {
                // A worker must run the tasks that it waits for, if no other thread does.
                return;
            } else {
                // Meanwhile the pool may grow, and the items behind a slow one may end.
                self.wait_for(1, LOOK_AT_THREADS);
                finished =
                    self.ordered.iter().flatten().filter(|handle| handle.is_finished()).count();
            }
        }
    }

    /// It returns `false` if the input has ended, or if a result came while it waited for room.
    fn submit_next(&mut self) -> bool {
        if self.is_stopped {
            return false;
        }
        let mut has_result = |parker: &Arc<Parker>| {
            let waiter = || Waiter::Thread(Arc::clone(parker));
            match (&mut self.unordered, self.ordered.front()) {
                (Some(batch), _) => batch.poll_any(|| Some(waiter())).is_ready(),
                (None, Some(Ok(handle))) => handle.task().poll_done(waiter).is_ready(),
                (None, first) => first.is_some(),
            }
        };
        let Some(member) = self.feed.submit_next(&mut self.items, &mut has_result) else {
            return false;
        };
        match &mut self.unordered {
            Some(batch) => batch.add(member),
            None => self.ordered.push_back(member),
        }
        true
    }
}

impl<I, T> Map<'_, I, T> {
    /// Says that it has yielded a result that is an error to its user.
    pub(super) fn record_failure(&mut self) {
        self.has_failed = true;
    }

    pub(super) fn is_ordered(&self) -> bool {
        self.unordered.is_none()
    }

    fn has_result(&self) -> bool {
        match (&self.unordered, self.ordered.front()) {
            (Some(batch), _) => batch.has_result(),
            (None, Some(Ok(handle))) => handle.is_finished(),
            (None, first) => first.is_some(),
        }
    }

    /// Whether every task in flight has ended. In order, it looks only at the first and the last.
    fn has_all_results(&self) -> bool {
        match (&self.unordered, self.ordered.back()) {
            (Some(batch), _) => batch.results() == batch.len(),
            (None, Some(Ok(last))) => last.is_finished() && self.has_result(),
            (None, _) => true,
        }
    }

    /// Waits for that many results, or for `timeout`.
    fn wait_for(&mut self, results: usize, timeout: Duration) {
        match (&mut self.unordered, self.ordered.get(results.saturating_sub(1))) {
            (Some(batch), _) => batch.wait_for_many(results, timeout),
            (None, Some(Ok(handle))) => _ = handle.task().wait_done(Some(timeout)),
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
        if self.has_all_results() {
            self.window.narrow();
        }
        self.fill();
        if !self.has_result() {
            self.widen();
        }
        if self.window.has_short_items() && !self.has_result() && current::worker().is_none() {
            self.wait_for(self.in_flight() / 2, BATCH_WAIT);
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
