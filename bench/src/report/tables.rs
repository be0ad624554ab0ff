//! Markdown tables, aligned so that they read as well in a terminal.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use super::{Row, Score, figure};
use crate::target::{Peers, Target};

const ABSENT: &str = "–";

/// ebbpool against the best peers and its targets.
pub fn targets_table(rows: &[Row]) -> Table {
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
            cells.push(lead(row.ours(), best));
        }
        let verdicts: Vec<_> = row.targets.iter().map(|&t| verdict(t, row)).collect();
        cells.push(verdicts.join("; "));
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

/// How many times ebbpool's cost the peer's is.
fn lead(ours: Option<&Score>, peer: Option<&Score>) -> String {
    match ours.zip(peer) {
        Some((ours, peer)) if ours.median > 0.0 => format!("{:.2}x", peer.median / ours.median),
        _ => ABSENT.into(),
    }
}

fn verdict(target: Target, row: &Row) -> String {
    let verdict = match target.is_met(row) {
        Some(true) => "met",
        Some(false) => "**missed**",
        None => "not judged",
    };
    format!("{target}: {verdict}")
}
