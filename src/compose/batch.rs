//! Tasks whose results are taken in the order in which they come: the base of groups, maps and invokes.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Poll, Waker, ready};
use std::time::Duration;
use std::{iter, mem};

use foldhash::HashMap;

use crate::error::JoinError;
use crate::storage::Closure;
use crate::sync::{Arc, Parker, SpinLock, Time};
use crate::task::{
    Goal, Help, Joiner, Task, TaskHandle, WaitingFor, WorkerWait, count_ready_result, current,
    spin_briefly,
};
use crate::wait::{Deferred, Stage, Waiter, block_on};

const KEPT_CAPACITY: usize = 4096;

/// A task, or the reason why the pool has no such task.
pub(super) type Member<T> = Result<TaskHandle<T>, JoinError>;

/// A task's number, and its result.
pub(super) type Numbered<T> = (u64, Result<T, JoinError>);

/// Dropping it cancels what is left.
pub(super) struct Batch<T> {
    /// The members whose results have not been taken, by number. Numbers count from 0.
    members: HashMap<u64, Member<T>>,
    added: u64,
    /// The members that may still be queued: a range of numbers for each lane, oldest first. Never empty.
    queued: VecDeque<Range<u64>>,
    /// Numbers that were taken from `reports`, in order.
    resolved: VecDeque<u64>,
    reports: Arc<Reports>,
    /// Whether a future has waited for a result. Then a report may call a waker, which is user code.
    is_awaited: bool,
}

/// Where the members report that they have resolved.
#[derive(Default)]
struct Reports {
    inner: SpinLock<Reported>,
    /// A copy of the length of `numbers`, so that the reader can spin with no lock.
    count: AtomicUsize,
}

#[derive(Default)]
struct Reported {
    numbers: VecDeque<u64>,
    /// The reader, and how many numbers it waits for.
    waiter: Option<(Waiter, usize)>,
}

impl Reports {
    fn report(&self, number: u64) {
        let mut inner = self.inner.lock();
        inner.numbers.push_back(number);
        let count = inner.numbers.len();
        self.count.store(count, Relaxed);
        let waiter = inner.waiter.take_if(|(_, wanted)| count >= *wanted);
        drop(inner);
        if let Some((waiter, _)) = waiter {
            Deferred::after(|deferred| waiter.wake(deferred));
        }
    }

    fn count(&self) -> usize {
        self.count.load(Relaxed)
    }
}

impl<T> Batch<T> {
    pub(super) fn new() -> Self {
        let (members, resolved, reports) = Default::default();
        let queued = iter::once(0..0).collect();
        Self { members, added: 0, queued, resolved, reports, is_awaited: false }
    }

    /// Says that the members from now on are in another lane.
    pub(super) fn change_lane(&mut self) {
        // Drops the ranges that have no member left, so that they cannot pile up.
        if self.queued.len() > 2 * self.members.len() {
            let members = &self.members;
            self.queued.retain_mut(|numbers| {
                numbers.start =
                    numbers.clone().find(|n| members.contains_key(n)).unwrap_or(numbers.end);
                numbers.start < numbers.end
            });
        }
        self.queued.push_back(self.added..self.added);
    }

    /// How many results have yet to be taken.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    pub(super) fn add(&mut self, member: Member<T>) {
        let number = self.added;
        match &member {
            Ok(handle) => {
                if self.is_awaited {
                    handle.task().mark_awaited();
                }
                let reports = Arc::clone(&self.reports);
                handle
                    .task()
                    .call_when_done(Stage::Wake, Closure::new(move || reports.report(number)));
            }
            Err(_) => self.reports.report(number),
        }
        self.members.insert(number, member);
        self.added += 1;
        self.queued.back_mut().expect("it is never empty").end = self.added;
    }

    /// Whether a result can be taken with no wait.
    pub(super) fn has_result(&self) -> bool {
        !self.resolved.is_empty() || self.reports.count() > 0
    }

    /// Ready if a result is in. If none is, the waiter is woken by the next.
    pub(super) fn poll_any(&mut self, waiter: impl FnOnce() -> Option<Waiter>) -> Poll<()> {
        if !self.resolved.is_empty() {
            return Poll::Ready(());
        }
        let waiter = if self.has_result() { None } else { waiter() };
        self.poll_reports(1, waiter)
    }

    /// Waits until `wanted` results are in, or for `timeout`. Call it only if there is no result.
    pub(super) fn wait_for_many(&mut self, wanted: usize, timeout: Duration) {
        if !spin_briefly(|| self.reports.count() >= wanted) {
            let poll = |parker: &Arc<Parker>| {
                self.poll_reports(wanted, Some(Waiter::Thread(Arc::clone(parker))))
            };
            block_on(Time::after(timeout), poll);
        }
    }

    /// Moves the reports to `resolved`, which is empty, if there are as many as `wanted`.
    fn poll_reports(&mut self, wanted: usize, waiter: Option<Waiter>) -> Poll<()> {
        let mut inner = self.reports.inner.lock();
        if inner.numbers.len() >= wanted {
            mem::swap(&mut inner.numbers, &mut self.resolved);
            self.reports.count.store(0, Relaxed);
            drop(inner);
            return Poll::Ready(());
        }
        let replaced = mem::replace(&mut inner.waiter, waiter.map(|waiter| (waiter, wanted)));
        drop(inner);
        drop(replaced);
        Poll::Pending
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

    pub(super) fn poll_next_async(&mut self, waker: &Waker) -> Poll<Option<Numbered<T>>> {
        if !mem::replace(&mut self.is_awaited, true) {
            self.tasks().for_each(|task| task.mark_awaited());
        }
        self.poll_next(|| Some(Waiter::Future(waker.clone())))
    }

    /// Waits for the next result. With no deadline, a worker may run queued members rather than wait.
    ///
    /// It is `None` if the batch is empty, or the deadline has passed.
    pub(super) fn next(&mut self, deadline: Option<Time>) -> Option<Numbered<T>> {
        if self.has_result() {
            count_ready_result();
        }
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
        let record = |task: &Task| task.record_wait(Goal::AnySubtask(task), deadline.is_some());
        let wait = match self.first_queued(0) {
            Some(task) => record(task),
            None => self.tasks().next().and_then(record),
        };
        let batch = RefCell::new(self);
        let count_started = || batch.borrow().tasks().filter(|task| !task.is_pending()).count();
        WorkerWait::block_on_any(wait, deadline, count_started, |parker| {
            let mut batch = batch.borrow_mut();
            loop {
                let next = batch.poll_next(|| Some(Waiter::Thread(Arc::clone(parker))));
                if next.is_ready() || deadline.is_some() || !batch.help(&joiner) {
                    return next;
                }
            }
        })?
    }

    /// Offers to run the oldest member that can start, and returns whether that changed anything.
    fn help(&mut self, joiner: &Joiner) -> bool {
        let mut index = 0;
        while let Some(task) = self.first_queued(index) {
            match task.help(joiner) {
                Help::Progress => return true,
                Help::Later | Help::NotThisThread => return false,
                Help::WaitsInLane => index += 1,
                Help::Taken => self.queued[index].start += 1,
            }
        }
        false
    }

    /// The oldest member that has not started, from this index of `queued` on. It is then at that index.
    ///
    /// Over all calls it passes over each member once.
    fn first_queued(&mut self, index: usize) -> Option<&Task> {
        let task = |number| self.members.get(&number)?.as_ref().ok().map(TaskHandle::task);
        loop {
            let is_last = index + 1 == self.queued.len();
            let numbers = self.queued.get_mut(index)?;
            if numbers.start < numbers.end {
                match task(numbers.start).filter(|task| task.is_pending()) {
                    Some(task) => return Some(task),
                    None => numbers.start += 1,
                }
            } else if is_last {
                return None;
            } else {
                self.queued.remove(index);
            }
        }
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
        self.cancel_all();
    }
}
