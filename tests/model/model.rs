//! The pool's rules, as plain data with no thread, lock or clock.
//!
//! An operation changes the model at once. What the pool's threads then do by themselves is a list
//! of [`Model::steps`], which may happen in any order.

use std::cmp::Reverse;
use std::mem;

use ebbpool::{JoinErrorKind, SubmitErrorKind};

use crate::operations::{Call, Delay, MAX_DELAYED, Policy, Settings, Task};

/// Tasks are numbered in the order of their submits.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fate {
    /// The submit has not returned.
    Submitting,
    Refused(SubmitErrorKind),
    Accepted,
    Running,
    Finished,
    RanOnCaller,
    Failed(JoinErrorKind),
}

/// What `Stats` and `State` must say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Counts {
    pub threads: usize,
    pub active: usize,
    pub queued: usize,
    pub blocked: usize,
    pub delayed: usize,
    pub completed: u64,
    pub ran_on_caller: u64,
    pub rejected: u64,
    pub cancelled: u64,
    pub discarded: u64,
    pub expired: u64,
    pub terminated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Model {
    pub settings: Settings,
    pub starts_fail: bool,
    pub fates: Vec<Fate>,
    tasks: Vec<Task>,
    paused: bool,
    closed: bool,
    /// With those that are starting.
    threads: usize,
    /// The first tasks of threads that are starting.
    starting: Vec<Id>,
    /// Accepted and due, oldest first.
    queue: Vec<Id>,
    /// Tasks that no newcomer may overtake: any but plain ones, and those queued behind such.
    planned: Vec<Id>,
    not_due: Vec<Id>,
    /// The blocked submitters, and whether each could have used a thread when it last looked.
    line: Vec<(Id, bool)>,
    /// How many more threads may start for the tasks that are queued already.
    hires: usize,
    totals: Counts,
}

impl Model {
    pub fn new(settings: Settings) -> Model {
        Model {
            settings,
            starts_fail: false,
            fates: Vec::new(),
            tasks: Vec::new(),
            paused: false,
            closed: false,
            threads: 0,
            starting: Vec::new(),
            queue: Vec::new(),
            planned: Vec::new(),
            not_due: Vec::new(),
            line: Vec::new(),
            hires: 0,
            totals: Counts::default(),
        }
    }

    pub fn counts(&self) -> Counts {
        Counts {
            threads: self.threads - self.starting.len(),
            active: self.running().count(),
            queued: self.places(),
            blocked: self.line.len(),
            delayed: self.not_due.len() + self.queue.len() - self.places(),
            terminated: self.closed && self.threads == 0 && self.queue.is_empty(),
            ..self.totals
        }
    }

    fn running(&self) -> impl Iterator<Item = Id> {
        (0..self.fates.len()).filter(|&id| self.fates[id] == Fate::Running)
    }

    /// The queued tasks that count against the capacity.
    fn placed(&self) -> impl Iterator<Item = Id> {
        self.queue.iter().copied().filter(|&id| self.tasks[id].delay == Delay::None)
    }

    fn places(&self) -> usize {
        self.placed().count()
    }

    /// Whether no running task, and none queued before this one, has its key.
    fn has_turn(&self, id: Id) -> bool {
        let earlier = self.queue.iter().copied().take_while(|&other| other != id);
        let key = self.tasks[id].key;
        key.is_none() || self.running().chain(earlier).all(|other| self.tasks[other].key != key)
    }

    fn ready(&self) -> impl Iterator<Item = Id> {
        self.queue.iter().copied().filter(|&id| self.has_turn(id))
    }

    fn next_to_run(&self) -> Option<Id> {
        self.ready().min_by_key(|&id| Reverse(self.tasks[id].priority)).filter(|_| !self.paused)
    }

    fn busy(&self) -> usize {
        self.running().count() + self.starting.len()
    }

    fn free_threads(&self) -> usize {
        self.threads.min(self.settings.max).saturating_sub(self.busy())
    }

    /// How many threads the pool would rather have than let a task wait.
    fn eager_threads(&self) -> usize {
        let Settings { core, max, capacity, threads_first, .. } = self.settings;
        if threads_first || capacity == 0 { max } else { core.max(1) }
    }

    fn is_short_of_threads(&self) -> bool {
        let ready = if self.paused { 0 } else { self.ready().count() };
        let waiting = ready.saturating_sub(self.free_threads());
        // Delayed tasks that would not fit in the queue grow the pool, as submits would.
        let overflows = ready > self.places() && waiting > self.settings.capacity;
        waiting > 0
            && self.threads < if overflows { self.settings.max } else { self.eager_threads() }
    }

    /// Tasks that had to wait may start now.
    fn unblock(&mut self) {
        if self.is_short_of_threads() {
            self.hires = usize::MAX;
        }
    }

    /// Ends a task unrun.
    fn fail(&mut self, id: Id, kind: JoinErrorKind) {
        self.queue.retain(|&other| other != id);
        self.not_due.retain(|&other| other != id);
        self.fates[id] = Fate::Failed(kind);
        match kind {
            JoinErrorKind::Cancelled => self.totals.cancelled += 1,
            JoinErrorKind::Expired => self.totals.expired += 1,
            _ => self.totals.discarded += 1,
        }
    }

    fn refuse(&mut self, id: Id, kind: SubmitErrorKind) {
        self.fates[id] = Fate::Refused(kind);
        self.totals.rejected += 1;
    }

    fn needs_plan(&self, id: Id) -> bool {
        !self.tasks[id].is_plain() || self.queue.iter().any(|other| self.planned.contains(other))
    }

    fn enqueue(&mut self, id: Id) {
        self.planned.extend(self.needs_plan(id).then_some(id));
        self.fates[id] = Fate::Accepted;
        self.queue.push(id);
    }
}

/// # Operations
impl Model {
    pub fn submit(&mut self, task: Task) {
        let id = self.tasks.len();
        self.tasks.push(task);
        self.fates.push(Fate::Submitting);
        if task.delay == Delay::None || self.closed {
            self.admit(id);
        } else if self.counts().delayed >= MAX_DELAYED {
            self.refuse(id, SubmitErrorKind::Full);
        } else {
            self.fates[id] = Fate::Accepted;
            self.not_due.push(id);
        }
    }

    pub fn finish(&mut self, id: Id) {
        self.fates[id] = Fate::Finished;
        self.totals.completed += 1;
        if self.tasks[id].key.is_some() {
            self.unblock();
        }
    }

    /// Cancels or expires a task, unless it has started or ended.
    pub fn revoke(&mut self, id: Id, kind: JoinErrorKind) {
        if matches!(self.fates[id], Fate::Submitting | Fate::Accepted) {
            let had_key = self.tasks[id].key.is_some() && self.fates[id] == Fate::Accepted;
            self.line.retain(|&(other, _)| other != id);
            self.fail(id, kind);
            if had_key {
                self.unblock();
            }
        }
    }

    pub fn configure(&mut self, settings: Settings) {
        let before = self.eager_threads();
        self.settings = settings;
        self.hires = self.hires.saturating_add(self.eager_threads().saturating_sub(before));
    }

    pub fn pause(&mut self, paused: bool) {
        self.paused = paused && !self.closed;
        self.unblock();
    }

    pub fn shutdown(&mut self) {
        self.closed = true;
        self.not_due.clone().into_iter().for_each(|id| self.fail(id, JoinErrorKind::Shutdown));
        self.pause(false);
    }

    pub fn shutdown_now(&mut self) -> Vec<Id> {
        let returned = [mem::take(&mut self.queue), mem::take(&mut self.not_due)].concat();
        returned.iter().for_each(|&id| self.fates[id] = Fate::Failed(JoinErrorKind::Shutdown));
        self.shutdown();
        returned
    }
}

/// # A submit
impl Model {
    /// One look at the pool, by a newcomer or by a blocked submitter.
    fn admit(&mut self, id: Id) {
        let has_turn = self.has_turn(id);
        let place = self.line.iter().position(|&(other, _)| other == id);
        self.choose(id, place, has_turn);
        match (self.fates[id] == Fate::Submitting, place) {
            // While its thread starts, only a task with a key keeps its place in line.
            (true, _) if self.starting.contains(&id) => {
                self.line.retain(|&(other, _)| other != id || self.tasks[id].key.is_some());
            }
            (true, Some(place)) => self.line[place].1 = has_turn,
            (true, None) => self.line.push((id, has_turn)),
            (false, _) => self.line.retain(|&(other, _)| other != id),
        }
    }

    fn choose(&mut self, id: Id, place: Option<usize>, has_turn: bool) {
        if self.closed {
            return self.refuse(id, SubmitErrorKind::Shutdown);
        }
        // A newcomer leaves enough for the whole line. A waiter takes nothing until it is first.
        const EVERYTHING: usize = 1000;
        let before = &self.line[..place.unwrap_or(self.line.len())];
        let key = self.tasks[id].key;
        let is_behind_in_key = key.is_some() && before.iter().any(|w| self.tasks[w.0].key == key);
        let claim = |count: usize| match is_behind_in_key || (place.is_some() && count > 0) {
            true => EVERYTHING,
            false => count,
        };
        let claimed_places = claim(before.len());
        let claimed_threads = claim(before.iter().filter(|(_, has_turn)| *has_turn).count());

        let Settings { core, max, capacity, threads_first, .. } = self.settings;
        let on_resume = if self.paused { max.saturating_sub(self.threads) } else { 0 };
        let ready = self.ready().count();
        let has_spare_thread = ready + claimed_threads < self.free_threads() + on_resume;
        let skips_queue = capacity == 0 || (!self.paused && ready < self.places());
        let has_room = (self.places() + claimed_places < capacity && claimed_places < EVERYTHING)
            || (has_turn && skips_queue && has_spare_thread);
        let below_core = self.threads < core.max(1) && claimed_threads < EVERYTHING;
        let grows = self.threads + claimed_threads < max
            && (!has_room || (threads_first && !has_spare_thread));
        let wants_thread = has_turn && !self.paused && (below_core || grows);

        if wants_thread && !self.starts_fail {
            self.threads += 1;
            self.starting.push(id);
        } else if wants_thread && self.threads == 0 {
            self.refuse(id, SubmitErrorKind::Spawn);
        } else if has_room {
            self.enqueue(id);
        } else {
            self.overflow(id);
        }
    }

    fn overflow(&mut self, id: Id) {
        let task = self.tasks[id];
        let policy = match task.call {
            Call::Submit => self.settings.policy,
            Call::TrySubmit => Policy::Reject,
            Call::SubmitAsync => Policy::Block,
        };
        match policy {
            Policy::Reject => self.refuse(id, SubmitErrorKind::Full),
            Policy::Discard => self.fail(id, JoinErrorKind::Discarded),
            Policy::DiscardOldest => {
                let lowest = self.placed().min_by_key(|&id| self.tasks[id].priority);
                if lowest.is_some_and(|lowest| self.tasks[lowest].priority > task.priority) {
                    return self.fail(id, JoinErrorKind::Discarded);
                }
                lowest.into_iter().for_each(|lowest| self.fail(lowest, JoinErrorKind::Discarded));
                self.enqueue(id);
            }
            Policy::CallerRuns if task.key.is_none() && !self.paused => {
                self.fates[id] = Fate::RanOnCaller;
                self.totals.ran_on_caller += 1;
            }
            Policy::Custom if task.key.is_none() => {
                self.fates[id] = Fate::Failed(JoinErrorKind::Discarded);
                self.totals.rejected += 1;
            }
            Policy::Block | Policy::CallerRuns | Policy::Custom => {}
        }
    }
}

/// # What happens by itself
impl Model {
    /// Each state that can come next. There is none once the pool is at rest.
    pub fn steps(&self) -> Vec<Model> {
        let after = |step: &dyn Fn(&mut Model)| {
            let mut next = self.clone();
            step(&mut next);
            next
        };
        let mut steps = vec![after(&Model::work), after(&Model::hire), after(&Model::fall_due)];
        steps.extend(self.starting.iter().map(|&id| after(&|model| model.launch(id))));
        let waiters = self.line.iter().filter(|(id, _)| !self.starting.contains(id));
        steps.extend(waiters.map(|&(id, _)| after(&|model| model.admit(id))));
        steps.retain(|next| next != self);
        steps
    }

    /// An idle thread takes a task or retires.
    fn work(&mut self) {
        let Settings { core, max, ebbs, core_timeout, .. } = self.settings;
        let times_out = ebbs && (core_timeout || self.threads > core);
        match self.next_to_run() {
            _ if self.threads == self.busy() => {}
            _ if self.threads > max => self.threads -= 1,
            Some(id) => {
                self.queue.retain(|&other| other != id);
                self.fates[id] = Fate::Running;
            }
            None => self.threads -= usize::from(self.closed || times_out),
        }
    }

    fn hire(&mut self) {
        if self.hires == 0 || !self.is_short_of_threads() {
            self.hires = 0;
        } else if self.starts_fail {
            self.hires = 0;
            if self.threads == 0 {
                self.queue.clone().into_iter().for_each(|id| self.fail(id, JoinErrorKind::Spawn));
            }
        } else {
            self.threads += 1;
            self.hires -= 1;
        }
    }

    /// A new thread runs its first task at once, unless that could break an order.
    fn launch(&mut self, id: Id) {
        let waiting = self.ready().count().saturating_sub(self.free_threads());
        self.starting.retain(|&other| other != id);
        self.line.retain(|&(other, _)| other != id);
        let is_alone = self.threads == 1 && !self.queue.is_empty();
        if !is_alone && !self.needs_plan(id) {
            self.fates[id] = Fate::Running;
        } else if waiting <= self.settings.capacity {
            self.enqueue(id);
        } else {
            // Earlier tasks need the thread, so it looks again, from the place that it had.
            let place = self.line.partition_point(|&(other, _)| other < id);
            self.line.insert(place, (id, true));
        }
    }

    fn fall_due(&mut self) {
        let is_short = |&id: &Id| self.tasks[id].delay == Delay::Short;
        if let Some(oldest) = self.not_due.iter().position(is_short) {
            let id = self.not_due.remove(oldest);
            self.enqueue(id);
            self.unblock();
        }
    }
}
