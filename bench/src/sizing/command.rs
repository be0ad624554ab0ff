//! The command line, and the steps of a run.

use std::path::{Path, PathBuf};
use std::{env, fs, panic, process};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use super::load::Load;
use super::outcome::{Outcome, Sweep};
use super::record::Record;
use super::scenario::{Scenario, Trial};
use super::{POSTGRES_VARIABLE, catalog, chart, driver, incidents, store, tables};
use crate::binary::output_of;
use crate::machine;
use crate::report::pages::replace_between_markers;

const PAGE: &str = "bench/sizing.md";
const CHART: &str = "docs/sizing.svg";

/// Measures Pool::auto beside fixed sizes and tokio's spawn_blocking.
#[derive(Parser)]
struct Args {
    /// The scenarios to measure; all by default
    names: Vec<String>,
    /// Draws the parameters of the seeded scenarios
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Measure only Pool::auto, and keep the saved runs of the other pools
    #[arg(long)]
    only_auto: bool,
    /// Measure the incidents, and write them into the docs
    #[arg(long, exclusive = true)]
    incidents: bool,
    /// Name the scenarios with the time that each takes, and run nothing
    #[arg(long)]
    list: bool,
    /// Print the saved results, and run nothing
    #[arg(long, conflicts_with = "list")]
    saved: bool,
    /// Write the saved results into the docs, and run nothing
    #[arg(long, exclusive = true)]
    write: bool,
    /// Run this trial in this process, and print its record; both are JSON
    #[arg(long, exclusive = true, hide = true)]
    trial: Option<String>,
}

/// Does what the arguments of this process ask for.
pub fn run_sizing() -> Result<()> {
    let args = Args::parse();
    if let Some(trial) = &args.trial {
        return run_here(&serde_json::from_str(trial)?);
    }
    if args.incidents {
        let table = incidents::table()?.to_string();
        println!("{table}");
        return update_page("incidents", &table);
    }
    let scenarios = select(&args)?;
    if args.list {
        println!("{}", tables::durations(&scenarios));
        return Ok(());
    }
    if args.write {
        return write(&scenarios);
    }
    if !args.saved {
        measure_all(&scenarios, &args)?;
    }
    println!("{}", report(&scenarios, true)?);
    Ok(())
}

fn select(args: &Args) -> Result<Vec<Scenario>> {
    let mut scenarios = catalog::all(args.seed);
    for name in &args.names {
        let exists = scenarios.iter().any(|scenario| scenario.name == *name);
        ensure!(exists, "no scenario is named `{name}`; --list names them");
    }
    scenarios.retain(|scenario| args.names.is_empty() || args.names.contains(&scenario.name));
    Ok(scenarios)
}

fn measure_all(scenarios: &[Scenario], args: &Args) -> Result<()> {
    ensure!(
        !cfg!(debug_assertions),
        "a debug build measures nothing useful: pass --release to cargo"
    );
    let has_postgres = cfg!(feature = "postgres") && env::var_os(POSTGRES_VARIABLE).is_some();
    for scenario in scenarios {
        if scenario.needs_postgres() && !has_postgres {
            let why =
                format!("`{}` needs --features postgres and bench/with-postgres", scenario.name);
            ensure!(args.names.is_empty(), why);
            eprintln!("skipped: {why}");
            continue;
        }
        store::save(&measure(scenario, args.only_auto)?)?;
    }
    Ok(())
}

fn measure(scenario: &Scenario, only_auto: bool) -> Result<Outcome> {
    if only_auto {
        let saved = store::load(&scenario.name)?.filter(|saved| saved.scenario == *scenario);
        let saved = saved.with_context(|| format!("measure `{}` in full first", scenario.name))?;
        return Ok(Outcome { auto: run_in_child(&scenario.auto_trial())?, ..saved });
    }
    let auto = run_in_child(&scenario.auto_trial())?;
    let mut sweeps = Vec::new();
    for phase in &scenario.phases {
        let records: Result<_> = scenario.short_trials(phase).iter().map(run_in_child).collect();
        sweeps.push(Sweep(records?));
    }
    let (machine, cores) = (machine::describe()?, machine::cores());
    Ok(Outcome { scenario: scenario.clone(), machine, cores, auto, sweeps })
}

fn run_in_child(trial: &Trial) -> Result<Record> {
    let output = output_of(&env::current_exe()?, &["--trial", &serde_json::to_string(trial)?])?;
    let record: Record = serde_json::from_str(&output)?;
    let result = match trial.scenario.load {
        Load::Once(tasks) => tables::time_for_all(&record, tasks),
        _ => {
            let (throughput, threads) = (record.throughput(), record.mean_threads());
            format!("{throughput:.1} tasks a second on {threads:.1} threads")
        }
    };
    eprintln!("{}, {}: {result}", trial.scenario.name, trial.contender);
    Ok(record)
}

fn run_here(trial: &Trial) -> Result<()> {
    // A pool would catch the panic of a task, and the run would go on with wrong figures.
    panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        process::exit(1);
    }));
    println!("{}", serde_json::to_string(&driver::run(trial)?)?);
    Ok(())
}

/// The tables of the saved outcomes. It names the scenarios that have none.
fn report(scenarios: &[Scenario], with_details: bool) -> Result<String> {
    let (mut outcomes, mut missing) = (Vec::new(), Vec::new());
    for scenario in scenarios {
        match store::load(&scenario.name)? {
            Some(outcome) => outcomes.push(outcome),
            None => missing.push(format!("`{}`", scenario.name)),
        }
    }
    let mut parts = tables::all(&outcomes, with_details);
    if !missing.is_empty() {
        parts.push(format!("Not measured: {}.", missing.join(", ")));
    }
    Ok(parts.join("\n\n"))
}

fn write(scenarios: &[Scenario]) -> Result<()> {
    let phases = store::load("phases")?.context("the chart needs a run of `phases`")?;
    update_page("results", &report(scenarios, false)?)?;
    chart::draw(&phases, &project_root().join(CHART))?;
    eprintln!("wrote {PAGE} and {CHART}");
    Ok(())
}

fn update_page(marker: &str, content: &str) -> Result<()> {
    let path = project_root().join(PAGE);
    let page = replace_between_markers(&fs::read_to_string(&path)?, marker, content);
    Ok(fs::write(path, page.with_context(|| format!("cannot update {PAGE}"))?)?)
}

fn project_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}
