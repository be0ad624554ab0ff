//! What the simulated tasks do, how they arrive, and what a pool of a fixed size makes of them.

pub(super) const MS: f64 = 0.001;

/// What a task calls.
#[derive(Clone, Copy, Debug)]
pub(super) enum Server {
    /// Serves any number of calls at once.
    Unlimited,
    /// Serves this many calls at once, while the others wait in order.
    Slots(usize),
    /// Beyond this many calls at once, each takes longer by the square of the excess ratio.
    Thrashes(usize),
    /// Calls return together, each time that this many have arrived.
    Barrier(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Arrivals {
    /// There is always another task.
    Endless,
    /// At random times.
    PerSecond(f64),
    /// This many at the start.
    Burst(usize),
}

/// A span of time with one kind of task. A task computes, calls a server, and then computes under
/// a lock that all tasks share. Times are means, in seconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    pub(super) seconds: f64,
    pub(super) arrivals: Arrivals,
    pub(super) cpu: f64,
    pub(super) call: f64,
    pub(super) locked: f64,
    pub(super) server: Server,
    /// The spread of the call's time, which is lognormal.
    pub(super) sigma: f64,
    /// Whether the call's time drifts by 15%, and two other threads use the CPU half of the time.
    pub(super) is_noisy: bool,
}

impl Load {
    pub(super) const fn new(cpu: f64, call: f64, server: Server) -> Self {
        Self {
            seconds: 20.0,
            arrivals: Arrivals::Endless,
            cpu,
            call,
            locked: 0.0,
            server,
            sigma: 0.2,
            is_noisy: false,
        }
    }

    pub(super) const fn lasting(self, seconds: f64) -> Self {
        Self { seconds, ..self }
    }

    pub(super) const fn arriving(self, arrivals: Arrivals) -> Self {
        Self { arrivals, ..self }
    }

    /// The throughput of the best fixed size up to `max`.
    pub(super) fn best_throughput(&self, cores: usize, max: usize) -> f64 {
        (1..=max).map(|threads| self.throughput(cores, threads)).fold(0.0, f64::max)
    }

    /// The smallest fixed size that has 95% of the best throughput.
    pub(super) fn knee(&self, cores: usize, max: usize) -> usize {
        let enough = 0.95 * self.best_throughput(cores, max);
        (1..=max).find(|&threads| self.throughput(cores, threads) >= enough).unwrap()
    }

    /// The throughput of a fixed size, from its bottleneck. To simulate every size takes too long.
    pub(super) fn throughput(&self, cores: usize, threads: usize) -> f64 {
        let with = |others| self.throughput_beside(others, cores as f64, threads as f64);
        if self.is_noisy { (with(0.0) + 2.0 * with(1.0) + with(2.0)) / 4.0 } else { with(0.0) }
    }

    /// The throughput while `others` more threads compete for the CPU.
    fn throughput_beside(&self, others: f64, cores: f64, threads: f64) -> f64 {
        let cpu = self.cpu + self.locked;
        let (call, server_limit) = match self.server {
            Server::Unlimited => (self.call, f64::INFINITY),
            Server::Slots(slots) => (self.call, slots as f64 / self.call),
            Server::Thrashes(fit) => {
                let calls = threads * self.call / (self.call + cpu);
                (self.call * (calls / fit as f64).max(1.0).powi(2), f64::INFINITY)
            }
            Server::Barrier(size) if threads < size as f64 => return 0.0,
            Server::Barrier(_) => (0.0, f64::INFINITY),
        };
        let runnable = (threads - call * cores / cpu).max(cores);
        let cpu_limit = cores * runnable / (runnable + others) / cpu;
        let offered = match self.arrivals {
            Arrivals::PerSecond(rate) => rate,
            Arrivals::Endless | Arrivals::Burst(_) => f64::INFINITY,
        };
        (threads / (cpu + call))
            .min(cpu_limit)
            .min(server_limit)
            .min(1.0 / self.locked)
            .min(offered)
    }
}
