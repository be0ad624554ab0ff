//! The loads that the controller is tested on.

use super::load::Arrivals::PerSecond;
use super::load::Server::{Barrier, Slots, Thrashes, Unlimited};
use super::load::{Load, MS};
use super::random::Random;

pub(super) const CPU: Load = Load::new(MS, 0.0, Unlimited).lasting(10.0);
pub(super) const SLEEP: Load = Load::new(0.0, 10.0 * MS, Unlimited).lasting(10.0);
pub(super) const MIXED: Load = Load::new(MS, 9.0 * MS, Unlimited);
pub(super) const SLOTS: Load = Load::new(0.05 * MS, 10.0 * MS, Slots(16));
pub(super) const MANY_SLOTS: Load = Load { server: Slots(48), ..SLOTS };
pub(super) const THRASH: Load = Load { server: Thrashes(12), ..SLOTS };
pub(super) const MAIL: Load = Load { sigma: 0.3, ..Load::new(MS, 1.0, Slots(40)).lasting(60.0) };
pub(super) const LIGHT: Load = SLOTS.arriving(PerSecond(1120.0));
pub(super) const LIGHT_MAIL: Load = Load { server: Unlimited, ..MAIL.arriving(PerSecond(20.0)) };

pub(super) fn named() -> Vec<(&'static str, Vec<Load>)> {
    let mutex = Load { locked: 0.5 * MS, ..Load::new(0.05 * MS, 4.0 * MS, Unlimited) };
    let phases = [CPU, MANY_SLOTS, THRASH, MIXED, CPU].map(|load| load.lasting(10.0));
    let heavy = Load { sigma: 1.5, ..Load::new(0.5 * MS, 20.0 * MS, Unlimited).lasting(30.0) };
    vec![
        ("cpu", vec![CPU]),
        ("sleep", vec![SLEEP]),
        ("mixed", vec![MIXED]),
        ("slots", vec![SLOTS]),
        ("thrash", vec![THRASH]),
        ("mutex", vec![mutex]),
        ("phases", phases.to_vec()),
        ("mail", vec![MAIL]),
        ("heavy", vec![heavy]),
        ("starve", vec![Load::new(MS, 0.0, Barrier(24))]),
        ("open0.7", vec![LIGHT]),
        ("open2x", vec![THRASH.arriving(PerSecond(2400.0))]),
        ("mail-open", vec![LIGHT_MAIL]),
        ("noisy", vec![Load { is_noisy: true, ..MIXED.lasting(30.0) }]),
        ("cpu-1s", vec![Load::new(1.0, 0.0, Unlimited).lasting(60.0)]),
    ]
}

/// Calls of 2 ms to 1 s, with any spread, to any kind of server. It lasts for 1,000 times a call's
/// time, within 10 s to 2 minutes.
pub(super) fn random(random: &mut Random) -> Load {
    let call = random.between(2.0 * MS, 1.0);
    let cpu = call * random.between(0.002, 1.0);
    let size = random.between(3.0, 100.0) as usize;
    let server = [Unlimited, Slots(size), Thrashes(size)][(3.0 * random.unit()) as usize];
    let seconds = (1000.0 * call).clamp(10.0, 120.0).round();
    Load { sigma: random.between(0.1, 1.5), ..Load::new(cpu, call, server).lasting(seconds) }
}
