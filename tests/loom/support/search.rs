//! Running a model, and choosing which of its parts loom searches.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, Once};
use std::time::Instant;
use std::{env, panic, process, thread};

/// Runs `model` in the executions that have at most `preemptions` forced switches of thread.
pub fn check(preemptions: usize, model: fn()) {
    race(preemptions, &[()], model);
}

/// As [`check`], for a model that tells how its race ended. Each of the `endings` must occur, which
/// shows that the search reaches both sides of the race, and no other may.
pub fn race<T>(preemptions: usize, endings: &[T], model: fn() -> T)
where
    T: Debug + PartialEq + Send + 'static,
{
    exit_on_panic();
    let mut search = loom::model::Builder::new();
    let bound = *search.preemption_bound.get_or_insert_with(|| bound_for_this_pass(preemptions));
    search.max_branches = 5_000;

    let (start, record) = (Instant::now(), Arc::new(Mutex::new((0, Vec::new()))));
    let shared = Arc::clone(&record);
    search.check(move || {
        let ending = model();
        let (executions, seen) = &mut *shared.lock().unwrap();
        *executions += 1;
        if !seen.contains(&ending) {
            seen.push(ending);
        }
    });

    let (executions, seen) = &*record.lock().unwrap();
    let is_complete = bound < preemptions || seen.len() == endings.len();
    assert!(
        is_complete && seen.iter().all(|ending| endings.contains(ending)),
        "the endings were {seen:?}, and should be {endings:?}"
    );
    let seconds = start.elapsed().as_secs_f32();
    println!(" {}: {executions} executions, bound {bound}, {seconds:.1} s", name());
}

/// `scripts/loom` describes the passes.
fn bound_for_this_pass(preemptions: usize) -> usize {
    if env::var_os("LOOM_STALE").is_some() {
        (preemptions - 1) / 2
    } else if env::var_os("LOOM_QUICK").is_some() {
        (preemptions - 1).clamp(1, 2)
    } else {
        preemptions
    }
}

fn name() -> String {
    thread::current().name().unwrap_or("a model").to_owned()
}

/// Loom reports by panicking, and the pool catches panics. So none is left to unwind.
fn exit_on_panic() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        panic::set_hook(Box::new(|info| {
            eprintln!("\nFAILED {}: {info}", name());
            process::exit(101);
        }));
    });
}

/// A panic that a model causes on purpose. It does not call the hook above.
pub fn planned_panic<T>() -> T {
    panic::resume_unwind(Box::new("planned"))
}

/// Prepares a race in one order only, and then lets the other threads run until they all wait.
pub fn set_up<T>(prepare: impl FnOnce() -> T) -> T {
    loom::stop_exploring();
    let prepared = prepare();
    let_others_run();
    loom::explore();
    prepared
}

/// Returns once every other thread waits. It is for the parts that run in one order only.
pub fn let_others_run() {
    loom::thread::yield_now();
    // If no other could run, loom still counts this thread as yielding, and would never try it
    // first. One `unpark` ends that, and a second makes sure of a token for `park` to use up.
    (0..2).for_each(|_| loom::thread::current().unpark());
    loom::thread::park();
}

/// The race is over, so the rest of the model runs in one order only. It is still checked.
pub fn wind_up() {
    loom::skip_branch();
}
