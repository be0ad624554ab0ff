//! Ends the process with the pool's state, on a hang or on a failed check.
//!
//! The pool catches panics, so a check that fails inside a task or a hook could go unseen. Planned
//! faults therefore unwind without the panic hook, and every panic that reaches it is fatal.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;
use std::{panic, process, thread};

use crate::plan::give_way;
use crate::support::message;

/// A slow machine may take long for a round. It hangs only if no task ends for this many seconds.
const STILL_SECONDS: u32 = 30;

type Describe = Arc<dyn Fn() -> String + Send + Sync>;

static HAS_MOVED: AtomicBool = AtomicBool::new(false);
static ROUND: Mutex<Option<String>> = Mutex::new(None);
static AWAITED: Mutex<Option<&str>> = Mutex::new(None);
static SUBJECT: Mutex<Option<Describe>> = Mutex::new(None);

pub fn start() {
    panic::set_hook(Box::new(|info| {
        if !is_scope_complaint(&message(info.payload())) {
            let backtrace = std::backtrace::Backtrace::capture();
            fail(&format!("{:?} {info}\n{backtrace}", thread::current().name()));
        }
    }));
    // What the thread allocates as it starts must not be charged to a round.
    static STARTED: Barrier = Barrier::new(2);
    thread::spawn(|| {
        STARTED.wait();
        let mut still = 0;
        while still < STILL_SECONDS {
            thread::sleep(Duration::from_secs(1));
            still = if HAS_MOVED.swap(false, Relaxed) { 0 } else { still + 1 };
        }
        let awaited = AWAITED.lock().unwrap().unwrap_or("the round ends");
        fail(&format!("nothing moved for {STILL_SECONDS} s, in the wait until {awaited}"));
    });
    STARTED.wait();
}

/// Call it only for what a round does a limited number of times, or a loop would hide a hang.
pub fn note_progress() {
    if !HAS_MOVED.load(Relaxed) {
        HAS_MOVED.store(true, Relaxed);
    }
}

/// Waits for the condition, for as long as the round makes progress. One thread at a time may call it.
pub fn until(what: &'static str, mut condition: impl FnMut() -> bool) {
    *AWAITED.lock().unwrap() = Some(what);
    while !condition() {
        give_way();
    }
    *AWAITED.lock().unwrap() = None;
}

/// The one panic that the pool raises by design here.
pub fn is_scope_complaint(message: &str) -> bool {
    message.contains("of a scope's tasks never ran")
}

pub fn begin(replay: String) {
    *ROUND.lock().unwrap() = Some(replay);
    note_progress();
}

pub fn end() {
    *ROUND.lock().unwrap() = None;
    note_progress();
}

/// Says what to print on a failure, until the guard is dropped.
pub fn watch(describe: impl Fn() -> String + Send + Sync + 'static) -> impl Drop {
    *SUBJECT.lock().unwrap() = Some(Arc::new(describe));
    crate::support::OnDrop::new(|| drop(SUBJECT.lock().unwrap().take()))
}

fn fail(what: &str) -> ! {
    // Past the harness's capture, which would be lost with the process.
    let say = |text: &str| _ = writeln!(io::stderr(), "{text}");
    say(&format!("\nSTRESS FAILED: {what}"));
    if let Some(replay) = ROUND.lock().unwrap().as_ref() {
        say(&format!("to play this round again: {replay}"));
    }
    if let Some(describe) = SUBJECT.lock().unwrap().clone() {
        // On another thread, since the fault may be that one of the pool's locks is held.
        let (sender, description) = mpsc::channel();
        thread::spawn(move || sender.send(describe()));
        let description = description.recv_timeout(Duration::from_secs(5));
        say(description.as_deref().unwrap_or("the pool gave no snapshot: a lock is held"));
    }
    process::exit(101)
}
