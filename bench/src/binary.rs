//! A build of the benchmark, as a program to start.
//!
//! A build is two files. The first has ebbpool's default features. The second, whose name adds
//! `-features`, has its cargo features, and serves only the workloads that need them.

use std::env;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workload::Workload;

pub struct Binary(PathBuf);

impl Binary {
    pub fn at(path: &Path) -> Result<Self> {
        let found = path.canonicalize();
        found.map(Self).with_context(|| format!("cannot find {}", path.display()))
    }

    /// The running build. Under `cargo run`, its second file is built if a workload needs it.
    pub fn current(workloads: &[Workload]) -> Result<Self> {
        let binary = Self(env::current_exe()?);
        if workloads.iter().any(|workload| workload.needs_features) {
            match env::var_os("CARGO") {
                Some(cargo) => binary.build_features(Command::new(cargo))?,
                None => eprintln!(
                    "not started by cargo, so {} is used as it is",
                    binary.with_features().display()
                ),
            }
        }
        Ok(binary)
    }

    fn build_features(&self, mut cargo: Command) -> Result<()> {
        let target_dir =
            self.0.ancestors().nth(2).context("the binary is not in cargo's folder")?;
        let status = cargo
            .args(["build", "--release", "--features", "ebbpool-features"])
            .args(["--bin", "ebbpool-bench-features"])
            .args(["--manifest-path", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")])
            .arg("--target-dir")
            .arg(target_dir)
            .status()?;
        ensure!(status.success(), "cargo could not build the benchmark with ebbpool's features");
        Ok(())
    }

    fn with_features(&self) -> PathBuf {
        let path = self.0.to_string_lossy();
        let stem = path.strip_suffix(EXE_SUFFIX).unwrap_or(&path);
        format!("{stem}-features{EXE_SUFFIX}").into()
    }

    fn file_for(&self, workload: &Workload) -> PathBuf {
        if workload.needs_features { self.with_features() } else { self.0.clone() }
    }

    /// Fails unless this build can run each of the workloads, so that a run does not stop halfway.
    pub fn check(&self, workloads: &[Workload]) -> Result<()> {
        let list = output_of(&self.0, &["--list"])?;
        for workload in workloads {
            let (name, file) = (workload.name, self.file_for(workload));
            let is_listed = list.lines().any(|line| line.starts_with(&format!("{name}: ")));
            ensure!(
                is_listed && file.exists(),
                "{} is missing or has no workload `{name}`; --skip leaves a workload out",
                file.display()
            );
        }
        Ok(())
    }

    /// Takes one sample in a new process, and returns the line that it prints.
    pub fn sample(&self, workload: &Workload, contender: &str) -> Result<String> {
        output_of(&self.file_for(workload), &["--sample", workload.name, contender])
    }
}

pub fn output_of(program: &Path, args: &[&str]) -> Result<String> {
    let output = Command::new(program).args(args).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {}", program.display()))?;
    ensure!(output.status.success(), "{} ended with {}", program.display(), output.status);
    Ok(String::from_utf8(output.stdout)?)
}
