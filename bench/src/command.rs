//! The command line, and the steps of a run.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::binary::Binary;
use crate::report::pages::Pages;
use crate::report::row::Row;
use crate::report::tables;
use crate::runner::Runner;
use crate::sample;
use crate::selection::Selection;
use crate::workload::Workload;

/// Measures ebbpool against other thread pools.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many times to measure each contender
    #[arg(short, long, default_value = "5")]
    rounds: NonZeroUsize,
    /// Name the workloads and their contenders, and run nothing
    #[arg(long)]
    list: bool,
    /// Run everything, then rewrite the tables and the chart in the docs
    #[arg(long, conflicts_with_all = ["Selection", "list"])]
    write: bool,
    /// Take one sample in this process, as each round does; for a profiler
    #[arg(long, exclusive = true, num_args = 2, value_names = ["WORKLOAD", "CONTENDER"])]
    sample: Option<Vec<String>>,
}

/// Does what the arguments of this process ask for.
pub fn run() -> Result<()> {
    let args = Args::parse();
    if let Some([workload, contender]) = args.sample.as_deref() {
        return sample::take(workload, contender);
    }
    let workloads = args.selection.workloads()?;
    if args.list {
        workloads.iter().for_each(describe);
        return Ok(());
    }
    ensure!(
        !cfg!(debug_assertions),
        "a debug build measures nothing useful: pass --release to cargo"
    );

    let pages = args.write.then(Pages::find).transpose()?;
    let rows = measure(&args, &workloads)?;
    if args.selection.against.is_some() {
        println!("{}", tables::builds(&rows));
    } else {
        println!("{}", tables::best_peers(&rows));
        if rows.iter().any(|row| row.plain().is_some()) {
            println!("\n{}", tables::option_costs(&rows));
        }
    }
    pages.map_or(Ok(()), |pages| pages.write(&rows, args.rounds.get()))
}

fn describe(workload: &Workload) {
    let contenders: Vec<_> = workload.contenders().collect();
    println!("{}: {}\n    {}", workload.name, workload.about, contenders.join(", "));
}

/// Runs the workloads, and prints the result of each as its last round ends.
fn measure(args: &Args, workloads: &[Workload]) -> Result<Vec<Row>> {
    let other_build = args.selection.against.as_deref().map(Binary::at).transpose()?;
    let this_build = Binary::current(workloads)?;
    for build in other_build.iter().chain([&this_build]) {
        build.check(workloads)?;
    }
    let runner = Runner::new(args.rounds.get(), this_build, other_build);
    runner.run(workloads, |rows| println!("{}\n", tables::one_workload(rows)))
}
