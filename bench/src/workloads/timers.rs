//! Delayed tasks: how late they start, and what it costs to run one or to cancel it.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use scheduled_thread_pool::ScheduledThreadPool;

use crate::machine::workers;
use crate::pools::{Ebbpool, Scheduler};
use crate::steps::setup::usual_pool;
use crate::steps::tasks::{anonymous, tiny};
use crate::steps::timing::{
    PERCENTILES, SAMPLE_TIME, cost_per_item, cost_per_task, p50_and_p99, timed,
};
use crate::workload::{Sample, Workload};
use crate::{jvm, tally};

/// The timers whose lateness is measured.
const OBSERVED: u32 = 1000;
/// Time to set all of them before the first is due.
const FIRST_DELAY: Duration = Duration::from_millis(10);
const GAP: Duration = Duration::from_micros(250);

/// The timers in a pass of the other workloads.
const TIMERS: u64 = 10_000;
const SHORT: Duration = Duration::from_millis(1);
const LONG: Duration = Duration::from_secs(3600);
/// Timer `i` is due `i * stride % TIMERS` seconds after [`LONG`]. A large prime scatters the times.
const SCATTERED: u64 = 7919;
/// With this stride every timer has the same delay, so each is due after the one before.
const IN_ORDER: u64 = 0;

pub fn workloads() -> Vec<Workload> {
    let [first, gap, short, long, time] =
        [FIRST_DELAY, GAP, SHORT, LONG, SAMPLE_TIME].map(|time| time.as_nanos());
    let cancelled = |name, order, stride| {
        Workload::new(name, format!("set 10,000 timers {order}, then cancel them"), &["ns a timer"])
            .scheduler(move |pool: &Ebbpool| cancel(pool, stride))
            .scheduler(move |pool: &ScheduledThreadPool| cancel(pool, stride))
            .jdk_scheduler(&format!("cancel {TIMERS} {long} {stride} {time}"))
    };
    vec![
        Workload::new("timer-lateness", "how late a timer starts", &PERCENTILES)
            .scheduler(lateness::<Ebbpool>)
            .scheduler(lateness::<ScheduledThreadPool>)
            .jdk_scheduler(&format!("lateness {OBSERVED} {first} {gap}")),
        Workload::new("timer-run", "set 10,000 timers of 1 ms, and run them", &["ns a timer"])
            .scheduler(run::<Ebbpool>)
            .scheduler(run::<ScheduledThreadPool>)
            .jdk_scheduler(&format!("delayed {TIMERS} {short} {time}")),
        cancelled("timer-cancel-in-order", "in order", IN_ORDER),
        cancelled("timer-cancel-scattered", "at scattered times", SCATTERED),
    ]
}

impl Workload {
    fn scheduler<S: Scheduler>(self, measure: impl Fn(&S) -> Sample + Sync + 'static) -> Self {
        self.entry(S::NAME, move || {
            let pool: S = usual_pool();
            // The first timer may have a thread to start.
            pool.schedule(GAP, tiny(tally::new_ids(1).start));
            tally::wait();
            measure(&pool)
        })
    }

    fn jdk_scheduler(self, request: &str) -> Self {
        self.jdk_entries(&[jvm::SCHEDULED], workers(), 0, request)
    }
}

fn lateness<S: Scheduler>(pool: &S) -> Sample {
    let set = |(index, id)| {
        let (delay, start) = (FIRST_DELAY + GAP * index, Arc::new(OnceLock::new()));
        let noted = Arc::clone(&start);
        let due = Instant::now() + delay;
        pool.schedule(delay, move || {
            noted.get_or_init(Instant::now);
            tally::record(id);
        });
        (due, start)
    };
    let timers: Vec<_> = (0..).zip(tally::new_ids(OBSERVED.into())).map(set).collect();
    // Polling all the while would keep a core awake, and make every wake-up look faster.
    thread::sleep(FIRST_DELAY + GAP * OBSERVED);
    tally::wait();
    p50_and_p99(timers.iter().map(|(due, start)| {
        let start = start.get().expect("every timer has fired");
        start.checked_duration_since(*due).expect("no timer fires early")
    }))
}

fn run<S: Scheduler>(pool: &S) -> Sample {
    cost_per_task(TIMERS, |ids| {
        ids.for_each(|id| _ = pool.schedule(SHORT, tiny(id)));
        tally::wait();
    })
}

fn cancel<S: Scheduler>(pool: &S, stride: u64) -> Sample {
    let delay = |index| LONG + Duration::from_secs(index * stride % TIMERS);
    cost_per_item(TIMERS, || {
        timed(|| {
            let set = |index| pool.schedule(delay(index), anonymous());
            let timers: Vec<_> = (0..TIMERS).map(set).collect();
            timers.into_iter().for_each(S::cancel);
        })
    })
}
