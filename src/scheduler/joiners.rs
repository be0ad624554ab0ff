//! The workers that wait for a queued task, and cannot run it yet.

use std::collections::BTreeMap;
use std::mem;

use crate::task::{Job, Lane, Task};
use crate::wait::{Deferred, WaitList, Waiter, current_parker};

#[derive(Default)]
pub(super) struct Joiners {
    /// Those that leave a ready job to another thread, or wait for the end of a pause.
    of_ready_jobs: WaitList,
    /// Those whose task waits for a turn. One that is sure to run its task is listed by that task's address.
    by_lane: BTreeMap<Lane, WaitList>,
}

impl Joiners {
    /// Lists the current thread.
    pub(super) fn wait_for_change(&mut self) {
        self.of_ready_jobs.insert_current_thread();
    }

    /// Lists the current thread. It names its task only if it will surely run that as soon as it can.
    pub(super) fn wait_in(&mut self, lane: Lane, task: Option<&Task>, deferred: &mut Deferred) {
        let list = self.by_lane.entry(lane).or_default();
        match task {
            Some(task) => list.insert(entry(task), Waiter::Thread(current_parker()), deferred),
            None => list.insert_current_thread(),
        }
    }

    /// The joiner of this task is about to run an earlier job of the lane, so nobody may count on it.
    pub(super) fn stop_waiting_in(&mut self, lane: Lane, task: &Task, deferred: &mut Deferred) {
        if let Some(list) = self.by_lane.get_mut(&lane) {
            list.remove(entry(task), deferred);
            if list.is_empty() {
                self.by_lane.remove(&lane);
            }
        }
    }

    /// Call it when a job of this lane has become ready, or with `None` when one was removed.
    ///
    /// Any joiner of the lane could run a ready job. But if one waits for that very job, only it is woken.
    #[inline]
    pub(super) fn wake_in(&mut self, lane: Lane, ready: Option<&Job>, deferred: &mut Deferred) {
        let Some(list) = self.by_lane.get_mut(&lane) else { return };
        if !ready.and_then(Job::task).is_some_and(|task| list.wake(entry(task), deferred)) {
            list.wake_all(deferred);
        }
        if list.is_empty() {
            self.by_lane.remove(&lane);
        }
    }

    /// Call it when the ready jobs or the free threads have changed.
    pub(super) fn wake_ready(&mut self, deferred: &mut Deferred) {
        self.of_ready_jobs.wake_all(deferred);
    }

    pub(super) fn wake_all(&mut self, deferred: &mut Deferred) {
        self.wake_ready(deferred);
        mem::take(&mut self.by_lane).values_mut().for_each(|list| list.wake_all(deferred));
    }
}

fn entry(task: &Task) -> u64 {
    task.address() as u64
}
