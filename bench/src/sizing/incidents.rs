//! The ordinary incidents of a server, on `Pool::auto`, `ThreadsFirst` and tokio. Times are in seconds.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use comfy_table::Table;

use super::contender::{Contender, Pool};
use super::load::arrivals;
use crate::report::tables::markdown;

const SECS: f64 = 5.0;
const MAX_THREADS: usize = 256;
const MAX_WAIT: f64 = 0.1;
/// A call is in time if it ends no more than this after it would have on a free thread.
const PATIENCE: f64 = 0.25;

/// What the server does with a call.
enum Call {
    Takes(f64),
    FailsAfter(f64),
    /// It fails after that time, and that is what its caller wants.
    Polls(f64),
    Hangs,
}

struct Incident {
    about: &'static str,
    /// Calls a second, and those of each second's burst.
    arrivals: (usize, usize),
    /// Given the time, the number of the call, and the calls in flight.
    server: fn(f64, usize, f64) -> Call,
}

/// A server that is at its best with 12 calls of 10 ms, and whose callers give up after 100 ms.
fn choking(in_flight: f64) -> Call {
    let time = 0.01 * (in_flight / 12.0).max(1.0).powi(2);
    if time < 0.1 { Call::Takes(time) } else { Call::FailsAfter(0.1) }
}

const INCIDENTS: [Incident; 7] = [
    Incident {
        about: "calls of 50 ms at a cold pool",
        arrivals: (1000, 0),
        server: |_, _, _| Call::Takes(0.05),
    },
    Incident {
        about: "a burst of 100 calls of 40 ms each second",
        arrivals: (20, 100),
        server: |_, _, _| Call::Takes(0.04),
    },
    Incident {
        about: "calls slow from 2 ms to 200 ms",
        arrivals: (500, 0),
        server: |now, _, _| Call::Takes(if now < 2.0 { 0.002 } else { 0.2 }),
    },
    Incident {
        about: "100 calls hang among calls of 5 ms",
        arrivals: (500, 0),
        server: |_, id, _| {
            if (500..1000).contains(&id) && id % 5 == 0 { Call::Hangs } else { Call::Takes(0.005) }
        },
    },
    Incident {
        about: "calls of 5 ms give way to long polls of 500 ms",
        arrivals: (200, 0),
        server: |now, _, _| if now < 1.0 { Call::Takes(0.005) } else { Call::Polls(0.5) },
    },
    Incident {
        about: "a server that chokes is down for 1 s",
        arrivals: (800, 0),
        server: |now, _, calls| {
            if (1.0..2.0).contains(&now) { Call::FailsAfter(0.1) } else { choking(calls) }
        },
    },
    Incident {
        about: "that server gets twice what it can take",
        arrivals: (2400, 0),
        server: |_, _, calls| choking(calls),
    },
];

pub fn table() -> Result<Table> {
    let mut table = markdown(["incident", "auto", "`ThreadsFirst`", "tokio"]);
    for incident in &INCIDENTS {
        let mut row = vec![incident.about.to_owned()];
        for contender in [Contender::Auto, Contender::ThreadsFirst, Contender::Tokio] {
            row.push(incident.measure(contender)?);
        }
        table.add_row(row);
    }
    Ok(table)
}

#[derive(Default)]
struct Counts {
    in_flight: AtomicUsize,
    in_time: AtomicUsize,
    is_over: AtomicBool,
}

impl Incident {
    /// The share of the calls that were answered in time, and the mean number of threads.
    fn measure(&self, contender: Contender) -> Result<String> {
        let pool = Pool::new(contender, MAX_THREADS, Some(MAX_WAIT))?;
        let (counts, start, server) = (Arc::new(Counts::default()), Instant::now(), self.server);
        let arrivals = arrivals(self.arrivals.0, self.arrivals.1, SECS);
        let mut threads = 0;
        for (id, arrival) in arrivals.iter().enumerate() {
            sleep(arrival.at - start.elapsed().as_secs_f64());
            let (counts, at) = (Arc::clone(&counts), arrival.at);
            pool.try_execute(move || {
                let now = start.elapsed().as_secs_f64();
                let in_flight = counts.in_flight.fetch_add(1, Relaxed) + 1;
                let is_answered = counts.call(server(now, id, in_flight as f64));
                counts.in_flight.fetch_sub(1, Relaxed);
                counts.in_time.fetch_add(usize::from(is_answered && now - at <= PATIENCE), Relaxed);
            });
            threads += pool.threads();
        }
        sleep(PATIENCE);
        counts.is_over.store(true, Relaxed);
        drop(pool);
        let percent = 100.0 * counts.in_time.load(Relaxed) as f64 / arrivals.len() as f64;
        Ok(format!("{percent:.1}% on {}", threads / arrivals.len()))
    }
}

impl Counts {
    /// Returns whether the caller has what it wanted.
    fn call(&self, call: Call) -> bool {
        match call {
            _ if self.is_over.load(Relaxed) => return false,
            Call::Takes(time) | Call::FailsAfter(time) | Call::Polls(time) => sleep(time),
            Call::Hangs => {
                while !self.is_over.load(Relaxed) {
                    sleep(0.1);
                }
            }
        }
        if !matches!(call, Call::Takes(_)) {
            ebbpool::mark_failed();
        }
        matches!(call, Call::Takes(_) | Call::Polls(_))
    }
}

fn sleep(secs: f64) {
    thread::sleep(Duration::from_secs_f64(secs.max(0.0)));
}
