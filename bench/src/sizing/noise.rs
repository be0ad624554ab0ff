//! The disturbances of a noisy scenario.

use std::f64::consts::TAU;
use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use super::scenario::Trial;

const SPINNERS: u64 = 2;
const DRIFT: f64 = 0.15;
const DRIFT_PERIOD: f64 = 10.0;

/// A short run gets all the disturbances of the long run, played faster.
#[derive(Clone, Copy)]
pub struct Noise {
    start: Instant,
    speed: f64,
}

impl Noise {
    /// Starts threads that spin and rest in turn, until the process ends.
    pub fn start(trial: &Trial, start: Instant) -> Self {
        let noise = Self {
            start: start + Duration::from_secs_f64(trial.window.warm_up),
            speed: trial.scenario.secs() / trial.window.secs,
        };
        for seed in 0..SPINNERS {
            thread::spawn(move || noise.spin_and_rest(seed));
        }
        noise
    }

    /// The factor on the times of a task that starts now.
    pub fn drift(self) -> f64 {
        1.0 + DRIFT * (TAU * self.start.elapsed().as_secs_f64() * self.speed / DRIFT_PERIOD).sin()
    }

    fn spin_and_rest(self, seed: u64) {
        let mut random = SmallRng::seed_from_u64(seed);
        let mut period = || Duration::from_secs_f64(random.sample::<f64, _>(Exp1) / self.speed);
        let mut until = self.start;
        loop {
            until += period();
            thread::sleep(until.saturating_duration_since(Instant::now()));
            until += period();
            while Instant::now() < until {
                black_box(());
            }
        }
    }
}
