//! The graph itself: which pool waits for which, and what follows from that.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use slab::Slab;

use crate::sync::{self, Arc};
use crate::task::{Owner, OwnerId, PoolId, Task};
use crate::wait::Waiter;

/// The pool whose worker waits, and the pool that it waits for.
type Edge = (PoolId, PoolId);

/// For each edge, its waits by number.
type Graph = BTreeMap<Edge, Slab<Arc<Wait>>>;

pub(super) struct Wait {
    pub(super) edge: Edge,
    /// The waiting worker's pool, and a number that tells it from the other workers.
    pub(super) owner: Arc<dyn Owner>,
    pub(super) worker: usize,
    /// Woken when a cycle forms.
    pub(super) waiter: Waiter,
    /// The task that it waits for, if it waits for one. The waiter takes it back when the wait ends.
    pub(super) task: sync::Mutex<Option<Task>>,
    /// The address of that task.
    pub(super) needed_task: Option<usize>,
    /// In a wait for subtasks: the address of the waiting task's signal, which each of them holds.
    pub(super) needed_signal: Option<usize>,
    /// The addresses of the tasks on the worker's stack, and of their parents' signals. Sorted.
    pub(super) holds: Vec<usize>,
    /// `false` if the wait has a time limit, while the worker runs a task inside it, and after it.
    pub(super) is_waiting: AtomicBool,
}

impl Wait {
    /// Adds it to the graph, and gives the number by which to remove it.
    pub(super) fn insert(self: &Arc<Self>) -> usize {
        graph().entry(self.edge).or_default().insert(Arc::clone(self))
    }

    pub(super) fn remove(&self, number: usize) {
        let mut graph = graph();
        let Some(waits) = graph.get_mut(&self.edge) else { return };
        waits.remove(number);
        if waits.is_empty() {
            graph.remove(&self.edge);
        }
    }

    pub(super) fn is_on_own_pool(&self) -> bool {
        self.edge.0 == self.edge.1
    }

    /// If this wait is part of a cycle of several pools: all the waits that it may depend on.
    pub(super) fn waits_in_cycle(&self) -> Vec<Arc<Wait>> {
        if self.is_on_own_pool() {
            return Vec::new();
        }
        let graph = graph();
        let edges = edges_from(&graph, self.edge.1);
        if !edges.contains(&self.edge) {
            return Vec::new();
        }
        edges
            .into_iter()
            .flat_map(|edge| graph[&edge].iter().map(|(_, wait)| Arc::clone(wait)))
            .collect()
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
fn edges_from(graph: &Graph, start: PoolId) -> Vec<Edge> {
    let (mut found, mut pools, mut seen) = (Vec::new(), vec![start], HashSet::default());
    while let Some(pool) = pools.pop() {
        if seen.insert(pool.0) {
            for (&edge, _) in graph.range((pool, PoolId(0))..=(pool, PoolId(u64::MAX))) {
                found.push(edge);
                pools.push(edge.1);
            }
        }
    }
    found
}

/// Whether none of the pools that these waits are for can go on.
fn is_deadlock(waits: &[Arc<Wait>]) -> bool {
    let mut seen = HashSet::default();
    waits.iter().map(|wait| wait.edge.1).filter(|pool| seen.insert(pool.0)).all(|pool| {
        let of_pool = || waits.iter().filter(|wait| wait.edge.0 == pool);
        // The count is read first. A wait that is stuck after that was stuck then too.
        let Some(busy) = of_pool().next().and_then(|wait| wait.owner.workers_to_wait_for()) else {
            return false;
        };
        let mut stuck = HashSet::default();
        of_pool().filter(|wait| wait.is_stuck() && stuck.insert(wait.worker as u64)).count() >= busy
    })
}

/// The waits that `first` depends on, directly or through others.
pub(super) fn dependencies<'a>(first: &'a Wait, waits: &'a [Arc<Wait>]) -> Vec<&'a Wait> {
    let mut others: Vec<&Wait> = waits.iter().map(|wait| &**wait).collect();
    let mut found = vec![first];
    let mut visited = 0;
    while let Some(&wait) = found.get(visited) {
        let is_needed = |other: &mut &Wait| {
            let is_held = |address: &usize| other.holds.binary_search(address).is_ok();
            wait.needed_task.iter().chain(&wait.needed_signal).any(is_held) && other.is_stuck()
        };
        found.extend(others.extract_if(.., is_needed));
        visited += 1;
    }
    found
}

/// What a wait finds when it looks at the graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outlook {
    NoCycle,
    Cycle,
    Deadlock,
}

impl Outlook {
    pub(super) fn of(waits_in_cycle: &[Arc<Wait>]) -> Self {
        match waits_in_cycle {
            [] => Self::NoCycle,
            waits if is_deadlock(waits) => Self::Deadlock,
            _ => Self::Cycle,
        }
    }
}
