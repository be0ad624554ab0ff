//! Tasks whose results are taken in the order in which they come: the base of groups, maps and `invoke_*`.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::task::{Poll, ready};
use std::time::Duration;

use foldhash::fast::FixedState;

use crate::error::JoinError;
use crate::sync::{Arc, Parker, Time};
use crate::task::{
    Goal, Help, Joiner, Task, TaskHandle, WaitingFor, WhenDone, block_on_pool, current,
    spin_briefly,
};
use crate::wait::{Deferred, Reports, Waiter, block_on};

const KEPT_CAPACITY: usize = 4096;

/// A task, or the reason why the pool has no such task.
pub(super) type Member<T> = Result<TaskHandle<T>, JoinError>;

/// A task's number, and its result.
pub(super) type Numbered<T> = (u64, Result<T, JoinError>);

/// Dropping it cancels what is left.
pub(super) struct Batch<T> {
    /// The members whose results have not been taken, by number. Numbers count from 0.
    /// The hash has no random seed, since loom needs each run to visit them in the same order.
    members: HashMap<u64, Member<T>, FixedState>,
    /// The members before these have started. Its end is the next member's number.
    may_be_queued: Range<u64>,
    /// Numbers that were taken from `reports`, in order.
    resolved: VecDeque<u64>,
    reports: Arc<Reports>,
}

impl<T> Batch<T> {
    pub(super) fn new() -> Self {
        let (members, resolved, reports) = Default::default();
        Self { members, may_be_queued: 0..0, resolved, reports }
    }

    /// How many results have yet to be taken.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    pub(super) fn add(&mut self, member: Member<T>) {
        let number = self.may_be_queued.end;
        match &member {
            Ok(handle) => {
                handle.task().when_done(WhenDone::Report(Arc::clone(&self.reports), number))
            }
            Err(_) => Deferred::after(|deferred| self.reports.add(number, deferred)),
        }
        self.members.insert(number, member);
        self.may_be_queued.end += 1;
    }

    /// Whether a result can be taken with no wait.
    pub(super) fn has_result(&self) -> bool {
        !self.resolved.is_empty() || self.reports.count() > 0
    }

    /// How many results can be taken with no wait.
    pub(super) fn results(&self) -> usize {
        self.resolved.len() + self.reports.count()
    }

    /// Ready if a result is in. If none is, the waiter is woken by the next.
    pub(super) fn poll_any(&mut self, waiter: impl FnOnce() -> Option<Waiter>) -> Poll<()> {
        if !self.resolved.is_empty() {
            return Poll::Ready(());
        }
        let waiter = if self.has_result() { None } else { waiter() };
        self.reports.poll(1, waiter, &mut self.resolved)
    }

    /// Waits until `wanted` results are in, or for `timeout`. Call it only if there is no result.
    pub(super) fn wait_for_many(&mut self, wanted: usize, timeout: Duration) {
        if !spin_briefly(|| self.reports.count() >= wanted) {
            let poll = |parker: &Arc<Parker>| {
                let waiter = Waiter::Thread(Arc::clone(parker));
                self.reports.poll(wanted, Some(waiter), &mut self.resolved)
            };
            block_on(Time::after(timeout), poll);
        }
    }

    /// As [`Self::poll_any`], and it takes the result. It is `None` if the batch is empty.
    pub(super) fn poll_next(
        &mut self,
        waiter: impl FnOnce() -> Option<Waiter>,
    ) -> Poll<Option<Numbered<T>>> {
        if self.members.is_empty() {
            return Poll::Ready(None);
        }
        ready!(self.poll_any(waiter));
        let member =
            self.resolved.pop_front().and_then(|number| self.members.remove_entry(&number));
        // Some calls visit the whole table, so it must not keep the size of a burst.
        if self.members.capacity() > KEPT_CAPACITY + 16 * self.members.len() {
            self.members.shrink_to(2 * self.members.len());
        }
        Poll::Ready(member.map(|(number, member)| (number, member.and_then(TaskHandle::join))))
    }

    /// Waits for the next result. With no deadline, a worker may run queued members rather than wait.
    ///
    /// It is `None` if the batch is empty, or the deadline has passed.
    pub(super) fn next(&mut self, deadline: Option<Time>) -> Option<Numbered<T>> {
        let is_ready =
            self.members.is_empty() || self.has_result() || spin_briefly(|| self.has_result());
        if is_ready && let Poll::Ready(next) = self.poll_next(|| None) {
            return next;
        }
        let joiner = Joiner::new(WaitingFor::AnyOfSeveral);
        // Recording a wait takes longer the deeper the stack is. So a worker first runs what it can.
        while deadline.is_none() && current::worker().is_some() && self.help(&joiner) {
            if let Poll::Ready(next) = self.poll_next(|| None) {
                return next;
            }
        }
        let task = self.first_queued().cloned().or_else(|| self.tasks().next().cloned())?;
        block_on_pool(Goal::Subtasks(&task), deadline, |parker| {
            loop {
                let next = self.poll_next(|| Some(Waiter::Thread(Arc::clone(parker))));
                if next.is_ready() || deadline.is_some() || !self.help(&joiner) {
                    return next;
                }
            }
        })?
    }

    /// Offers to run the oldest member that has not started, and returns whether that changed anything.
    fn help(&mut self, joiner: &Joiner) -> bool {
        while let Some(task) = self.first_queued() {
            match task.help(joiner) {
                Help::Progress => return true,
                Help::Later | Help::NotThisThread => return false,
                Help::Taken => self.may_be_queued.start += 1,
            }
        }
        false
    }

    /// The oldest member that has not started. Over all calls it passes over each member once.
    fn first_queued(&mut self) -> Option<&Task> {
        while !self.may_be_queued.is_empty() {
            match self.members.get(&self.may_be_queued.start) {
                Some(Ok(handle)) if handle.task().is_pending() => return Some(handle.task()),
                _ => self.may_be_queued.start += 1,
            }
        }
        None
    }

    /// In no particular order.
    pub(super) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.members.values().flatten().map(TaskHandle::task)
    }

    pub(super) fn cancel_all(&self) {
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_unstable_by_key(|(number, _)| **number);
        cancel_all(members.into_iter().map(|(_, member)| member));
    }
}

/// Goes newest first. Otherwise each thread that a signal frees would start the next in the queue.
pub(super) fn cancel_all<'a, T: 'a>(members: impl DoubleEndedIterator<Item = &'a Member<T>>) {
    for handle in members.rev().flatten() {
        handle.cancel();
    }
}

impl<T> Drop for Batch<T> {
    fn drop(&mut self) {
        self.reports.forget_reader();
        self.cancel_all();
    }
}
