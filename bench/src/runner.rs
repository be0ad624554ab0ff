//! Interleaves the contenders, round by round.
//!
//! Each Rust sample has a process of its own, so that no pool inherits another's heap or runs
//! beside its leftover threads: `blocking` is one global pool, which never stops.

use std::hint::black_box;
use std::process::{self, Child, Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::jvm::Jvms;
use crate::tally;
use crate::workloads::{self, Company, Entry, Run, Workload};

/// One value for each of a workload's metrics.
pub type Sample = Vec<f64>;

/// A sample that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Runner {
    rounds: usize,
    jvms: Jvms,
}

impl Runner {
    pub fn new(rounds: usize) -> Self {
        let jvms = Jvms::default();
        Self { rounds, jvms }
    }

    /// The samples of each of the workload's entries, in the entries' order.
    pub fn run(&self, workload: &Workload) -> Result<Vec<Vec<Sample>>> {
        eprint!("{}: {}; round", workload.name, workload.about);
        for entry in &workload.entries {
            if let Run::Jdk(request) = &entry.run {
                self.jvms.warm_up(entry.contender, request)?;
            }
        }
        let _busy = match workload.company {
            Company::BusyProcesses => Some(BusyProcesses::start()?),
            Company::Nothing | Company::EachOther => None,
        };
        let mut samples = vec![Vec::new(); workload.entries.len()];
        for round in 0..self.rounds.min(workload.most_rounds) {
            eprint!(" {}", round + 1);
            for (so_far, sample) in samples.iter_mut().zip(self.round(workload, round)?) {
                so_far.push(sample);
            }
        }
        eprintln!();
        Ok(samples)
    }

    fn round(&self, workload: &Workload, round: usize) -> Result<Vec<Sample>> {
        let entries = &workload.entries;
        if workload.company == Company::EachOther {
            return thread::scope(|scope| {
                let start = |entry| scope.spawn(move || self.sample(workload, entry));
                let running: Vec<_> = entries.iter().map(start).collect();
                running.into_iter().map(|t| t.join().unwrap()).collect()
            });
        }
        // Another contender goes first in each round.
        let mut samples = vec![Sample::new(); entries.len()];
        for turn in 0..entries.len() {
            let index = (round + turn) % entries.len();
            samples[index] = self.sample(workload, &entries[index])?;
        }
        Ok(samples)
    }

    fn sample(&self, workload: &Workload, entry: &Entry) -> Result<Sample> {
        let reply = match &entry.run {
            Run::Rust(_) => sample_in_child(workload.name, entry.contender),
            Run::Jdk(request) => self.jvms.ask(entry.contender, request),
        };
        reply
            .and_then(|reply| parse(&reply, workload.metrics.len()))
            .with_context(|| format!("{} failed in {}", entry.contender, workload.name))
    }
}

fn parse(reply: &str, metrics: usize) -> Result<Sample> {
    let values = reply.split_whitespace().map(str::parse);
    match values.collect::<Result<Sample, _>>() {
        Ok(sample) if sample.len() == metrics => Ok(sample),
        _ => bail!("expected {metrics} numbers, but got {reply:?}"),
    }
}

fn sample_in_child(workload: &str, contender: &str) -> Result<String> {
    let output = Command::new(env::current_exe()?)
        .args(["--sample", workload, contender])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Takes one sample, checks that every task ran exactly once, and prints the values.
pub fn sample_here(workload: &str, contender: &str) -> Result<()> {
    let entry = (workloads::all().into_iter())
        .filter(|candidate| candidate.name == workload)
        .flat_map(|workload| workload.entries)
        .find(|entry| entry.contender == contender);
    let Some(Run::Rust(measure)) = entry.map(|entry| entry.run) else {
        bail!("`{contender}` is not a Rust contender in `{workload}`; --list names them");
    };
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        eprintln!("hung for {PATIENCE:?}: {:?}", tally::check());
        process::exit(1);
    });
    let sample = measure();
    tally::check()?;
    let values: Vec<_> = sample.iter().map(f64::to_string).collect();
    println!("{}", values.join(" "));
    Ok(())
}

/// A spinning process for each core.
struct BusyProcesses(Vec<Child>);

impl BusyProcesses {
    fn start() -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--spin").stdin(Stdio::piped());
        let children = (0..workloads::cores()).map(|_| command.spawn());
        children.collect::<Result<_, _>>().map(Self)
    }
}

impl Drop for BusyProcesses {
    fn drop(&mut self) {
        for child in &mut self.0 {
            // Waiting closes the child's input, which ends it.
            child.wait().expect("the child is ours to wait for");
        }
    }
}

/// Keeps a core busy until standard input closes, as it does however the parent ends.
pub fn spin() -> Result<()> {
    thread::spawn(|| {
        loop {
            black_box(());
        }
    });
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
