//! The pool's rules, as plain data with no thread, lock or clock.
//!
//! An operation changes the model at once. What the pool's threads then do by themselves is a list
//! of [`Model::steps`], which may happen in any order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;

use ebbpool::{JoinErrorKind, Priority, SubmitErrorKind};

use crate::operations::{Call, Delay, MAX_DELAYED, Policy, Settings, Task};

/// Tasks are numbered in the order of their submits.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fate {
    /// The submit has not returned.
    Submitting,
    Refused(SubmitErrorKind),
    /// Its future was dropped while it waited for room.
    Withdrawn,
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

/// Where a blocked submitter stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Status {
    Waiting,
    /// One unit of room is kept for it.
    Reserved {
        has_turn: bool,
        beyond_limits: bool,
    },
    StartingThread,
}

/// A task uses one unit of one of these. If its key is busy, it can use only a slot.
#[derive(Clone, Copy, Default, PartialEq)]
struct Room {
    free_threads: usize,
    slots: usize,
    new_threads: usize,
}

impl Room {
    fn is_full(self) -> bool {
        self == Room::default()
    }

    fn can_queue(self) -> bool {
        self.free_threads > 0 || self.slots > 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Model {
    pub settings: Settings,
    pub starts_fail: bool,
    pub fates: Vec<Fate>,
    pub tasks: Vec<Task>,
    /// For each task, whether it has the cancel signal.
    signals: Vec<bool>,
    paused: bool,
    closed: bool,
    /// Closed by `shutdown_now`.
    stopped: bool,
    /// With those that are starting.
    threads: usize,
    /// The most threads that there have been, without those that were starting.
    largest: usize,
    /// The first tasks of threads that are starting.
    starting: Vec<Id>,
    /// Submitters whose new thread is needed for earlier tasks. Each is about to look at the pool again.
    looking_again: Vec<Id>,
    /// Accepted and due, oldest first.
    queue: Vec<Id>,
    /// The ready tasks that have a key, in the order in which they got their priority and turn.
    turns: Vec<(Id, Priority)>,
    not_due: Vec<Id>,
    /// The blocked submitters, in order of arrival.
    blocked: BTreeMap<Id, Status>,
    /// How many tasks have passed the blocked submitters since room was last reserved.
    overtaken_by: usize,
    /// The same for each blocked submitter, counting only the tasks of its own key.
    overtaken_in_key: BTreeMap<Id, usize>,
    /// How many more threads may start for the tasks that are queued already.
    threads_to_start: usize,
    /// Idle threads that may sleep with no deadline, since the pool has grown only after they slept.
    kept_threads: usize,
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
            stopped: false,
            signals: Vec::new(),
            threads: 0,
            largest: 0,
            starting: Vec::new(),
            looking_again: Vec::new(),
            queue: Vec::new(),
            turns: Vec::new(),
            not_due: Vec::new(),
            blocked: BTreeMap::new(),
            overtaken_by: 0,
            overtaken_in_key: BTreeMap::new(),
            threads_to_start: 0,
            kept_threads: 0,
            totals: Counts::default(),
        }
    }

    pub fn counts(&self) -> Counts {
        let about_to_start = self.startable().min(self.free_threads());
        Counts {
            threads: self.threads - self.starting.len(),
            active: self.running().count() + about_to_start,
            queued: self.queue.len() - about_to_start,
            blocked: self.blocked.values().filter(|&&own| own != Status::StartingThread).count(),
            delayed: self.not_due.len(),
            terminated: self.closed && self.threads == 0 && self.is_idle(),
            ..self.totals
        }
    }

    pub fn is_idle(&self) -> bool {
        self.busy() == 0
            && self.queue.is_empty()
            && !self.not_due.iter().any(|&id| self.must_run(id))
    }

    pub fn is_signalled(&self, id: Id) -> bool {
        self.stopped || self.signals[id]
    }

    /// The blocked submitters that room is kept for.
    pub fn reserved(&self) -> impl Iterator<Item = Id> {
        let is_reserved = |id: &Id| matches!(self.blocked[id], Status::Reserved { .. });
        self.blocked.keys().copied().filter(is_reserved)
    }

    /// It has no handle, so nobody would learn of its loss.
    fn must_run(&self, id: Id) -> bool {
        self.tasks[id].call == Call::Execute
    }

    fn is_delayed(&self, id: Id) -> bool {
        self.tasks[id].delay != Delay::None
    }

    fn share_key(&self, one: Id, other: Id) -> bool {
        self.tasks[one].key.is_some() && self.tasks[one].key == self.tasks[other].key
    }

    fn running(&self) -> impl Iterator<Item = Id> {
        (0..self.fates.len()).filter(|&id| self.fates[id] == Fate::Running)
    }

    /// Whether no running task, and none queued before this one, has its key.
    fn has_turn(&self, id: Id) -> bool {
        let earlier = self.queue.iter().copied().take_while(|&other| other != id);
        self.tasks[id].key.is_none()
            || !self.running().chain(earlier).any(|other| self.share_key(id, other))
    }

    /// The queued tasks that need only a thread.
    fn ready(&self) -> impl Iterator<Item = Id> {
        self.queue.iter().copied().filter(|&id| self.has_turn(id))
    }

    fn startable(&self) -> usize {
        if self.paused { 0 } else { self.ready().count() }
    }

    /// A key goes at the highest priority among its waiting tasks.
    fn priority(&self, id: Id) -> Priority {
        let of_key = self.queue.iter().filter(|&&other| other == id || self.share_key(id, other));
        of_key.map(|&other| self.tasks[other].priority).max().unwrap()
    }

    /// Call it when the queue or the running tasks have changed.
    fn update_turns(&mut self) {
        let ready = self.ready().filter(|&id| self.tasks[id].key.is_some());
        let mut ready: Vec<_> = ready.map(|id| (id, self.priority(id))).collect();
        self.turns.retain(|turn| ready.contains(turn));
        ready.retain(|turn| !self.turns.contains(turn));
        self.turns.extend(ready);
    }

    fn position(&self, id: Id) -> usize {
        self.queue.iter().position(|&other| other == id).unwrap()
    }

    /// Of the tasks with a key, only the first of its priority competes with the others, by age.
    fn next_to_run(&self) -> Option<Id> {
        let has_first_turn = |id: Id| {
            let first = self.turns.iter().find(|(_, priority)| *priority == self.priority(id));
            first.is_some_and(|&(first, _)| first == id)
        };
        let candidates =
            self.ready().filter(|&id| self.tasks[id].key.is_none() || has_first_turn(id));
        let age = |id: Id| {
            let is_beside = |turn: &&(Id, Priority)| {
                self.tasks[id].key.is_some() && turn.1 == self.priority(id)
            };
            self.turns
                .iter()
                .filter(is_beside)
                .map(|turn| self.position(turn.0))
                .fold(self.position(id), usize::min)
        };
        candidates.min_by_key(|&id| (Reverse(self.priority(id)), age(id))).filter(|_| !self.paused)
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

    /// The timer tries again and again to start a thread for a task that is due.
    pub fn timer_wants_thread(&self) -> bool {
        self.is_short_of_threads() && self.ready().any(|id| self.is_delayed(id))
    }

    fn is_short_of_threads(&self) -> bool {
        let waiting = self.startable().saturating_sub(self.free_threads());
        // Delayed tasks that would not fit in the queue grow the pool, as submits would.
        let overflows =
            self.ready().any(|id| self.is_delayed(id)) && waiting > self.settings.capacity;
        waiting > 0
            && self.threads < if overflows { self.settings.max } else { self.eager_threads() }
    }

    /// Tasks that had to wait may start now.
    fn unblock(&mut self) {
        if self.is_short_of_threads() {
            self.threads_to_start = usize::MAX;
        }
    }

    /// Ends a task unrun.
    fn fail(&mut self, id: Id, kind: JoinErrorKind) {
        self.queue.retain(|&other| other != id);
        self.not_due.retain(|&other| other != id);
        self.fates[id] = Fate::Failed(kind);
        self.update_turns();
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

    fn enqueue(&mut self, id: Id) {
        self.fates[id] = Fate::Accepted;
        self.queue.push(id);
        self.update_turns();
    }

    /// With no thread at all, the queued tasks that have a handle fail.
    fn start_has_failed(&mut self) {
        if self.threads == 0 && self.startable() > 0 {
            self.turns.clear();
            for id in mem::take(&mut self.queue) {
                if self.must_run(id) {
                    self.enqueue(id);
                } else {
                    self.fail(id, JoinErrorKind::Spawn);
                }
            }
        }
    }
}

/// # Operations
impl Model {
    pub fn submit(&mut self, task: Task) {
        let id = self.tasks.len();
        self.tasks.push(task);
        self.fates.push(Fate::Submitting);
        self.signals.push(matches!(task.call, Call::SubtaskOf(parent) if self.signals[parent]));
        let due = self.queue.iter().filter(|&&id| self.is_delayed(id)).count();
        if task.delay == Delay::None || self.closed {
            self.admit(id);
        } else if self.not_due.len() + due >= MAX_DELAYED {
            self.refuse(id, SubmitErrorKind::Full);
        } else {
            self.fates[id] = Fate::Accepted;
            self.not_due.push(id);
        }
    }

    pub fn withdraw(&mut self, id: Id) {
        self.fates[id] = Fate::Withdrawn;
        self.leave(id);
    }

    /// Signals a task that has not ended, and its subtasks to any depth.
    pub fn signal(&mut self, id: Id) {
        if matches!(self.fates[id], Fate::Accepted | Fate::Running) {
            self.signals[id] = true;
            for other in id..self.tasks.len() {
                if self.tasks[other].call == Call::SubtaskOf(id) {
                    self.signal(other);
                }
            }
        }
    }

    pub fn finish(&mut self, id: Id) {
        self.fates[id] = Fate::Finished;
        self.update_turns();
        self.totals.completed += 1;
        if self.tasks[id].key.is_some() {
            self.unblock();
        }
    }

    /// Cancels or expires a task, unless it has started or ended.
    pub fn revoke(&mut self, id: Id, kind: JoinErrorKind) {
        if matches!(self.fates[id], Fate::Submitting | Fate::Accepted) {
            let had_key = self.tasks[id].key.is_some() && self.fates[id] == Fate::Accepted;
            self.leave(id);
            self.fail(id, kind);
            if had_key {
                self.unblock();
            }
        }
    }

    pub fn configure(&mut self, settings: Settings) {
        let before = self.eager_threads();
        (self.settings, self.kept_threads) = (settings, 0);
        let more = self.eager_threads().saturating_sub(before);
        self.threads_to_start = self.threads_to_start.saturating_add(more);
    }

    pub fn pause(&mut self, paused: bool) {
        self.paused = paused && !self.closed;
        self.unblock();
    }

    pub fn shutdown(&mut self) {
        (self.closed, self.kept_threads) = (true, 0);
        for id in self.not_due.clone() {
            if !self.must_run(id) {
                self.fail(id, JoinErrorKind::Shutdown);
            }
        }
        self.pause(false);
    }

    pub fn shutdown_now(&mut self) -> Vec<Id> {
        let returned = [mem::take(&mut self.queue), mem::take(&mut self.not_due)].concat();
        returned.iter().for_each(|&id| self.fates[id] = Fate::Failed(JoinErrorKind::Shutdown));
        self.stopped = true;
        self.shutdown();
        returned
    }
}

/// # Room, and the submitters that wait for it
impl Model {
    /// The room for a task, after one unit for each claim. A claim says whether its task has its turn.
    fn room(&self, id: Id, claims: impl Iterator<Item = bool>) -> Room {
        let Settings { max, capacity, .. } = self.settings;
        let unstarted = max.saturating_sub(self.threads);
        let (free, new_threads) = match (self.paused, capacity) {
            (false, _) => (self.free_threads(), unstarted),
            // With no queue, a paused pool takes one task for each thread that it will have.
            (true, 0) => (self.free_threads() + unstarted, 0),
            (true, _) => (0, 0),
        };
        // A delayed task takes no slot, and nor does a task that a thread is free for.
        let ready = self.ready().count();
        let with_thread = ready.min(free);
        let ready_delayed = self.ready().filter(|&id| self.is_delayed(id)).count();
        let undelayed = self.queue.iter().filter(|&&id| !self.is_delayed(id)).count();
        let slots = capacity.saturating_sub(undelayed - with_thread.saturating_sub(ready_delayed));
        let mut room = Room { free_threads: free - with_thread, slots, new_threads };

        let mut claims: Vec<bool> = claims.collect();
        claims.sort_unstable();
        for has_turn in claims {
            let unit = match room {
                Room { free_threads: 1.., .. } if has_turn => &mut room.free_threads,
                Room { slots: 0, .. } if has_turn => &mut room.new_threads,
                _ => &mut room.slots,
            };
            *unit = unit.saturating_sub(1);
        }
        if self.has_turn(id) { room } else { Room { slots: room.slots, ..Room::default() } }
    }

    /// What the other blocked submitters claim: all of them, or only those with a reservation.
    fn claims(&self, id: Id, all: bool) -> impl Iterator<Item = bool> {
        self.blocked.iter().filter_map(move |(&other, &status)| match status {
            Status::Reserved { has_turn, .. } if other != id => Some(has_turn),
            Status::Waiting if all => Some(self.has_turn(other) && self.is_first_of_key(other)),
            _ => None,
        })
    }

    fn is_first_of_key(&self, id: Id) -> bool {
        !self.blocked.range(..id).any(|(&other, _)| self.share_key(id, other))
    }

    /// Those that room may be reserved for, in order.
    fn waiting(&self) -> impl Iterator<Item = Id> {
        let is_next = |&id: &Id| self.blocked[&id] == Status::Waiting && self.is_first_of_key(id);
        self.blocked.keys().copied().filter(is_next)
    }

    /// Being overtaken never lets more tasks wait for their keys than the queue holds.
    fn may_exceed_limits(&self, id: Id) -> bool {
        let behind_key =
            self.queue.iter().filter(|&&id| !self.has_turn(id) && !self.is_delayed(id));
        self.has_turn(id) || behind_key.count() < self.settings.capacity
    }

    /// A later task of its own key has left the queue before it got in.
    fn is_overtaken_in_key(&self, id: Id) -> bool {
        let queued = self.queue.iter().filter(|&&other| self.share_key(id, other)).count();
        self.overtaken_in_key.get(&id).is_some_and(|&tasks| tasks > queued)
    }

    /// Keeps room for the first submitter that can use it.
    fn reserve(&mut self) {
        let passed = self.waiting().find(|&id| self.is_overtaken_in_key(id));
        if let Some(id) = passed {
            let has_turn = self.has_turn(id);
            self.blocked.insert(id, Status::Reserved { has_turn, beyond_limits: true });
            self.overtaken_by = 0;
            return;
        }
        let reservation = |id| {
            let has_turn = self.has_turn(id);
            let beyond_limits = self.room(id, self.claims(id, false)).is_full();
            // Once later tasks have started before it, it comes in even if the pool is full.
            let is_overtaken =
                self.overtaken_by > self.ready().count() && self.may_exceed_limits(id);
            (!beyond_limits || is_overtaken)
                .then_some((id, Status::Reserved { has_turn, beyond_limits }))
        };
        let found = self.waiting().find_map(reservation);
        if let Some((id, status)) = found {
            self.blocked.insert(id, status);
            self.overtaken_by = 0;
        }
    }

    /// A task is queued beyond the limits. That must not cost anyone a reservation.
    fn overtake(&mut self) {
        if self.waiting().next().is_some() {
            self.overtaken_by += 1;
        }
        for status in self.blocked.values_mut() {
            if let Status::Reserved { beyond_limits, .. } = status {
                *beyond_limits = true;
            }
        }
    }

    fn leave(&mut self, id: Id) {
        if self.blocked.remove(&id).is_some() && self.waiting().next().is_none() {
            self.overtaken_by = 0;
        }
    }
}

/// # A submit
impl Model {
    /// One look at the pool, by a newcomer or by a blocked submitter. It may follow a thread's start.
    pub fn admit(&mut self, id: Id) {
        self.looking_again.retain(|&other| other != id);
        self.choose(id);
        if self.threads == 0 && matches!(self.fates[id], Fate::Accepted | Fate::Failed(_)) {
            self.unblock();
        }
        if self.fates[id] != Fate::Submitting {
            self.leave(id);
        } else if !self.starting.contains(&id) {
            self.blocked.insert(id, Status::Waiting);
        } else if let Some(status) = self.blocked.get_mut(&id) {
            *status = Status::StartingThread;
        }
    }

    fn choose(&mut self, id: Id) {
        let is_subtask = matches!(self.tasks[id].call, Call::SubtaskOf(_));
        if self.stopped || (self.closed && !is_subtask) {
            return self.refuse(id, SubmitErrorKind::Shutdown);
        }
        let status = self.blocked.get(&id).copied();
        let room = match status {
            None if self.is_first_of_key(id) => self.room(id, self.claims(id, true)),
            None | Some(Status::Waiting) => Room::default(),
            Some(_) => self.room(id, self.claims(id, false)),
        };
        let prefers_thread = self.threads < self.settings.core.max(1)
            || (self.settings.threads_first && room.free_threads == 0);
        if room.new_threads > 0 && (prefers_thread || !room.can_queue()) {
            if !self.starts_fail {
                if !self.settings.core_timeout && !self.closed {
                    self.kept_threads = self.free_threads().min(self.settings.core);
                }
                self.threads += 1;
                return self.starting.push(id);
            }
            self.start_has_failed();
            if self.threads == 0 {
                return self.refuse(id, SubmitErrorKind::Spawn);
            }
        }
        let is_overtaken = matches!(status, Some(Status::Reserved { beyond_limits: true, .. }));
        if room.can_queue()
            || (is_overtaken && (self.may_exceed_limits(id) || self.is_overtaken_in_key(id)))
        {
            self.enqueue(id);
        } else {
            self.overflow(id);
        }
    }

    /// The queued tasks among which `DiscardOldest` chooses, oldest first.
    fn may_be_dropped_for(&self, new: Id) -> Vec<Id> {
        let with_slot = self.queue.iter().copied().filter(|&id| !self.is_delayed(id));
        let (ready, waiting): (Vec<_>, Vec<_>) =
            with_slot.clone().partition(|&id| self.has_turn(id));
        let is_full_of_waiting =
            waiting.len() >= self.settings.capacity && ready.len() <= self.largest;
        if is_full_of_waiting && !self.has_turn(new) { waiting } else { with_slot.collect() }
    }

    fn overflow(&mut self, id: Id) {
        let task = self.tasks[id];
        let policy = match task.call {
            Call::Submit | Call::Execute => self.settings.policy,
            Call::TrySubmit => Policy::Reject,
            Call::SubmitAsync | Call::ManualFuture => Policy::Block,
            // A worker never waits for room in its own pool.
            Call::SubtaskOf(_) => {
                self.overtake();
                return self.enqueue(id);
            }
        };
        match policy {
            Policy::Reject => self.refuse(id, SubmitErrorKind::Full),
            Policy::Discard => self.fail(id, JoinErrorKind::Discarded),
            Policy::DiscardOldest if self.room(id, self.claims(id, true)).can_queue() => {
                self.enqueue(id);
            }
            Policy::DiscardOldest => {
                let lowest = self
                    .may_be_dropped_for(id)
                    .into_iter()
                    .min_by_key(|&id| self.tasks[id].priority);
                if lowest.is_some_and(|lowest| self.tasks[lowest].priority > task.priority) {
                    return self.fail(id, JoinErrorKind::Discarded);
                }
                match lowest {
                    Some(lowest) => self.fail(lowest, JoinErrorKind::Discarded),
                    // Every slot is empty, and kept for blocked submitters.
                    None => self.overtake(),
                }
                self.enqueue(id);
                if lowest.is_some_and(|lowest| self.tasks[lowest].key.is_some()) {
                    self.unblock();
                }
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
    /// Whether nothing more has to happen. Only a kept thread may still retire.
    pub fn is_at_rest(&self) -> bool {
        let is_optional = |next: &Model| {
            next.threads < self.threads && self.threads - self.busy() <= self.kept_threads
        };
        self.steps().iter().all(is_optional)
    }

    /// Whether room has yet to be reserved for a manual future. A pool does that at once.
    pub fn owes_reservation(&self) -> bool {
        let mut next = self.clone();
        next.reserve();
        next.reserved().any(|id| {
            self.tasks[id].call == Call::ManualFuture && self.blocked[&id] == Status::Waiting
        })
    }

    /// Each state that can come next.
    pub fn steps(&self) -> Vec<Model> {
        let after = |step: &dyn Fn(&mut Model)| {
            let mut next = self.clone();
            step(&mut next);
            next
        };
        let mut steps = Vec::from(
            [Model::work, Model::start_thread, Model::fall_due, Model::reserve]
                .map(|step| after(&step)),
        );
        steps.extend(self.starting.iter().map(|&id| after(&|model| model.launch(id))));
        let looks =
            |id: &&Id| !self.starting.contains(id) && self.tasks[**id].call != Call::ManualFuture;
        let submitters = self.blocked.keys().filter(looks).chain(&self.looking_again);
        steps.extend(submitters.map(|&id| after(&|model| model.admit(id))));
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
                self.update_turns();
            }
            None => self.threads -= usize::from(self.closed || times_out),
        }
        self.kept_threads = self.kept_threads.min(self.threads - self.busy());
    }

    fn start_thread(&mut self) {
        if self.threads_to_start == 0 || !self.is_short_of_threads() {
            self.threads_to_start = 0;
        } else if self.starts_fail {
            self.threads_to_start = 0;
            self.start_has_failed();
        } else {
            self.threads += 1;
            self.largest = self.largest.max(self.threads - self.starting.len());
            self.threads_to_start -= 1;
        }
    }

    /// A new thread runs its first task at once, unless that could break an order.
    fn launch(&mut self, id: Id) {
        self.starting.retain(|&other| other != id);
        self.largest = self.largest.max(self.threads - self.starting.len());
        let is_alone = self.threads == 1 && !self.queue.is_empty();
        if !is_alone && self.ready().chain([id]).all(|id| self.tasks[id].is_plain()) {
            self.fates[id] = Fate::Running;
        } else if self.room(id, [].into_iter()).can_queue() {
            self.enqueue(id);
            self.unblock();
        } else {
            return self.looking_again.push(id);
        }
        self.leave(id);
    }

    fn fall_due(&mut self) {
        let is_short = |&id: &Id| self.tasks[id].delay == Delay::Short;
        if let Some(oldest) = self.not_due.iter().position(is_short) {
            let id = self.not_due.remove(oldest);
            // It takes no slot, so it passes only those who wait for a thread.
            if self.ready().all(|id| self.is_delayed(id)) {
                self.overtake();
            }
            if let Some(&first) = self.blocked.keys().find(|&&other| self.share_key(id, other)) {
                *self.overtaken_in_key.entry(first).or_default() += 1;
            }
            self.enqueue(id);
            self.unblock();
        }
    }
}
