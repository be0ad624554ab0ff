//! Tasks whose results are taken in the order in which they come: the base of groups, maps and invokes.

use std::collections::{BTreeMap, VecDeque};
use std::task::{Poll, Wake, Waker, ready};

use crate::error::JoinError;
use crate::sync::{Arc, Deadline, Mutex, block_on};
use crate::task::{Help, TaskHandle};

/// A task, or the reason why the pool has no such task.
pub(super) type Member<T> = Result<TaskHandle<T>, JoinError>;

/// A task's number, and its result.
pub(super) type Numbered<T> = (u64, Result<T, JoinError>);

/// Dropping it cancels what is left.
pub(super) struct Batch<T> {
    members: BTreeMap<u64, Member<T>>,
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
        if let Some(waiter) = waiter {
            waiter.wake();
        }
    }
}

impl<T> Batch<T> {
    pub(super) fn new() -> Self {
        Self { members: BTreeMap::new(), added: 0, inbox: Arc::default() }
    }

    /// How many results have yet to be taken.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// Members are numbered from 0.
    pub(super) fn add(&mut self, mut member: Member<T>) {
        let report =
            Waker::from(Arc::new(Report { number: self.added, inbox: Arc::clone(&self.inbox) }));
        if member.as_mut().map_or(true, |handle| handle.poll_finished(&report).is_ready()) {
            report.wake();
        }
        self.members.insert(self.added, member);
        self.added += 1;
    }

    /// Ready if a result is in. If none is, `waker` is woken by the next.
    pub(super) fn poll_any(&self, waker: &Waker) -> Poll<()> {
        let mut inbox = self.inbox.lock();
        if inbox.resolved.is_empty() {
            inbox.waiter = Some(waker.clone());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// As [`Self::poll_any`], and it takes the result. It is `None` if the batch is empty.
    pub(super) fn poll_next(&mut self, waker: &Waker) -> Poll<Option<Numbered<T>>> {
        if self.members.is_empty() {
            return Poll::Ready(None);
        }
        ready!(self.poll_any(waker));
        let number = self.inbox.lock().resolved.pop_front();
        let member = number.and_then(|number| self.members.remove_entry(&number));
        Poll::Ready(member.map(|(number, member)| (number, member.and_then(TaskHandle::join))))
    }

    /// Waits for the next result. With no deadline, a worker runs queued members rather than wait.
    ///
    /// It is `None` if the batch is empty, or the deadline has passed.
    pub(super) fn next(&mut self, deadline: Option<Deadline>) -> Option<Numbered<T>> {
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

    pub(super) fn members(&self) -> impl Iterator<Item = &Member<T>> {
        self.members.values()
    }

    pub(super) fn cancel_all(&self) {
        cancel_all(self.members.values());
    }
}

/// Goes newest first, or each thread that a signal frees would start the next in the queue.
pub(super) fn cancel_all<'a, T: 'a>(members: impl DoubleEndedIterator<Item = &'a Member<T>>) {
    members.rev().flatten().for_each(|handle| _ = handle.cancel());
}

impl<T> Drop for Batch<T> {
    fn drop(&mut self) {
        self.cancel_all();
    }
}
