//! Measures ebbpool against other thread pools. `docs/performance.md` gives the method.

mod heap;
mod jvm;
mod pools;
mod report;
mod runner;
mod tally;
mod target;
mod workloads;

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::Parser;

use report::Row;
use runner::Runner;
use workloads::Workload;

/// Measures ebbpool against other thread pools.
#[derive(Parser)]
struct Args {
    /// Run only the workloads whose names contain one of these
    workloads: Vec<String>,
    /// Run only the contenders whose names contain one of these, such as `ebbpool,jdk`
    #[arg(short, long, value_delimiter = ',')]
    contenders: Vec<String>,
    /// How many times to measure each contender
    #[arg(short, long, default_value = "9")]
    rounds: NonZeroUsize,
    /// Name the workloads and their contenders, and run nothing
    #[arg(long)]
    list: bool,
    /// Rewrite this build's results in docs/performance.md
    #[arg(long, conflicts_with_all = ["workloads", "contenders", "list"])]
    write: bool,
    /// Take one sample in this process, as each round does; for a profiler
    #[arg(long, exclusive = true, num_args = 2, value_names = ["WORKLOAD", "CONTENDER"])]
    sample: Option<Vec<String>>,
    /// Keep a core busy until standard input closes
    #[arg(long, exclusive = true, hide = true)]
    spin: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if args.spin {
        return runner::spin();
    }
    if let Some([workload, contender]) = args.sample.as_deref() {
        return runner::sample_here(workload, contender);
    }
    let workloads = select(&args)?;
    if args.list {
        for workload in &workloads {
            let contenders: Vec<_> = workload.contenders().collect();
            println!("{}: {}", workload.name, workload.about);
            println!("    {}", contenders.join(", "));
        }
        return Ok(());
    }
    ensure!(
        !cfg!(debug_assertions),
        "a debug build measures nothing useful: pass --release to cargo"
    );

    let runner = Runner::new(args.rounds.get());
    let mut rows = Vec::new();
    for workload in &workloads {
        let measured = Row::from_samples(workload, &runner.run(workload)?);
        println!("{}\n", report::contenders_table(&measured));
        rows.extend(measured);
    }
    println!("{}", report::summary_table(&rows));
    if args.write {
        report::write_docs(&rows, args.rounds.get())?;
    }
    Ok(())
}

/// The workloads that the arguments ask for, each with only the contenders asked for.
fn select(args: &Args) -> Result<Vec<Workload>> {
    let mut workloads = workloads::all();
    if jvm::version().is_none() {
        eprintln!("`java` is not on the PATH, so the JDK's pools are left out");
        for workload in &mut workloads {
            workload.entries.retain(|entry| !entry.is_jdk());
        }
    }
    for filter in &args.workloads {
        ensure!(
            workloads.iter().any(|w| w.name.contains(filter)),
            "no workload's name contains `{filter}`; --list names them"
        );
    }
    workloads.retain(|workload| passes(&args.workloads, workload.name));
    for filter in &args.contenders {
        let mut contenders = workloads.iter().flat_map(Workload::contenders);
        ensure!(
            contenders.any(|name| name.contains(filter)),
            "no contender in these workloads has `{filter}` in its name; --list names them"
        );
    }
    for workload in &mut workloads {
        let entries = &mut workload.entries;
        entries.retain(|entry| passes(&args.contenders, entry.contender));
    }
    workloads.retain(|workload| !workload.entries.is_empty());
    Ok(workloads)
}

fn passes(filters: &[String], name: &str) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}
