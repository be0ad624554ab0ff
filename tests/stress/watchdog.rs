//! Ends the process with the pool's state, on a hang or on a failed check.
//!
//! The pool catches panics, so a check that fails inside a task or a hook could go unseen. Planned
//! faults therefore unwind without the panic hook, and every panic that reaches it is fatal.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use crate::support::message;

/// A round takes well under a second.
const LONGEST_ROUND: Duration = Duration::from_secs(30);

type Describe = Arc<dyn Fn() -> String + Send + Sync>;

static ROUND: Mutex<Option<(String, Instant)>> = Mutex::new(None);
static SUBJECT: Mutex<Option<Describe>> = Mutex::new(None);

pub fn start() {
    panic::set_hook(Box::new(|info| {
        if !is_scope_complaint(&message(info.payload())) {
            let backtrace = std::backtrace::Backtrace::capture();
            fail(&format!("{:?} {info}\n{backtrace}", thread::current().name()));
        }
    }));
    thread::spawn(|| {
        loop {
            thread::sleep(Duration::from_secs(1));
            let began = ROUND.lock().unwrap().as_ref().map(|(_, began)| *began);
            if began.is_some_and(|began| began.elapsed() > LONGEST_ROUND) {
                fail(&format!("the round hung: it had not ended after {LONGEST_ROUND:?}"));
            }
        }
    });
}

/// The one panic that the pool raises by design here.
pub fn is_scope_complaint(message: &str) -> bool {
    message.contains("of a scope's tasks never ran")
}

pub fn begin(replay: String) {
    *ROUND.lock().unwrap() = Some((replay, Instant::now()));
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
    if let Some((replay, _)) = ROUND.lock().unwrap().as_ref() {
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
