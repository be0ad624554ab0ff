//! What a task does, and the resources that the tasks of a phase share.

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::Duration;

use cpu_time::ThreadTime;
use futures_lite::future::block_on;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, LogNormal};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Cpu(Time),
    Sleep(Time),
    SleepInSlot {
        slots: usize,
        time: Time,
    },
    CpuUnderLock(Time),
    /// A sleep that grows with the square of the calls in flight, once they exceed the capacity.
    Thrash {
        capacity: usize,
        time: Time,
    },
    Barrier(usize),
    Query(String),
}

/// A lognormal time with that mean.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Time {
    pub millis: f64,
    pub sigma: f64,
}

impl Time {
    pub const fn millis(millis: f64) -> Self {
        Self { millis, sigma: 0.2 }
    }
}

/// The source of one task's times.
pub struct Times {
    random: SmallRng,
    scale: f64,
}

impl Times {
    /// A task with the same id draws the same times in every pool.
    pub fn new(id: u64, scale: f64) -> Self {
        Self { random: SmallRng::seed_from_u64(id), scale }
    }

    fn draw(&mut self, Time { millis, sigma }: Time) -> Duration {
        let factor = LogNormal::new(-sigma * sigma / 2.0, sigma).expect("sigma is finite");
        Duration::from_secs_f64(millis / 1000.0 * self.scale * factor.sample(&mut self.random))
    }
}

/// A step together with its resource.
pub type Action = Box<dyn Fn(&mut Times) + Send + Sync>;

impl Step {
    pub fn into_action(self) -> Action {
        match self {
            Self::Cpu(time) => Box::new(move |times| compute(times.draw(time))),
            Self::Sleep(time) => Box::new(move |times| sleep(times.draw(time))),
            Self::SleepInSlot { slots, time } => in_slot(slots, time, sleep),
            Self::CpuUnderLock(time) => in_slot(1, time, compute),
            Self::Thrash { capacity, time } => {
                let in_flight = AtomicUsize::new(0);
                Box::new(move |times| {
                    let overload = (in_flight.fetch_add(1, Relaxed) + 1) as f64 / capacity as f64;
                    sleep(times.draw(time).mul_f64(overload.max(1.0).powi(2)));
                    in_flight.fetch_sub(1, Relaxed);
                })
            }
            Self::Barrier(tasks) => {
                let barrier = Barrier::new(tasks);
                Box::new(move |_| {
                    barrier.wait();
                })
            }
            #[cfg(feature = "postgres")]
            Self::Query(query) => Box::new(move |_| super::postgres::run(&query)),
            #[cfg(not(feature = "postgres"))]
            Self::Query(_) => panic!("a query needs the cargo feature `postgres`"),
        }
    }
}

fn in_slot(slots: usize, time: Time, work: fn(Duration)) -> Action {
    // This semaphore serves its waiters in order.
    let slots = Semaphore::new(slots);
    Box::new(move |times| {
        let _slot = block_on(slots.acquire()).expect("the semaphore is open");
        work(times.draw(time));
    })
}

/// Uses that much CPU time, however long the thread has to wait for a core.
fn compute(time: Duration) {
    let start = ThreadTime::now();
    while start.elapsed() < time {
        for step in 0..2000 {
            black_box(step);
        }
    }
}
