//! [`Config`], and the one table of its keys.
//!
//! Merging, applying, reading and writing all loop over [`KEYS`]. So a new setting needs a field
//! in `Settings` with its default, a `Builder` method, and in this file a field and a row.

use std::time::Duration;

use crate::settings::{Growth, OnFull, Queue, Settings};
#[cfg(feature = "serde")]
use crate::spelling::{Spelling, Written};

/// A pool's settings as data. Each key is named after a [`Builder`](crate::Builder) method, and may
/// be left out.
///
/// ```
/// let mut config = ebbpool::Config::default();
/// config.max_threads = Some(4);
/// let pool = config.build()?;
///
/// config.max_threads = Some(8);
/// pool.apply(&config)?;
/// assert_eq!(pool.snapshot().max_threads, 8);
/// # Ok::<(), ebbpool::ConfigError>(())
/// ```
///
/// # From a file
///
/// With the `serde` feature it is read from TOML, JSON, RON, MessagePack or any other
/// self-describing format. An unknown key, a repeated one or a bad value is an error that names the
/// key. `docs/operating.md` has the rules for spelling, and for `#[serde(flatten)]`.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// let config: ebbpool::Config = toml::from_str(
///     r#"
///     core_threads = 4
///     max_threads = 32
///     growth = "threads-first"
///     queue = 500
///     keep_alive = "30s"
///     on_full = "caller-runs"
///     "#,
/// )?;
/// let pool = config.build()?;
///
/// pool.apply(&serde_json::from_str(r#"{"max_threads": 64}"#)?)?;
/// assert!(toml::to_string(&pool.config())?.contains("max_threads = 64"));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// The pool's name. It cannot change while the pool runs.
    pub name: Option<String>,
    /// The threads that stay when the pool is idle.
    pub core_threads: Option<usize>,
    /// The most threads.
    pub max_threads: Option<usize>,
    /// How long a spare thread stays idle: `"30s"`, `"1 min"`, `"1h 30m"` or `"forever"`.
    pub keep_alive: Option<Duration>,
    /// Whether core threads time out too.
    pub core_timeout: Option<bool>,
    /// How many tasks may wait: a number, `"unbounded"` or `"hand-off"`.
    pub queue: Option<Queue>,
    /// When the pool grows past its core: `"queue-first"` or `"threads-first"`.
    pub growth: Option<Growth>,
    /// What a submit does when the pool is full: `"block"`, `"reject"`, `"caller-runs"`,
    /// `"discard"` or `"discard-oldest"`.
    pub on_full: Option<OnFull>,
    /// How many delayed and periodic tasks may wait.
    pub max_delayed: Option<usize>,
    /// Each thread's stack, in bytes. It cannot change while the pool runs.
    pub stack_size: Option<usize>,
    /// How many tasks of one key may wait: a number, or `"no-limit"`, which is `usize::MAX`.
    pub max_queued_per_key: Option<usize>,
    /// Whether the pool chooses its size, between `core_threads` and `max_threads`.
    pub auto_size: Option<bool>,
    /// The longest wait for which a task is still accepted: `"100ms"`, `"2s"` or `"forever"`.
    pub max_wait: Option<Duration>,
    /// How many tasks of one key may run at once.
    pub max_running_per_key: Option<usize>,
}

/// One row for each field of [`Config`]. Add a new row at the end, since compact formats store the
/// values in this order, without their names.
pub(super) const KEYS: &[&dyn AnyKey] = &[
    &Key::fixed("name", |config| &mut config.name),
    &Key {
        name: "core_threads",
        field: |config| &mut config.core_threads,
        get: |settings| Some(settings.core),
        set: |settings, threads| settings.core = threads,
    },
    &Key {
        name: "max_threads",
        field: |config| &mut config.max_threads,
        get: |settings| Some(settings.max),
        set: |settings, threads| settings.max = threads,
    },
    &Key {
        name: "keep_alive",
        field: |config| &mut config.keep_alive,
        get: |settings| Some(settings.keep_alive),
        set: |settings, time| settings.keep_alive = time,
    },
    &Key {
        name: "core_timeout",
        field: |config| &mut config.core_timeout,
        get: |settings| Some(settings.core_timeout),
        set: |settings, allow| settings.core_timeout = allow,
    },
    &Key {
        name: "queue",
        field: |config| &mut config.queue,
        get: |settings| Some(settings.queue.unwrap_or_default()),
        set: |settings, queue| settings.queue = Some(queue),
    },
    &Key {
        name: "growth",
        field: |config| &mut config.growth,
        get: |settings| Some(settings.growth.unwrap_or_default()),
        set: |settings, growth| settings.growth = Some(growth),
    },
    &Key {
        name: "on_full",
        field: |config| &mut config.on_full,
        get: |settings| match &settings.on_full {
            // No file can hold a handler.
            OnFull::Custom(_) => None,
            policy => Some(policy.clone()),
        },
        set: |settings, policy| settings.on_full = policy,
    },
    &Key {
        name: "max_delayed",
        field: |config| &mut config.max_delayed,
        get: |settings| Some(settings.max_delayed),
        set: |settings, tasks| settings.max_delayed = tasks,
    },
    &Key::fixed("stack_size", |config| &mut config.stack_size),
    &Key {
        name: "max_queued_per_key",
        field: |config| &mut config.max_queued_per_key,
        get: |settings| Some(settings.max_queued_per_key.unwrap_or(usize::MAX)),
        set: |settings, tasks| settings.max_queued_per_key = (tasks != usize::MAX).then_some(tasks),
    },
    &Key {
        name: "auto_size",
        field: |config| &mut config.auto_size,
        get: |settings| Some(settings.auto_size),
        set: |settings, on| settings.auto_size = on,
    },
    &Key {
        name: "max_wait",
        field: |config| &mut config.max_wait,
        get: |settings| Some(settings.max_wait),
        set: |settings, time| settings.max_wait = time,
    },
    &Key {
        name: "max_running_per_key",
        field: |config| &mut config.max_running_per_key,
        get: |settings| Some(settings.max_running_per_key),
        set: |settings, tasks| settings.max_running_per_key = tasks,
    },
];

/// A key whose value is a `T`.
struct Key<T> {
    #[cfg_attr(not(feature = "serde"), expect(dead_code))]
    name: &'static str,
    /// Where a `Config` holds the value.
    field: fn(&mut Config) -> &mut Option<T>,
    /// Reads the value from a pool's settings.
    get: fn(&Settings) -> Option<T>,
    /// Writes the value to a pool's settings.
    set: fn(&mut Settings, T),
}

impl<T> Key<T> {
    /// A key that cannot change while the pool runs. `Settings` does not hold these, so the methods
    /// in the parent module copy and check each of them.
    const fn fixed(name: &'static str, field: fn(&mut Config) -> &mut Option<T>) -> Self {
        Self { name, field, get: |_| None, set: |_, _| () }
    }
}

/// A [`Key`] with any type of value, so that one table can hold them all.
pub(super) trait AnyKey {
    /// Moves the value from `fallback`, if `config` has none.
    fn fill_in(&self, config: &mut Config, fallback: &mut Config);

    fn copy_from_settings(&self, config: &mut Config, settings: &Settings);

    /// Changes nothing if `config` has no value.
    fn move_to_settings(&self, config: &mut Config, settings: &mut Settings);

    #[cfg(feature = "serde")]
    fn name(&self) -> &'static str;

    /// What a valid value looks like, for an error message.
    #[cfg(feature = "serde")]
    fn expected(&self) -> &'static str;

    /// Sets the value from its text. Returns `None` if the text is not valid.
    #[cfg(feature = "serde")]
    fn parse_into(&self, config: &mut Config, text: &str) -> Option<()>;

    /// The value as it is written in a file.
    #[cfg(feature = "serde")]
    fn written(&self, config: &mut Config) -> Option<Written>;
}

/// Without `serde`, no value is read or written, so a key may have any type.
#[cfg(not(feature = "serde"))]
trait Spelling {}
#[cfg(not(feature = "serde"))]
impl<T> Spelling for T {}

impl<T: Spelling> AnyKey for Key<T> {
    fn fill_in(&self, config: &mut Config, fallback: &mut Config) {
        let value = (self.field)(config);
        if value.is_none() {
            *value = (self.field)(fallback).take();
        }
    }

    fn copy_from_settings(&self, config: &mut Config, settings: &Settings) {
        *(self.field)(config) = (self.get)(settings);
    }

    fn move_to_settings(&self, config: &mut Config, settings: &mut Settings) {
        if let Some(value) = (self.field)(config).take() {
            (self.set)(settings, value);
        }
    }

    #[cfg(feature = "serde")]
    fn name(&self) -> &'static str {
        self.name
    }

    #[cfg(feature = "serde")]
    fn expected(&self) -> &'static str {
        T::EXPECTED
    }

    #[cfg(feature = "serde")]
    fn parse_into(&self, config: &mut Config, text: &str) -> Option<()> {
        *(self.field)(config) = Some(T::parse(text)?);
        Some(())
    }

    #[cfg(feature = "serde")]
    fn written(&self, config: &mut Config) -> Option<Written> {
        (self.field)(config).as_ref().map(T::written)
    }
}
