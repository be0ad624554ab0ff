//! Markdown tables, aligned so that they read as well in a terminal.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use super::numbers::{ABSENT, median, ratio, with_spread};
use super::row::{Row, Score};
use crate::workload::{EBBPOOL, OTHER_BUILD};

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

/// Every score of a run.
pub fn all_scores(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", EBBPOOL, "the others, best first"]);
    for row in rows {
        let mut others: Vec<_> = row.scores.iter().filter(|s| s.contender != EBBPOOL).collect();
        others.sort_by(|a, b| a.median.total_cmp(&b.median));
        let others: Vec<_> = others.into_iter().map(|s| named(Some(s), with_spread)).collect();
        table.add_row([
            row.workload,
            &row.unit,
            &cell(row.ours(), with_spread),
            &others.join(", "),
        ]);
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

/// ebbpool's lead over the best peers, in the first row of each workload that `include` accepts.
/// A row with no peer has no lead, nor has one in which ebbpool's figure is zero.
pub fn leads(rows: &[Row], include: fn(&Row) -> bool) -> Table {
    let mut table = markdown(["workload", "unit", "lead over Rust", "lead over the JDK"]);
    let has_lead =
        |row: &&Row| !row.peers().is_empty() && row.ours().is_some_and(|s| s.median > 0.0);
    for row in Row::firsts(rows).filter(has_lead).filter(|row| include(row)) {
        let lead = |peer: &Score| format!("{} {}", ratio(Some(peer), row.ours()), peer.contender);
        let [rust, jdk] = row.best_peers().map(|peer| peer.map_or(ABSENT.into(), lead));
        table.add_row([&row.about, &row.unit, &rust, &jdk]);
    }
    table
}

/// ebbpool against a plain flood, in each row that has one.
pub fn option_costs(rows: &[Row]) -> Table {
    let mut table = markdown(["option", "ns added to a task", "times a plain flood"]);
    for row in rows {
        if let Some((ours, plain)) = row.ours().zip(row.plain()) {
            let added = format!("{:+.1}", ours.median - plain.median);
            table.add_row([&row.about, &added, &ratio(Some(ours), Some(plain))]);
        }
    }
    table
}

/// ebbpool in this build against the other build.
pub fn builds(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", "this build", OTHER_BUILD, "this/other"]);
    for row in rows {
        let (ours, other) = (row.ours(), row.of(OTHER_BUILD));
        let [this, that] = [ours, other].map(|score| cell(score, with_spread));
        table.add_row([row.workload, &row.unit, &this, &that, &ratio(ours, other)]);
    }
    table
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::{PLAIN, Workload};

    fn rows(name: &'static str, scores: &[(&'static str, f64)]) -> Vec<Row> {
        let enter = |workload: Workload, &(contender, _)| workload.entry(contender, Vec::new);
        let workload = scores.iter().fold(Workload::new(name, name, &["ns"]), enter);
        Row::from_rounds(&workload, &[scores.iter().map(|&(_, score)| vec![score]).collect()])
    }

    fn lines(table: Table) -> Vec<String> {
        let line = |row: &comfy_table::Row| {
            row.cell_iter().map(|cell| cell.content()).collect::<Vec<_>>().join("; ")
        };
        table.row_iter().map(line).collect()
    }

    #[test]
    fn the_tables_of_the_docs_divide_the_right_figures() {
        let mut all = rows("won", &[(EBBPOOL, 10.0), ("slow", 50.0), ("fast", 20.0)]);
        all.extend(rows("lost", &[(EBBPOOL, 8.0), (PLAIN, 2.0), ("fast", 4.0)]));
        all.extend(rows("alone", &[(EBBPOOL, 1.0)]));
        assert_eq!(lines(leads(&all, |row| !row.peer_wins())), ["won; ns; 2.00x fast; –"]);
        assert_eq!(lines(leads(&all, Row::peer_wins)), ["lost; ns; 0.50x fast; –"]);
        assert_eq!(lines(option_costs(&all)), ["lost; +6.0; 4.00x"]);
        assert_eq!(
            lines(all_scores(&all)),
            ["won; ns; 10; 20 fast, 50 slow", "lost; ns; 8; 2 plain, 4 fast", "alone; ns; 1; "]
        );
    }
}
