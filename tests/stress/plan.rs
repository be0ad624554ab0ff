//! The random choices that make one pool: its settings, its faults and what may be done to it.

use std::time::Duration;

use ebbpool::{Growth, Queue};

pub const MOST_THREADS: usize = 8;

pub fn one_in(times: u32) -> bool {
    fastrand::u32(..times) == 0
}

pub fn percent(chance: u8) -> bool {
    chance > 0 && fastrand::u8(..100) < chance
}

pub fn pick<T: Clone>(choices: &[T]) -> T {
    choices[fastrand::usize(..choices.len())].clone()
}

/// From 1 to `2^bits`, with each order of magnitude as likely as the next.
pub fn some(bits: u32) -> usize {
    fastrand::usize(1..=1 << fastrand::u32(..=bits))
}

/// Up to a millisecond, and mostly near the time that a thread takes to wake.
pub fn moment() -> Duration {
    Duration::from_micros(some(10) as u64 - 1)
}

/// Lets other threads run. Beside busy processes, a yield would cost a whole time slice.
pub fn give_way() {
    std::thread::sleep(Duration::from_micros(1));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Execute,
    Submit,
    Collect,
    Cancel,
    Interrupt,
    Nest,
    Inspect,
    WaitIdle,
    Linger,
    Resize,
    SetQueue,
    SetPolicy,
    SetKeepAlive,
    Prestart,
    Scope,
    Map,
    Group,
    Invoke,
    Async,
    Run,
    SetKeyLimit,
    SetSizing,
    Prioritise,
    Key,
    Delay,
    Expire,
    TimeOut,
    Repeat,
    Pause,
    Fill,
}

#[rustfmt::skip]
const MOVES: [Move; 30] = {
    use Move::*;
    [
        Execute, Submit, Collect, Cancel, Interrupt, Nest, Inspect, WaitIdle, Linger, Resize,
        SetQueue, SetPolicy, SetKeepAlive, Prestart, Scope, Map, Group, Invoke, Async, Run,
        SetKeyLimit, SetSizing, Prioritise, Key, Delay, Expire, TimeOut, Repeat, Pause, Fill,
    ]
};

/// A few of `moves`. With all of them at once, each would hide the faults that need its absence:
/// any change of settings, for one, makes up for a lost wake-up.
pub fn few_of(moves: &[Move]) -> Vec<Move> {
    let chance = pick(&[15, 40, 90]);
    let mut few: Vec<Move> = moves.iter().copied().filter(|_| percent(chance)).collect();
    few.push(pick(&[Move::Execute, Move::Submit]));
    few
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Block,
    Reject,
    CallerRuns,
    Discard,
    DiscardOldest,
    Custom,
}

impl Policy {
    pub fn random() -> Policy {
        use Policy::*;
        pick(&[Block, Block, Block, Reject, CallerRuns, Discard, DiscardOldest, Custom])
    }
}

/// The core and the maximum.
pub fn random_size() -> (usize, usize) {
    let max = pick(&[1, 1, 2, 2, 3, 4, MOST_THREADS]);
    (pick(&[0, max, fastrand::usize(..=max)]), max)
}

pub fn random_queue() -> Queue {
    match pick(&[0, 1, 2, 5, 40, 700, usize::MAX]) {
        0 => Queue::HandOff,
        usize::MAX => Queue::Unbounded,
        capacity => Queue::Bounded(capacity),
    }
}

pub fn random_key_limit() -> usize {
    pick(&[0, 1, 3, usize::MAX])
}

/// `auto_size` and `max_wait`.
pub fn random_sizing() -> (bool, Duration) {
    (fastrand::bool(), pick(&[Duration::ZERO, moment(), 10 * moment(), Duration::MAX]))
}

pub fn random_keep_alive() -> Duration {
    pick(&[Duration::ZERO, moment(), moment(), Duration::MAX])
}

/// The chance of each kind of fault, in percent.
#[derive(Debug)]
pub struct Faults {
    pub tasks: u8,
    pub hooks: u8,
    pub starts: u8,
}

#[derive(Debug)]
pub struct Plan {
    pub size: (usize, usize),
    pub queue: Queue,
    pub growth: Growth,
    pub policy: Policy,
    pub keep_alive: Duration,
    pub core_timeout: bool,
    pub max_delayed: usize,
    pub max_queued_per_key: Option<usize>,
    pub sizing: Option<(bool, Duration)>,
    pub worker_locals: bool,
    pub task_hooks: bool,
    pub instruments: bool,
    pub faults: Faults,
    pub moves: Vec<Move>,
}

impl Plan {
    pub fn random() -> Plan {
        let (size, queue) = (random_size(), random_queue());
        let must_grow_first = queue == Queue::Unbounded && size.1 > size.0.max(1);
        let grows_first = must_grow_first || one_in(3);
        Plan {
            size,
            queue,
            growth: if grows_first { Growth::ThreadsFirst } else { Growth::QueueFirst },
            policy: match Policy::random() {
                Policy::DiscardOldest if queue == Queue::HandOff => Policy::Discard,
                policy => policy,
            },
            keep_alive: random_keep_alive(),
            core_timeout: one_in(3),
            max_delayed: pick(&[3, 1000]),
            max_queued_per_key: one_in(3).then(random_key_limit),
            sizing: one_in(4).then(random_sizing),
            worker_locals: one_in(3),
            task_hooks: one_in(2),
            instruments: one_in(6),
            faults: Faults {
                tasks: pick(&[0, 2, 20]),
                hooks: pick(&[0, 2, 20]),
                starts: pick(&[0, 0, 0, 10, 50, 90]),
            },
            moves: few_of(&MOVES),
        }
    }

    pub fn with_every_move() -> Plan {
        let faults = Faults { tasks: 2, hooks: 2, starts: 10 };
        Plan { faults, worker_locals: true, moves: MOVES.to_vec(), ..Plan::random() }
    }

    pub fn has_any(&self, moves: &[Move]) -> bool {
        moves.iter().any(|wanted| self.moves.contains(wanted))
    }

    pub fn may_discard(&self) -> bool {
        matches!(self.policy, Policy::Discard | Policy::DiscardOldest | Policy::Custom)
            || self.has_any(&[Move::SetPolicy])
    }
}
