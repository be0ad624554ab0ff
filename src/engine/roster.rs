//! The pool's threads: which exist, which sleep, and which one is looking for work.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU64;
use std::task::Waker;

use super::activity::Activity;
use crate::sync::{Arc, CachePadded, Life, Parker, thread};
use crate::task::{Job, Stop, Task};

pub(crate) type ThreadId = NonZeroU64;

/// A thread's place in the pool, shared between that thread and the roster.
pub(crate) struct Seat {
    pub(crate) id: ThreadId,
    pub(crate) name: String,
    /// Written for each task, so it shares no cache line with another thread's.
    pub(crate) activity: CachePadded<Activity>,
    pub(super) stop: Arc<Stop>,
    pub(super) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// For a submitter's task. So it is not free while it starts.
    FirstTask,
    /// For whatever is queued.
    Queue,
    /// As `Queue`, after a failed start. If it fails too, nobody tries again at once.
    Retry,
    /// For a waiting thread, which does the work itself since no thread can start.
    Rescue,
}

pub(super) enum Stage {
    /// The factory has yet to return. The new thread waits for that, and leaves its waker here.
    Reserved(Option<Waker>),
    /// The factory has yet to return, and has dropped the `Worker`.
    Dropped,
    Launched {
        first: Option<Job>,
        thread: Option<thread::JoinHandle<()>>,
    },
}

struct Member {
    seat: Arc<Seat>,
    stage: Stage,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Roster {
    /// The worker that is awake with no task, and will look at the queue before it sleeps.
    ///
    /// Invariant: if a job is ready and a worker sleeps, there is a searcher.
    searcher: Option<ThreadId>,
    /// Oldest first. Waking the newest lets the others reach their keep-alive.
    sleepers: VecDeque<(ThreadId, Arc<Parker>)>,
    /// The searcher, while it sleeps for a moment because other workers are keeping up.
    pub(super) dozer: Option<Arc<Parker>>,
    members: BTreeMap<ThreadId, Member>,
    launched: usize,
    /// Members that are reserved for a first task.
    spoken_for: usize,
    largest: usize,
    ever: u64,
    /// Threads that have retired, and are still in their stop hook.
    pub(super) leaving: usize,
    /// Threads that have retired, and have not been joined.
    pub(super) retired: Vec<(thread::JoinHandle<()>, Life)>,
}

impl Roster {
    /// Threads that exist or are being started: what the limits apply to.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    pub(super) fn launched(&self) -> usize {
        self.launched
    }

    pub(super) fn largest(&self) -> usize {
        self.largest
    }

    pub(super) fn spoken_for(&self) -> usize {
        self.spoken_for
    }

    /// Oldest first.
    pub(super) fn seats(&self) -> impl Iterator<Item = &Arc<Seat>> {
        self.members.values().map(|member| &member.seat)
    }

    pub(super) fn launched_seats(&self) -> Vec<Arc<Seat>> {
        let launched =
            self.members.values().filter(|member| matches!(member.stage, Stage::Launched { .. }));
        launched.map(|member| Arc::clone(&member.seat)).collect()
    }

    pub(super) fn reserve(&mut self, pool: &str, purpose: Purpose, stopped: bool) -> Arc<Seat> {
        let id = ThreadId::MIN.saturating_add(self.ever);
        self.ever += 1;
        self.spoken_for += usize::from(purpose == Purpose::FirstTask);
        let stop = Arc::new(Stop::new(stopped));
        let (name, activity) = (format!("{pool}-{id}"), Activity::new().into());
        let seat = Arc::new(Seat { id, name, activity, stop, purpose });
        self.members.insert(id, Member { seat: Arc::clone(&seat), stage: Stage::Reserved(None) });
        seat
    }

    pub(super) fn stage(&mut self, id: ThreadId) -> Option<&mut Stage> {
        self.members.get_mut(&id).map(|member| &mut member.stage)
    }

    /// Whether the task is the first of a thread that has yet to begin.
    pub(super) fn holds_first(&self, task: &Task) -> bool {
        self.members.values().rev().any(|member| {
            matches!(&member.stage, Stage::Launched { first: Some(job), .. } if job.task() == Some(task))
        })
    }

    /// Lets a reserved thread begin, and returns its waker if it is waiting to.
    pub(super) fn launch(
        &mut self,
        seat: &Seat,
        first: Option<Job>,
        thread: Option<thread::JoinHandle<()>>,
    ) -> Option<Waker> {
        self.spoken_for -= usize::from(seat.purpose == Purpose::FirstTask);
        self.launched += 1;
        self.largest = self.largest.max(self.launched);
        match std::mem::replace(self.stage(seat.id)?, Stage::Launched { first, thread }) {
            Stage::Reserved(waker) => waker,
            _ => None,
        }
    }

    pub(super) fn remove(&mut self, id: ThreadId) -> Option<Stage> {
        let Member { seat, stage } = self.members.remove(&id)?;
        match stage {
            Stage::Launched { .. } => self.launched -= 1,
            _ => self.spoken_for -= usize::from(seat.purpose == Purpose::FirstTask),
        }
        Some(stage)
    }

    /// Takes the retired threads that can be joined with no wait for user code.
    pub(super) fn take_ended(&mut self) -> Vec<thread::JoinHandle<()>> {
        self.retired
            .extract_if(.., |(thread, life)| life.is_over(thread))
            .map(|(thread, _)| thread)
            .collect()
    }

    /// Whether a ready job would go unnoticed by the threads that could take it.
    #[inline]
    pub(super) fn needs_searcher(&self) -> bool {
        self.searcher.is_none() && !self.sleepers.is_empty()
    }

    /// Makes the newest sleeper the searcher. The caller must wake it.
    pub(super) fn appoint_searcher(&mut self) -> Option<Arc<Parker>> {
        let (id, parker) = self.sleepers.pop_back()?;
        self.searcher = Some(id);
        Some(parker)
    }

    /// Makes an awake worker the searcher, unless there is one.
    pub(super) fn volunteer(&mut self, id: ThreadId) -> bool {
        *self.searcher.get_or_insert(id) == id
    }

    /// Ends a worker's turn as the searcher, and returns whether it had one.
    pub(super) fn resign(&mut self, id: ThreadId) -> bool {
        let was_searcher = self.searcher.take_if(|searcher| *searcher == id).is_some();
        self.dozer.take_if(|_| was_searcher);
        was_searcher
    }

    /// Workers that are running tasks, or are about to look for one.
    pub(super) fn awake(&self) -> usize {
        self.launched - self.sleepers.len() - usize::from(self.searcher.is_some())
    }

    pub(super) fn add_sleeper(&mut self, id: ThreadId, parker: &Arc<Parker>) {
        self.sleepers.push_back((id, Arc::clone(parker)));
    }

    pub(super) fn remove_sleeper(&mut self, id: ThreadId) {
        // The oldest time out first, so the search is short.
        if let Some(index) = self.sleepers.iter().position(|(sleeper, _)| *sleeper == id) {
            self.sleepers.remove(index);
        }
    }

    pub(super) fn sleepers(&self) -> impl Iterator<Item = Waker> {
        self.sleepers.iter().map(|(_, parker)| Arc::clone(parker).into())
    }
}
