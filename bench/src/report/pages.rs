//! Writes a run into the docs. Each table replaces the text between two markers.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::row::Row;
use super::{chart, tables};
use crate::jobs::{SEED_VARIABLE, WARM_VARIABLE};
use crate::{jvm, machine};

/// A part of a page that the benchmark writes.
struct Section {
    page: &'static str,
    marker: &'static str,
    /// Whether a line about the rounds and the machine follows the table.
    has_conditions: bool,
    table: fn(&[Row]) -> comfy_table::Table,
}

const SECTIONS: [Section; 4] = [
    Section::new("README.md", "headline", tables::headline),
    Section::new(PAGE, "jobs", tables::jobs).with_conditions(),
    Section::new(PAGE, "empty-tasks", tables::empty_tasks),
    Section::new(PAGE, "options", tables::option_costs),
];
const PAGE: &str = "docs/performance.md";
const CHART_FILE: &str = "docs/performance.svg";

impl Section {
    const fn new(
        page: &'static str,
        marker: &'static str,
        table: fn(&[Row]) -> comfy_table::Table,
    ) -> Self {
        Self { page, marker, has_conditions: false, table }
    }

    const fn with_conditions(self) -> Self {
        Self { has_conditions: true, ..self }
    }

    /// The text of the page, with `content` between the markers.
    fn page_with(&self, root: &Path, content: &str) -> Result<String> {
        let text = fs::read_to_string(root.join(self.page)).map_err(Into::into);
        (text.and_then(|text| replace_between_markers(&text, self.marker, content)))
            .with_context(|| format!("cannot update {}", self.page))
    }
}

pub struct Pages {
    root: PathBuf,
    java: String,
}

impl Pages {
    /// Fails unless every table can be written in full, so that no run is wasted.
    pub fn find() -> Result<Self> {
        ensure!(!cfg!(feature = "ebbpool-features"), "--write needs the default build");
        let is_varied =
            [SEED_VARIABLE, WARM_VARIABLE].iter().any(|name| env::var_os(name).is_some());
        ensure!(!is_varied, "--write needs the usual sizes and cold pools");
        let java = jvm::version().context("--write needs `java` on the PATH")?;
        let bench = env::var_os("CARGO_MANIFEST_DIR").context("--write needs `cargo run`")?;
        let root = Path::new(&bench).join("..");
        for section in &SECTIONS {
            section.page_with(&root, "")?;
        }
        Ok(Self { root, java })
    }

    pub fn write(&self, rows: &[Row], rounds: usize) -> Result<()> {
        let (machine, java) = (machine::describe()?, &self.java);
        for section in &SECTIONS {
            let mut content = (section.table)(rows).to_string();
            if section.has_conditions {
                content += &format!("\n\nMedians of {rounds} rounds on {machine}, with {java}.");
            }
            fs::write(self.root.join(section.page), section.page_with(&self.root, &content)?)?;
            eprintln!("wrote `{}` in {}", section.marker, section.page);
        }
        let jobs: Vec<_> = Row::firsts(rows).filter(|row| row.is_job).collect();
        chart::draw(&jobs, &self.root.join(CHART_FILE))?;
        eprintln!("wrote {CHART_FILE}");
        Ok(())
    }
}

pub fn replace_between_markers(text: &str, marker: &str, content: &str) -> Result<String> {
    let [begin, end] = ["begin", "end"].map(|edge| format!("<!-- {marker}: {edge} -->"));
    let missing = || format!("it needs `{begin}`, and after it `{end}`");
    let (before, rest) = text.split_once(&begin).with_context(missing)?;
    let (_, after) = rest.split_once(&end).with_context(missing)?;
    Ok(format!("{before}{begin}\n\n{content}\n\n{end}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_between_the_markers_changes() {
        let text = replace_between_markers("a<!-- t: begin -->old<!-- t: end -->b", "t", "new");
        assert_eq!(text.unwrap(), "a<!-- t: begin -->\n\nnew\n\n<!-- t: end -->b");
    }

    #[test]
    fn missing_or_swapped_markers_are_an_error() {
        for text in ["", "<!-- t: begin -->", "<!-- t: end --><!-- t: begin -->"] {
            assert!(replace_between_markers(text, "t", "new").is_err(), "{text}");
        }
    }
}
