//! Markdown tables, aligned so that they read as well in a terminal.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use super::numbers::{ABSENT, median, ratio, with_spread};
use super::row::{Row, Score};
use crate::workload::{EBBPOOL, OTHER_BUILD};
use crate::workloads::FLOOD;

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

/// Each real job: every contender's wall time and CPU time.
pub fn jobs(rows: &[Row]) -> Table {
    let mut table = markdown(["job", "lead", "ms, best first", "ms of CPU"]);
    for pair in rows.chunk_by(|a, b| a.workload == b.workload).filter(|pair| pair[0].is_job) {
        let (wall, cpu) = (&pair[0], &pair[1]);
        let mut scores: Vec<_> = wall.scores.iter().collect();
        scores.sort_by(|a, b| a.median.total_cmp(&b.median));
        let walls: Vec<_> = scores.iter().map(|score| named(Some(score), with_spread)).collect();
        let cpus: Vec<_> =
            scores.iter().map(|score| cell(cpu.of(score.contender), median)).collect();
        table.add_row([
            &wall.about,
            &ratio(wall.best_peers()[0], wall.ours()),
            &walls.join(", "),
            &cpus.join(", "),
        ]);
    }
    table
}

/// ebbpool's lead over the best peer in each job, and in the plain flood.
pub fn headline(rows: &[Row]) -> Table {
    let mut table = markdown(["job", "best peer", "lead"]);
    for row in Row::firsts(rows).filter(|row| row.is_job || row.workload == FLOOD) {
        let peer = row.peers().into_iter().next();
        table.add_row([
            &row.about,
            &peer.map_or(ABSENT, |peer| peer.contender).to_owned(),
            &ratio(peer, row.ours()),
        ]);
    }
    table
}

/// The workloads of empty tasks that have peers.
pub fn empty_tasks(rows: &[Row]) -> Table {
    let mut table = markdown(["workload", "unit", EBBPOOL, "best Rust peer", "best JDK peer"]);
    for row in Row::firsts(rows).filter(|row| !row.is_job && row.plain().is_none()) {
        let [rust, jdk] = row.best_peers().map(|peer| named(peer, with_spread));
        table.add_row([&row.about, &row.unit, &cell(row.ours(), with_spread), &rust, &jdk]);
    }
    table
}

/// ebbpool against a plain flood, in each row that has one.
pub fn option_costs(rows: &[Row]) -> Table {
    let mut table = markdown(["option", "ns added to a task"]);
    for row in rows {
        if let Some((ours, plain)) = row.ours().zip(row.plain()) {
            table.add_row([&row.about, &format!("{:+.0}", ours.median - plain.median)]);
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
    use crate::workload::{NO_POOL, PLAIN, Workload};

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
        let mut all =
            rows(FLOOD, &[(EBBPOOL, 10.0), ("slow", 50.0), ("fast", 20.0), (NO_POOL, 1.0)]);
        all.extend(rows("option", &[(EBBPOOL, 8.0), (PLAIN, 2.0)]));
        assert_eq!(lines(headline(&all)), ["flood; fast; 2.00x"]);
        assert_eq!(lines(empty_tasks(&all)), ["flood; ns; 10; 20 fast; –"]);
        assert_eq!(lines(option_costs(&all)), ["option; +6"]);
    }
}
