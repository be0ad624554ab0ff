//! Markdown tables, aligned so that they read as well in a terminal.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use super::{Row, Score, figure};
use crate::target::{Peers, Target};
use crate::workloads::{OPTIONS, PLAIN};

const ABSENT: &str = "–";

/// The table that sums up a run of this build.
pub fn summary_table(rows: &[Row]) -> Table {
    if OPTIONS { options_table(rows) } else { targets_table(rows) }
}

/// ebbpool with each option, against the plain pool.
fn options_table(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", "with it", PLAIN, "cost", "target"]);
    for row in rows {
        let (with, plain) = (row.ours(), row.of(PLAIN));
        let scores = [cell(with), cell(plain), ratio(with, plain), verdicts(row)];
        table.add_row([row.workload.into(), row.unit.into()].into_iter().chain(scores));
    }
    table
}

/// ebbpool against the best peers and its targets.
fn targets_table(rows: &[Row]) -> Table {
    let mut table = markdown([
        "workload",
        "unit",
        "ebbpool",
        "best Rust peer",
        "lead",
        "best JDK peer",
        "lead",
        "target",
    ]);
    for row in rows {
        let mut cells = vec![row.workload.into(), row.unit.into(), cell(row.ours())];
        for peers in [Peers::Rust, Peers::Jdk] {
            let best = row.best(peers);
            let named = |best: &Score| format!("{} {}", cell(Some(best)), best.contender);
            cells.push(best.map_or(ABSENT.into(), named));
            cells.push(ratio(best, row.ours()));
        }
        cells.push(verdicts(row));
        table.add_row(cells);
    }
    table
}

/// Every contender's score in these rows, which are those of one workload.
pub fn contenders_table(rows: &[Row]) -> Table {
    let units = rows.iter().map(|row| row.unit);
    let mut table = markdown([rows[0].workload].into_iter().chain(units));
    for &Score { contender, .. } in &rows[0].scores {
        let scores = rows.iter().map(|row| cell(row.of(contender)));
        table.add_row([contender.into()].into_iter().chain(scores));
    }
    table
}

/// Every contender's score in every row that has more than one.
pub fn matrix(rows: &[Row]) -> Table {
    let mut contenders = Vec::new();
    for score in rows.iter().flat_map(|row| &row.scores) {
        if !contenders.contains(&score.contender) {
            contenders.push(score.contender);
        }
    }
    let mut table = markdown(["workload", "unit"].iter().chain(&contenders).copied());
    for row in rows.iter().filter(|row| row.scores.len() > 1) {
        let scores = contenders.iter().map(|name| cell(row.of(name)));
        let labels = [row.workload.into(), row.unit.into()];
        table.add_row(labels.into_iter().chain(scores));
    }
    table
}

fn markdown<'a>(header: impl IntoIterator<Item = &'a str>) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN);
    table.set_header(header);
    table
}

/// The median, and half the distance between the quartiles.
fn cell(score: Option<&Score>) -> String {
    let Some(score) = score else {
        return ABSENT.into();
    };
    let [low, high] = score.quartiles;
    match figure((high - low) / 2.0).as_str() {
        "0" => figure(score.median),
        spread => format!("{} ±{spread}", figure(score.median)),
    }
}

fn ratio(score: Option<&Score>, base: Option<&Score>) -> String {
    match score.zip(base) {
        Some((score, base)) if base.median > 0.0 => format!("{:.2}x", score.median / base.median),
        _ => ABSENT.into(),
    }
}

fn verdicts(row: &Row) -> String {
    let verdicts: Vec<_> = row.targets.iter().map(|&target| verdict(target, row)).collect();
    verdicts.join("; ")
}

fn verdict(target: Target, row: &Row) -> String {
    let verdict = match target.is_met(row) {
        Some(true) => "met",
        Some(false) => "**missed**",
        None => "not judged",
    };
    format!("{target}: {verdict}")
}
