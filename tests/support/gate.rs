//! Holds threads at a known point until the test lets them go.

use std::sync::{Arc, Condvar, Mutex};

use super::PATIENCE;

/// Opens when dropped, so a failed assertion frees the threads that a pool's `drop` waits for.
#[derive(Default)]
pub struct Gate(Arc<(Mutex<Passage>, Condvar)>);

#[derive(Default)]
struct Passage {
    open: bool,
    arrivals: usize,
}

impl Gate {
    pub fn new() -> Gate {
        Gate::default()
    }

    /// A task, or a hook, that waits at the gate.
    pub fn hold(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let shared = Arc::clone(&self.0);
        move || {
            let (passage, changed) = &*shared;
            let mut passage = passage.lock().unwrap();
            passage.arrivals += 1;
            changed.notify_all();
            drop(changed.wait_while(passage, |passage| !passage.open).unwrap());
        }
    }

    /// A task that waits at the gate, and then does `rest`.
    pub fn then<T, F: FnOnce() -> T>(&self, rest: F) -> impl FnOnce() -> T + use<T, F> {
        let hold = self.hold();
        move || {
            hold();
            rest()
        }
    }

    pub fn arrivals(&self) -> usize {
        self.0.0.lock().unwrap().arrivals
    }

    /// Waits until exactly `count` threads have come to the gate.
    #[track_caller]
    pub fn reached_by(&self, count: usize) {
        let (passage, changed) = &*self.0;
        let too_few = |passage: &mut Passage| passage.arrivals < count;
        drop(changed.wait_timeout_while(passage.lock().unwrap(), PATIENCE, too_few).unwrap());
        assert_eq!(self.arrivals(), count, "threads that reached the gate");
    }

    pub fn open(&self) {
        let (passage, changed) = &*self.0;
        passage.lock().unwrap().open = true;
        changed.notify_all();
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}
