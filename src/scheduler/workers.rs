//! The pool's threads: which exist, which sleep, and how many are searching for a job.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::activity::Activity;
use crate::sync::{Arc, CachePadded, CpuClock, Parker, ThreadExit, thread};
use crate::task::{Job, Task};
use crate::wait::Deferred;

/// How many woken workers may be on their way at once.
///
/// One is enough to lose no job. But the OS may queue it behind a running thread, while another CPU is idle.
const MAX_WAKING: usize = 4;

/// What a worker shares with the rest of the pool.
pub(crate) struct WorkerInfo {
    /// Counts up from 1, and is never reused.
    pub(crate) id: u64,
    pub(crate) name: String,
    /// Written for each task, so it shares no cache line with that of another thread.
    pub(crate) activity: CachePadded<Activity>,
    /// The thread sets it when it starts.
    pub(crate) cpu_clock: OnceLock<CpuClock>,
    pub(super) purpose: Purpose,
}

/// Why a thread is started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// For a submitter's task. So the thread is busy while it starts.
    FirstTask,
    /// For whatever is queued.
    Queue,
    /// As `Queue`, after a failed start. If it fails too, nobody tries again at once.
    Retry,
    /// It is no new thread. No thread can start, so one that waits for the pool does the work.
    LastResort,
}

/// How far the start of a thread has come. `threads.rs` has the steps.
pub(super) enum Start {
    /// The factory has not returned. If the new thread is waiting for that, this is its parker.
    Reserved(Option<Arc<Parker>>),
    /// The factory has not returned, and has dropped its `Worker`.
    Abandoned,
    Launched {
        first_job: Option<Job>,
        thread: Option<thread::JoinHandle<()>>,
    },
}

/// A worker's entry in the list of sleepers.
pub(super) struct Sleeper {
    parker: Arc<Parker>,
    /// Changed only under the lock. It lets a worker see at once whether it is still in the list.
    is_listed: AtomicBool,
}

impl Sleeper {
    pub(super) fn new(parker: Arc<Parker>) -> Arc<Self> {
        Arc::new(Self { parker, is_listed: AtomicBool::new(false) })
    }

    pub(super) fn is_listed(&self) -> bool {
        self.is_listed.load(Relaxed)
    }
}

#[derive(Default)]
pub(super) struct Workers {
    /// The two kinds of searcher: those that have been woken and have yet to look at the queue, and those
    /// that spin or stand by.
    pub(super) waking: usize,
    pub(super) watching: usize,
    /// Oldest first. The newest is woken first, so that the others can reach their keep-alive.
    sleepers: VecDeque<Arc<Sleeper>>,
    all: BTreeMap<u64, (Arc<WorkerInfo>, Start)>,
    launched: usize,
    largest: usize,
    last_id: u64,
    pub(super) failed_starts: u64,
    /// Threads that have retired, and are still in their stop hook.
    stopping: usize,
    /// Those of `stopping` that still have `WorkerLocal` values.
    pub(super) dropping_values: usize,
    /// Threads that have retired, and have not been joined.
    unjoined: Vec<(thread::JoinHandle<()>, ThreadExit)>,
}

/// # Starting and retiring
impl Workers {
    /// Threads that exist or are being started. The limits apply to this number.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn launched(&self) -> usize {
        self.launched
    }

    pub(super) fn largest(&self) -> usize {
        self.largest
    }

    /// Whether no worker is left, not even in a stop hook.
    pub(super) fn are_all_gone(&self) -> bool {
        self.all.is_empty() && self.stopping == 0
    }

    /// The launched workers, oldest first.
    pub(super) fn infos(&self) -> Vec<Arc<WorkerInfo>> {
        let launched =
            self.all.values().filter(|(_, start)| matches!(start, Start::Launched { .. }));
        launched.map(|(info, _)| Arc::clone(info)).collect()
    }

    pub(super) fn reserve(&mut self, pool_name: &str, purpose: Purpose) -> Arc<WorkerInfo> {
        self.last_id += 1;
        let id = self.last_id;
        let (name, activity) = (format!("{pool_name}-{id}"), Activity::new().into());
        let info = Arc::new(WorkerInfo { id, name, activity, cpu_clock: OnceLock::new(), purpose });
        self.all.insert(id, (Arc::clone(&info), Start::Reserved(None)));
        info
    }

    pub(super) fn start_of(&mut self, info: &WorkerInfo) -> Option<&mut Start> {
        self.all.get_mut(&info.id).map(|(_, start)| start)
    }

    /// Whether the task is the first job of a thread that has not begun.
    pub(super) fn is_first_job(&self, task: &Task) -> bool {
        self.all.values().rev().any(|(_, start)| {
            matches!(start, Start::Launched { first_job: Some(job), .. } if job.task() == Some(task))
        })
    }

    /// Lets a reserved thread begin.
    pub(super) fn launch(
        &mut self,
        info: &WorkerInfo,
        thread: Option<thread::JoinHandle<()>>,
        deferred: &mut Deferred,
    ) {
        let launched =
            (Arc::clone(&self.all[&info.id].0), Start::Launched { first_job: None, thread });
        if let Some((_, Start::Reserved(Some(waiting)))) = self.all.insert(info.id, launched) {
            deferred.unpark(waiting);
        }
        self.launched += 1;
        self.largest = self.largest.max(self.launched);
    }

    /// Call it in the same step as [`Self::launch`].
    pub(super) fn give_first_job(&mut self, info: &WorkerInfo, job: Job) {
        match self.start_of(info) {
            Some(Start::Launched { first_job, .. }) => *first_job = Some(job),
            _ => unreachable!("the thread has just been launched"),
        }
    }

    pub(super) fn remove(&mut self, info: &WorkerInfo) -> Option<Start> {
        let (_, start) = self.all.remove(&info.id)?;
        if matches!(start, Start::Launched { .. }) {
            self.launched -= 1;
        }
        Some(start)
    }

    /// Removes the current thread. [`Self::stopped`] must follow, after its stop hook.
    pub(super) fn retire(&mut self, info: &WorkerInfo) {
        if let Some(Start::Launched { thread: Some(thread), .. }) = self.remove(info) {
            self.join_later(thread, ThreadExit::of_this_thread());
        }
        self.stopping += 1;
    }

    pub(super) fn stopped(&mut self) {
        self.stopping -= 1;
    }

    pub(super) fn join_later(&mut self, thread: thread::JoinHandle<()>, exit: ThreadExit) {
        self.unjoined.push((thread, exit));
    }

    /// Takes the retired threads that can be joined with no wait for user code.
    pub(super) fn take_exited(&mut self) -> Vec<thread::JoinHandle<()>> {
        let exited = self.unjoined.extract_if(.., |(thread, exit)| exit.is_complete(thread));
        exited.map(|(thread, _)| thread).collect()
    }

    pub(super) fn have_all_exited(&self) -> bool {
        self.unjoined.iter().all(|(thread, exit)| exit.is_complete(thread))
    }

    pub(super) fn take_unjoined(&mut self) -> Vec<thread::JoinHandle<()>> {
        mem::take(&mut self.unjoined).into_iter().map(|(thread, _)| thread).collect()
    }
}

/// # Sleeping and searching
impl Workers {
    /// Whether a new job should wake a worker. If not, there is a searcher, or no worker sleeps.
    #[inline]
    pub(super) fn should_wake(&self) -> bool {
        self.watching == 0 && self.waking < MAX_WAKING && !self.sleepers.is_empty()
    }

    pub(super) fn searchers(&self) -> usize {
        self.waking + self.watching
    }

    /// Workers that are running a task, or have just ended one.
    pub(super) fn working(&self) -> usize {
        self.launched - self.sleepers.len() - self.searchers()
    }

    /// Makes the newest sleeper a searcher, and gives its parker for the caller to wake.
    pub(super) fn promote_sleeper(&mut self) -> Option<Arc<Parker>> {
        let sleeper = self.sleepers.pop_back()?;
        sleeper.is_listed.store(false, Relaxed);
        self.waking += 1;
        Some(Arc::clone(&sleeper.parker))
    }

    pub(super) fn wake_all(&mut self, deferred: &mut Deferred) {
        while let Some(parker) = self.promote_sleeper() {
            deferred.unpark(parker);
        }
    }

    /// Lists a worker as asleep. One that is listed already keeps its position.
    pub(super) fn add_sleeper(&mut self, sleeper: &Arc<Sleeper>) {
        if !sleeper.is_listed() {
            sleeper.is_listed.store(true, Relaxed);
            self.sleepers.push_back(Arc::clone(sleeper));
        }
    }

    pub(super) fn remove_sleeper(&mut self, sleeper: &Arc<Sleeper>) {
        // The oldest time out first, so the search is short.
        if sleeper.is_listed()
            && let Some(index) = self.sleepers.iter().position(|other| Arc::ptr_eq(other, sleeper))
        {
            sleeper.is_listed.store(false, Relaxed);
            self.sleepers.remove(index);
        }
    }
}
