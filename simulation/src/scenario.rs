//! The description of a load and of its machine. Times are in seconds.

pub const NEVER: f64 = f64::INFINITY;

/// What becomes of a call, given the other calls that are in the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Server {
    /// Calls do not disturb each other.
    Unlimited,
    /// It serves this many calls at once. The others wait in order.
    Slots(usize),
    /// A call that arrives beyond the capacity takes `(calls / capacity) ^ power` times as long.
    Slows { capacity: usize, power: i32 },
    /// As `Slows`, but the speed of every call follows the number of calls at each moment.
    Shares { capacity: usize, power: f64 },
    /// Calls end only in groups of this many.
    Barrier(usize),
    /// It refuses a call beyond the capacity, which takes a fifth of the time and slows the others.
    Refuses { capacity: usize, is_marked: bool },
    /// No call gets an answer.
    Down,
}

/// How tasks come to the pool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrivals {
    /// There is always another task, from a submitter that waits for room.
    Endless,
    /// Each of this many callers submits its next task when its last has ended.
    Callers(usize),
    /// This many in a second, at random times.
    Rate(f64),
}

/// A time in which the load stays the same.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    pub secs: f64,
    pub arrivals: Arrivals,
    /// This many more tasks arrive together, at the start and then once in each period.
    pub burst: usize,
    pub burst_period: f64,
    /// This many tasks that compute for ever arrive at the start.
    pub endless_computations: usize,
    /// The share of the tasks that have a high priority.
    pub urgent: f64,

    /// A task computes, then calls the server, then computes under a lock that all tasks share.
    pub compute: f64,
    pub call: f64,
    pub under_lock: f64,
    /// The sigma of the lognormal time of a call.
    pub spread: f64,
    /// This share of the calls takes that time instead.
    pub other_calls: (f64, f64),
    /// A call that would take longer ends then, and has failed.
    pub timeout: f64,
    /// The share of the calls that fail in any case.
    pub errors: f64,
    /// Whether a call that ends by its timeout has done its work, as a long poll has.
    pub is_long_poll: bool,

    pub server: Server,
    /// Every three seconds the server stands still for this long.
    pub server_pause: f64,
}

impl Default for Phase {
    fn default() -> Self {
        Self {
            secs: 10.0,
            arrivals: Arrivals::Rate(0.0),
            burst: 0,
            burst_period: NEVER,
            endless_computations: 0,
            urgent: 0.0,
            compute: 20e-6,
            call: 0.0,
            under_lock: 0.0,
            spread: 0.2,
            other_calls: (0.0, 0.0),
            timeout: NEVER,
            errors: 0.0,
            is_long_poll: false,
            server: Server::Unlimited,
            server_pause: 0.0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub phases: Vec<Phase>,
    /// Tasks that arrive earlier are not scored.
    pub scored_from: f64,
    /// Whether a task that arrives by itself is useless if its caller has had to wait too long.
    pub has_deadline: bool,

    /// How many pools share the load and the server. The next three are the settings of each.
    pub pools: usize,
    pub max_threads: usize,
    pub max_wait: f64,
    pub capacity: usize,

    pub cores: usize,
    /// Threads outside the pools that always compute.
    pub other_threads: usize,
    /// The share of each 100 ms in which the process may run.
    pub cpu_quota: f64,
    /// The server's speed drifts, and two more threads compute now and then.
    pub is_noisy: bool,
}
