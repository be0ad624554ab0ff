//! The description of a scenario, and of the runs that measure it. Times are in seconds.

use serde::{Deserialize, Serialize};

use super::contender::Contender;
use super::load::Load;
use super::task::Step;
use crate::machine::cores;

/// tokio's default limit on blocking threads. `Pool::auto` gets the same.
const MAX_THREADS: usize = 512;
/// The longest that tokio is measured for.
const TOKIO_SECS: f64 = 4.0;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    pub purpose: Purpose,
    pub phases: Vec<Phase>,
    pub load: Load,
    pub max_threads: usize,
    pub max_wait: Option<f64>,
    pub is_noisy: bool,
    /// Whether a thread for each core and tokio take part.
    pub has_rivals: bool,
    /// The time for every pool but `auto`, in each phase.
    pub short: Window,
}

/// Which of the tables of throughput shows a scenario.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// The controller was designed with these in view.
    Standard,
    /// It was not designed with these in view.
    Unseen,
    /// It measures something other than throughput.
    Special,
}

/// A time in which every task is of one kind.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub task: Vec<Step>,
    pub secs: f64,
    /// The fixed sizes to try.
    pub sizes: Vec<usize>,
}

/// A warm-up, and the measured time that follows it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub warm_up: f64,
    pub secs: f64,
}

/// One run, which has a process of its own.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub scenario: Scenario,
    pub contender: Contender,
    pub window: Window,
}

impl Phase {
    pub fn new(name: &str, task: &[Step], secs: f64, sizes: &[usize]) -> Self {
        Self { name: name.into(), task: task.into(), secs, sizes: sizes.into() }
    }
}

impl Window {
    pub fn end(self) -> f64 {
        self.warm_up + self.secs
    }
}

impl Scenario {
    pub fn new(name: &str, task: &[Step], secs: f64, sizes: &[usize]) -> Self {
        Self::in_phases(name, vec![Phase::new(name, task, secs, sizes)])
    }

    pub fn in_phases(name: &str, phases: Vec<Phase>) -> Self {
        Self {
            name: name.into(),
            purpose: Purpose::Standard,
            phases,
            load: Load::Closed,
            max_threads: MAX_THREADS,
            max_wait: None,
            is_noisy: false,
            has_rivals: true,
            short: Window { warm_up: 0.2, secs: 0.6 },
        }
    }

    pub fn load(self, load: Load) -> Self {
        Self { load, ..self }
    }

    pub fn short(self, warm_up: f64, secs: f64) -> Self {
        Self { short: Window { warm_up, secs }, ..self }
    }

    pub fn secs(&self) -> f64 {
        self.phases.iter().map(|phase| phase.secs).sum()
    }

    /// When that phase starts, in the run of `auto`.
    pub fn start_of(&self, phase: usize) -> f64 {
        self.phases[..phase].iter().map(|phase| phase.secs).sum()
    }

    pub fn needs_postgres(&self) -> bool {
        self.phases.iter().flat_map(|phase| &phase.task).any(|step| matches!(step, Step::Query(_)))
    }

    /// Every phase in turn, with no warm-up.
    pub fn auto_trial(&self) -> Trial {
        let window = Window { warm_up: 0.0, secs: self.secs() };
        Trial { scenario: self.clone(), contender: Contender::Auto, window }
    }

    /// The other pools in one phase: the fixed sizes from the smallest, then tokio.
    pub fn short_trials(&self, phase: &Phase) -> Vec<Trial> {
        let mut sizes = phase.sizes.clone();
        sizes.extend(self.has_rivals.then(cores));
        sizes.retain(|size| (1..=self.max_threads).contains(size));
        sizes.sort_unstable();
        sizes.dedup();

        let scenario = Self { phases: vec![phase.clone()], ..self.clone() };
        let trial = |contender, window| Trial { scenario: scenario.clone(), contender, window };
        let mut trials: Vec<_> =
            sizes.into_iter().map(|size| trial(Contender::Fixed(size), self.short)).collect();
        if self.has_rivals {
            let secs = self.short.secs.min(TOKIO_SECS);
            trials.push(trial(Contender::Tokio, Window { secs, ..self.short }));
        }
        trials
    }

    /// The time that all the short trials take.
    pub fn short_secs(&self) -> f64 {
        let trials = self.phases.iter().flat_map(|phase| self.short_trials(phase));
        trials.map(|trial| trial.window.end()).sum()
    }
}
