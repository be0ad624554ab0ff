//! Tasks whose results are taken in the order in which they come: the base of groups, maps and invokes.

use std::collections::{BTreeMap, VecDeque};
use std::task::{Poll, Wake, Waker};

use crate::error::JoinError;
use crate::sync::{Arc, Deadline, Mutex, block_on};
use crate::task::{Help, TaskHandle};

/// A task's number, and its result.
pub(crate) type Numbered<T> = (u64, Result<T, JoinError>);

/// Dropping it cancels what is left.
pub(crate) struct Batch<T> {
    members: BTreeMap<u64, Result<TaskHandle<T>, JoinError>>,
    added: u64,
    inbox: Arc<Mutex<Inbox>>,
}

#[derive(Default)]
struct Inbox {
    /// The members that have resolved, in that order.
    resolved: VecDeque<u64>,
    /// Always the crate's own, so cloning it runs no user code.
    waiter: Option<Waker>,
}

/// The waker that one member's handle wakes.
struct Report {
    number: u64,
    inbox: Arc<Mutex<Inbox>>,
}

impl Wake for Report {
    fn wake(self: Arc<Self>) {
        let mut inbox = self.inbox.lock();
        inbox.resolved.push_back(self.number);
        let waiter = inbox.waiter.take();
        drop(inbox);
        waiter.into_iter().for_each(Waker::wake);
    }
}

impl<T> Batch<T> {
    pub(crate) fn new() -> Self {
        Self { members: BTreeMap::new(), added: 0, inbox: Arc::default() }
    }

    /// How many results have yet to be taken.
    pub(crate) fn len(&self) -> usize {
        self.members.len()
    }

    /// Adds a task, or the reason why there is none. Members are numbered from 0.
    pub(crate) fn add(&mut self, mut member: Result<TaskHandle<T>, JoinError>) {
        let report =
            Waker::from(Arc::new(Report { number: self.added, inbox: Arc::clone(&self.inbox) }));
        if member.as_mut().map_or(true, |handle| handle.poll_finished(&report).is_ready()) {
            report.wake();
        }
        self.members.insert(self.added, member);
        self.added += 1;
    }

    /// The next result that is in. If none is, `waker` is woken by the next.
    pub(crate) fn poll_next(&mut self, waker: &Waker) -> Poll<Option<Numbered<T>>> {
        if self.members.is_empty() {
            return Poll::Ready(None);
        }
        let mut inbox = self.inbox.lock();
        let Some(number) = inbox.resolved.pop_front() else {
            inbox.waiter = Some(waker.clone());
            return Poll::Pending;
        };
        drop(inbox);
        Poll::Ready(
            self.members.remove(&number).map(|member| (number, member.and_then(TaskHandle::join))),
        )
    }

    /// Waits for the next result. With no deadline, a worker runs queued members rather than wait.
    ///
    /// It is `None` if the batch is empty, or the deadline has passed.
    pub(crate) fn next(&mut self, deadline: Option<Deadline>) -> Option<Numbered<T>> {
        block_on(deadline.unwrap_or(Deadline::Never), |waker| {
            loop {
                let next = self.poll_next(waker);
                if next.is_ready() || deadline.is_some() || !self.help(waker) {
                    return next;
                }
            }
        })?
    }

    fn help(&self, waker: &Waker) -> bool {
        let mut answers = self.members.values().flatten().map(|handle| handle.task().help(waker));
        Help::is_possible() && answers.find(|&help| help != Help::No) == Some(Help::Ran)
    }

    pub(crate) fn cancel_all(&self) {
        // Newest first, or each thread that a signal frees would start the next in the queue.
        self.members.values().flatten().rev().for_each(|handle| _ = handle.cancel());
    }
}

impl<T> Drop for Batch<T> {
    fn drop(&mut self) {
        self.cancel_all();
    }
}
