//! Markdown tables, aligned so that they read as well in a terminal.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use super::numbers::{ABSENT, median, ratio, with_spread};
use super::row::{Row, Score};
use crate::workload::{EBBPOOL, OTHER_BUILD, PLAIN};

/// Writes a score: [`median`] or [`with_spread`].
type Style = fn(&Score) -> String;

/// Every contender's score in these rows, which are those of one workload.
pub fn one_workload(rows: &[Row]) -> Table {
    let units = rows.iter().map(|row| row.unit.as_str());
    let mut table = markdown([rows[0].workload].into_iter().chain(units));
    for &Score { contender, .. } in &rows[0].scores {
        let scores = rows.iter().map(|row| cell(row.of(contender), with_spread));
        table.add_row([contender.into()].into_iter().chain(scores));
    }
    table
}

/// ebbpool against the best Rust peer and the best JDK peer.
pub fn best_peers(rows: &[Row]) -> Table {
    let header = ["workload", "unit", EBBPOOL, "best Rust peer", "lead", "best JDK peer", "lead"];
    let mut table = markdown(header);
    for row in rows {
        let ours = [row.workload.into(), row.unit.clone(), cell(row.ours(), with_spread)];
        let peers =
            row.best_peers().map(|peer| [named(peer, with_spread), ratio(peer, row.ours())]);
        table.add_row(ours.into_iter().chain(peers.into_iter().flatten()));
    }
    table
}

/// Every peer in each row that has more than one.
pub fn all_peers(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", EBBPOOL, "peers, best first"]);
    for row in rows.iter().filter(|row| row.peers().len() > 1) {
        let peers: Vec<_> = row.peers().into_iter().map(|p| named(Some(p), with_spread)).collect();
        table.add_row([row.workload, &row.unit, &cell(row.ours(), with_spread), &peers.join(", ")]);
    }
    table
}

/// As [`best_peers`], with descriptions in place of names, and only the medians.
pub fn for_users(rows: &[&Row]) -> Table {
    let mut table = markdown(["workload", "unit", EBBPOOL, "best Rust peer", "best JDK peer"]);
    for row in rows {
        let [rust, jdk] = row.best_peers().map(|peer| named(peer, median));
        table.add_row([&row.about, &row.unit, &cell(row.ours(), median), &rust, &jdk]);
    }
    table
}

/// The workloads in whose first row a peer is clearly better.
pub fn peer_wins(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", EBBPOOL, "best peer", "ebbpool/peer"]);
    for row in rows.chunk_by(|a, b| a.workload == b.workload).map(|rows| &rows[0]) {
        if let peer @ Some(_) = row.winning_peer() {
            let scores = [cell(row.ours(), median), named(peer, median), ratio(row.ours(), peer)];
            table.add_row([&row.about, &row.unit].into_iter().chain(&scores));
        }
    }
    table
}

/// ebbpool against a plain flood, in each row that has one.
pub fn option_costs(rows: &[Row], label: fn(&Row) -> &str) -> Table {
    let mut table = markdown(["workload", "unit", "with it", PLAIN, "cost"]);
    for row in rows.iter().filter(|row| row.plain().is_some()) {
        table.add_row(comparison(row, label(row), PLAIN));
    }
    table
}

/// ebbpool in this build against the other build.
pub fn builds(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", "this build", OTHER_BUILD, "this/other"]);
    table.add_rows(rows.iter().map(|row| comparison(row, row.workload, OTHER_BUILD)));
    table
}

fn comparison(row: &Row, label: &str, base: &str) -> [String; 5] {
    let (ours, base) = (row.ours(), row.of(base));
    let [with, without] = [ours, base].map(|score| cell(score, with_spread));
    [label.into(), row.unit.clone(), with, without, ratio(ours, base)]
}

pub fn markdown<'a>(header: impl IntoIterator<Item = &'a str>) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN);
    table.set_header(header);
    table
}

fn cell(score: Option<&Score>, style: Style) -> String {
    score.map_or(ABSENT.into(), style)
}

fn named(score: Option<&Score>, style: Style) -> String {
    score.map_or(ABSENT.into(), |score| format!("{} {}", style(score), score.contender))
}
