//! Finding pools that wait for each other.
//!
//! Suppose that the workers of pool A wait for room in pool B, and those of B wait for room in A.
//! Neither queue moves again. To prevent that, each worker that sleeps in a wait records it here, as an
//! edge in a graph of pools.
//!
//! A cycle in that graph is not yet a deadlock, since other workers of those pools may be getting on
//! with their tasks. So the waiters in a cycle look again every few milliseconds, for two things:
//!
//! - **A call back.** The task that a worker waits for is itself waiting, perhaps through others, for a
//!   task that is queued in that worker's pool. The worker runs it, as it would in a plain join.
//! - **A deadlock.** Every busy worker of those pools is waiting, and no job is about to start. Then a
//!   worker runs any task of its pool that another waits for, and a submitter stops waiting for room.
//!   `room.rs` has the other reasons for which a submitter stops.
//!
//! A straight pipeline of pools has no cycle, so it keeps its back-pressure, and its waiters just sleep.
//!
//! The rest of the crate uses two things from here: [`block_on_pool`], and [`WaitForRoom`]. In return
//! a pool answers one question, [`Owner::workers_to_wait_for`](super::Owner::workers_to_wait_for).

mod graph;
mod room;

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;
use std::time::Duration;

use graph::{Outlook, Wait, dependencies};
pub(crate) use room::{Progress, WaitForRoom};

use super::cell::Task;
use super::current;
use super::header::PoolId;
use super::owner::{Help, Joiner, WaitingFor};
use crate::sync::{Arc, Mutex, Parker, Time, catch_panic};
use crate::wait::{Deferred, Waiter, block_on, current_parker};

/// A waiter in a cycle looks again after as long as it has waited, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// What a thread waits for.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Task(&'a Task),
    /// The subtasks of the waiting task, all or any of them. This is one of them.
    Subtasks(&'a Task),
    /// Room in the pool, or a state of it.
    Pool(PoolId),
}

/// As [`block_on`], for a wait that only a pool can end. On a worker with no deadline, it ends deadlocks.
///
/// In a wait on the worker's own pool, `poll` may run tasks.
pub(crate) fn block_on_pool<R>(
    goal: Goal<'_>,
    deadline: Option<Time>,
    mut poll: impl FnMut(&Arc<Parker>) -> Poll<R>,
) -> Option<R> {
    let wait = WorkerWait::begin(goal, deadline.is_some(), || Waiter::Thread(current_parker()));
    let (Some(wait), None) = (&wait, deadline) else {
        return block_on(deadline.unwrap_or(Time::NEVER), poll);
    };
    if wait.wait.is_on_own_pool() {
        return block_on(Time::NEVER, |parker| wait.while_running(|| poll(parker)));
    }
    let (parker, joiner) = (current_parker(), Joiner::new(WaitingFor::AnotherPool));
    loop {
        // In this order, a deadlock is believed only if this wait has not ended meanwhile.
        let (outlook, tasks) = wait.tasks_to_run();
        if let Poll::Ready(value) = poll(&parker) {
            return Some(value);
        }
        let help = |task: &Task| wait.while_running(|| task.help(&joiner));
        if !tasks.iter().any(|task| help(task) == Help::Progress) {
            parker.park_until(wait.next_look(outlook));
        }
    }
}

/// One wait of a worker, on its own pool or on another. Dropping it removes it from the graph.
struct WorkerWait {
    wait: Arc<Wait>,
    number: usize,
    began: Time,
}

impl WorkerWait {
    /// Records a wait, if this thread is a worker. If that makes a cycle of pools, the other waiters
    /// that it depends on are woken.
    fn begin(goal: Goal<'_>, has_limit: bool, waiter: impl FnOnce() -> Waiter) -> Option<Self> {
        let me = current::worker()?;
        let (pool, task, own_signal) = match goal {
            Goal::Task(task) => (task.owner().pool()?, Some(task), None),
            Goal::Subtasks(task) => (task.owner().pool()?, Some(task), current::signal()),
            Goal::Pool(pool) => (pool, None, None),
        };
        if pool == me.pool {
            me.become_busy();
        }
        let mut holds = current::addresses_on_stack();
        holds.sort_unstable();
        let wait = Arc::new(Wait {
            edge: (me.pool, pool),
            owner: Arc::clone(&me.owner),
            worker: Rc::as_ptr(&me).addr(),
            waiter: waiter(),
            task: Mutex::new(task.cloned()),
            needed_task: task.map(Task::address),
            needed_signal: own_signal.map(|signal| Arc::as_ptr(&signal).addr()),
            holds,
            is_waiting: AtomicBool::new(!has_limit),
        });
        let number = wait.insert();
        for other in wait.waits_in_cycle() {
            if !other.is_on_own_pool() && !Arc::ptr_eq(&other, &wait) {
                catch_panic(move || Deferred::after(|later| other.waiter.clone().wake(later)));
            }
        }
        Some(Self { wait, number, began: Time::now() })
    }

    /// When to look again, since nothing wakes a waiter when a cycle turns into a deadlock.
    fn next_look(&self, outlook: Outlook) -> Time {
        // Loom has no other workers that could delay a deadlock, and cannot follow an endless loop.
        if outlook == Outlook::NoCycle || cfg!(ebbpool_loom) {
            return Time::NEVER;
        }
        Time::after(Time::now().since(self.began).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
    }

    fn while_running<R>(&self, f: impl FnOnce() -> R) -> R {
        self.wait.is_waiting.store(false, SeqCst);
        let result = f();
        self.wait.is_waiting.store(true, SeqCst);
        result
    }

    /// The queued tasks of this worker's pool that it should run, the safest first.
    fn tasks_to_run(&self) -> (Outlook, Vec<Task>) {
        let waits = self.wait.waits_in_cycle();
        let outlook = Outlook::of(&waits);
        let mut waiting = dependencies(&self.wait, &waits);
        if outlook == Outlook::Deadlock {
            waiting.extend(waits.iter().map(|wait| &**wait));
        }
        let on_own_pool = waiting.into_iter().filter(|wait| wait.edge.1 == self.wait.edge.0);
        let tasks = on_own_pool.filter_map(|wait| wait.task.lock().clone());
        (outlook, tasks.filter(|task| task.is_pending()).collect())
    }
}

impl Drop for WorkerWait {
    fn drop(&mut self) {
        self.wait.is_waiting.store(false, SeqCst);
        let _task = self.wait.task.lock().take();
        self.wait.remove(self.number);
    }
}
