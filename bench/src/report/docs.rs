//! Writes a run into `docs/`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::{Row, chart, tables};
use crate::{jvm, workloads};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");
const BEGIN: &str = "<!-- results: begin -->";
const END: &str = "<!-- results: end -->";

pub fn write_docs(rows: &[Row], rounds: usize) -> Result<()> {
    let page = Path::new(DOCS).join("performance.md");
    let text = fs::read_to_string(&page).context("cannot read docs/performance.md")?;
    let parts = text.split_once(BEGIN).zip(text.rsplit_once(END));
    let ((before, _), (_, after)) =
        parts.with_context(|| format!("docs/performance.md needs `{BEGIN}` and `{END}`"))?;
    let results = format!(
        "![The cost of a task in each pool](performance.svg)\n\n\
         Medians of {rounds} rounds on {}.\n\n{}\n\n### Every contender\n\n{}",
        machine()?,
        tables::targets_table(rows),
        tables::matrix(rows),
    );
    fs::write(&page, format!("{before}{BEGIN}\n\n{results}\n\n{END}{after}"))?;
    chart::draw(rows, &page.with_extension("svg"))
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
