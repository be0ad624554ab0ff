//! Workloads that are the same for every pool.

use super::setup::started;
use crate::jvm;
use crate::machine::workers;
use crate::pools::{
    Blocking, BoundedPool, Channel, Ebbpool, Pool, Rayon, RustyPool, Threadpool, Tokio,
};
use crate::workload::{Sample, Workload};

/// The capacity of a bounded queue in the workloads. It is also ebbpool's default.
pub const CAPACITY: usize = 1024;

/// A measurement that needs only the [`Pool`] trait.
pub trait Scenario: Copy + Sync + 'static {
    fn threads(self) -> usize {
        workers()
    }

    /// Measures a pool whose threads have all started.
    fn measure<P: Pool>(self, pool: &P) -> Sample;
    /// The method of `Bench.java` that does the same, and its arguments.
    fn jdk_request(self) -> String;
}

impl Workload {
    /// Enters every general pool, with an unbounded queue.
    pub fn unbounded_pools(self, scenario: impl Scenario) -> Self {
        self.pool(scenario, Ebbpool::unbounded)
            .pool(scenario, Channel::unbounded)
            .pool(scenario, Threadpool::unbounded)
            .pool(scenario, RustyPool::unbounded)
            .pool(scenario, Rayon::unbounded)
            .pool(scenario, Tokio::unbounded)
            .pool(scenario, Blocking::unbounded)
            .jdk(scenario, &jvm::GENERAL, 0)
    }

    /// Enters the pools that can make a submitter wait for room.
    pub fn bounded_pools(self, scenario: impl Scenario, capacity: usize) -> Self {
        self.pool(scenario, move |threads| Ebbpool::bounded(threads, capacity))
            .pool(scenario, move |threads| Channel::bounded(threads, capacity))
            .jdk(scenario, &[jvm::ARRAY, jvm::LINKED], capacity)
    }

    fn pool<P: Pool>(
        self,
        scenario: impl Scenario,
        new: impl Fn(usize) -> P + Sync + 'static,
    ) -> Self {
        self.entry(P::NAME, move || scenario.measure(&started(&new, scenario.threads())))
    }

    fn jdk(self, scenario: impl Scenario, pools: &[&'static str], capacity: usize) -> Self {
        self.jdk_entries(pools, scenario.threads(), capacity, &scenario.jdk_request())
    }
}
