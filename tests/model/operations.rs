//! The settings and the operations that a case is made of, and how they are drawn.

use ebbpool::Priority;
use proptest::prelude::*;
use proptest::sample::{Index, select};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Policy {
    Block,
    Reject,
    CallerRuns,
    Discard,
    DiscardOldest,
    /// A handler that drops the job.
    Custom,
}

pub const UNBOUNDED: usize = usize::MAX;
pub const MAX_DELAYED: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    pub core: usize,
    pub max: usize,
    pub capacity: usize,
    pub threads_first: bool,
    pub policy: Policy,
    /// Whether the keep-alive is zero. Otherwise it is endless.
    pub ebbs: bool,
    pub core_timeout: bool,
}

impl Settings {
    pub fn are_valid(&self) -> bool {
        let never_grows =
            self.capacity == UNBOUNDED && !self.threads_first && self.max > self.core.max(1);
        let has_nothing_to_discard = self.policy == Policy::DiscardOldest && self.capacity == 0;
        self.max > 0 && self.core <= self.max && !never_grows && !has_nothing_to_discard
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Submit,
    TrySubmit,
    SubmitAsync,
    /// A `submit_async` that is polled once, and after that only by an operation.
    ManualFuture,
    /// Only for a delayed task.
    Execute,
    /// Through a group, from inside this running task.
    SubtaskOf(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delay {
    None,
    /// It falls due before the next operation.
    Short,
    /// It never does.
    Long,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub call: Call,
    pub priority: Priority,
    pub key: Option<u8>,
    pub delay: Delay,
    /// Unless it starts at once, it expires before the next operation.
    pub expires: bool,
}

impl Task {
    pub fn plain(call: Call) -> Task {
        Task { call, priority: Priority::Normal, key: None, delay: Delay::None, expires: false }
    }

    /// Whether first in, first out is its order.
    pub fn is_plain(&self) -> bool {
        self.priority == Priority::Normal && self.key.is_none() && self.delay == Delay::None
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Size { core: usize, max: usize },
    Capacity(usize),
    Policy(Policy),
    Ebbs(bool),
    CoreTimeout(bool),
}

impl Change {
    pub fn applied_to(self, settings: Settings) -> Settings {
        match self {
            Change::Size { core, max } => Settings { core, max, ..settings },
            Change::Capacity(capacity) => Settings { capacity, ..settings },
            Change::Policy(policy) => Settings { policy, ..settings },
            Change::Ebbs(ebbs) => Settings { ebbs, ..settings },
            Change::CoreTimeout(core_timeout) => Settings { core_timeout, ..settings },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Submit(Task),
    /// One of the running tasks starts a subtask.
    Subtask(Index),
    /// One of the manual futures that are pending.
    Poll(Index),
    DropFuture(Index),
    /// One of the running tasks.
    Finish(Index),
    /// One of the tasks that are accepted and have not ended.
    Cancel(Index),
    Change(Change),
    FailStarts(bool),
    Pause(bool),
    Shutdown {
        now: bool,
    },
}

/// The weights of the features in a case. Zero leaves one out.
#[derive(Clone, Copy)]
pub struct Mix {
    pub changes: u32,
    pub failures: u32,
    pub orders: u32,
    pub clocks: u32,
    pub pauses: u32,
    pub futures: u32,
    pub subtasks: u32,
}

fn policy() -> impl Strategy<Value = Policy> {
    use Policy::*;
    select(&[Block, Block, Block, Reject, CallerRuns, Discard, DiscardOldest, Custom][..])
}

fn capacity() -> impl Strategy<Value = usize> {
    select(&[0, 1, 2, 3, 5, UNBOUNDED][..])
}

pub fn settings() -> impl Strategy<Value = Settings> {
    let size = (1..=4_usize).prop_flat_map(|max| (0..=max, Just(max)));
    (size, capacity(), policy(), any::<[bool; 3]>()).prop_map(
        |((core, max), capacity, policy, [threads_first, ebbs, core_timeout])| Settings {
            core,
            max,
            capacity,
            threads_first,
            policy,
            ebbs,
            core_timeout,
        },
    )
}

fn task(mix: Mix) -> impl Strategy<Value = Task> {
    use {Call::*, Priority::*};
    let calls = &[Submit, Submit, Submit, TrySubmit, SubmitAsync];
    let call = prop_oneof![4 => select(&calls[..]), mix.futures => Just(ManualFuture)];
    let priority = prop_oneof![3 => Just(Normal), mix.orders => select(&[Low, High][..])];
    let key = prop_oneof![3 => Just(None), mix.orders => (0..2_u8).prop_map(Some)];
    let timings =
        &[(Delay::Short, false), (Delay::Long, false), (Delay::Long, true), (Delay::None, true)];
    let timing = prop_oneof![3 => Just((Delay::None, false)), mix.clocks => select(&timings[..])];
    (call, priority, key, timing, any::<bool>()).prop_map(
        |(call, priority, key, (delay, expires), executes)| Task {
            call: if executes && delay != Delay::None && !expires { Execute } else { call },
            priority,
            key,
            delay,
            // A future that is not polled would not notice.
            expires: expires && call != ManualFuture,
        },
    )
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        3 => (0..=3_usize, 0..=4_usize).prop_map(|(core, max)| Change::Size { core, max }),
        2 => capacity().prop_map(Change::Capacity),
        2 => policy().prop_map(Change::Policy),
        1 => any::<bool>().prop_map(Change::Ebbs),
        1 => any::<bool>().prop_map(Change::CoreTimeout),
    ]
}

pub fn operations(mix: Mix) -> impl Strategy<Value = Vec<Operation>> {
    let operation = prop_oneof![
        50 => task(mix).prop_map(Operation::Submit),
        22 => any::<Index>().prop_map(Operation::Finish),
        8 => any::<Index>().prop_map(Operation::Cancel),
        8 * mix.subtasks => any::<Index>().prop_map(Operation::Subtask),
        4 * mix.futures => any::<Index>().prop_map(Operation::Poll),
        mix.futures => any::<Index>().prop_map(Operation::DropFuture),
        10 * mix.changes => change().prop_map(Operation::Change),
        4 * mix.failures => any::<bool>().prop_map(Operation::FailStarts),
        6 * mix.pauses => any::<bool>().prop_map(Operation::Pause),
        1 + mix.subtasks => any::<bool>().prop_map(|now| Operation::Shutdown { now }),
    ];
    proptest::collection::vec(operation, 0..40)
}
