//! What the rounds since the load last changed say about it: how many threads it needs, and whether more
//! have stopped helping.

use super::sample::{MARGIN, Sample, Tick};

/// So few threads do no harm, and they need no evidence.
pub(super) const FEW_THREADS: f64 = 8.0;
/// The weight of one calm round. It is low, so that a server that gets slower does not raise its own ceiling.
const CALM_WEIGHT: f64 = 0.05;
/// The load looks like a fixed set of callers if the busy threads stay at this share of the most tasks.
const FIXED_CALLERS: f64 = 0.9;
/// A fixed set of callers is tried on fewer threads once it has lasted this long, and this many task times.
const SETTLED: (f64, f64) = (1.0, 10.0);

/// The highest goodput and the lowest cost that have been seen.
#[derive(Clone, Copy)]
pub(super) struct Best {
    pub(super) goodput: f64,
    pub(super) cost: f64,
}

impl Best {
    /// The threads for the highest goodput at the lowest cost, by Little's law.
    pub(super) fn need(self) -> f64 {
        self.goodput * self.cost
    }
}

#[derive(Default)]
pub(super) struct Evidence {
    /// `None` until a round has ended.
    pub(super) best: Option<Best>,
    /// How long tasks of this load have been running.
    pub(super) age: f64,
    /// Whether `best` is of a load that did not have to wait. It may then be below what the server can do.
    was_calm: bool,
    /// The rounds that could have had more goodput than `best`, and did not.
    flat: Option<Sample>,
    /// The most tasks that were in the pool at once. If they come from a fixed set of callers, that is its
    /// size. It is infinite once they are known not to.
    pub(super) callers: f64,
}

impl Evidence {
    pub(super) fn aged(age: f64) -> Self {
        Self { age, ..Self::default() }
    }

    pub(super) fn observe(&mut self, tick: &Tick) {
        self.age += tick.secs;
        self.callers = self.callers.max(tick.tasks() as f64);
    }

    /// Whether each round so far had tasks waiting, and was better than those before.
    pub(super) fn is_gaining(&self) -> bool {
        !self.was_calm && self.flat.is_none()
    }

    pub(super) fn has_flat_round(&self) -> bool {
        self.flat.is_some()
    }

    pub(super) fn forget_flat_rounds(&mut self) {
        self.flat = None;
    }

    /// At the second flat round it returns their sum: more threads have stopped helping.
    pub(super) fn learn(&mut self, round: Sample, limit: usize) -> Option<Sample> {
        let (goodput, cost) = (round.goodput(), round.cost());
        let Some(best) = self.best else {
            // Threads that hang add to the cost, but no task can have taken longer than the age.
            let cost = cost.min(self.age * round.ended / round.succeeded);
            self.best = Some(Best { goodput, cost });
            return None;
        };
        if !round.is_saturated() && self.may_have_too_many_callers(&round, best) {
            return self.add_flat(round);
        }
        if round.is_calm() {
            let towards = |old: f64, new: f64| old + CALM_WEIGHT * (new - old);
            let (goodput, cost) = (towards(best.goodput, goodput), towards(best.cost, cost));
            (self.best, self.was_calm, self.flat) = (Some(Best { goodput, cost }), true, None);
            return None;
        }
        let has_gained = goodput > MARGIN * best.goodput;
        if self.was_calm && round.is_saturated() && !has_gained {
            // The tasks have become slower. Take half the limit as needed, so that it may rise once more.
            let cost = limit as f64 / 2.0 / goodput;
            (self.best, self.was_calm) = (Some(Best { goodput, cost }), false);
            return None;
        }
        self.best = Some(Best { goodput: best.goodput.max(goodput), cost: best.cost.min(cost) });
        if has_gained {
            (self.was_calm, self.flat) = (false, None);
        } else if round.is_saturated() {
            return self.add_flat(round);
        }
        None
    }

    /// When each of a fixed set of callers has a thread, no task waits, however much they slow their server.
    fn may_have_too_many_callers(&self, round: &Sample, best: Best) -> bool {
        let is_fixed = round.threads() > FEW_THREADS.max(FIXED_CALLERS * self.callers);
        let is_slow = !self.was_calm && round.cost() > 2.0 * best.cost;
        is_fixed && (is_slow || self.age > SETTLED.0.max(SETTLED.1 * round.cost()))
    }

    fn add_flat(&mut self, mut round: Sample) -> Option<Sample> {
        let Some(earlier) = self.flat.take() else {
            self.flat = Some(round);
            return None;
        };
        round += earlier;
        Some(round)
    }
}
