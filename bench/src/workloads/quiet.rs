//! What a pool costs when it has little to do, or nothing.

use std::time::Duration;
use std::{fs, io, process, thread};

use cpu_time::ProcessTime;

use crate::machine::scaled;
use crate::pools::Pool;
use crate::steps::scenario::Scenario;
use crate::steps::tasks::tiny;
use crate::tally;
use crate::workload::{Sample, Workload};

const TASKS: u64 = 120;
const GAP: Duration = Duration::from_millis(1);
/// Time for the workers to fall asleep, before a trickle and before an idle period.
const SETTLE: Duration = Duration::from_millis(10);
const IDLE_SETTLE: Duration = Duration::from_millis(200);
const IDLE: Duration = Duration::from_secs(1);

pub fn workloads() -> Vec<Workload> {
    let about = |what| format!("{what}, {} workers", scaled(8));
    let units = ["µs of CPU a task", "threads used"];
    let trickle =
        Workload::new("trickle", about("one task a millisecond"), &units).unbounded_pools(Trickle);
    let idle = Workload::new("idle", about("no tasks for a second"), &["wake-ups"])
        .untimed()
        .unbounded_pools(Idle);
    // The wake-ups are read from /proc.
    if cfg!(target_os = "linux") { vec![trickle, idle] } else { vec![trickle] }
}

#[derive(Clone, Copy)]
struct Trickle;

impl Scenario for Trickle {
    fn threads(self) -> usize {
        scaled(8)
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        thread::sleep(SETTLE);
        let before = tally::counts();
        let start = ProcessTime::now();
        for id in tally::new_ids(TASKS) {
            pool.execute(tiny(id));
            thread::sleep(GAP);
        }
        tally::wait();
        let micros = start.elapsed().as_secs_f64() * 1e6;
        let after = tally::counts();
        let unused = before.iter().zip(&after).filter(|(a, b)| a == b).count();
        vec![micros / TASKS as f64, (after.len() - unused) as f64]
    }

    fn jdk_request(self) -> String {
        format!("trickle {TASKS} {} {}", GAP.as_nanos(), SETTLE.as_nanos())
    }
}

#[derive(Clone, Copy)]
struct Idle;

impl Scenario for Idle {
    fn threads(self) -> usize {
        scaled(8)
    }

    fn measure<P: Pool>(self, _pool: &P) -> Sample {
        let switches_after = |pause| {
            thread::sleep(pause);
            context_switches().expect("/proc lists the threads") as f64
        };
        let before = switches_after(IDLE_SETTLE);
        vec![switches_after(IDLE) - before]
    }

    fn jdk_request(self) -> String {
        format!("idle {} {}", IDLE_SETTLE.as_nanos(), IDLE.as_nanos())
    }
}

/// How often the threads have left a CPU, but for the main one, which is measuring.
fn context_switches() -> io::Result<u64> {
    let mut switches = 0;
    for thread in fs::read_dir("/proc/self/task")? {
        let thread = thread?;
        if thread.file_name() != *process::id().to_string() {
            let status = fs::read_to_string(thread.path().join("status"))?;
            for (_, count) in status.lines().filter_map(|l| l.split_once("ctxt_switches:")) {
                switches += count.trim().parse::<u64>().map_err(io::Error::other)?;
            }
        }
    }
    Ok(switches)
}
