//! What is measured. Each family of workloads is a module, listed in [`all`].
//!
//! A workload that any pool can do implements [`Scenario`]. One that needs more than the [`Pool`]
//! trait gives each contender a closure, with [`Workload::entry`]. Either way its tasks must record
//! themselves in [`tally`](crate::tally).

mod awaited;
mod flood;
mod keys;
mod latency;
mod memory;
#[cfg(feature = "options")]
mod options;
mod quiet;
mod results;
mod scale;
mod scope;
mod steps;
mod timers;
mod work;

use std::thread;

use crate::jvm;
use crate::pools::{
    Blocking, BoundedPool, Crossbeam, Ebbpool, Pool, Rayon, RustyPool, Threadpool, Tokio,
};
use crate::runner::Sample;
use crate::target::Target;

/// Whether ebbpool is built with its features. Such a build measures only what each option costs.
pub const OPTIONS: bool = cfg!(feature = "options");
/// The contender that an option is measured against.
pub const PLAIN: &str = "plain";

pub fn all() -> Vec<Workload> {
    #[cfg(feature = "options")]
    if OPTIONS {
        return options::workloads();
    }
    let families = [
        flood::workloads,
        results::workloads,
        latency::workloads,
        scope::workloads,
        awaited::workloads,
        timers::workloads,
        keys::workloads,
        work::workloads,
        quiet::workloads,
        memory::workloads,
        scale::workloads,
    ];
    families.iter().flat_map(|family| family()).collect()
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// A thread count for two cores, scaled up to this machine.
fn scaled(threads: usize) -> usize {
    threads * cores().max(2) / 2
}

/// A measurement that is the same for every pool.
trait Scenario: Copy + Sync + 'static {
    fn threads(self) -> usize;
    /// Measures a pool whose threads have all started.
    fn measure<P: Pool>(self, pool: &P) -> Sample;
    /// The method of `Bench.java` that does the same, and its arguments.
    fn jdk_request(self) -> String;
}

pub struct Workload {
    pub name: &'static str,
    pub about: String,
    pub metrics: Vec<Metric>,
    pub entries: Vec<Entry>,
    pub company: Company,
    pub most_rounds: usize,
}

/// One of the values in a sample, and so one row of the tables.
pub struct Metric {
    pub unit: &'static str,
    pub targets: Vec<Target>,
}

/// One contender's way to do a workload.
pub struct Entry {
    pub contender: &'static str,
    pub run: Run,
}

pub enum Run {
    Rust(Box<dyn Fn() -> Sample + Sync>),
    Jdk(String),
}

/// What else runs while a contender is measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Company {
    Nothing,
    BusyProcesses,
    /// The other contenders: the workload counts something, and times nothing.
    EachOther,
}

impl Entry {
    pub fn is_jdk(&self) -> bool {
        matches!(self.run, Run::Jdk(_))
    }
}

impl Workload {
    pub fn contenders(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.contender)
    }

    fn new(name: &'static str, about: impl Into<String>) -> Self {
        Self {
            name,
            about: about.into(),
            metrics: Vec::new(),
            entries: Vec::new(),
            company: Company::Nothing,
            most_rounds: usize::MAX,
        }
    }

    /// Describes the next value of each sample.
    fn metric(mut self, unit: &'static str, targets: &[Target]) -> Self {
        let targets = targets.to_vec();
        self.metrics.push(Metric { unit, targets });
        self
    }

    fn beside(self, company: Company) -> Self {
        Self { company, ..self }
    }

    /// For a workload whose samples take seconds.
    fn rounds_at_most(self, most_rounds: usize) -> Self {
        Self { most_rounds, ..self }
    }

    fn entry(mut self, contender: &'static str, run: impl Fn() -> Sample + Sync + 'static) -> Self {
        let run = Run::Rust(Box::new(run));
        self.entries.push(Entry { contender, run });
        self
    }

    /// Enters every pool, with an unbounded queue.
    fn unbounded_pools(self, scenario: impl Scenario) -> Self {
        self.pool(scenario, Ebbpool::unbounded)
            .pool(scenario, Crossbeam::unbounded)
            .pool(scenario, Threadpool::unbounded)
            .pool(scenario, RustyPool::unbounded)
            .pool(scenario, Rayon::unbounded)
            .pool(scenario, Tokio::unbounded)
            .pool(scenario, Blocking::unbounded)
            .jdk(scenario, &[jvm::ARRAY, jvm::LINKED, jvm::FORK_JOIN], 0)
    }

    /// Enters the pools that can make a submitter wait for room.
    fn bounded_pools(self, scenario: impl Scenario, capacity: usize) -> Self {
        self.pool(scenario, move |n| Ebbpool::bounded(n, capacity))
            .pool(scenario, move |n| Crossbeam::bounded(n, capacity))
            .jdk(scenario, &[jvm::ARRAY, jvm::LINKED], capacity)
    }

    fn pool<P: Pool>(
        self,
        scenario: impl Scenario,
        new: impl Fn(usize) -> P + Sync + 'static,
    ) -> Self {
        self.entry(P::NAME, move || scenario.measure(&steps::started(&new, scenario.threads())))
    }

    /// A capacity of 0 stands for an unbounded queue.
    fn jdk(self, scenario: impl Scenario, pools: &[&'static str], capacity: usize) -> Self {
        self.jdk_entries(pools, scenario.threads(), capacity, &scenario.jdk_request())
    }

    fn jdk_entries(
        mut self,
        pools: &[&'static str],
        threads: usize,
        capacity: usize,
        request: &str,
    ) -> Self {
        self.entries.extend(pools.iter().map(|&contender| Entry {
            contender,
            run: Run::Jdk(format!("{threads} {capacity} {request}")),
        }));
        self
    }
}
