//! The machine that the benchmark runs on.

use std::thread;

use anyhow::Result;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// A thread count for two cores, scaled up to this machine.
pub fn scaled(threads: usize) -> usize {
    threads * cores().max(2) / 2
}

/// The size of a pool in most workloads.
pub fn workers() -> usize {
    scaled(2)
}

/// The processor and the kernel, in words.
pub fn describe() -> Result<String> {
    let cpus = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
    let system = System::new_with_specifics(cpus)?;
    let brand = system.cpus().first().map_or("a CPU", |cpu| cpu.brand());
    let (arch, kernel) = (System::cpu_arch(), System::kernel_long_version()?);
    Ok(format!("{} cores of {brand} ({arch}), {kernel}", cores()))
}
