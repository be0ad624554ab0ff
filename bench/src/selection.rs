//! Which workloads and contenders a run includes.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::workload::{EBBPOOL, Entry, OTHER_BUILD, PLAIN, Run, Workload};
use crate::{jvm, workloads};

#[derive(clap::Args)]
pub struct Selection {
    /// Run only the workloads whose names contain one of these
    workloads: Vec<String>,
    /// Leave out the workloads whose names contain one of these
    #[arg(short, long, value_delimiter = ',')]
    skip: Vec<String>,
    /// Run only the contenders whose names contain one of these, such as `ebbpool,jdk`
    #[arg(short, long, value_delimiter = ',')]
    contenders: Vec<String>,
    /// Run no peers: the same as `-c ebbpool,plain`
    #[arg(short = 'e', long, conflicts_with = "contenders")]
    only_ebbpool: bool,
    /// Compare ebbpool in this binary with ebbpool in another build of the benchmark
    #[arg(long, value_name = "BINARY", conflicts_with_all = ["contenders", "only_ebbpool"])]
    pub against: Option<PathBuf>,
}

impl Selection {
    /// The workloads that are asked for, each with only the contenders that are asked for.
    pub fn workloads(&self) -> Result<Vec<Workload>> {
        let mut workloads = workloads::all();
        for word in self.workloads.iter().chain(&self.skip) {
            ensure!(
                workloads.iter().any(|workload| workload.name.contains(word)),
                "no workload's name contains `{word}`; --list names them"
            );
        }
        workloads.retain(|w| passes(&self.workloads, w.name) && !contains_any(&self.skip, w.name));
        for word in &self.contenders {
            ensure!(
                workloads.iter().flat_map(Workload::contenders).any(|name| name.contains(word)),
                "no contender in these workloads has `{word}` in its name; --list names them"
            );
        }
        for workload in &mut workloads {
            workload.entries.retain(|entry| self.includes(entry.contender));
            if self.against.is_some() {
                workload.entries.push(Entry { contender: OTHER_BUILD, run: Run::OtherBuild });
            }
        }
        remove_jdk_if_absent(&mut workloads);
        workloads.retain(|workload| !workload.entries.is_empty());
        ensure!(!workloads.is_empty(), "these arguments leave nothing to run");
        Ok(workloads)
    }

    fn includes(&self, contender: &str) -> bool {
        if self.against.is_some() {
            contender == EBBPOOL
        } else if self.only_ebbpool {
            [EBBPOOL, PLAIN].contains(&contender)
        } else {
            passes(&self.contenders, contender)
        }
    }
}

fn remove_jdk_if_absent(workloads: &mut [Workload]) {
    let needs_java = workloads.iter().flat_map(|workload| &workload.entries).any(Entry::is_jdk);
    if needs_java && jvm::version().is_none() {
        eprintln!("`java` is not on the PATH, so the JDK's pools are left out");
        for workload in workloads {
            workload.entries.retain(|entry| !entry.is_jdk());
        }
    }
}

/// A filter with no words lets every name pass.
fn passes(filter: &[String], name: &str) -> bool {
    filter.is_empty() || contains_any(filter, name)
}

fn contains_any(words: &[String], name: &str) -> bool {
    words.iter().any(|word| name.contains(word))
}
