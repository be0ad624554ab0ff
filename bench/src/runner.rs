//! Interleaves the contenders, round by round.
//!
//! Each Rust sample has a process of its own, so that no pool inherits another's heap or runs
//! beside its leftover threads: `blocking` is one global pool, which never stops.

use anyhow::{Context, Result, bail};

use crate::binary::Binary;
use crate::jvm::Jvms;
use crate::report::row::Row;
use crate::workload::{EBBPOOL, Entry, Run, Sample, Workload};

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

    /// Measures each workload, and gives `finished` its rows as soon as they are complete.
    ///
    /// A round goes through all the workloads. The speed of a machine can change for seconds at a
    /// time, and one such period must not decide every sample of a workload.
    pub fn run(
        &self,
        workloads: &[Workload],
        mut finished: impl FnMut(&[Row]),
    ) -> Result<Vec<Row>> {
        let mut samples = vec![Vec::new(); workloads.len()];
        let mut rows = Vec::new();
        for round in 0..self.rounds {
            for (index, (workload, so_far)) in workloads.iter().zip(&mut samples).enumerate() {
                eprintln!("round {} of {}: {}", round + 1, self.rounds, workload.name);
                so_far.push(self.round(workload, round)?);
                self.keep_jvms_for(&workloads[index + 1..]);
                if round + 1 == self.rounds {
                    let complete = Row::from_rounds(workload, so_far);
                    finished(&complete);
                    rows.extend(complete);
                }
            }
        }
        Ok(rows)
    }

    /// Ends the JVMs that none of these workloads needs. So each round starts new ones, and what
    /// the JIT learned from later workloads does not slow the earlier ones.
    fn keep_jvms_for(&self, workloads: &[Workload]) {
        self.jvms.retain(|jvm| workloads.iter().flat_map(Workload::contenders).any(|c| c == jvm));
    }

    /// A sample of each of the workload's entries, in the entries' order.
    fn round(&self, workload: &Workload, round: usize) -> Result<Vec<Sample>> {
        let entries = &workload.entries;
        for entry in entries {
            if let Run::Jdk(request) = &entry.run {
                self.jvms.warm_up(entry.contender, request)?;
            }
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
