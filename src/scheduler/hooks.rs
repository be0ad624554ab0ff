//! The user's callbacks, each called so that its panic harms nothing.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::{env, io};

use super::factory::Worker;
use crate::error::panic_message;
use crate::events::event;
use crate::sync::{Mutex, catch_panic, drop_guarded, thread};
use crate::task::{Name, Observer};

/// What [`before_task`](crate::Builder::before_task) and [`after_task`](crate::Builder::after_task)
/// learn of a task.
///
/// ```
/// let pool = ebbpool::Pool::builder().before_task(|task| println!("starting {:?}", task.name())).build()?;
/// pool.task().name("invoice").execute(|| ())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct TaskInfo {
    name: Option<Name>,
    panicked: bool,
}

impl TaskInfo {
    /// The name that the task was given, if any.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether the task panicked. Before the task it is `false`.
    pub fn panicked(&self) -> bool {
        self.panicked
    }
}

type Hook = Box<dyn Fn() + Send + Sync>;
type TaskHook = Box<dyn Fn(&TaskInfo) + Send + Sync>;
type PanicHook = Box<dyn Fn(&(dyn Any + Send)) + Send + Sync>;
type Factory = Box<dyn Fn(Worker) -> io::Result<thread::JoinHandle<()>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    /// What events call the pool. One that the crate keeps for itself has none, and emits none.
    pub(crate) label: Option<String>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) thread_factory: Option<Factory>,
    pub(crate) on_thread_start: Option<Hook>,
    pub(crate) on_thread_stop: Option<Hook>,
    pub(crate) before_task: Option<TaskHook>,
    pub(crate) after_task: Option<TaskHook>,
    pub(crate) on_panic: Option<PanicHook>,
    pub(crate) on_idle: Option<Hook>,
    pub(crate) on_terminated: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Hooks {
    /// Runs user code. A panic goes to `on_panic`, and comes back as its message.
    pub(crate) fn guard<R>(&self, f: impl FnOnce() -> R) -> Result<R, String> {
        catch_unwind(AssertUnwindSafe(f)).map_err(|payload| {
            let message = panic_message(&*payload).unwrap_or("no message").to_owned();
            self.panicked(&*payload);
            drop_guarded(payload);
            message
        })
    }

    /// The stack that a task can count on.
    pub(super) fn stack_for_one_task(&self) -> usize {
        // The documented default of `std::thread`, which has no function to ask for it.
        static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
            env::var("RUST_MIN_STACK").ok().and_then(|bytes| bytes.parse().ok()).unwrap_or(2 << 20)
        });
        self.stack_size.unwrap_or(*DEFAULT)
    }

    /// How much of a worker's stack may be in use when it runs one task inside another.
    pub(super) fn stack_for_nested_tasks(&self) -> usize {
        if self.is_stack_size_unknown() { 64 << 10 } else { self.stack_for_one_task() / 4 }
    }

    /// A factory chooses the size itself, and may choose a small one.
    pub(super) fn is_stack_size_unknown(&self) -> bool {
        self.stack_size.is_none() && self.thread_factory.is_some()
    }

    pub(super) fn call(&self, hook: &Option<Hook>) {
        if let Some(hook) = hook {
            _ = self.guard(hook);
        }
    }

    #[inline(never)]
    fn call_task_hook(&self, hook: &TaskHook, name: Option<&Name>, panicked: bool) {
        _ = self.guard(|| hook(&TaskInfo { name: name.cloned(), panicked }));
    }

    pub(super) fn spawn(&self, worker: Worker) -> io::Result<thread::JoinHandle<()>> {
        let spawned = self.guard(|| match &self.thread_factory {
            Some(factory) => factory(worker),
            None => {
                let builder = thread::Builder::new()
                    .name(worker.name().to_owned())
                    .stack_size(self.stack_for_one_task());
                builder.spawn(|| worker.run())
            }
        });
        spawned.unwrap_or_else(|message| {
            Err(io::Error::other(format!("the thread factory panicked: {message}")))
        })
    }
}

impl Observer for Hooks {
    #[inline]
    fn before(&self, name: Option<&Name>) {
        if let Some(hook) = &self.before_task {
            self.call_task_hook(hook, name, false);
        }
    }

    #[cold]
    fn panicked(&self, payload: &(dyn Any + Send)) {
        event!(ERROR, self.label, "a task or a hook panicked", panic = panic_message(payload));
        if let Some(hook) = &self.on_panic {
            catch_panic(|| hook(payload));
        }
    }

    #[inline]
    fn after(&self, name: Option<&Name>, panicked: bool) {
        if let Some(hook) = &self.after_task {
            self.call_task_hook(hook, name, panicked);
        }
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        // One at a time: a second panic during the first would abort the process.
        drop_guarded(self.thread_factory.take());
        drop_guarded(self.on_thread_start.take());
        drop_guarded(self.on_thread_stop.take());
        drop_guarded(self.on_idle.take());
        drop_guarded(self.before_task.take());
        drop_guarded(self.after_task.take());
        drop_guarded(self.on_panic.take());
        let on_terminated = self.on_terminated.lock().take();
        drop_guarded(on_terminated);
    }
}
