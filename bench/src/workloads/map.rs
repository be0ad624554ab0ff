//! A parallel map over an iterator.

use std::ops::Range;
use std::time::Duration;

use pariter::IteratorExt;
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::machine::workers;
use crate::pools::{Ebbpool, Rayon};
use crate::steps::setup::{default_pool, usual_pool};
use crate::steps::tasks::Arithmetic;
use crate::steps::timing::cost_per_task;
use crate::workload::{EBBPOOL, Sample, Workload};

pub fn workloads() -> Vec<Workload> {
    let mut workloads: Vec<_> = [
        ("map-ordered-trivial", Map { ordered: true, micros: 0 }),
        ("map-ordered-1us", Map { ordered: true, micros: 1 }),
        ("map-ordered-10us", Map { ordered: true, micros: 10 }),
        ("map-unordered-trivial", Map { ordered: false, micros: 0 }),
        ("map-unordered-1us", Map { ordered: false, micros: 1 }),
        ("map-unordered-10us", Map { ordered: false, micros: 10 }),
    ]
    .map(|(name, map)| {
        map.workload(name, &map.about(), Map::ebbpool, Map::par_bridge, Map::pariter)
    })
    .into();
    let (map, about) = (Map { ordered: true, micros: 1 }, "`try_map`, in order, items of 1 µs");
    workloads.push(map.workload(
        "map-fallible",
        about,
        Map::try_map,
        Map::try_par_bridge,
        Map::try_pariter,
    ));
    workloads
}

/// The most items that ebbpool's default window holds.
const WIDEST_WINDOW: usize = 512;

/// The result of a function that can fail. None does.
type Fallible = std::io::Result<u64>;

#[derive(Clone, Copy)]
struct Map {
    ordered: bool,
    /// The work for each item.
    micros: u64,
}

impl Map {
    /// pariter takes part twice: with its default buffer, and with one as large as ebbpool's.
    fn workload(
        self,
        name: &'static str,
        about: &str,
        ours: fn(Self) -> Sample,
        rayon: fn(Self) -> Sample,
        pariter: fn(Self, usize) -> Sample,
    ) -> Workload {
        Workload::new(name, about, &["ns an item"])
            .entry(EBBPOOL, move || ours(self))
            .entry("rayon-par-bridge", move || rayon(self))
            .entry("pariter", move || pariter(self, 2 * workers()))
            .entry("pariter-wide", move || pariter(self, WIDEST_WINDOW))
    }

    fn about(self) -> String {
        let order = if self.ordered { "in order" } else { "unordered" };
        match self.micros {
            0 => format!("`map`, {order}, trivial items"),
            micros => format!("`map`, {order}, items of {micros} µs"),
        }
    }

    fn measure(self, map: impl Fn(Range<u64>, Arithmetic)) -> Sample {
        let work = Arithmetic::lasting(Duration::from_micros(self.micros));
        let items = if self.micros < 10 { 20_000 } else { 4000 };
        cost_per_task(items, |ids| map(ids, work))
    }

    fn check(self, results: impl Iterator<Item = u64>, ids: Range<u64>) {
        if self.ordered {
            assert!(results.eq(ids));
        } else {
            assert_eq!(results.sum::<u64>(), ids.sum::<u64>());
        }
    }

    fn ebbpool(self) -> Sample {
        let Ebbpool(pool) = default_pool();
        self.measure(|ids, work| {
            let results = pool.map(ids.clone(), move |id| work.run(id));
            let results = if self.ordered { results } else { results.unordered() };
            self.check(results.map(|result| result.expect("the task runs")), ids);
        })
    }

    /// It cannot keep the order, and adds up the results on its workers. So it does less.
    fn par_bridge(self) -> Sample {
        let Rayon(pool) = usual_pool();
        self.measure(|ids, work| {
            let sum: u64 = pool.install(|| ids.clone().par_bridge().map(|id| work.run(id)).sum());
            assert_eq!(sum, ids.sum::<u64>());
        })
    }

    /// It always keeps the order, and starts its threads for each map.
    fn pariter(self, buffer: usize) -> Sample {
        let threads = workers();
        self.measure(|ids, work| {
            let run = move |id| work.run(id);
            let results = ids
                .clone()
                .parallel_map_custom(|map| map.threads(threads).buffer_size(buffer), run);
            self.check(results, ids);
        })
    }

    fn try_map(self) -> Sample {
        let Ebbpool(pool) = default_pool();
        self.measure(|ids, work| {
            let results = pool.try_map(ids.clone(), move |id| Fallible::Ok(work.run(id)));
            self.check(results.map(|result| result.expect("no item fails")), ids);
        })
    }

    fn try_par_bridge(self) -> Sample {
        let Rayon(pool) = usual_pool();
        self.measure(|ids, work| {
            let results = ids.clone().par_bridge().map(|id| Fallible::Ok(work.run(id)));
            let sum: Fallible = pool.install(|| results.sum());
            assert_eq!(sum.expect("no item fails"), ids.sum::<u64>());
        })
    }

    fn try_pariter(self, buffer: usize) -> Sample {
        let threads = workers();
        self.measure(|ids, work| {
            let run = move |id| Fallible::Ok(work.run(id));
            let results = ids
                .clone()
                .parallel_map_custom(|map| map.threads(threads).buffer_size(buffer), run);
            self.check(results.map(|result| result.expect("no item fails")), ids);
        })
    }
}
