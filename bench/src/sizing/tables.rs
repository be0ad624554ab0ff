//! The results as Markdown tables.

use comfy_table::Table;

use super::contender::Contender;
use super::load::Load;
use super::outcome::Outcome;
use super::record::{Latency, Offers, Record};
use super::scenario::{Purpose, Scenario};
use crate::report::numbers::{ABSENT, figure};
use crate::report::tables::markdown;

/// Each table that has rows, under its heading, and then the machine.
pub fn all(outcomes: &[Outcome], with_details: bool) -> Vec<String> {
    let tables = [
        ("Throughput", throughput(outcomes, Purpose::Standard)),
        ("Seeded parameters, and a real server", throughput(outcomes, Purpose::Unseen)),
        ("After the load changes", changes(outcomes)),
        ("Calls at an idle pool, and tiny tasks", extremes(outcomes)),
    ];
    let details = [("Waits and refusals", waits(outcomes)), ("Every fixed size", sweeps(outcomes))];
    let tables = tables
        .iter()
        .chain(details.iter().filter(|_| with_details))
        .filter(|(_, table)| !table.is_empty());
    let mut parts: Vec<_> =
        tables.map(|(title, table)| format!("### {title}\n\n{table}")).collect();
    let mut machines: Vec<_> = outcomes.iter().map(|outcome| &outcome.machine).collect();
    machines.sort();
    machines.dedup();
    parts.extend(machines.iter().map(|machine| format!("Measured on {machine}.")));
    parts
}

/// How long each scenario takes.
pub fn durations(scenarios: &[Scenario]) -> Table {
    let mut table = markdown(["scenario", "auto, s", "the others, s", "in all, s"]);
    let mut add = |name: &str, auto: f64, others: f64| {
        let times = [auto, others, auto + others].map(|secs| format!("{secs:.0}"));
        table.add_row([name.into()].into_iter().chain(times));
    };
    for scenario in scenarios {
        add(&scenario.name, scenario.secs(), scenario.short_secs());
    }
    let total = |secs: fn(&Scenario) -> f64| scenarios.iter().map(secs).sum();
    add("total", total(Scenario::secs), total(Scenario::short_secs));
    table
}

fn throughput(outcomes: &[Outcome], purpose: Purpose) -> Table {
    let mut table = markdown([
        "scenario",
        "auto",
        "a thread a core",
        "tokio",
        "knee",
        "auto's limit",
        "auto's threads",
        "limit/knee",
        "threads/knee",
        "tokio's threads",
    ]);
    for outcome in outcomes.iter().filter(|outcome| outcome.scenario.purpose == purpose) {
        let pools = [Contender::Auto, Contender::Fixed(outcome.cores), Contender::Tokio];
        let sweeps = &outcome.sweeps;
        let (limit, threads) = (outcome.auto.mean_limit(), outcome.auto.mean_threads());
        let knee = outcome.mean_of_phases(|phase| Some(sweeps[phase].knee() as f64));
        let tokio = outcome
            .mean_of_phases(|phase| sweeps[phase].of(Contender::Tokio).map(Record::mean_threads));
        let mut row = vec![label(&outcome.scenario)];
        row.extend(pools.map(|pool| percent(outcome.share(pool))));
        row.extend([knee, Some(limit), Some(threads)].map(number));
        row.extend([limit, threads].map(|mean| times(knee.map(|knee| mean / knee))));
        row.push(number(tokio));
        table.add_row(row);
    }
    table
}

fn changes(outcomes: &[Outcome]) -> Table {
    let mut table =
        markdown(["scenario", "change", "knee", "s until 90%", "throughput in the new phase"]);
    for outcome in outcomes {
        let phases = &outcome.scenario.phases;
        for phase in 1..phases.len() {
            let knees = [phase - 1, phase].map(|phase| outcome.sweeps[phase].knee());
            table.add_row([
                outcome.scenario.name.clone(),
                format!("{} to {}", phases[phase - 1].name, phases[phase].name),
                format!("{} to {}", knees[0], knees[1]),
                outcome.recovery(phase).map_or("never".into(), |secs| format!("{secs:.1}")),
                percent(outcome.share_in(phase, Contender::Auto)),
            ]);
        }
    }
    table
}

fn waits(outcomes: &[Outcome]) -> Table {
    let mut table = markdown([
        "scenario",
        "pool",
        "wait p50, ms",
        "wait p99, ms",
        "response p99, ms",
        "refused",
        "of the bursts",
        "goodput",
    ]);
    for outcome in outcomes.iter().filter(|o| matches!(o.scenario.load, Load::Open { .. })) {
        for Record { contender, window, calls, .. } in records(outcome) {
            let millis = |of: fn(Latency) -> f64| number(calls.latency.map(|l| of(l) * 1000.0));
            let goodput = calls.in_time as f64 / window.secs / outcome.sweeps[0].best();
            table.add_row([
                outcome.scenario.name.clone(),
                contender.to_string(),
                millis(|latency| latency.wait_p50),
                millis(|latency| latency.wait_p99),
                millis(|latency| latency.response_p99),
                refused(calls.offered),
                refused(calls.offered_in_bursts),
                percent(outcome.scenario.max_wait.map(|_| goodput)),
            ]);
        }
    }
    table
}

fn extremes(outcomes: &[Outcome]) -> Table {
    let mut table = markdown(["scenario", "pool", "result"]);
    for outcome in outcomes {
        for record in records(outcome) {
            let result = match outcome.scenario.load {
                Load::Once(tasks) => time_for_all(record, tasks),
                Load::Flood => {
                    let cost = outcome.sweeps[0].best() / record.throughput();
                    format!(
                        "{} ns a task, {}",
                        figure(1e9 / record.throughput()),
                        times(Some(cost))
                    )
                }
                _ => continue,
            };
            table.add_row([outcome.scenario.name.clone(), record.contender.to_string(), result]);
        }
    }
    table
}

pub fn time_for_all(record: &Record, tasks: usize) -> String {
    let done: u64 = record.ticks.iter().map(|tick| tick.done).sum();
    match record.calls.latency {
        Some(latency) if done == tasks as u64 => format!("all done in {:.2} s", latency.last_end),
        _ => format!("{done} of {tasks} done in {} s", record.window.secs),
    }
}

fn sweeps(outcomes: &[Outcome]) -> Table {
    let mut table = markdown(["scenario", "threads: tasks a second"]);
    for outcome in outcomes.iter().filter(|o| !matches!(o.scenario.load, Load::Once(_))) {
        let Scenario { name, phases, .. } = &outcome.scenario;
        for (phase, sweep) in phases.iter().zip(&outcome.sweeps) {
            let sizes = sweep.fixed().into_iter();
            let sizes: Vec<_> = sizes.map(|(n, rate)| format!("{n}: {}", figure(rate))).collect();
            table.add_row([with_detail(name, &phase.name), sizes.join(", ")]);
        }
    }
    table
}

/// Every run of a scenario that has one phase.
fn records(outcome: &Outcome) -> impl Iterator<Item = &Record> {
    [&outcome.auto].into_iter().chain(&outcome.sweeps[0].0)
}

fn label(scenario: &Scenario) -> String {
    match scenario.phases.as_slice() {
        [phase] => with_detail(&scenario.name, &phase.name),
        _ => scenario.name.clone(),
    }
}

fn with_detail(name: &str, detail: &str) -> String {
    if name == detail { name.into() } else { format!("{name} ({detail})") }
}

fn refused(Offers { all, refused }: Offers) -> String {
    if all == 0 { ABSENT.into() } else { format!("{:.1}%", 100.0 * refused as f64 / all as f64) }
}

pub fn percent(share: Option<f64>) -> String {
    share.map_or(ABSENT.into(), |share| format!("{:.0}%", share * 100.0))
}

fn times(ratio: Option<f64>) -> String {
    ratio.map_or(ABSENT.into(), |ratio| format!("{ratio:.2}x"))
}

fn number(value: Option<f64>) -> String {
    value.map_or(ABSENT.into(), figure)
}
