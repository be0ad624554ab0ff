//! The scenarios. `bench/sizing.md` describes each.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::load::Load;
use super::scenario::{Phase, Purpose, Scenario};
use super::task::{Step, Time};
use crate::machine::cores;

const CPU: [Step; 1] = [cpu(1.0)];
const SLEEP: [Step; 1] = [sleep(10.0)];
const MIXED: [Step; 2] = [cpu(1.0), sleep(9.0)];
const SLOTS: [Step; 2] = slots(16, 10.0);
const THRASH: [Step; 2] = thrash(12, 10.0);
const SECOND: Time = Time { millis: 1000.0, sigma: 0.3 };
const MAX_WAIT: Option<f64> = Some(0.1);

pub fn all(seed: u64) -> Vec<Scenario> {
    let unseen = seeded(seed).into_iter().chain(postgres());
    let unseen = unseen.map(|scenario| Scenario { purpose: Purpose::Unseen, ..scenario });
    let special = special().into_iter();
    let special = special.map(|scenario| Scenario { purpose: Purpose::Special, ..scenario });
    standard().into_iter().chain(special).chain(unseen).collect()
}

fn standard() -> Vec<Scenario> {
    let mutex = [cpu(0.05), sleep(4.0), Step::CpuUnderLock(Time::millis(0.5))];
    let heavy = [cpu(0.5), Step::Sleep(Time { millis: 20.0, sigma: 1.5 })];
    let noisy = Scenario::new("noisy", &MIXED, 30.0, &per_core([6, 12, 32])).short(0.2, 2.0);
    vec![
        Scenario::new("cpu", &CPU, 10.0, &[cores() / 2, cores() * 2]),
        Scenario::new("sleep", &SLEEP, 10.0, &[384, 512]),
        Scenario::new("mixed", &MIXED, 20.0, &per_core([8, 11, 16, 32])),
        Scenario::new("slots", &SLOTS, 20.0, &[14, 16, 20, 32]),
        Scenario::new("thrash", &THRASH, 20.0, &[10, 12, 13, 16]),
        Scenario::new("mutex", &mutex, 20.0, &[7, 10, 13, 20]),
        phases(),
        Scenario::new("mail", &mail(40), 60.0, &[32, 44]).short(2.0, 4.0),
        Scenario::new("heavy", &heavy, 30.0, &per_core([32, 48, 96])).short(0.5, 1.0),
        Scenario::new("starve", &[cpu(1.0), Step::Barrier(24)], 20.0, &[24, 32, 48]),
        open(Scenario::new("open0.7", &SLOTS, 20.0, &[9, 16]), 1120, 0),
        open(Scenario::new("open2x", &THRASH, 20.0, &[10, 12]), 2400, 0),
        open(Scenario::new("mail-open", &[cpu(1.0), Step::Sleep(SECOND)], 60.0, &[32]), 20, 0)
            .short(2.0, 4.0),
        Scenario { is_noisy: true, ..noisy },
        Scenario::new("cpu-1s", &[cpu(1000.0)], 60.0, &[]).short(1.5, 15.0),
    ]
}

fn phases() -> Scenario {
    let phase = |name, task: &[Step]| Phase::new(name, task, 10.0, &[12, 24, 56]);
    let phases = vec![
        phase("CPU", &CPU),
        phase("48 slots", &slots(48, 10.0)),
        phase("thrashing server", &THRASH),
        phase("CPU and sleep", &MIXED),
        phase("CPU", &CPU),
    ];
    Scenario::in_phases("phases", phases)
}

fn special() -> Vec<Scenario> {
    let slow_phases = vec![
        Phase::new("10 slots", &mail(10), 8.0, &[10]),
        Phase::new("40 slots", &mail(40), 12.0, &[40]),
    ];
    let slow_phases = Scenario::in_phases("phases-1s", slow_phases).short(2.0, 4.0);
    let call = [Step::Sleep(Time { millis: 1000.0, sigma: 0.0 })];
    let overload = open(Scenario::new("overload", &THRASH, 10.0, &[12]), 2400, 0);
    let burst = open(Scenario::new("burst", &SLOTS, 6.0, &[16]), 800, 100);
    vec![
        Scenario { has_rivals: false, ..slow_phases },
        open(Scenario::new("light", &SLEEP, 4.0, &[8]), 50, 0),
        Scenario::new("calls", &call, 8.0, &[100]).load(Load::Once(100)).short(0.0, 2.0),
        Scenario::new("tiny", &[], 2.0, &[]).load(Load::Flood).short(0.2, 1.8),
        Scenario { max_wait: MAX_WAIT, ..overload },
        Scenario { max_wait: MAX_WAIT, ..burst },
    ]
}

fn seeded(seed: u64) -> Vec<Scenario> {
    let mut random = SmallRng::seed_from_u64(seed);
    // Each doubling within the range is equally likely.
    let mut draw = |low: f64, high: f64| random.random_range(low.ln()..high.ln()).exp().round();
    let scenario = |name, about: String, task: &[Step], knee: f64| {
        let sizes = [0.8, 1.0, 1.5].map(|factor| (knee * factor).round() as usize);
        Scenario::in_phases(name, vec![Phase::new(&about, task, 10.0, &sizes)])
    };

    let (count, millis) = (draw(4.0, 96.0), draw(3.0, 30.0));
    let about = format!("{count} slots, {millis} ms");
    let slotted = scenario("seeded-slots", about, &slots(count as usize, millis), count);

    let (count, millis) = (draw(4.0, 64.0), draw(3.0, 30.0));
    let about = format!("{count} calls, {millis} ms");
    let thrashing = scenario("seeded-thrash", about, &thrash(count as usize, millis), count);

    let (micros, millis) = (draw(300.0, 3000.0), draw(3.0, 30.0));
    let about = format!("{micros} µs CPU, {millis} ms sleep");
    let knee = cores() as f64 * (1.0 + millis * 1000.0 / micros);
    let mixed = scenario("seeded-mixed", about, &[cpu(micros / 1000.0), sleep(millis)], knee);
    vec![slotted, thrashing, mixed]
}

fn postgres() -> [Scenario; 2] {
    let scenario = |name, query: &str, sizes: &[usize]| {
        let scenario = Scenario::new(name, &[Step::Query(query.into())], 10.0, sizes);
        // Within the 100 connections that PostgreSQL allows by default.
        Scenario { max_threads: 90, ..scenario.short(0.7, 0.8) }
    };
    let count = "SELECT count(*) FROM generate_series(1, 10000)";
    [
        scenario("postgres-waits", "SELECT pg_sleep(0.01)", &[64, 90]),
        scenario("postgres-computes", count, &per_core([2, 4])),
    ]
}

fn open(scenario: Scenario, rate: usize, burst: usize) -> Scenario {
    // Whole seconds, since only those have an exact number of arrivals.
    scenario.load(Load::Open { rate, burst }).short(1.0, 1.0)
}

fn per_core<const N: usize>(sizes: [usize; N]) -> [usize; N] {
    sizes.map(|size| size * cores())
}

const fn cpu(millis: f64) -> Step {
    Step::Cpu(Time::millis(millis))
}

const fn sleep(millis: f64) -> Step {
    Step::Sleep(Time::millis(millis))
}

const fn slots(slots: usize, millis: f64) -> [Step; 2] {
    [cpu(0.05), Step::SleepInSlot { slots, time: Time::millis(millis) }]
}

const fn thrash(capacity: usize, millis: f64) -> [Step; 2] {
    [cpu(0.05), Step::Thrash { capacity, time: Time::millis(millis) }]
}

const fn mail(slots: usize) -> [Step; 2] {
    [cpu(1.0), Step::SleepInSlot { slots, time: SECOND }]
}
