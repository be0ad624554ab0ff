//! Runs the library's sizing decisions on simulated loads, in virtual time, and scores them.
//!
//! `docs/sizing.md` has the method and the scores.

mod catalog;
// The simulation changes no settings and takes no snapshot.
#[allow(dead_code, unused_imports)]
#[path = "../../src/sizing/decisions/mod.rs"]
mod decisions;
mod pool;
mod resource;
#[cfg(test)]
mod rule_tests;
mod run;
mod scenario;
mod score;
#[cfg(test)]
mod tests;
mod world;

use std::ops::Range;

use clap::Parser;

use catalog::{Draw, Entry, INCIDENTS, STEADY};
use pool::{Auto, Policy};
use score::Score;

/// Scores Pool::auto against the best fixed size.
#[derive(Parser)]
struct Args {
    /// Only the scenarios whose names contain this
    #[arg(default_value = "")]
    name: String,
    /// The first seed of the scenarios' parameters
    #[arg(long, default_value = "1000")]
    seed: u64,
    /// How many seeds to use
    #[arg(long, default_value = "40")]
    seeds: u64,
    /// Print each change of the limit, for the first seed, and no scores
    #[arg(long)]
    trace: bool,
}

fn main() {
    let args = Args::parse();
    for (kind, entries) in [("steady", STEADY), ("incidents", INCIDENTS)] {
        let entries: Vec<_> =
            entries.iter().filter(|(name, _)| name.contains(&args.name)).collect();
        if args.trace {
            entries.into_iter().for_each(|entry| trace(entry, args.seed));
        } else if !entries.is_empty() {
            print_scores(kind, &entries, args.seed..args.seed + args.seeds);
        }
    }
}

fn print_scores(kind: &str, entries: &[&Entry], seeds: Range<u64>) {
    println!("{kind:20} goodput  worst  ThreadsFirst  threads  refused  wait p99");
    let mut all = Vec::new();
    for entry in entries {
        let scores: Vec<_> = seeds.clone().map(|seed| Score::of(entry, seed)).collect();
        print_row(entry.0, &scores);
        all.extend(scores);
    }
    print_row("mean", &all);
    println!();
}

fn print_row(name: &str, scores: &[Score]) {
    let worst = scores.iter().map(|score| score.goodput).fold(100.0, f64::min);
    let Score { goodput, threads_first, threads, refused, wait } = Score::mean(scores);
    println!(
        "{name:20} {goodput:6.1}% {worst:5.0}% {threads_first:12.1}% {threads:7.2}x {refused:7.1}% {wait:8.3}s"
    );
}

fn trace((name, scenario): &Entry, seed: u64) {
    let (scenario, mut limit) = (scenario(&mut Draw::new(name, seed)), 0);
    println!("{name}");
    run::run(
        &scenario,
        || Auto::new(&scenario),
        0,
        |now, tick, auto| {
            if auto.threads() != limit {
                limit = auto.threads();
                println!(
                    "{now:7.3} s: limit {limit}, busy {}, queued {}, {}",
                    tick.busy,
                    tick.queued,
                    auto.reason()
                );
            }
        },
    );
}
