//! The description of a workload: what it is called, what it reports, and who takes part.

/// The contender that every other is compared with.
pub const EBBPOOL: &str = "ebbpool";
/// ebbpool in a flood of tasks with no option. It shows what an option costs, and is not a peer.
pub const PLAIN: &str = "plain";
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
    pub background: Background,
    pub max_rounds: usize,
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

/// What else runs while a contender is measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Background {
    Nothing,
    BusyProcesses,
    /// For a workload that counts something, and times nothing.
    OtherContenders,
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
            background: Background::Nothing,
            max_rounds: usize::MAX,
            needs_features: false,
        }
    }

    /// A workload that reports the mean time for a task.
    pub fn per_task(name: &'static str, about: impl Into<String>) -> Self {
        Self::new(name, about, &["ns a task"])
    }

    pub fn beside_busy_processes(self) -> Self {
        Self { background: Background::BusyProcesses, ..self }
    }

    /// For a workload that counts, and times nothing. Its result hardly varies, so one round is
    /// enough, and its contenders can run at the same time.
    pub fn untimed(self) -> Self {
        Self { background: Background::OtherContenders, max_rounds: 1, ..self }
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
