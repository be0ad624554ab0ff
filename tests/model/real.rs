//! A real pool, with the operations of the model.

use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::task::{Context, Waker};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ebbpool::{
    CancelOutcome, ConfigError, Group, Growth, JoinErrorKind, OnFull, Pool, Queue, SharedPool,
    State, SubmitErrorKind, TaskHandle,
};

use crate::model::{Counts, Fate, Id};
use crate::operations::{Call, Change, Delay, MAX_DELAYED, Policy, Settings, Task, UNBOUNDED};
use crate::support::{Counter, HOUR, sized, thread_name};

pub const EXPIRY: Duration = Duration::from_millis(5);

/// How the end of an accepted task is seen. A task returns whether it ran on a worker.
enum Outcome {
    Handle(TaskHandle<bool>),
    /// A group of one subtask, and its result once that has been taken.
    Group(Mutex<Group<bool>>, OnceLock<Fate>),
    /// Only its closure can tell.
    NoHandle,
}

type Answer = Result<Outcome, SubmitErrorKind>;

/// Something for a running task to do.
type Command = Box<dyn FnOnce() + Send>;

struct Submission {
    /// The task runs until this is dropped.
    commands: Option<mpsc::Sender<Command>>,
    /// The closure holds the only other reference.
    has_started: Arc<AtomicBool>,
    answer: Arc<OnceLock<Answer>>,
    submitter: Submitter,
}

enum Submitter {
    Thread(JoinHandle<()>),
    /// With a count of the wake-ups since it was last polled.
    Future(Pin<Box<dyn Future<Output = ()>>>, Counter),
    Parent,
    Gone,
}

/// The submissions come first, so that a failed case ends its tasks before it drops the pool.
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

async fn submit(
    pool: &SharedPool,
    id: Id,
    task: Task,
    run: impl FnOnce() -> bool + Send + 'static,
) -> Answer {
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
    let handle = match task.call {
        Call::Submit => builder.submit(run),
        Call::TrySubmit => builder.try_submit(run),
        Call::SubmitAsync | Call::ManualFuture => builder.submit_async(run).await,
        Call::Execute => {
            builder.execute(|| _ = run()).map_err(|refusal| refusal.kind())?;
            return Ok(Outcome::NoHandle);
        }
        Call::SubtaskOf(_) => {
            let mut group = pool.group();
            group.submit(run).map_err(|refusal| refusal.kind())?;
            return Ok(Outcome::Group(Mutex::new(group), OnceLock::new()));
        }
    };
    handle.map(Outcome::Handle).map_err(|refusal| refusal.kind())
}

impl Submission {
    fn fate(&self) -> Fate {
        let ended = |result| match result {
            Ok(true) => Fate::Finished,
            Ok(false) => Fate::RanOnCaller,
            Err(kind) => Fate::Failed(kind),
        };
        let end = match self.answer.get() {
            None if matches!(self.submitter, Submitter::Gone) => return Fate::Withdrawn,
            None => return Fate::Submitting,
            Some(Err(kind)) => return Fate::Refused(*kind),
            Some(Ok(Outcome::Handle(handle))) => {
                let result = handle.wait_timeout(Duration::ZERO);
                result.map(|result| ended(result.copied().map_err(|error| error.kind())))
            }
            Some(Ok(Outcome::Group(group, end))) => {
                if let Some(result) = group.lock().unwrap().next_timeout(Duration::ZERO) {
                    end.set(ended(result.map_err(|error| error.kind()))).unwrap();
                }
                end.get().copied()
            }
            // Only `shutdown_now` may take such a task away.
            Some(Ok(Outcome::NoHandle)) => (Arc::strong_count(&self.has_started) == 1).then(|| {
                ended(self.has_started.load(SeqCst).then_some(true).ok_or(JoinErrorKind::Shutdown))
            }),
        };
        end.unwrap_or(if self.has_started.load(SeqCst) { Fate::Running } else { Fate::Accepted })
    }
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

    /// A submit that may block has a thread of its own.
    pub fn submit(&mut self, task: Task) {
        let (commands, inbox) = mpsc::channel::<Command>();
        let (has_started, answer) = (Arc::new(AtomicBool::new(false)), Arc::new(OnceLock::new()));
        let (pool, id) = (self.pool.share(), self.submissions.len());
        let (started, slot) = (Arc::clone(&has_started), Arc::clone(&answer));
        let run = move || {
            let is_on_worker = thread_name() == "worker";
            if is_on_worker {
                started.store(true, SeqCst);
                inbox.into_iter().for_each(|command| command());
            }
            is_on_worker
        };
        let future = async move { _ = slot.set(submit(&pool, id, task, run).await) };
        let submitter = match task.call {
            Call::ManualFuture => Submitter::Future(Box::pin(future), Counter::new()),
            Call::SubtaskOf(parent) => {
                self.inside(parent, || futures_executor::block_on(future));
                Submitter::Parent
            }
            _ => Submitter::Thread(thread::spawn(|| futures_executor::block_on(future))),
        };
        self.submissions.push(Submission {
            commands: Some(commands),
            has_started,
            answer,
            submitter,
        });
        self.poll(id);
    }

    /// Makes a call from inside a running task.
    pub fn inside<T: Send + 'static>(
        &self,
        id: Id,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let (sender, result) = mpsc::channel();
        let commands = self.submissions[id].commands.as_ref().unwrap();
        commands.send(Box::new(move || sender.send(call()).unwrap())).unwrap();
        result.recv().unwrap()
    }

    /// Polls the submit, if it is a manual future.
    pub fn poll(&mut self, id: Id) {
        if let Submitter::Future(future, wakes) = &mut self.submissions[id].submitter {
            *wakes = Counter::new();
            let waker = Waker::from(Arc::new(wakes.clone()));
            _ = future.as_mut().poll(&mut Context::from_waker(&waker));
        }
    }

    pub fn drop_future(&mut self, id: Id) {
        self.submissions[id].submitter = Submitter::Gone;
    }

    /// Whether it is a manual future that has not been woken since its last poll.
    pub fn is_asleep(&self, id: Id) -> bool {
        matches!(&self.submissions[id].submitter, Submitter::Future(_, wakes) if wakes.get() == 0)
    }

    pub fn finish(&mut self, id: Id) {
        self.submissions[id].commands = None;
    }

    /// A group does not say what its cancel did.
    pub fn cancel(&self, id: Id) -> Option<CancelOutcome> {
        match self.submissions[id].answer.get() {
            Some(Ok(Outcome::Handle(handle))) => return Some(handle.cancel()),
            Some(Ok(Outcome::Group(group, _))) => group.lock().unwrap().cancel_all(),
            _ => panic!("task {id} cannot be cancelled"),
        }
        None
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
        self.submissions.iter().map(Submission::fate).collect()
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

    /// Ends the case. No thread may be left blocked.
    pub fn close(mut self) {
        let submitters: Vec<_> = self.submissions.drain(..).map(|each| each.submitter).collect();
        drop(self);
        for submitter in submitters {
            if let Submitter::Thread(thread) = submitter {
                thread.join().unwrap();
            }
        }
    }
}

impl Drop for Real {
    /// The drop of the pool would wait for a delayed task that never falls due.
    fn drop(&mut self) {
        self.pool.shutdown_now();
    }
}
