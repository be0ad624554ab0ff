//! One run of a scenario: the arrivals, the ticks, and what is measured.

use std::mem;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use crate::decisions::Tick;
use crate::pool::Policy;
use crate::scenario::{Arrivals, NEVER, Phase, Scenario};
use crate::world::World;

const TICK: f64 = 0.005;
/// The ticks in one period of a CPU quota.
const QUOTA_TICKS: u64 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// How many tasks gave their caller a result in time.
    pub good: f64,
    /// The share of the tasks that were refused.
    pub refused: f64,
    /// The 99th percentile of the time in the queue.
    pub wait: f64,
    /// The mean number of busy threads.
    pub threads: f64,
}

struct Run<'a, P> {
    scenario: &'a Scenario,
    world: World<'a, P>,
    /// Apart from the world's, so that every policy meets the same arrivals.
    random: SmallRng,
    ticks: u64,
    last_tick: f64,
    is_spinning: [bool; 2],
    offered: usize,
    refused: usize,
    thread_secs: f64,
}

/// `observe` is called after each tick, with the time, the first pool's tick and its policy.
pub fn run<P: Policy>(
    scenario: &Scenario,
    policy: impl Fn() -> P,
    seed: u64,
    mut observe: impl FnMut(f64, &Tick, &P),
) -> Outcome {
    let mut run = Run {
        scenario,
        world: World::new(scenario, policy, seed),
        random: SmallRng::seed_from_u64(!seed),
        ticks: 0,
        last_tick: 0.0,
        is_spinning: [false; 2],
        offered: 0,
        refused: 0,
        thread_secs: 0.0,
    };
    scenario.phases.iter().for_each(|&phase| run.play(phase, &mut observe));

    let Run { mut world, offered, refused, thread_secs, .. } = run;
    let queued = world.pools.iter().flat_map(|pool| pool.urgent.iter().chain(&pool.normal));
    world.waits.extend(queued.map(|task| world.now - task.submitted));
    world.waits.sort_unstable_by(f64::total_cmp);
    Outcome {
        good: world.good as f64,
        refused: refused as f64 / offered.max(1) as f64,
        wait: world.waits.get(world.waits.len() * 99 / 100).copied().unwrap_or(0.0),
        threads: thread_secs / (world.now - scenario.scored_from),
    }
}

impl<P: Policy> Run<'_, P> {
    fn play(&mut self, phase: Phase, observe: &mut impl FnMut(f64, &Tick, &P)) {
        self.world.begin_phase(phase);
        for _ in 0..phase.endless_computations {
            self.submit(Some(1e6));
        }
        let mut next_arrival = self.world.now + self.gap();
        let mut next_burst = if phase.burst > 0 {
            self.world.now + TICK * self.random.random::<f64>()
        } else {
            NEVER
        };
        for _ in 0..(phase.secs / TICK).round() as usize {
            let end = self.world.now + TICK;
            self.disturb();
            while next_arrival.min(next_burst) < end {
                self.world.run_until(next_arrival.min(next_burst));
                if next_burst < next_arrival {
                    (0..phase.burst).for_each(|_| self.submit(None));
                    next_burst += phase.burst_period;
                } else {
                    self.submit(None);
                    next_arrival += self.gap();
                }
            }
            self.world.run_until(end);
            if self.world.now >= self.scenario.scored_from {
                self.thread_secs +=
                    TICK * self.world.pools.iter().map(|pool| pool.busy).sum::<usize>() as f64;
            }
            if !self.world.is_frozen {
                self.tick(observe);
            }
        }
    }

    /// The time until the next task arrives by itself.
    fn gap(&mut self) -> f64 {
        match self.world.phase.arrivals {
            Arrivals::Rate(rate) => self.random.sample::<f64, _>(Exp1) / rate,
            Arrivals::Endless | Arrivals::Callers(_) => NEVER,
        }
    }

    /// Submits a task of the phase, or one that only computes for that long.
    fn submit(&mut self, compute: Option<f64>) {
        let pool = self.random.random_range(0..self.scenario.pools);
        let mut task = self.world.new_task(pool);
        if let Some(time) = compute {
            (task.compute, task.call) = (time, 0.0);
        }
        let is_urgent = self.random.random_bool(self.world.phase.urgent);
        let is_accepted = self.world.pools[pool].submit(task, is_urgent, self.scenario.capacity);
        if self.world.is_scored(&task) {
            self.offered += 1;
            self.refused += usize::from(!is_accepted);
        }
        self.world.start_tasks(pool);
    }

    fn disturb(&mut self) {
        let into_period = (self.ticks % QUOTA_TICKS) as f64 / QUOTA_TICKS as f64;
        self.world.is_frozen = into_period >= self.scenario.cpu_quota;
        self.ticks += 1;
        if self.scenario.is_noisy {
            // Each changes about once a second.
            self.is_spinning = self.is_spinning.map(|spins| spins != self.random.random_bool(TICK));
            self.world.other_threads = self.is_spinning.into_iter().map(usize::from).sum();
        }
    }

    fn tick(&mut self, observe: &mut impl FnMut(f64, &Tick, &P)) {
        let now = self.world.now;
        let secs = now - mem::replace(&mut self.last_tick, now);
        let has_blocked = self.world.phase.arrivals == Arrivals::Endless;
        for index in 0..self.scenario.pools {
            let closed_backlog = self.world.closed_backlog(index);
            let pool = &mut self.world.pools[index];
            let queued = pool.queued() + closed_backlog;
            let has_backlog = queued > 0 || pool.was_full;
            pool.was_full &= !pool.has_free_thread();
            let tick = Tick {
                secs,
                busy: pool.busy,
                queued,
                has_backlog,
                has_blocked,
                ..mem::take(&mut pool.tick)
            };
            pool.policy.tick(&tick);
            if index == 0 {
                observe(now, &tick, &pool.policy);
            }
            self.world.start_tasks(index);
        }
    }
}
