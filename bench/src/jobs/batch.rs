//! Jobs of a batch tool, on a fixed number of threads.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use ebbpool::WorkerLocal;
use rayon::iter::{IntoParallelRefIterator, ParallelBridge, ParallelIterator};

use super::fixtures::{Files, echo_server};
use super::{job, measure, varied};
use crate::pools::{BoundedPool, Channel, Ebbpool, Pool, Rayon, Threadpool};
use crate::tally;
use crate::workload::{EBBPOOL, IN_CHUNKS, Sample, Workload};

/// A pool with an unbounded queue is polled for the whole job, so that must cost little.
const POLL: Duration = Duration::from_micros(500);
/// The items of one task, for [`IN_CHUNKS`].
const CHUNK: usize = 100;

pub fn workloads() -> Vec<Workload> {
    let (threads, sleepers, submitters) = (varied(256), varied(64), varied(500));
    let (tasks, capacity) = (varied(20_000), varied(100));
    vec![
        map("map-stat", "stat", |path| fs::metadata(path).unwrap().len()),
        map("map-read", "read", |path| fs::read(path).unwrap().len() as u64),
        walk(),
        sockets(),
        job("sleeps", format!("{tasks} sleeps of 1 ms, on {threads} threads"))
            .entry(EBBPOOL, move || sleeps(|| Ebbpool::with_defaults(threads), 1, tasks))
            .entry(Channel::NAME, move || sleeps(|| Channel::unbounded(threads), 1, tasks))
            .entry(Threadpool::NAME, move || sleeps(|| Threadpool::unbounded(threads), 1, tasks)),
        job(
            "blocked-submitters",
            format!("sleeps from {submitters} blocked submitters, on {sleepers} threads"),
        )
        .entry(EBBPOOL, move || sleeps(|| Ebbpool::bounded(sleepers, capacity), submitters, tasks))
        .entry(Channel::NAME, move || {
            sleeps(|| Channel::bounded(sleepers, capacity), submitters, tasks)
        }),
    ]
}

/// Times a job that adds up the sizes of the files, and checks the sum.
fn add_sizes<P>(build: fn(usize) -> P, sum: impl Fn(&P, &'static Files) -> u64) -> Sample {
    let files = Files::cached();
    measure(
        || build(varied(8)),
        |pool| assert_eq!(sum(pool, files), (files.paths.len() * files.size) as u64),
    )
}

fn map(name: &'static str, call: &str, size: fn(&PathBuf) -> u64) -> Workload {
    job(name, format!("a `map` of `{call}` over the files, on {} threads", varied(8)))
        .entry(EBBPOOL, move || {
            add_sizes(Ebbpool::with_defaults, |pool, files| {
                pool.0.map(&files.paths, size).map(Result::unwrap).sum()
            })
        })
        .entry(IN_CHUNKS, move || {
            add_sizes(Ebbpool::with_defaults, |pool, files| {
                let add = move |paths: &[PathBuf]| paths.iter().map(size).sum::<u64>();
                pool.0.map(files.paths.chunks(CHUNK), add).map(Result::unwrap).sum()
            })
        })
        .entry("par_bridge", move || {
            add_sizes(Rayon::unbounded, |pool, files| {
                pool.0.install(|| files.paths.iter().par_bridge().map(size).sum())
            })
        })
        .entry("par_iter", move || {
            add_sizes(Rayon::unbounded, |pool, files| {
                pool.0.install(|| files.paths.par_iter().map(size).sum())
            })
        })
}

fn walk() -> Workload {
    fn visit(folder: &Path, bytes: &AtomicU64, visit_later: impl Fn(PathBuf)) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            match entry.metadata().unwrap() {
                data if data.is_dir() => visit_later(entry.path()),
                data => _ = bytes.fetch_add(data.len(), Relaxed),
            }
        }
    }
    fn ours<'a>(scope: &'a ebbpool::Scope<'a, '_>, folder: PathBuf, bytes: &'a AtomicU64) {
        scope.execute(move || visit(&folder, bytes, |next| ours(scope, next, bytes))).unwrap();
    }
    fn rayons<'a>(scope: &rayon::Scope<'a>, folder: PathBuf, bytes: &'a AtomicU64) {
        scope.spawn(move |scope| visit(&folder, bytes, |next| rayons(scope, next, bytes)));
    }
    fn total(walk: impl FnOnce(&AtomicU64)) -> u64 {
        let bytes = AtomicU64::new(0);
        walk(&bytes);
        bytes.into_inner()
    }
    job("walk", format!("a recursive walk of their folders, on {} threads", varied(8)))
        .entry(EBBPOOL, || {
            add_sizes(Ebbpool::with_defaults, |pool, files| {
                total(|bytes| pool.0.scope(|scope| ours(scope, files.root.clone(), bytes)))
            })
        })
        .entry(Rayon::NAME, || {
            add_sizes(Rayon::unbounded, |pool, files| {
                total(|bytes| pool.0.scope(|scope| rayons(scope, files.root.clone(), bytes)))
            })
        })
}

fn sockets() -> Workload {
    fn round_trip(stream: &mut TcpStream, id: u64) -> io::Result<()> {
        let mut bytes = id.to_le_bytes();
        stream.write_all(&bytes)?;
        stream.read_exact(&mut bytes)?;
        tally::record(u64::from_le_bytes(bytes));
        Ok(())
    }
    fn each_task(execute: impl Fn(u64)) {
        tally::new_ids(varied(50_000) as u64).for_each(execute);
        tally::wait_in_steps(POLL);
    }
    let threads = varied(32);
    job("sockets", format!("a socket round trip for each task, on {threads} threads"))
        .entry(EBBPOOL, move || {
            let server = echo_server();
            let stream =
                &*Box::leak(Box::new(WorkerLocal::new(move || TcpStream::connect(server))));
            let task = move |id| stream.with(|stream| round_trip(stream, id)).unwrap();
            measure(
                || Ebbpool::with_defaults(threads),
                |pool| each_task(|id| pool.execute(move || task(id))),
            )
        })
        .entry(Channel::NAME, move || {
            thread_local!(static STREAM: RefCell<Option<TcpStream>> = const { RefCell::new(None) });
            let server = echo_server();
            let connect = move || TcpStream::connect(server).unwrap();
            let task = move |id| {
                STREAM.with_borrow_mut(|stream| {
                    round_trip(stream.get_or_insert_with(connect), id).unwrap()
                })
            };
            measure(
                || Channel::unbounded(threads),
                |pool| each_task(|id| pool.execute(move || task(id))),
            )
        })
}

fn sleeps<P: Pool>(build: impl FnOnce() -> P, submitters: usize, tasks: usize) -> Sample {
    let sleep = |id| {
        thread::sleep(Duration::from_millis(1));
        tally::record(id);
    };
    measure(build, |pool| {
        thread::scope(|scope| {
            for _ in 0..submitters {
                let ids = tally::new_ids((tasks / submitters) as u64);
                scope.spawn(move || ids.for_each(|id| pool.execute(move || sleep(id))));
            }
        });
        tally::wait_in_steps(POLL);
    })
}
