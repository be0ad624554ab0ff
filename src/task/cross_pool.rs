//! Finding pools that wait for each other.
//!
//! Suppose that the workers of pool A wait for room in pool B, and those of B wait for room in A.
//! Neither queue moves again. To prevent that, each wait of a worker on another pool is recorded
//! here, as an edge in a graph of pools. A wait that is part of a cycle is ended in one of two ways:
//!
//! - A submitter stops waiting for room, and its task is queued beyond the capacity.
//! - A worker that waits for a task runs the tasks of its own pool that the others wait for.
//!
//! A straight pipeline of pools has no cycle, so it keeps its back-pressure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::cell::Task;
use super::current;
use super::header::PoolId;
use crate::sync::{Arc, catch_panic, drop_guarded};
use crate::wait::{Deferred, Waiter};

/// The pool whose worker waits, and the pool that it waits for.
type Edge = (PoolId, PoolId);

/// For each edge, its waits by number.
type Graph = BTreeMap<Edge, BTreeMap<u64, Arc<Wait>>>;

struct Wait {
    /// Woken when a cycle forms.
    waiter: Waiter,
    /// The task that it waits for, if it waits for one.
    task: Option<Task>,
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

/// Whether this thread is a worker of a pool that `pool` waits for, directly or through others.
pub(crate) fn would_make_cycle(pool: PoolId) -> bool {
    current::worker()
        .is_some_and(|me| edges_from(&graph(), pool).iter().any(|edge| edge.1 == me.pool))
}

/// One wait of a worker on another pool. Dropping it removes it from the graph.
pub(crate) struct CrossPoolWait {
    edge: Edge,
    number: u64,
}

impl CrossPoolWait {
    /// Records a wait for `pool`, if this thread is a worker of another pool. If that makes a cycle,
    /// all the waiters that it depends on are woken, this one too.
    pub(crate) fn begin(
        pool: PoolId,
        task: Option<&Task>,
        waiter: impl FnOnce() -> Waiter,
    ) -> Option<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let me = current::worker().filter(|me| me.pool != pool)?;
        let (edge, number) = ((me.pool, pool), NEXT.fetch_add(1, Relaxed));
        let wait = Arc::new(Wait { waiter: waiter(), task: task.cloned() });
        graph().entry(edge).or_default().insert(number, wait);

        let recorded = Self { edge, number };
        for wait in recorded.waits_in_cycle(|_| true) {
            catch_panic(move || Deferred::after(|deferred| wait.waiter.clone().wake(deferred)));
        }
        Some(recorded)
    }

    /// The tasks of this worker's own pool that this wait depends on.
    pub(super) fn tasks_in_cycle(&self) -> Vec<Task> {
        let waits = self.waits_in_cycle(|edge| edge.1 == self.edge.0);
        waits.iter().filter_map(|wait| wait.task.clone()).collect()
    }

    /// If this wait is part of a cycle: the waits that it depends on, along the `wanted` edges.
    fn waits_in_cycle(&self, wanted: impl Fn(&Edge) -> bool) -> Vec<Arc<Wait>> {
        let graph = graph();
        let edges = edges_from(&graph, self.edge.1);
        if !edges.contains(&self.edge) {
            return Vec::new();
        }
        edges.into_iter().filter(wanted).flat_map(|edge| graph[&edge].values().cloned()).collect()
    }
}

impl Drop for CrossPoolWait {
    fn drop(&mut self) {
        let mut graph = graph();
        let Some(waits) = graph.get_mut(&self.edge) else { return };
        let wait = waits.remove(&self.number);
        if waits.is_empty() {
            graph.remove(&self.edge);
        }
        drop(graph);
        drop_guarded(wait);
    }
}
