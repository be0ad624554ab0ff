//! A real pool, with the operations of the model.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ebbpool::{
    ConfigError, Growth, OnFull, Pool, Queue, SharedPool, State, SubmitErrorKind, TaskHandle,
};

use crate::model::{Counts, Fate, Id};
use crate::operations::{Call, Change, Delay, MAX_DELAYED, Policy, Settings, Task, UNBOUNDED};
use crate::support::{Gate, HOUR, sized, thread_name};

pub const EXPIRY: Duration = Duration::from_millis(5);

/// The answer to a submit. A task returns whether it ran on a worker.
type Answer = Result<TaskHandle<bool>, SubmitErrorKind>;

struct Submission {
    gate: Gate,
    answer: Arc<OnceLock<Answer>>,
    submitter: JoinHandle<()>,
}

/// The gates come first, so that a failed case opens them before it drops the pool.
pub struct Real {
    submissions: Vec<Submission>,
    starts_fail: Arc<AtomicBool>,
    pub pool: Pool,
}

fn queue(capacity: usize) -> Queue {
    if capacity == UNBOUNDED { Queue::Unbounded } else { Queue::Bounded(capacity) }
}

fn keep_alive(ebbs: bool) -> Duration {
    if ebbs { Duration::ZERO } else { Duration::MAX }
}

fn on_full(policy: Policy) -> OnFull {
    match policy {
        Policy::Block => OnFull::Block,
        Policy::Reject => OnFull::Reject,
        Policy::CallerRuns => OnFull::CallerRuns,
        Policy::Discard => OnFull::Discard,
        Policy::DiscardOldest => OnFull::DiscardOldest,
        Policy::Custom => OnFull::custom(drop),
    }
}

fn submit(pool: &SharedPool, id: Id, task: Task, hold: impl Fn() + Send + 'static) -> Answer {
    let mut builder = pool.task().name(id.to_string()).priority(task.priority);
    if let Some(key) = task.key {
        builder = builder.key(key);
    }
    if task.expires {
        builder = builder.expires_in(EXPIRY);
    }
    builder = match task.delay {
        Delay::None => builder,
        Delay::Short => builder.delay(Duration::from_micros(100)),
        Delay::Long => builder.delay(HOUR),
    };
    let run = move || (thread_name() == "worker").then(hold).is_some();
    let answer = match task.call {
        Call::Submit => builder.submit(run),
        Call::TrySubmit => builder.try_submit(run),
        Call::SubmitAsync => futures_executor::block_on(builder.submit_async(run)),
    };
    answer.map_err(|refusal| refusal.kind())
}

impl Real {
    pub fn new(settings: Settings) -> Result<Real, ConfigError> {
        let starts_fail = Arc::new(AtomicBool::new(false));
        let fails = Arc::clone(&starts_fail);
        let pool = sized(settings.core, settings.max, queue(settings.capacity))
            .growth(if settings.threads_first { Growth::ThreadsFirst } else { Growth::QueueFirst })
            .on_full(on_full(settings.policy))
            .keep_alive(keep_alive(settings.ebbs))
            .core_timeout(settings.core_timeout)
            .max_delayed(MAX_DELAYED)
            .thread_factory(move |worker| match fails.load(SeqCst) {
                true => Err(io::ErrorKind::WouldBlock.into()),
                false => thread::Builder::new().name("worker".to_owned()).spawn(|| worker.run()),
            })
            .build()?;
        Ok(Real { submissions: Vec::new(), starts_fail, pool })
    }

    /// Each submit has a thread of its own, on which it may block.
    pub fn submit(&mut self, task: Task) {
        let (gate, answer) = (Gate::new(), Arc::new(OnceLock::new()));
        let (pool, id) = (self.pool.share(), self.submissions.len());
        let (hold, slot) = (gate.hold(), Arc::clone(&answer));
        let submitter = thread::spawn(move || slot.set(submit(&pool, id, task, hold)).unwrap());
        self.submissions.push(Submission { gate, answer, submitter });
    }

    pub fn finish(&self, id: Id) {
        self.submissions[id].gate.open();
    }

    pub fn handle(&self, id: Id) -> &TaskHandle<bool> {
        self.submissions[id].answer.get().unwrap().as_ref().unwrap()
    }

    pub fn change(&self, change: Change) -> Result<(), ConfigError> {
        match change {
            Change::Size { core, max } => self.pool.resize(core, max)?,
            Change::Capacity(capacity) => self.pool.set_queue(queue(capacity))?,
            Change::Policy(policy) => self.pool.set_on_full(on_full(policy))?,
            Change::Ebbs(ebbs) => self.pool.set_keep_alive(keep_alive(ebbs)),
            Change::CoreTimeout(allow) => self.pool.set_core_timeout(allow),
        }
        Ok(())
    }

    pub fn fail_starts(&self, fail: bool) {
        self.starts_fail.store(fail, SeqCst);
    }

    /// It does not call the pool, where a call might make up for a lost wake-up.
    pub fn fates(&self) -> Vec<Fate> {
        let fate = |Submission { gate, answer, .. }: &Submission| match answer.get() {
            None => Fate::Submitting,
            Some(Err(kind)) => Fate::Refused(*kind),
            Some(Ok(handle)) => match handle.wait_timeout(Duration::ZERO) {
                None if gate.arrivals() == 0 => Fate::Accepted,
                None => Fate::Running,
                Some(Ok(true)) => Fate::Finished,
                Some(Ok(false)) => Fate::RanOnCaller,
                Some(Err(error)) => Fate::Failed(error.kind()),
            },
        };
        self.submissions.iter().map(fate).collect()
    }

    pub fn counts(&self) -> Counts {
        let (terminated, stats) = (self.pool.state() == State::Terminated, self.pool.stats());
        Counts {
            threads: stats.threads,
            active: stats.active,
            queued: stats.queued,
            blocked: stats.blocked,
            delayed: stats.delayed,
            completed: stats.completed,
            ran_on_caller: stats.ran_on_caller,
            rejected: stats.rejected,
            cancelled: stats.cancelled,
            discarded: stats.discarded,
            expired: stats.expired,
            terminated,
        }
    }

    /// Ends the case. No submitter may be left blocked.
    pub fn close(self) {
        let submitters: Vec<_> = self.submissions.into_iter().map(|each| each.submitter).collect();
        drop(self.pool);
        submitters.into_iter().for_each(|submitter| submitter.join().unwrap());
    }
}
