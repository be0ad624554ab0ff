//! The description of a workload: what it is called, what it reports, and who takes part.

/// The contender that every other is compared with.
pub const EBBPOOL: &str = "ebbpool";
/// ebbpool in a flood of tasks with no option. It shows what an option costs, and is not a peer.
pub const PLAIN: &str = "plain";
/// The same work with no pool, which shows how little time a pool could take. It is not a peer.
pub const NO_POOL: &str = "no pool";
/// ebbpool, if its user gives each task many items. It is no peer, and does not count for the lead.
pub const IN_CHUNKS: &str = "in chunks";
/// ebbpool in the binary that `--against` names.
pub const OTHER_BUILD: &str = "other build";

/// One measurement of one contender: a value for each of the workload's units.
pub type Sample = Vec<f64>;

pub struct Workload {
    pub name: &'static str,
    /// A few words for a user of the library. They label the workload in the docs.
    pub about: String,
    /// One for each value in a sample, and so for each row of the tables.
    pub units: Vec<String>,
    pub entries: Vec<Entry>,
    /// Whether it is a real job, with a wall time and a CPU time.
    pub is_job: bool,
    /// Whether ebbpool must be built with its cargo features.
    pub needs_features: bool,
}

/// One contender's way to do a workload.
pub struct Entry {
    pub contender: &'static str,
    pub run: Run,
}

pub enum Run {
    Rust(Box<dyn Fn() -> Sample + Sync>),
    /// A request for `Bench.java`.
    Jdk(String),
    OtherBuild,
}

impl Entry {
    pub fn is_jdk(&self) -> bool {
        matches!(self.run, Run::Jdk(_))
    }
}

impl Workload {
    pub fn new(name: &'static str, about: impl Into<String>, units: &[&str]) -> Self {
        Self {
            name,
            about: about.into(),
            units: units.iter().map(|&unit| unit.into()).collect(),
            entries: Vec::new(),
            is_job: false,
            needs_features: false,
        }
    }

    /// A workload that reports the mean time for a task.
    pub fn per_task(name: &'static str, about: impl Into<String>) -> Self {
        Self::new(name, about, &["ns a task"])
    }

    pub fn with_features(self) -> Self {
        Self { needs_features: true, ..self }
    }

    pub fn entry(
        mut self,
        contender: &'static str,
        measure: impl Fn() -> Sample + Sync + 'static,
    ) -> Self {
        self.entries.push(Entry { contender, run: Run::Rust(Box::new(measure)) });
        self
    }

    /// Enters pools of the JDK. A capacity of 0 stands for an unbounded queue.
    pub fn jdk_entries(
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

    pub fn contenders(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.contender)
    }
}
