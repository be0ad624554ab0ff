//! Writes a run into `docs/`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::{Row, chart, tables};
use crate::{jvm, workloads};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");

pub fn write_docs(rows: &[Row], rounds: usize) -> Result<()> {
    let (machine, table) = (machine()?, tables::summary_table(rows));
    let summary = format!("Medians of {rounds} rounds on {machine}.\n\n{table}");
    if workloads::OPTIONS {
        return replace_section("options", &summary);
    }
    let results = format!(
        "![The cost of a task in each pool](performance.svg)\n\n\
         {summary}\n\n### Every contender\n\n{}",
        tables::matrix(rows),
    );
    replace_section("results", &results)?;
    chart::draw(rows, &Path::new(DOCS).join("performance.svg"))
}

/// Replaces what stands between the two markers of that name.
fn replace_section(name: &str, section: &str) -> Result<()> {
    let [begin, end] = ["begin", "end"].map(|edge| format!("<!-- {name}: {edge} -->"));
    let page = Path::new(DOCS).join("performance.md");
    let text = fs::read_to_string(&page).context("cannot read docs/performance.md")?;
    let parts = text.split_once(&begin).zip(text.rsplit_once(&end));
    let ((before, _), (_, after)) =
        parts.with_context(|| format!("docs/performance.md needs `{begin}` and `{end}`"))?;
    Ok(fs::write(&page, format!("{before}{begin}\n\n{section}\n\n{end}{after}"))?)
}

fn machine() -> Result<String> {
    let cpus = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
    let system = System::new_with_specifics(cpus)?;
    Ok(format!(
        "{} cores of {} ({}), {}, with {}",
        workloads::cores(),
        system.cpus().first().map_or("a CPU", |cpu| cpu.brand()),
        System::cpu_arch(),
        System::kernel_long_version()?,
        jvm::version().as_deref().unwrap_or("no JDK"),
    ))
}
