//! Delayed tasks: how late they start, and what it costs to set one and cancel it.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use scheduled_thread_pool::ScheduledThreadPool;

use super::latency::{P50, P99, p50_and_p99};
use super::steps::{nanos_per_task, repeat_for, started, tiny};
use super::{Workload, scaled};
use crate::pools::{Ebbpool, Scheduler};
use crate::runner::Sample;
use crate::target::Target;
use crate::{jvm, tally};

const FIRED: u32 = 1000;
/// Time to set every timer before the first is due.
const LEAD: Duration = Duration::from_millis(10);
const GAP: Duration = Duration::from_micros(250);

const CANCELLED: u64 = 10_000;
const DISTANT: Duration = Duration::from_secs(3600);
const SPAN: Duration = Duration::from_millis(50);

pub fn workloads() -> Vec<Workload> {
    let [lead, gap, distant, span] = [LEAD, GAP, DISTANT, SPAN].map(|time| time.as_nanos());
    vec![
        Workload::new("timer-lateness", "how late 1,000 timers start")
            .metric(P50, &[])
            .metric(P99, &[Target::NO_WORSE])
            .scheduler(lateness::<Ebbpool>)
            .scheduler(lateness::<ScheduledThreadPool>)
            .jdk_scheduler(&format!("lateness {FIRED} {lead} {gap}")),
        Workload::new("timer-cancel", "set 10,000 timers, then cancel them")
            .metric("ns a timer", &[Target::NO_WORSE])
            .scheduler(cancel::<Ebbpool>)
            .scheduler(cancel::<ScheduledThreadPool>)
            .jdk_scheduler(&format!("cancel {CANCELLED} {distant} {span}")),
    ]
}

impl Workload {
    fn scheduler<S: Scheduler + 'static>(self, measure: fn(&S) -> Sample) -> Self {
        self.entry(S::NAME, move || {
            let pool = started(S::unbounded, scaled(2));
            // The first timer may have a thread to start.
            pool.schedule(GAP, tiny(tally::draw(1).start));
            tally::wait();
            measure(&pool)
        })
    }

    fn jdk_scheduler(self, request: &str) -> Self {
        self.jdk_entries(&[jvm::SCHEDULED], scaled(2), 0, request)
    }
}

fn lateness<S: Scheduler>(pool: &S) -> Sample {
    let set = |(index, id)| {
        let (delay, start) = (LEAD + GAP * index, Arc::new(OnceLock::new()));
        let noted = Arc::clone(&start);
        let due = Instant::now() + delay;
        pool.schedule(delay, move || {
            noted.get_or_init(Instant::now);
            tally::record(id);
        });
        (due, start)
    };
    let timers: Vec<_> = (0..).zip(tally::draw(FIRED.into())).map(set).collect();
    // Polling all the while would keep a core awake, and flatter every wake-up.
    thread::sleep(LEAD + GAP * FIRED);
    tally::wait();
    p50_and_p99(timers.iter().map(|(due, start)| {
        let start = start.get().expect("every timer has fired");
        start.checked_duration_since(*due).expect("no timer fires early")
    }))
}

fn cancel<S: Scheduler>(pool: &S) -> Sample {
    let pass = || {
        let start = Instant::now();
        // No id is drawn for these, so the check fails if one runs.
        let set = |_| pool.schedule(DISTANT, tiny(tally::ANONYMOUS));
        let timers: Vec<_> = (0..CANCELLED).map(set).collect();
        timers.into_iter().for_each(S::cancel);
        start.elapsed()
    };
    repeat_for(SPAN / 10, pass);
    vec![nanos_per_task(&repeat_for(SPAN, pass), CANCELLED)]
}
