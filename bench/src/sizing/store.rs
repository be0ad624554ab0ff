//! A file for each scenario's outcome, so that a run can be done in pieces.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

use super::outcome::Outcome;

pub fn save(outcome: &Outcome) -> Result<()> {
    fs::create_dir_all(folder()?)?;
    Ok(fs::write(file(&outcome.scenario.name)?, serde_json::to_vec(outcome)?)?)
}

pub fn load(name: &str) -> Result<Option<Outcome>> {
    let file = file(name)?;
    if !file.exists() {
        return Ok(None);
    }
    let outcome = serde_json::from_slice(&fs::read(&file)?);
    outcome.with_context(|| format!("cannot read {}; measure `{name}` again", file.display()))
}

fn file(name: &str) -> Result<PathBuf> {
    Ok(folder()?.join(format!("{name}.json")))
}

/// `target/sizing`, for a binary in `target/release`.
fn folder() -> Result<PathBuf> {
    let binary = env::current_exe()?;
    Ok(binary.ancestors().nth(2).context("the binary is not in cargo's folder")?.join("sizing"))
}
