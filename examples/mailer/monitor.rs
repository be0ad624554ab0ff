//! Shows the threads and the queue as they grow and ebb.

use std::fmt;
use std::time::{Duration, Instant};

use tokio::time;

use crate::outbox::{Outbox, Tally};

const PERIOD: Duration = Duration::from_millis(250);
const HEADING: &str =
    "  time  threads (# busy, . idle)  queue                                delivered  refused";

/// The pool and its mail at one moment.
#[derive(Clone, Copy, PartialEq)]
pub struct Sample {
    pub threads: usize,
    pub busy: usize,
    pub queued: usize,
    pub tally: Tally,
}

impl Sample {
    pub fn take(outbox: &Outbox) -> Self {
        let stats = outbox.pool().stats();
        Self {
            threads: stats.threads,
            busy: stats.active,
            queued: stats.queued,
            tally: outbox.tally(),
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, busy, queued, tally } = *self;
        let thread_bar = "#".repeat(busy) + &".".repeat(threads - busy);
        let queue_bar = "=".repeat(queued);
        write!(
            f,
            "{threads:2} {thread_bar:21.21}  {queued:2} {queue_bar:32.32}  {:9}  {:7}",
            tally.delivered, tally.refused
        )
    }
}

/// Prints a row whenever something has changed, until `done` says so of a sample.
pub async fn watch_until(outbox: &Outbox, done: impl Fn(Sample) -> bool) {
    println!("{HEADING}");
    let start = Instant::now();
    let mut shown = None;
    loop {
        let sample = Sample::take(outbox);
        if shown.replace(sample) != Some(sample) {
            println!("{:5.1}s  {sample}", start.elapsed().as_secs_f64());
        }
        if done(sample) {
            return;
        }
        time::sleep(PERIOD).await;
    }
}
