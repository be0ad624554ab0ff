//! Takes one sample in this process. The runner starts a new process for each.

use std::time::Duration;
use std::{process, thread};

use anyhow::{Result, bail};

use crate::workload::Run;
use crate::{tally, workloads};

/// A sample that takes this long has hung.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Takes the sample, checks that every task ran exactly once, and prints the values.
pub fn take(name: &str, contender: &str) -> Result<()> {
    let Some(workload) = workloads::all().into_iter().find(|w| w.name == name) else {
        bail!("no workload is named `{name}`; --list names them");
    };
    if workload.needs_features && !cfg!(feature = "ebbpool-features") {
        bail!("`{name}` needs ebbpool's cargo features: use the binary ebbpool-bench-features");
    }
    let entry = workload.entries.into_iter().find(|entry| entry.contender == contender);
    let Some(Run::Rust(measure)) = entry.map(|entry| entry.run) else {
        bail!("`{contender}` is not a Rust contender in `{name}`; --list names them");
    };
    thread::spawn(|| {
        thread::sleep(TIMEOUT);
        eprintln!("hung for {TIMEOUT:?}: {:?}", tally::check());
        process::exit(1);
    });
    let sample = measure();
    tally::check()?;
    let values: Vec<_> = sample.iter().map(f64::to_string).collect();
    println!("{}", values.join(" "));
    Ok(())
}
