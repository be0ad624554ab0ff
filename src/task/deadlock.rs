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
//!   `scheduler/cycle.rs` has the other reasons for which a submitter stops.
//!
//! A straight pipeline of pools has no cycle, so it keeps its back-pressure, and its waiters just sleep.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use super::cell::Task;
use super::current;
use super::header::{OwnerId, PoolId};
use super::hook_wait::WaitInHook;
use super::owner::{Help, Joiner, Owner, WaitingFor};
use crate::sync::{self, Arc, Parker, Time, catch_panic};
use crate::wait::{Deferred, Waiter, block_on, current_parker};

/// A waiter in a cycle looks again after as long as it has waited, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// The pool whose worker waits, and the pool that it waits for.
type Edge = (PoolId, PoolId);

/// For each edge, its waits by number.
type Graph = BTreeMap<Edge, BTreeMap<u64, Arc<Wait>>>;

struct Wait {
    edge: Edge,
    /// The waiting worker's pool, and a number that tells it from the other workers.
    owner: Arc<dyn Owner>,
    worker: usize,
    /// Woken when a cycle forms.
    waiter: Waiter,
    /// The task that it waits for, if it waits for one. The waiter takes it back when the wait ends.
    task: sync::Mutex<Option<Task>>,
    /// The address of that task.
    needed_task: Option<usize>,
    /// In a wait for subtasks: the address of the waiting task's signal, which each of them holds.
    needed_signal: Option<usize>,
    /// The addresses of the tasks on the worker's stack, and of their parents' signals. Sorted.
    holds: Vec<usize>,
    /// In a wait for any one of several subtasks: how many had started when it last looked. Otherwise 0.
    alternatives: AtomicUsize,
    /// `false` if the wait has a time limit, while the worker runs a task inside it, and after it.
    is_waiting: AtomicBool,
}

impl Wait {
    /// Whether another of its subtasks may end this wait: one that is not waiting, or is about to start.
    fn has_alternative(&self, waits: &[Arc<Wait>]) -> bool {
        let is_own_signal = |address: &&usize| Some(**address) == self.needed_signal;
        let stuck = waits.iter().filter(|wait| wait.is_stuck());
        let stuck_subtasks = || stuck.flat_map(|wait| &wait.holds).filter(is_own_signal).count();
        let of_that_pool = waits.iter().find(|wait| wait.edge.0 == self.edge.1);
        let starts_a_job =
            || of_that_pool.is_some_and(|wait| wait.owner.workers_to_wait_for().is_none());
        let started = self.alternatives.load(SeqCst);
        started > 0 && (started > stuck_subtasks() || starts_a_job())
    }

    /// Whether only a worker can end this wait.
    fn is_stuck(&self) -> bool {
        let ends_by_itself = |task: &Task| {
            task.is_done() || (task.is_pending() && task.owner() == OwnerId::timer_of(self.edge.1))
        };
        self.is_waiting.load(SeqCst) && !self.task.lock().as_ref().is_some_and(ends_by_itself)
    }
}

fn graph() -> MutexGuard<'static, Graph> {
    static GRAPH: Mutex<Graph> = Mutex::new(BTreeMap::new());
    GRAPH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every edge that can be reached from `start`.
fn edges_from(graph: &Graph, start: PoolId) -> BTreeSet<Edge> {
    let mut found = BTreeSet::new();
    let mut pools = vec![start];
    while let Some(pool) = pools.pop() {
        for (&edge, _) in graph.range((pool, PoolId(0))..=(pool, PoolId(u64::MAX))) {
            if found.insert(edge) {
                pools.push(edge.1);
            }
        }
    }
    found
}

/// Whether none of the pools that these waits are for can go on.
fn is_deadlock(waits: &[Arc<Wait>]) -> bool {
    let pools: BTreeSet<PoolId> = waits.iter().map(|wait| wait.edge.1).collect();
    pools.into_iter().all(|pool| {
        let of_pool = || waits.iter().filter(|wait| wait.edge.0 == pool);
        // The count is read first. A wait that is stuck after that was stuck then too.
        let Some(busy) = of_pool().next().and_then(|wait| wait.owner.workers_to_wait_for()) else {
            return false;
        };
        let stuck: BTreeSet<usize> =
            of_pool().filter(|wait| wait.is_stuck()).map(|wait| wait.worker).collect();
        stuck.len() >= busy
    })
}

/// The waits that `first` depends on, directly or through others.
fn dependencies<'a>(first: &'a Wait, waits: &'a [Arc<Wait>]) -> Vec<&'a Wait> {
    let mut others: Vec<&Wait> = waits.iter().map(|wait| &**wait).collect();
    let mut found = if first.has_alternative(waits) { Vec::new() } else { vec![first] };
    let mut visited = 0;
    while let Some(&wait) = found.get(visited) {
        let is_needed = |other: &mut &Wait| {
            let is_held = |address: &usize| other.holds.binary_search(address).is_ok();
            wait.needed_task.iter().chain(&wait.needed_signal).any(is_held)
                && other.is_stuck()
                && !other.has_alternative(waits)
        };
        found.extend(others.extract_if(.., is_needed));
        visited += 1;
    }
    found
}

/// What a worker waits for.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Task(&'a Task),
    /// All the subtasks of the waiting task. This is one of them.
    AllSubtasks(&'a Task),
    /// As `AllSubtasks`, but one is enough.
    AnySubtask(&'a Task),
    /// Room in the pool, or a state of it.
    Pool,
}

/// What a wait finds when it looks at the graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outlook {
    NoCycle,
    Cycle,
    Deadlock,
}

impl Outlook {
    fn of(waits_in_cycle: &[Arc<Wait>]) -> Self {
        match waits_in_cycle {
            [] => Self::NoCycle,
            waits if is_deadlock(waits) => Self::Deadlock,
            _ => Self::Cycle,
        }
    }
}

/// One wait of a worker, on its own pool or on another. Dropping it removes it from the graph.
pub(crate) struct WorkerWait {
    wait: Arc<Wait>,
    number: u64,
    began: Time,
}

impl WorkerWait {
    /// Records a wait for `pool`, if this thread is a worker. If that makes a cycle of pools, the
    /// other waiters that it depends on are woken.
    pub(crate) fn begin(
        pool: PoolId,
        goal: Goal<'_>,
        has_limit: bool,
        waiter: impl FnOnce() -> Waiter,
    ) -> Option<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let me = current::worker()?;
        let (task, own_signal) = match goal {
            Goal::Task(task) => (Some(task), None),
            Goal::AllSubtasks(task) | Goal::AnySubtask(task) => (Some(task), current::signal()),
            Goal::Pool => (None, None),
        };
        let mut holds = current::addresses_on_stack();
        holds.sort_unstable();
        let wait = Arc::new(Wait {
            edge: (me.pool, pool),
            owner: Arc::clone(&me.owner),
            worker: Rc::as_ptr(&me).addr(),
            waiter: waiter(),
            task: sync::Mutex::new(task.cloned()),
            needed_task: task.map(Task::address),
            needed_signal: own_signal.map(|signal| Arc::as_ptr(&signal).addr()),
            holds,
            // Until it has counted them, there may be many.
            alternatives: if matches!(goal, Goal::AnySubtask(_)) { usize::MAX } else { 0 }.into(),
            is_waiting: AtomicBool::new(!has_limit),
        });
        let number = NEXT.fetch_add(1, SeqCst);
        graph().entry(wait.edge).or_default().insert(number, Arc::clone(&wait));

        let recorded = Self { wait, number, began: Time::now() };
        for other in recorded.waits_in_cycle() {
            if other.edge.0 != other.edge.1 && !Arc::ptr_eq(&other, &recorded.wait) {
                catch_panic(move || Deferred::after(|later| other.waiter.clone().wake(later)));
            }
        }
        Some(recorded)
    }

    pub(crate) fn outlook(&self) -> Outlook {
        Outlook::of(&self.waits_in_cycle())
    }

    /// When to look again, since nothing wakes a waiter when a cycle turns into a deadlock.
    pub(crate) fn next_look(&self, outlook: Outlook) -> Time {
        // Loom has no other workers that could delay a deadlock, and cannot follow an endless loop.
        if outlook == Outlook::NoCycle || cfg!(ebbpool_loom) {
            return Time::NEVER;
        }
        Time::after(Time::now().since(self.began).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
    }

    /// As [`block_on`], for a thread that may have recorded its wait. With no deadline it ends deadlocks.
    ///
    /// In a wait on the worker's own pool, `poll` may run tasks.
    pub(crate) fn block_on<R>(
        wait: Option<Self>,
        deadline: Option<Time>,
        poll: impl FnMut(&Arc<Parker>) -> Poll<R>,
    ) -> Option<R> {
        Self::block_on_any(wait, deadline, || 0, poll)
    }

    /// As [`Self::block_on`], for [`Goal::AnySubtask`]. `count_started` counts the subtasks that have started.
    pub(crate) fn block_on_any<R>(
        wait: Option<Self>,
        deadline: Option<Time>,
        count_started: impl Fn() -> usize,
        mut poll: impl FnMut(&Arc<Parker>) -> Poll<R>,
    ) -> Option<R> {
        let (Some(wait), None) = (&wait, deadline) else {
            return block_on(deadline.unwrap_or(Time::NEVER), poll);
        };
        if wait.wait.edge.0 == wait.wait.edge.1 {
            let me = current::worker();
            let _in_hook = me.as_deref().and_then(WaitInHook::begin);
            return block_on(Time::NEVER, |parker| wait.while_running(|| poll(parker)));
        }
        let (parker, joiner) = (current_parker(), Joiner::new(WaitingFor::AnotherPool));
        loop {
            // In this order, a deadlock is believed only if this wait has not ended meanwhile.
            let (outlook, tasks) = wait.tasks_to_run(&count_started);
            if let Poll::Ready(value) = poll(&parker) {
                return Some(value);
            }
            let help = |task: &Task| wait.while_running(|| task.help(&joiner));
            if !tasks.iter().any(|task| help(task) == Help::Progress) {
                parker.park_until(wait.next_look(outlook));
            }
        }
    }

    fn while_running<R>(&self, f: impl FnOnce() -> R) -> R {
        self.wait.is_waiting.store(false, SeqCst);
        let result = f();
        self.wait.is_waiting.store(true, SeqCst);
        result
    }

    /// The queued tasks of this worker's pool that it should run, the safest first.
    fn tasks_to_run(&self, count_started: impl Fn() -> usize) -> (Outlook, Vec<Task>) {
        let waits = self.waits_in_cycle();
        let outlook = Outlook::of(&waits);
        if outlook != Outlook::NoCycle {
            self.wait.alternatives.store(count_started(), SeqCst);
        }
        let mut waiting = dependencies(&self.wait, &waits);
        if outlook == Outlook::Deadlock {
            waiting.extend(waits.iter().map(|wait| &**wait));
        }
        let on_own_pool = waiting.into_iter().filter(|wait| wait.edge.1 == self.wait.edge.0);
        let tasks = on_own_pool.filter_map(|wait| wait.task.lock().clone());
        (outlook, tasks.filter(|task| task.is_pending()).collect())
    }

    /// If this wait is part of a cycle of several pools: all the waits that it may depend on.
    fn waits_in_cycle(&self) -> Vec<Arc<Wait>> {
        let edge = self.wait.edge;
        if edge.0 == edge.1 {
            return Vec::new();
        }
        let graph = graph();
        let edges = edges_from(&graph, edge.1);
        if !edges.contains(&edge) {
            return Vec::new();
        }
        edges.into_iter().flat_map(|edge| graph[&edge].values().cloned()).collect()
    }
}

impl Drop for WorkerWait {
    fn drop(&mut self) {
        self.wait.is_waiting.store(false, SeqCst);
        let _task = self.wait.task.lock().take();
        let mut graph = graph();
        let Some(waits) = graph.get_mut(&self.wait.edge) else { return };
        waits.remove(&self.number);
        if waits.is_empty() {
            graph.remove(&self.wait.edge);
        }
    }
}
