//! Waits that end in a failure with a message, never in a stuck run.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A timeout that a test means to expire.
pub const BRIEF: Duration = Duration::from_millis(10);
/// A timeout that a test means never to expire: it outlasts the watchdog.
pub const HOUR: Duration = Duration::from_secs(3600);
/// How long something that must happen may take on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(20);

const WATCHDOG: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_micros(200);

/// Starting a thread is much generic code. With a box it is compiled once, not once for each test.
pub(super) type Body = Box<dyn FnOnce() + Send>;

/// Runs a test's body, and fails the test if the body hangs.
#[track_caller]
pub fn watched(body: impl FnOnce() + Send + 'static) {
    watch(Box::new(body));
}

#[track_caller]
fn watch(body: Body) {
    super::silence_planned_panics();
    let (alive, ended) = mpsc::channel::<()>();
    let name = thread::current().name().unwrap_or("test").to_owned();
    let runner = thread::Builder::new().name(name).spawn(move || {
        let _alive = alive;
        body();
    });
    let runner = runner.unwrap();
    if ended.recv_timeout(WATCHDOG) == Err(RecvTimeoutError::Timeout) {
        panic!("the test hung: it had not ended after {WATCHDOG:?}");
    }
    runner.join().unwrap_or_else(|panic| resume_unwind(panic));
}

/// Polls until the condition holds or the time is up, and says which.
pub fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    poll(limit, &mut condition)
}

fn poll(limit: Duration, condition: &mut dyn FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        // Read the clock first, so that a stalled thread still gets a last look.
        let late = start.elapsed() > limit;
        if condition() {
            return true;
        }
        if late {
            return false;
        }
        thread::sleep(POLL);
    }
}

/// Waits for the condition.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    assert!(poll(PATIENCE, &mut condition), "gave up waiting until {what}");
}

/// Checks that something does not happen. A slow machine can hide a fault here, but not invent one.
#[track_caller]
pub fn stays(what: &str, mut condition: impl FnMut() -> bool) {
    assert!(!poll(BRIEF, &mut || !condition()), "it stopped being true that {what}");
}

/// As `thread::spawn`, but compiled once for each type of result.
pub fn spawn_thread<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::spawn(Box::new(call) as Box<dyn FnOnce() -> T + Send>)
}

/// Makes a call on another thread, and checks that it does not return.
///
/// That thread has most likely gone to sleep in the call, but no test may depend on it.
#[track_caller]
pub fn blocked<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let started = super::Log::new();
    let start = started.clone();
    let caller = spawn_thread(move || {
        #[cfg(target_os = "linux")]
        start.push(super::procfs::OsThread::current());
        #[cfg(not(target_os = "linux"))]
        start.push(());
        call()
    });
    until("the caller starts", || started.len() == 1);
    #[cfg(target_os = "linux")]
    until("the caller sleeps", || caller.is_finished() || started.items()[0].is_asleep());
    stays("the call is blocked", || !caller.is_finished());
    caller
}

/// Runs `body(0)` to `body(threads - 1)` side by side, from a common start.
pub fn race<T: Send>(threads: usize, body: impl Fn(usize) -> T + Sync) -> Vec<T> {
    start_together(threads, &body)
}

fn start_together<T: Send>(threads: usize, body: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    let start = std::sync::Barrier::new(threads);
    let run = |index| {
        start.wait();
        body(index)
    };
    thread::scope(|scope| {
        let racers: Vec<_> = (0..threads).map(|index| scope.spawn(move || run(index))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

/// Makes a call that must not return before `timeout` has passed.
#[track_caller]
pub fn lasting<T>(timeout: Duration, call: impl FnOnce(Duration) -> T) -> T {
    let start = Instant::now();
    let result = call(timeout);
    let took = start.elapsed();
    assert!(took >= timeout, "a wait of {timeout:?} ended after {took:?}");
    result
}

/// The rounds of a test that tries for a race. A slow machine gets fewer, so that the watchdog is not reached.
pub fn tries(most: usize) -> impl Iterator<Item = usize> {
    let start = Instant::now();
    (0..most).take_while(move |_| start.elapsed() < WATCHDOG / 12)
}
