//! Values through which a model's threads wait for each other, and see what happened.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use loom::cell::Cell;
use loom::sync::{Condvar, Mutex};

/// A count with no lock, so loom fails the model unless the pool orders each use after the last.
#[derive(Clone, Default)]
pub struct Tally(Arc<Unlocked>);

#[derive(Default)]
struct Unlocked(Cell<usize>);

// SAFETY: loom runs a model on one real thread, and reports any access that would be a race.
unsafe impl Sync for Unlocked {}

impl Tally {
    pub fn new() -> Tally {
        Tally::default()
    }

    pub fn get(&self) -> usize {
        self.0.0.get()
    }

    /// Adds one, and returns the new count.
    pub fn bump(&self) -> usize {
        self.0.0.set(self.get() + 1);
        self.get()
    }

    /// A task, or a hook, that adds one.
    pub fn bumper(&self) -> impl Fn() + Send + Sync + use<> {
        let tally = self.clone();
        move || _ = tally.bump()
    }

    /// A value that adds one as it is dropped.
    pub fn probe(&self) -> Probe {
        Probe(self.clone())
    }

    /// A task that adds one as it is dropped, whether it has run or not.
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let probe = self.probe();
        move || drop(probe)
    }
}

pub struct Probe(Tally);

impl Drop for Probe {
    fn drop(&mut self) {
        self.0.bump();
    }
}

/// Events, in the order in which they happened. Loom does not see it, so it orders nothing.
#[derive(Clone, Default)]
pub struct Log(Arc<std::sync::Mutex<String>>);

impl Log {
    pub fn new() -> Log {
        Log::default()
    }

    /// A task, or a hook, that logs `event`.
    pub fn writer(&self, event: char) -> impl Fn() + Send + Sync + use<> {
        let log = self.clone();
        move || log.0.lock().unwrap().push(event)
    }

    pub fn read(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

/// Holds threads until it is opened. As a waker, it opens when it is woken.
#[derive(Clone, Default)]
pub struct Gate(Arc<Latch>);

#[derive(Default)]
struct Latch {
    open: Mutex<bool>,
    opened: Condvar,
}

impl Wake for Latch {
    fn wake(self: Arc<Self>) {
        *self.open.lock().unwrap() = true;
        self.opened.notify_all();
    }
}

/// A waker that blocks at the gate.
impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        self.wait();
    }
}

impl Gate {
    pub fn new() -> Gate {
        Gate::default()
    }

    pub fn open(&self) {
        Arc::clone(&self.0).wake();
    }

    pub fn wait(&self) {
        let mut open = self.0.open.lock().unwrap();
        while !*open {
            open = self.0.opened.wait(open).unwrap();
        }
    }

    /// A task, or a hook, that opens the gate.
    pub fn opener(&self) -> impl Fn() + Send + Sync + use<> {
        let gate = self.clone();
        move || gate.open()
    }

    /// A task, or a hook, that waits at the gate.
    pub fn hold(&self) -> impl Fn() + Send + Sync + use<> {
        let gate = self.clone();
        move || gate.wait()
    }

    /// Polls a future, with this gate as its waker.
    pub fn poll<F: Future>(&self, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.0))))
    }

    /// Polls a future that is not ready. The thread that wakes it will wait at this gate.
    pub fn hold_its_waker<F: Future>(&self, future: Pin<&mut F>) {
        let waker = Waker::from(Arc::new(self.clone()));
        assert!(future.poll(&mut Context::from_waker(&waker)).is_pending());
    }
}

/// Each poll has a new waker, so a future that keeps an old one hangs.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        let woken = Gate::new();
        match woken.poll(future.as_mut()) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.wait(),
        }
    }
}
