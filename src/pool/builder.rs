//! Setting a pool up.

use std::any::Any;
use std::time::Duration;
use std::{fmt, io};

use super::{Pool, PoolInner, SharedPool};
use crate::error::ConfigError;
use crate::observe::{Instruments, ObserveOptions};
use crate::scheduler::{Ending, Hooks, Scheduler, TaskInfo, Worker};
use crate::settings::{Growth, OnFull, Queue, Settings, cpus};
use crate::sizing::Sizer;
use crate::sync::thread::JoinHandle;
use crate::sync::{Arc, Mutex};
use crate::timer::Timer;

const DEFAULT_AUTO_MAX: usize = 512;

/// The settings for a new [`Pool`].
///
/// A hook may panic, block or call the pool. A panic is caught, and goes to [`on_panic`](Self::on_panic).
///
/// ```
/// use ebbpool::{Growth, Pool};
///
/// let builder = || Pool::builder().name("mail").core_threads(4).max_threads(32);
///
/// // With a maximum above the core, you must say when the pool grows.
/// assert_eq!(builder().build().unwrap_err().setting(), "max_threads");
/// assert!(builder().growth(Growth::ThreadsFirst).build().is_ok());
/// ```
#[derive(Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder {
    name: Option<String>,
    pub(crate) core: Option<usize>,
    pub(crate) max: Option<usize>,
    /// Its thread counts are filled in by `build`, since each has a default that depends on the other.
    pub(crate) settings: Settings,
    hooks: Hooks,
    pub(super) observe: ObserveOptions,
}

impl Builder {
    /// The threads that stay when the pool is idle. They start on demand, or at
    /// [`prestart`](SharedPool::prestart).
    ///
    /// The default is [`max_threads`](Self::max_threads) if that is set, and otherwise the CPUs available.
    pub fn core_threads(mut self, threads: usize) -> Self {
        self.core = Some(threads);
        self
    }

    /// The most threads. The default is [`core_threads`](Self::core_threads), and at least 1.
    ///
    /// With more than the core, also choose when to start them: set [`growth`](Self::growth) or
    /// [`queue`](Self::queue). Without [`Growth::ThreadsFirst`], the pool stays at its core until the
    /// queue is full.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.max = Some(threads);
        self
    }

    /// How long a thread beyond the core stays idle before it ends. The default is 60 seconds.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.settings.keep_alive = keep_alive;
        self
    }

    /// Whether core threads also end after [`keep_alive`](Self::keep_alive). The default is `false`.
    pub fn core_timeout(mut self, allow: bool) -> Self {
        self.settings.core_timeout = allow;
        self
    }

    /// How many tasks may wait. The default is `Queue::Bounded(1024)`.
    ///
    /// A task that a thread is free for does not count. These are queued beyond the capacity:
    ///
    /// - What a task starts in its own pool through a scope, a map, a group or `invoke_*` with no
    ///   timeout, under every policy.
    /// - The other tasks that cannot wait for room, as described under [`OnFull::Block`].
    /// - [Delayed](crate::TaskBuilder::delay) and periodic tasks that fall due.
    /// - The task of [`spawn`](SharedPool::spawn) or `run`, where it would otherwise wait for room.
    /// - A few rare ones, which `docs/limits.md` lists.
    pub fn queue(mut self, queue: Queue) -> Self {
        self.settings.queue = Some(queue);
        self
    }

    /// When threads beyond the core start. The default is [`Growth::QueueFirst`].
    pub fn growth(mut self, growth: Growth) -> Self {
        self.settings.growth = Some(growth);
        self
    }

    /// What a submit does when the pool is full. The default is [`OnFull::Block`].
    pub fn on_full(mut self, on_full: OnFull) -> Self {
        self.settings.on_full = on_full;
        self
    }

    /// How many [delayed](crate::TaskBuilder::delay) and periodic tasks may wait, apart from the
    /// queue. The default is 100,000.
    ///
    /// ```
    /// let pool = ebbpool::Pool::builder().max_delayed(1).build()?;
    /// let in_an_hour = || pool.task().delay(std::time::Duration::from_secs(3600));
    /// assert!(in_an_hour().submit(|| ()).is_ok());
    /// assert!(in_an_hour().submit(|| ()).is_err());
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn max_delayed(mut self, tasks: usize) -> Self {
        self.settings.max_delayed = tasks;
        self
    }

    /// How many tasks of one [key](crate::TaskBuilder::key), or of one [limited](crate::Group::limit)
    /// group, may wait. The default is no limit but the queue's.
    ///
    /// Beyond it the pool is full for that key alone, so one busy key cannot take every slot.
    /// [`OnFull::DiscardOldest`] then drops the oldest task of that key. With 0, a task is accepted only
    /// if it need not wait for its key. It holds back no delayed task, and holds back `run` and
    /// [`spawn`](SharedPool::spawn) only under a policy that refuses or discards.
    ///
    /// ```
    /// let pool = ebbpool::Pool::builder().max_queued_per_key(2).build()?;
    /// pool.pause();
    /// let accepts = |tenant| pool.task().key(tenant).try_execute(|| ()).is_ok();
    /// assert_eq!(["a", "a", "a", "b"].map(accepts), [true, true, false, true]);
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn max_queued_per_key(mut self, tasks: usize) -> Self {
        self.settings.max_queued_per_key = tasks;
        self
    }

    /// How many tasks of one [key](crate::TaskBuilder::key) may run at once. They still start in order. The
    /// default is 1, and 0 is an error. With the tenant as the key, it is each tenant's share of the threads.
    ///
    /// It applies to every key of the pool. Above 1, a key no longer keeps its tasks apart. If it is lowered
    /// while the pool runs, the tasks that had their turn already still run.
    pub fn max_running_per_key(mut self, tasks: usize) -> Self {
        self.settings.max_running_per_key = tasks;
        self
    }

    /// The pool's name. Its threads are `name-1`, `name-2` and so on. The default is `ebbpool`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Each thread's stack, in bytes. The default is that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.hooks.stack_size = Some(bytes);
        self
    }

    /// Starts each thread in place of [`std::thread`]. The new thread must call [`Worker::run`].
    ///
    /// It makes only workers: not the timer's threads, nor the temporary thread of a deep
    /// [`join`](crate::TaskHandle::join). Set [`stack_size`](Self::stack_size) to the size that the
    /// factory gives, or such a join moves to that thread after 64 KiB of stack.
    ///
    /// ```
    /// let pool = ebbpool::Pool::builder()
    ///     .thread_factory(|worker| {
    ///         let name = format!("app/{}", worker.name());
    ///         std::thread::Builder::new().name(name).spawn(|| worker.run())
    ///     })
    ///     .build()?;
    /// let name = pool.submit(|| std::thread::current().name().map(String::from))?.join()?;
    /// assert_eq!(name.as_deref(), Some("app/ebbpool-1"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn thread_factory(
        mut self,
        factory: impl Fn(Worker) -> io::Result<JoinHandle<()>> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.thread_factory = Some(Box::new(factory));
        self
    }

    /// Runs on each new thread, before its first task. To give each thread a connection, use
    /// [`WorkerLocal`](crate::WorkerLocal), which can report a failure and try again.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.on_thread_start = Some(Box::new(hook));
        self
    }

    /// Runs on each thread as it ends. By then it no longer counts against `max_threads`.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.on_thread_stop = Some(Box::new(hook));
        self
    }

    /// Runs before each task, on its thread.
    pub fn before_task(mut self, hook: impl Fn(&TaskInfo) + Send + Sync + 'static) -> Self {
        self.hooks.before_task = Some(Box::new(hook));
        self
    }

    /// Runs after each task, on its thread, before its handle resolves.
    pub fn after_task(mut self, hook: impl Fn(&TaskInfo) + Send + Sync + 'static) -> Self {
        self.hooks.after_task = Some(Box::new(hook));
        self
    }

    /// Is called with each panic of a task or a hook, whether or not a handle sees it too.
    pub fn on_panic(mut self, hook: impl Fn(&(dyn Any + Send)) + Send + Sync + 'static) -> Self {
        self.hooks.on_panic = Some(Box::new(hook));
        self
    }

    /// Runs each time the last outstanding task ends, on the thread that ran or removed that task. A worker
    /// is not free for another task meanwhile.
    pub fn on_idle(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.on_idle = Some(Box::new(hook));
        self
    }

    /// Runs once, in [`State::Tidying`](crate::State::Tidying), after every task and every stop hook.
    pub fn on_terminated(mut self, hook: impl FnOnce() + Send + 'static) -> Self {
        self.hooks.on_terminated = Mutex::new(Some(Box::new(hook)));
        self
    }

    /// Makes the pool. It starts no worker yet.
    ///
    /// # Errors
    /// - `max_threads` is 0, or below `core_threads`.
    /// - The name has a NUL in it, or `stack_size` is above `isize::MAX`.
    /// - [`OnFull::DiscardOldest`] is set with a hand-off, which has no oldest task.
    /// - `max_threads` is above the core under [`Growth::QueueFirst`], and the queue is unbounded, or
    ///   neither `queue` nor `growth` is set. The pool would grow never, or later than you may expect.
    /// - A setting needs a thread of its own, as `auto_size` does, and that cannot be started.
    pub fn build(mut self) -> Result<Pool, ConfigError> {
        let (core, max) = self.thread_counts();
        let mut settings = Settings { core, max, ..self.settings };
        settings.complete()?;
        let name = self.name.unwrap_or_else(|| "ebbpool".to_owned());
        if name.contains('\0') {
            let message = format!("{name:?} has a NUL, which no thread's name can hold: remove it");
            return Err(ConfigError::new("name", message));
        }
        // Rounding such a size up to whole pages overflows, and on Windows that ends the process.
        if let Some(bytes) = self.hooks.stack_size.filter(|&bytes| bytes > isize::MAX as usize) {
            let message = format!("is {bytes} bytes, over half of all addresses: lower it");
            return Err(ConfigError::new("stack_size", message));
        }
        self.hooks.label = Some(name.clone());
        let sizing = settings.sizing();
        let scheduler = Scheduler::new(name, settings, self.hooks);
        let sizer = Sizer::new(Arc::clone(&scheduler));
        let timer = Timer::new(Arc::clone(&scheduler));
        let instruments = Instruments::start(self.observe, &timer, &sizer).inspect_err(|_| {
            // It ends the helper threads that did start.
            timer.end_pool(Ending::Drop);
        })?;
        let pool = Pool(SharedPool(Arc::new(PoolInner {
            sizer,
            scheduler,
            instruments,
            timer,
            keys: Arc::default(),
            closes: Mutex::default(),
        })));
        pool.prepare_sizing(sizing)?;
        pool.0.0.sizer.follow_settings();
        Ok(pool)
    }

    /// The core and the maximum, with the default for each that was not given.
    fn thread_counts(&self) -> (usize, usize) {
        if self.settings.auto_size {
            let core = self.core.unwrap_or(0);
            return (core, self.max.unwrap_or(core.max(DEFAULT_AUTO_MAX)));
        }
        let core = self.core.or(self.max).unwrap_or_else(cpus);
        (core, self.max.unwrap_or(core.max(1)))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.name)
            .field("core_threads", &self.core)
            .field("max_threads", &self.max)
            .field("queue", &self.settings.queue)
            .field("growth", &self.settings.growth)
            .field("auto_size", &self.settings.auto_size)
            .field("max_wait", &self.settings.max_wait)
            .field("on_full", &self.settings.on_full)
            .finish_non_exhaustive()
    }
}
