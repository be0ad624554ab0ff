//! The scenarios. Each draws its sizes and times from a seed.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::scenario::Arrivals::{Callers, Endless, Rate};
use crate::scenario::{NEVER, Phase, Scenario, Server};

const MS: f64 = 0.001;
/// The `max_wait` of a server that sheds load.
const SHEDDING: f64 = 0.1;

/// A scenario's name, and how to make it.
pub type Entry = (&'static str, fn(&mut Draw) -> Scenario);

/// Loads that stay the same for long, or change seldom.
pub const STEADY: &[Entry] = &[
    ("cpu", |d| d.just(d.cpu)),
    ("tiny", |d| d.just(Phase { compute: 0.04 * MS, secs: 2.0, ..d.cpu })),
    ("cpu-1s", |d| d.just(Phase { compute: d.between(0.3, 1.5), secs: 60.0, ..d.cpu })),
    ("cpu-crowded", |d| {
        let phase = Phase { compute: d.between(2.0 * MS, 0.5), secs: 30.0, ..d.cpu };
        Scenario { other_threads: d.cores, ..d.just(phase) }
    }),
    ("quota", |d| Scenario { cpu_quota: d.between(0.25, 0.6), ..d.just(d.cpu) }),
    ("sleep", |d| d.just(Phase { call: d.between(15.0, 60.0) * MS, secs: 12.0, ..d.closed })),
    ("mixed", |d| d.just(d.mixed)),
    ("noisy", |d| Scenario { is_noisy: true, ..d.just(Phase { secs: 30.0, ..d.mixed }) }),
    ("mutex", |d| d.just(Phase { under_lock: d.closed.call / d.between(4.0, 20.0), ..d.closed })),
    ("slots", |d| d.just(d.calling(d.slots()))),
    ("mail", |d| d.just(Phase { call: d.between(0.5, 1.5), secs: 60.0, ..d.calling(d.slots()) })),
    ("heavy", |d| {
        let compute = d.closed.call / d.between(5.0, 14.0);
        d.just(Phase { compute, spread: d.between(1.0, 1.5), secs: 30.0, ..d.closed })
    }),
    ("barrier", |d| {
        d.just(Phase { compute: MS, call: 0.0, secs: 20.0, ..d.calling(Server::Barrier(d.size)) })
    }),
    ("shared", |d| d.just(d.calling(d.shared(1.0)))),
    ("shared-thrash", |d| d.just(d.calling(d.shared(d.between(1.2, 2.0))))),
    ("thrash", |d| d.just(d.calling(d.thrash()))),
    ("thrash-slow", |d| {
        d.just(Phase { call: d.between(0.05, 0.5), secs: 120.0, ..d.calling(d.thrash()) })
    }),
    ("thrash-heavy", |d| d.just(Phase { spread: d.between(0.8, 1.5), ..d.calling(d.thrash()) })),
    ("thrash-callers", |d| {
        let callers = (d.size as f64 * d.between(2.0, 10.0)) as usize;
        d.just(Phase { arrivals: Callers(callers), ..d.calling(d.thrash()) })
    }),
    ("refusals-marked", |d| {
        d.just(d.calling(Server::Refuses { capacity: d.size, is_marked: true }))
    }),
    ("two-pools", |d| Scenario { pools: 2, ..d.just(d.calling(Server::Slots(d.size + 6))) }),
    ("two-pools-thrash", |d| {
        let server = Server::Slows { capacity: d.size + 6, power: 2 };
        Scenario { pools: 2, ..d.just(d.calling(server)) }
    }),
    ("open-slots-0.7", |d| d.serving(0.0, [d.loading(d.slots(), 0.7)])),
    ("open-thrash-0.7", |d| d.serving(0.0, [d.loading(d.thrash(), 0.7)])),
    ("open-slots-2x", |d| d.shedding(0.0, [d.loading(d.slots(), 2.0)])),
    ("open-thrash-2x", |d| d.shedding(0.0, [d.loading(d.thrash(), 2.0)])),
    ("open-shared-2x", |d| d.shedding(0.0, [d.loading(d.shared(d.between(1.0, 2.0)), 2.0)])),
    ("open-cpu-2x", |d| {
        d.shedding(0.0, [Phase { arrivals: Rate(2.0 * d.cores as f64 / d.cpu.compute), ..d.cpu }])
    }),
    ("phases", |d| {
        let phases = [d.cpu, d.calling(Server::Slots(48)), d.calling(d.thrash()), d.mixed, d.cpu];
        Scenario { phases: phases.map(|phase| phase.lasting(10.0)).into(), ..d.just(d.cpu) }
    }),
];

/// What happens to a server now and then.
pub const INCIDENTS: &[Entry] = &[
    ("cold", |d| d.serving(0.0, [d.open])),
    ("cold-1s", |d| d.serving(0.0, [Phase { call: 1.0, secs: 10.0, ..d.open.at(d.need) }])),
    ("cold-heavy", |d| d.serving(0.0, [Phase { spread: d.between(0.8, 1.5), ..d.open }])),
    ("lull", |d| d.serving(9.0, [d.open, d.open.at(0.0).lasting(4.0), d.open])),
    ("quick-spell", |d| d.serving(10.0, [d.open, d.quick(), d.open])),
    ("bursts", |d| {
        d.serving(0.0, [d.in_bursts(d.open.at(0.0), d.between(0.7, 3.0)).lasting(10.0)])
    }),
    ("bursts-on-load", |d| {
        let light = d.open.at(d.rate() / 5.0).lasting(3.0);
        d.serving(3.0, [light, d.in_bursts(light, d.between(0.7, 3.0)).lasting(6.0)])
    }),
    ("bursts-on-trickle", |d| {
        let trickle = d.open.at(0.5 / d.open.call).lasting(6.0);
        d.serving(6.0, [trickle, d.in_bursts(trickle, 3.0)])
    }),
    ("burst-after-long", |d| {
        let long = Phase { burst: 1, call: d.between(10.0, 100.0), secs: 1.0, ..d.open.at(0.0) };
        let trickle = d.quick().at(d.between(0.05, 2.0)).lasting(39.0);
        let burst =
            Phase { call: 1.0, other_calls: (0.1, MS), ..d.in_bursts(d.open.at(0.0), NEVER) };
        d.serving(40.0, [long, trickle, burst])
    }),
    ("batch", |d| {
        let secs = (1000.0 / d.max_threads as f64 + 6.0) * d.open.call;
        Scenario { has_deadline: false, ..d.just(Phase { burst: 1000, secs, ..d.open.at(0.0) }) }
    }),
    ("surge", |d| d.serving(5.0, [d.open.at(d.rate() / d.between(3.0, 20.0)), d.open])),
    ("slower", |d| d.serving(5.0, [d.quick(), d.open])),
    ("slower-mildly", |d| {
        d.serving(5.0, [Phase { call: d.open.call / d.between(2.0, 10.0), ..d.open }, d.open])
    }),
    ("slower-in-part", |d| {
        let share = d.between(0.1, 0.7);
        let quick =
            Phase { call: d.between(1.0, 5.0) * MS, ..d.open.at((d.rate() / share).min(4000.0)) };
        d.serving(5.0, [quick, Phase { other_calls: (share, d.open.call), ..quick }])
    }),
    ("slower-closed", |d| {
        d.serving(5.0, [d.cpu.lasting(5.0), Phase { call: d.open.call, secs: 10.0, ..d.closed }])
    }),
    ("hang", |d| {
        let rate = 6.0 / d.closed.call;
        let healthy = Phase { call: d.closed.call, secs: 3.0, ..d.open.at(rate) };
        d.serving(3.0, [healthy, healthy.hanging(0.7 * d.max_threads as f64 / (8.0 * rate))])
    }),
    ("hang-closed", |d| {
        let (healthy, rate) = (d.mixed.lasting(3.0), d.cores as f64 / d.mixed.compute);
        d.serving(3.0, [healthy, healthy.hanging(0.3 * d.max_threads as f64 / (8.0 * rate))])
    }),
    ("hang-timeout", |d| {
        let healthy =
            Phase { call: d.closed.call, secs: 3.0, timeout: 1.0, ..d.open.at(4.0 * d.need) };
        d.serving(3.0, [healthy, healthy.hanging(d.between(0.05, 0.3))])
    }),
    ("outage", |d| {
        let healthy = Phase { timeout: 4.0 * d.open.call, ..d.open };
        d.serving(8.0, [healthy, healthy.down(), healthy.lasting(8.0)])
    }),
    ("outage-closed", |d| {
        let server = Server::Slows { capacity: d.size.min(16), power: 1 };
        let healthy = Phase { timeout: 5.0 * d.closed.call, secs: 3.0, ..d.calling(server) };
        Scenario { capacity: 64, ..d.serving(6.0, [healthy, healthy.down(), healthy.lasting(5.0)]) }
    }),
    ("outage-thrash", |d| {
        let healthy =
            Phase { timeout: 8.0 * d.closed.call, secs: 3.0, ..d.loading(d.thrash(), 0.5) };
        d.serving(6.0, [healthy, healthy.down(), healthy.lasting(5.0)])
    }),
    ("slow-spell", |d| {
        let slow = Phase { call: 4.0 * d.max_threads as f64 / d.rate(), secs: 2.0, ..d.open };
        d.shedding(7.0, [d.quick(), slow, Phase { call: d.closed.call, secs: 10.0, ..d.open }])
    }),
    ("after-overload", |d| d.shedding(5.0, [d.loading(d.slots(), 2.0).lasting(5.0), d.open])),
    ("after-cpu", |d| d.serving(5.0, [d.cpu.lasting(5.0), d.open])),
    ("capacity-up", |d| {
        let load = |slots| d.loading(Server::Slots(slots), 0.8).lasting(8.0);
        d.shedding(8.0, [load(d.size / 3), load(d.size)])
    }),
    ("capacity-down", |d| {
        let load = |server, secs| d.loading(server, 2.0).lasting(secs);
        d.shedding(5.0, [load(Server::Unlimited, 5.0), load(d.thrash(), 20.0)])
    }),
    ("long-computations", |d| {
        let long = Phase { endless_computations: d.cores, secs: 0.1, ..d.open.at(0.0) };
        d.serving(0.0, [long, Phase { call: d.closed.call, ..d.open.at(d.between(10.0, 200.0)) }])
    }),
    ("busy-process", |d| Scenario { other_threads: d.cores, ..d.serving(0.0, [d.open]) }),
    ("errors", |d| d.serving(0.0, [Phase { errors: d.between(0.3, 0.8), ..d.open }])),
    ("pauses", |d| {
        let server_pause = d.between(0.03, 0.15);
        d.shedding(0.0, [Phase { server_pause, secs: 15.0, ..d.loading(d.thrash(), 2.0) }])
    }),
    ("refusals-unmarked", |d| {
        let server = Server::Refuses { capacity: d.size, is_marked: false };
        d.serving(0.0, [d.calling(server).lasting(10.0)])
    }),
    ("priorities", |d| {
        d.shedding(
            0.0,
            [Phase { urgent: 0.1, ..d.open.at(1.5 * d.max_threads as f64 / d.open.call) }],
        )
    }),
    ("long-polls", |d| d.serving(0.0, [d.long_polls()])),
    ("long-polls-later", |d| d.serving(3.0, [d.quick().lasting(3.0), d.long_polls()])),
    ("cold-callers", |d| {
        let callers = Callers(d.max_threads / 2);
        d.just(Phase { arrivals: callers, secs: 100.0 * d.closed.call, ..d.closed })
    }),
    ("cold-callers-thrash", |d| {
        let (excess, call) = (d.between(2.0, 6.0), d.between(2.0, 10.0) * MS);
        let (arrivals, spread) = (Callers((excess * d.size as f64) as usize), d.between(0.01, 0.3));
        d.just(Phase {
            arrivals,
            call,
            spread,
            secs: 100.0 * excess * call,
            ..d.calling(d.thrash())
        })
    }),
];

/// The random parameters of one scenario, and the phases that most scenarios are made from.
pub struct Draw {
    random: std::cell::RefCell<SmallRng>,
    cores: usize,
    max_threads: usize,
    /// Every second draw sheds load wherever tasks arrive by themselves.
    max_wait: f64,
    /// How many calls the server can take.
    size: usize,
    /// Endless tasks that call the server, that compute, and that do both.
    closed: Phase,
    cpu: Phase,
    mixed: Phase,
    /// Slow calls that arrive by themselves, and the threads that they need.
    open: Phase,
    need: f64,
}

/// Each doubling within the range is equally likely.
fn between(random: &mut SmallRng, low: f64, high: f64) -> f64 {
    random.random_range(low.ln()..high.ln()).exp()
}

impl Draw {
    pub fn new(name: &str, seed: u64) -> Self {
        let mixed_seed =
            name.bytes().fold(seed, |sum, byte| sum.wrapping_mul(257) ^ u64::from(byte));
        let random = &mut SmallRng::seed_from_u64(mixed_seed);
        let cores = 2 << random.random_range(0..3);
        let max_threads = [128, 256, 400][random.random_range(0..3)];
        let (call, spread) = (between(random, 4.0, 30.0) * MS, between(random, 0.1, 0.6));
        let secs = (1000.0 * call).max(10.0);
        let closed = Phase { arrivals: Endless, call, spread, secs, ..Phase::default() };
        let need = between(random, 8.0, 0.45 * max_threads as f64);
        let slow = between(random, 40.0, 400.0) * MS;
        Self {
            cores,
            max_threads,
            max_wait: if seed.is_multiple_of(2) { SHEDDING } else { NEVER },
            size: between(random, 5.0, 60.0) as usize,
            closed,
            cpu: Phase { call: 0.0, compute: between(random, 0.5, 5.0) * MS, secs: 10.0, ..closed },
            mixed: Phase { compute: call / between(random, 4.0, 14.0), ..closed },
            open: Phase { arrivals: Rate(need / slow), call: slow, secs: 5.0, ..closed },
            need,
            random: random.clone().into(),
        }
    }

    fn between(&self, low: f64, high: f64) -> f64 {
        between(&mut self.random.borrow_mut(), low, high)
    }

    fn rate(&self) -> f64 {
        self.need / self.open.call
    }

    fn slots(&self) -> Server {
        Server::Slots(self.size)
    }

    fn thrash(&self) -> Server {
        Server::Slows { capacity: self.size, power: 2 }
    }

    fn shared(&self, power: f64) -> Server {
        Server::Shares { capacity: self.size, power }
    }

    fn calling(&self, server: Server) -> Phase {
        Phase { server, ..self.closed }
    }

    /// Calls that arrive at this multiple of what a server of the drawn size can take.
    fn loading(&self, server: Server, load: f64) -> Phase {
        self.calling(server).at(load * self.size as f64 / self.closed.call)
    }

    fn quick(&self) -> Phase {
        Phase { call: MS, ..self.open }
    }

    fn in_bursts(&self, phase: Phase, burst_period: f64) -> Phase {
        Phase { burst: (1.5 * self.need) as usize, burst_period, ..phase }
    }

    fn long_polls(&self) -> Phase {
        let timeout = self.between(0.1, 5.0);
        let secs = (20.0 * timeout).max(10.0);
        Phase {
            call: 2.0 * timeout,
            timeout,
            is_long_poll: true,
            secs,
            server: Server::Down,
            ..self.open.at(self.need / timeout)
        }
    }

    /// One phase, in a pool that does not shed.
    fn just(&self, phase: Phase) -> Scenario {
        Scenario {
            phases: vec![phase],
            scored_from: 0.0,
            has_deadline: true,
            pools: 1,
            max_threads: self.max_threads,
            max_wait: NEVER,
            capacity: 1024,
            cores: self.cores,
            other_threads: 0,
            cpu_quota: 1.0,
            is_noisy: false,
        }
    }

    fn serving<const N: usize>(&self, scored_from: f64, phases: [Phase; N]) -> Scenario {
        Scenario {
            phases: phases.into(),
            scored_from,
            max_wait: self.max_wait,
            ..self.just(phases[0])
        }
    }

    fn shedding<const N: usize>(&self, scored_from: f64, phases: [Phase; N]) -> Scenario {
        Scenario { max_wait: SHEDDING, ..self.serving(scored_from, phases) }
    }
}

impl Phase {
    fn lasting(self, secs: f64) -> Self {
        Self { secs, ..self }
    }

    fn at(self, rate: f64) -> Self {
        Self { arrivals: Rate(rate), ..self }
    }

    fn down(self) -> Self {
        Self { server: Server::Down, secs: 3.0, ..self }
    }

    /// This share of the calls takes a minute.
    fn hanging(self, share: f64) -> Self {
        Self { other_calls: (share, 60.0), secs: 8.0, ..self }
    }
}
