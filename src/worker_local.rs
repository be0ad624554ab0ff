//! A value for each worker, such as a database connection.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::{
    AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};
use std::sync::{Arc, Weak};

use foldhash::HashMap;

use crate::sync::drop_guarded;
use crate::task::current;

/// How many `WorkerLocal`s have been dropped. A worker that sees this change looks for values to drop.
static DROPPED: AtomicU64 = AtomicU64::new(0);

/// Gives each worker a value of its own, such as a connection. It works in any task, on any pool.
///
/// - A thread makes its value when it first needs it. If that fails, the error goes to that one
///   caller, and the next call tries again.
/// - The value stays on its thread, so it need be neither `Send` nor `Sync`.
/// - It is dropped on its thread when that retires, before `on_thread_stop` and before the pool has
///   terminated. So flush a buffer in its `Drop`, and not in that hook. If the
///   `WorkerLocal` is dropped first, each thread drops its value at its next use of any `WorkerLocal`.
/// - A retiring thread counts against `max_threads` until its values are dropped.
/// - A thread that is not a pool's worker makes a value for each call, and keeps none.
///
/// Clones share the same values.
///
/// ```
/// use std::fs::File;
/// use std::io::{Read, Seek};
///
/// let manifest = ebbpool::WorkerLocal::new(|| File::open("Cargo.toml"));
/// let pool = ebbpool::Pool::fixed(4).build()?;
///
/// // However many tasks there are, at most four files are open.
/// let sizes = pool.try_map(0..100, move |_| {
///     manifest.with(|file| {
///         file.rewind()?;
///         file.read_to_end(&mut Vec::new())
///     })
/// });
/// assert!(sizes.sum::<Result<usize, _>>()? > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct WorkerLocal<S, E>(Arc<Shared<S, E>>);

struct Shared<S, E> {
    id: u64,
    make: Box<dyn Fn() -> Result<S, E> + Send + Sync>,
    /// Counts the calls of `reset_all`.
    resets_of_all: AtomicU64,
    /// Workers hold this weakly, to see when the last clone has gone.
    alive: Option<Arc<()>>,
}

impl<S: 'static, E> WorkerLocal<S, E> {
    /// `make` is called on each thread that needs a value.
    pub fn new(make: impl Fn() -> Result<S, E> + Send + Sync + 'static) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, alive) = (NEXT_ID.fetch_add(1, Relaxed), Some(Arc::default()));
        Self(Arc::new(Shared { id, make: Box::new(make), resets_of_all: AtomicU64::new(0), alive }))
    }

    /// Calls `f` with this thread's value.
    ///
    /// A call inside another, as by a subtask that a worker runs while it joins, gets a value of its
    /// own, which the thread keeps for the next such call. If `f` panics, the value is dropped, since it
    /// may be half changed.
    ///
    /// # Errors
    /// The value could not be made, or `f` returned an error. In the second case the value is kept;
    /// call [`reset`](Self::reset) if it is broken.
    #[inline]
    pub fn with<T>(&self, f: impl FnOnce(&mut S) -> Result<T, E>) -> Result<T, E> {
        let Some(values) = self.values_of_this_worker() else {
            return f(&mut (self.0.make)()?);
        };
        let kept = values.unused.borrow_mut().pop();
        let mut value = match kept {
            Some(value) => value,
            None => Box::new((self.0.make)()?),
        };
        let resets = values.resets.get();
        let result = catch_unwind(AssertUnwindSafe(|| f(&mut value)));
        if result.is_ok() && values.resets.get() == resets {
            values.unused.borrow_mut().push(value);
        } else {
            drop_guarded(value);
        }
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Says that this thread's value is broken, so that the next [`with`](Self::with) makes a new one.
    ///
    /// The value is dropped now or, inside `with`, when that returns.
    ///
    /// ```
    /// use std::io::{self, Write};
    /// use std::net::TcpStream;
    ///
    /// fn send(server: &ebbpool::WorkerLocal<TcpStream, io::Error>, line: &str) -> io::Result<()> {
    ///     server.with(|socket| socket.write_all(line.as_bytes()).inspect_err(|_| server.reset()))
    /// }
    /// ```
    pub fn reset(&self) {
        self.values_of_this_worker().inspect(|values| values.reset());
    }

    /// As [`reset`](Self::reset), for every thread, as after a database has restarted. Any thread may call it.
    ///
    /// Each thread drops its value before it would next use it. A call that is using one goes on with it.
    pub fn reset_all(&self) {
        self.0.resets_of_all.fetch_add(1, Relaxed);
        self.reset();
    }

    fn values_of_this_worker(&self) -> Option<Rc<Values<S>>> {
        let table = Table::of_this_worker()?;
        if table.dropped_seen.get() != DROPPED.load(Relaxed) {
            table.drop_orphans();
        }
        let mut entries = table.entries.borrow_mut();
        let entry = entries.entry(self.0.id).or_insert_with(|| Entry {
            values: Rc::new(Values::<S>::new()),
            alive: self.0.alive.as_ref().map(Arc::downgrade).unwrap_or_default(),
        });
        let values: Rc<Values<S>> = Rc::clone(&entry.values).downcast().ok()?;
        // A destructor may use a `WorkerLocal`.
        drop(entries);
        let resets = self.0.resets_of_all.load(Relaxed);
        if values.resets_of_all_seen.replace(resets) != resets {
            values.reset();
        }
        Some(values)
    }
}

/// One worker's values of one `WorkerLocal`. There are several only after nested calls.
struct Values<S> {
    /// Those that no call is using. The outermost call ends last, so the next call gets its value again.
    unused: RefCell<Vec<Box<S>>>,
    resets: Cell<u64>,
    resets_of_all_seen: Cell<u64>,
}

impl<S> Values<S> {
    fn new() -> Self {
        Self { unused: RefCell::default(), resets: Cell::new(0), resets_of_all_seen: Cell::new(0) }
    }

    fn reset(&self) {
        self.resets.set(self.resets.get() + 1);
        self.unused.take().into_iter().for_each(drop_guarded);
    }
}

impl<S> Drop for Values<S> {
    fn drop(&mut self) {
        self.reset();
    }
}

/// One worker's values of all `WorkerLocal`s, by id.
#[derive(Default)]
struct Table {
    entries: RefCell<HashMap<u64, Entry>>,
    /// What [`DROPPED`] was when it last looked for orphans.
    dropped_seen: Cell<u64>,
}

struct Entry {
    /// A `Values<S>`.
    values: Rc<dyn Any>,
    alive: Weak<()>,
}

impl Table {
    fn of_this_worker() -> Option<Rc<Self>> {
        let worker = current::worker()?;
        let mut locals = worker.locals.borrow_mut();
        Rc::clone(locals.get_or_insert_with(|| Rc::new(Self::default()))).downcast().ok()
    }

    /// Drops the values whose `WorkerLocal` is gone.
    #[cold]
    fn drop_orphans(&self) {
        let dropped = DROPPED.load(Acquire);
        let mut entries = self.entries.borrow_mut();
        // In a large table it waits for enough drops to pay for the search.
        if dropped - self.dropped_seen.get() < entries.len() as u64 / 64 {
            return;
        }
        self.dropped_seen.set(dropped);
        let orphans: Vec<_> =
            entries.extract_if(|_, entry| entry.alive.strong_count() == 0).collect();
        if entries.capacity() > 64 + 8 * entries.len() {
            entries.shrink_to_fit();
        }
        // A destructor may use a `WorkerLocal`.
        drop(entries);
        drop(orphans);
    }
}

impl<S, E> Drop for Shared<S, E> {
    fn drop(&mut self) {
        self.alive = None;
        DROPPED.fetch_add(1, Release);
    }
}

impl<S, E> Clone for WorkerLocal<S, E> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S, E> fmt::Debug for WorkerLocal<S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerLocal").finish_non_exhaustive()
    }
}
