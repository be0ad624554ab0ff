//! Values that tasks and hooks write to, and the test reads.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    pub fn new() -> Counter {
        Counter::default()
    }

    /// Adds one, and returns the new count.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A task, or a hook, that adds one.
    pub fn bumper(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let counter = self.clone();
        move || {
            counter.bump();
        }
    }
}

/// Events, in the order in which they happened.
#[derive(Clone)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub fn new() -> Log<T> {
        Log(Arc::default())
    }

    pub fn push(&self, item: T) {
        self.0.lock().unwrap().push(item);
    }

    pub fn items(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// A task, or a hook, that logs `item`.
    pub fn writer(&self, item: T) -> impl Fn() + Clone + use<T> {
        let log = self.clone();
        move || log.push(item.clone())
    }

    /// A task, or a hook, that logs what `look` sees when it runs.
    pub fn recorder<F: Fn() -> T>(&self, look: F) -> impl Fn() + use<T, F> {
        let log = self.clone();
        move || log.push(look())
    }
}

/// Calls a function from its destructor.
pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + 'static) -> OnDrop {
        OnDrop(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

/// A task whose captures call `action` as they are dropped, whether it has run or not.
pub fn task_with_destructor(action: impl FnOnce() + Send + 'static) -> impl FnOnce() + Send {
    let capture = OnDrop::new(action);
    move || drop(capture)
}

/// Calls `action` when this thread's thread-locals are destroyed.
pub fn at_thread_exit(action: impl FnOnce() + Send + 'static) {
    thread_local!(static ACTIONS: std::cell::RefCell<Vec<OnDrop>> = Default::default());
    ACTIONS.with_borrow_mut(|actions| actions.push(OnDrop::new(action)));
}

pub fn thread_id() -> ThreadId {
    thread::current().id()
}

pub fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// How many tasks were inside at once.
#[derive(Clone, Default)]
pub struct Overlap(Arc<(AtomicUsize, AtomicUsize, Counter)>);

impl Overlap {
    /// Runs `work`, and gives other threads a chance to come in meanwhile.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let (inside, most, calls) = &*self.0;
        most.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        // On a busy machine a yield takes many milliseconds, so most calls only spin.
        if matches!(calls.bump() % 64, 1..=2) {
            thread::yield_now();
        } else {
            (0..1000).for_each(|_| std::hint::spin_loop());
        }
        let result = work();
        inside.fetch_sub(1, SeqCst);
        result
    }

    pub fn most(&self) -> usize {
        self.0.1.load(SeqCst)
    }
}

/// As `mem::forget`, but the value stays reachable, so that a leak check does not report it.
pub fn forget<T>(value: T) {
    static FORGOTTEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    FORGOTTEN.lock().unwrap().push(Box::into_raw(Box::new(value)).expose_provenance());
}
