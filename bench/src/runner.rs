//! Interleaves the contenders, round by round.
//!
//! Each Rust sample has a process of its own, so that no pool inherits another's heap or runs
//! beside its leftover threads: `blocking` is one global pool, which never stops.

use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use crate::binary::Binary;
use crate::busy::BusyProcesses;
use crate::jvm::Jvms;
use crate::workload::{Background, EBBPOOL, Entry, Run, Sample, Workload};

pub struct Runner {
    rounds: usize,
    this_build: Binary,
    other_build: Option<Binary>,
    jvms: Jvms,
}

impl Runner {
    pub fn new(rounds: usize, this_build: Binary, other_build: Option<Binary>) -> Self {
        Self { rounds, this_build, other_build, jvms: Jvms::default() }
    }

    /// Ends the JVMs that none of these workloads needs. Each holds a large heap.
    pub fn keep_jvms_for(&self, workloads: &[Workload]) {
        self.jvms.retain(|jvm| workloads.iter().flat_map(Workload::contenders).any(|c| c == jvm));
    }

    /// The samples of each of the workload's entries, in the entries' order.
    pub fn run(&self, workload: &Workload) -> Result<Vec<Vec<Sample>>> {
        let start = Instant::now();
        eprint!("{}: {}; round", workload.name, workload.about);
        for entry in &workload.entries {
            if let Run::Jdk(request) = &entry.run {
                self.jvms.warm_up(entry.contender, request)?;
            }
        }
        let _busy = match workload.background {
            Background::BusyProcesses => Some(BusyProcesses::start()?),
            Background::Nothing | Background::OtherContenders => None,
        };
        let mut samples = vec![Vec::new(); workload.entries.len()];
        for round in 0..self.rounds.min(workload.max_rounds) {
            eprint!(" {}", round + 1);
            for (so_far, sample) in samples.iter_mut().zip(self.round(workload, round)?) {
                so_far.push(sample);
            }
        }
        eprintln!("; {:.1?}", start.elapsed());
        Ok(samples)
    }

    fn round(&self, workload: &Workload, round: usize) -> Result<Vec<Sample>> {
        let entries = &workload.entries;
        if workload.background == Background::OtherContenders {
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
            Run::Rust(_) => self.this_build.sample(workload, entry.contender),
            Run::OtherBuild => {
                self.other_build.as_ref().context("no other build")?.sample(workload, EBBPOOL)
            }
            Run::Jdk(request) => self.jvms.ask(entry.contender, request),
        };
        reply
            .and_then(|reply| parse(&reply, workload.units.len()))
            .with_context(|| format!("{} failed in {}", entry.contender, workload.name))
    }
}

fn parse(reply: &str, count: usize) -> Result<Sample> {
    let values = reply.split_whitespace().map(str::parse);
    match values.collect::<Result<Sample, _>>() {
        Ok(sample) if sample.len() == count => Ok(sample),
        _ => bail!("expected {count} numbers, but got {reply:?}"),
    }
}
