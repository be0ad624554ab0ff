//! Takes a pool through a scenario's steps, as `Record.java` takes the JDK's.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ebbpool::{CancelOutcome, JoinErrorKind, Pool, SubmitErrorKind, TaskHandle};

use crate::support::{Gate, HOUR, Log, holds_within, planned_panic, thread_id};
use crate::trace::{Scenario, Step};

/// How long a line must go on holding, to tell rest from a passing state.
const REST: Duration = Duration::from_millis(1);
const SHORT_KEEP_ALIVE: Duration = Duration::from_millis(1);

/// Fails at the first line that the pool does not reach within `patience`, or does not stay at.
pub fn replay(scenario: &Scenario, patience: Duration) -> Result<()> {
    let mut replay = Replay {
        tasks: BTreeMap::new(),
        pool: scenario.builder()?.build()?,
        ran_here: Log::new(),
        core: scenario.core,
        core_timeout: false,
        patience,
    };
    scenario.steps.iter().try_for_each(|step| {
        replay.check(step).with_context(|| {
            format!("scenario {}, line {}, `{}`", scenario.name, step.line, step.action)
        })
    })
}

struct Replay {
    /// Accepted tasks that have not ended. Dropped before the pool, which opens their gates.
    tasks: BTreeMap<usize, Task>,
    pool: Pool,
    /// The tasks that have run on the replaying thread.
    ran_here: Log<usize>,
    core: usize,
    core_timeout: bool,
    patience: Duration,
}

struct Task {
    gate: Gate,
    flags: Arc<Flags>,
    handle: TaskHandle<usize>,
}

#[derive(Default)]
struct Flags {
    signalled: AtomicBool,
    must_panic: AtomicBool,
}

impl Task {
    fn is_running(&self) -> bool {
        self.gate.arrivals() > 0
    }

    fn has_failed(&self, kind: JoinErrorKind) -> bool {
        matches!(self.handle.wait_timeout(Duration::ZERO), Some(Err(error)) if error.kind() == kind)
    }
}

impl Replay {
    fn check(&mut self, step: &Step) -> Result<()> {
        let outcome = self.apply(step.action)?;
        ensure!(outcome == step.outcome, "\n JDK: {}\nhere: {outcome}", step.outcome);

        let mut seen = String::new();
        let mut matches = || {
            seen = self.observe();
            seen == step.seen
        };
        let reached = holds_within(self.patience, &mut matches);
        let held = reached && !holds_within(REST, || !matches());
        let how = if reached { "reached, then left" } else { "never reached" };
        ensure!(held, "{how}\n JDK: {}\nhere: {seen}", step.seen);
        Ok(())
    }

    fn apply(&mut self, action: &str) -> Result<String> {
        match action.split(' ').collect::<Vec<_>>()[..] {
            ["submit", id] => return self.submit(id.parse()?),
            ["cancel", id] => return self.cancel(id.parse()?),
            ["prestart"] => return Ok(format!("started {}", self.pool.prestart())),
            ["shutdown_now"] => return self.shutdown_now(),
            ["finish", id] => self.release(id.parse()?, false)?,
            ["panic", id] => self.release(id.parse()?, true)?,
            ["shutdown"] => self.pool.shutdown(),
            ["expire"] => self.expire()?,
            ["resize", core, max] => {
                self.core = core.parse()?;
                self.pool.resize(self.core, max.parse()?)?;
            }
            ["core_timeout", allow] => {
                self.core_timeout = allow.parse()?;
                self.pool.set_core_timeout(self.core_timeout);
            }
            _ => bail!("unknown step"),
        }
        Ok("ok".into())
    }

    fn submit(&mut self, id: usize) -> Result<String> {
        let (gate, flags) = (Gate::new(), Arc::<Flags>::default());
        let handle = match self.pool.submit(self.body(id, &gate, Arc::clone(&flags))) {
            Ok(handle) => handle,
            Err(error) if error.kind() == SubmitErrorKind::Full => return Ok("full".into()),
            Err(error) if error.kind() == SubmitErrorKind::Shutdown => {
                return Ok("shut_down".into());
            }
            Err(error) => bail!("{error}"),
        };
        if self.ran_here.items().contains(&id) {
            ensure!(handle.join()? == id, "the handle has another task's result");
            return Ok("ran_on_caller".into());
        }
        self.tasks.insert(id, Task { gate, flags, handle });
        Ok(match &self.remove_failed(JoinErrorKind::Discarded)[..] {
            [] => "accepted".into(),
            [only] if *only == id => "discarded".into(),
            others => format!("evicted {}", list(others)),
        })
    }

    /// Holds a worker until the gate opens; on the replaying thread, returns at once.
    fn body(&self, id: usize, gate: &Gate, flags: Arc<Flags>) -> impl FnOnce() -> usize + use<> {
        let (submitter, note_run_here, hold) = (thread_id(), self.ran_here.writer(id), gate.hold());
        move || {
            if thread_id() == submitter {
                note_run_here();
                return id;
            }
            let noted = Arc::clone(&flags);
            let _guard = ebbpool::on_cancel(move || noted.signalled.store(true, SeqCst));
            hold();
            if flags.must_panic.load(SeqCst) { planned_panic("step") } else { id }
        }
    }

    fn release(&mut self, id: usize, panics: bool) -> Result<()> {
        let task = self.tasks.remove(&id).context("no such task")?;
        task.flags.must_panic.store(panics, SeqCst);
        task.gate.open();
        let result =
            task.handle.wait_timeout(self.patience).context("the handle did not resolve")?;
        let result = result.copied().map_err(|error| error.kind());
        let expected = if panics { Err(JoinErrorKind::Panicked) } else { Ok(id) };
        ensure!(result == expected, "the handle resolved to {result:?}");
        Ok(())
    }

    fn cancel(&mut self, id: usize) -> Result<String> {
        let outcome = self.tasks.get(&id).context("no such task")?.handle.cancel();
        if outcome == CancelOutcome::Removed {
            let cancelled = self.remove_failed(JoinErrorKind::Cancelled);
            ensure!(cancelled == [id], "the cancelled handles are {cancelled:?}");
        }
        Ok(format!("{outcome:?}").to_lowercase())
    }

    fn shutdown_now(&mut self) -> Result<String> {
        let jobs = self.pool.shutdown_now();
        let resolved = self.remove_failed(JoinErrorKind::Shutdown);
        // A job tells which task it is only by running.
        let earlier = self.ran_here.len();
        jobs.into_iter().for_each(|job| job.run());
        let returned = &self.ran_here.items()[earlier..];
        ensure!(returned == resolved, "returned {returned:?}, but resolved {resolved:?}");
        Ok(format!("returned {}", list(returned)))
    }

    fn expire(&self) -> Result<()> {
        let threads = || self.pool.stats().threads;
        let floor = if self.core_timeout { 0 } else { self.core };
        let left = threads().min(floor).max(self.ids(Task::is_running).len());
        self.pool.set_keep_alive(SHORT_KEEP_ALIVE);
        let ebbed = holds_within(self.patience, || threads() <= left);
        ensure!(ebbed, "{} threads are left, not {left}", threads());
        // Gives a thread that ought to stay the chance to leave.
        thread::sleep(2 * SHORT_KEEP_ALIVE);
        self.pool.set_keep_alive(HOUR);
        Ok(())
    }

    fn observe(&self) -> String {
        let stats = self.pool.stats();
        let running = self.ids(Task::is_running);
        let mut line = format!(
            "state={} threads={} largest={} queued={} ran={} running={} signalled={}",
            format!("{:?}", self.pool.state()).to_lowercase(),
            stats.threads,
            stats.largest_threads,
            stats.queued,
            stats.completed,
            list(&running),
            list(&self.ids(|task| task.flags.signalled.load(SeqCst))),
        );
        // The trace has no such field, but it implies one.
        if stats.active != running.len() {
            line += &format!(" active={}", stats.active);
        }
        line
    }

    fn ids(&self, wanted: impl Fn(&Task) -> bool) -> Vec<usize> {
        self.tasks.iter().filter(|(_, task)| wanted(task)).map(|(id, _)| *id).collect()
    }

    fn remove_failed(&mut self, kind: JoinErrorKind) -> Vec<usize> {
        let failed = self.ids(|task| task.has_failed(kind));
        self.tasks.retain(|id, _| !failed.contains(id));
        failed
    }
}

fn list(ids: &[usize]) -> String {
    if ids.is_empty() {
        return "-".into();
    }
    ids.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}
