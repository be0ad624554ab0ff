//! A pool's settings as data, to read from a file and to apply while the pool runs.

mod read;

use std::time::Duration;

use serde::Serialize;

use crate::error::ConfigError;
use crate::pool::{Builder, Pool, SharedPool};
use crate::settings::{Growth, OnFull, Queue, Settings};
use crate::spelling;

/// A pool's settings, read from TOML, JSON or any other self-describing format.
///
/// Each key is named after a [`Builder`] method, and may be left out. In keys and in words, letter
/// case, `-` and `_` make no difference, and any value may be given as a string. An unknown key, a
/// repeated one or a bad value is an error that names the key.
///
/// ```
/// use ebbpool::Config;
///
/// let config: Config = toml::from_str(
///     r#"
///     core_threads = 4
///     max_threads = 32
///     queue = 500
///     keep_alive = "30s"
///     on_full = "caller-runs"
///     "#,
/// )?;
/// let pool = config.build()?;
///
/// pool.apply(&serde_json::from_str(r#"{"max_threads": 64}"#)?)?;
/// let now = pool.snapshot();
/// assert_eq!((now.core_threads, now.max_threads), (4, 64));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Config {
    /// The pool's name. It cannot change while the pool runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The threads that stay when the pool is idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_threads: Option<usize>,
    /// The most threads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_threads: Option<usize>,
    /// How long a spare thread stays idle: `"30s"`, `"1 min"`, `"1h 30m"` or `"forever"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "spelling::write_optional_duration")]
    pub keep_alive: Option<Duration>,
    /// Whether core threads time out too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_timeout: Option<bool>,
    /// How many tasks may wait: a number, `"unbounded"` or `"hand-off"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queue>,
    /// When the pool grows past its core: `"queue-first"` or `"threads-first"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    /// What a submit does when the pool is full: `"block"`, `"reject"`, `"caller-runs"`,
    /// `"discard"` or `"discard-oldest"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_full: Option<OnFull>,
    /// How many delayed and periodic tasks may wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_delayed: Option<usize>,
    /// Each thread's stack, in bytes. It cannot change while the pool runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_size: Option<usize>,
}

impl Config {
    /// Makes a pool, with the default for each absent key.
    ///
    /// # Errors
    /// Those of [`Builder::build`].
    pub fn build(&self) -> Result<Pool, ConfigError> {
        self.builder().build()
    }

    /// A builder with these settings, to which hooks can be added.
    ///
    /// ```
    /// let config: ebbpool::Config = toml::from_str("max_threads = 8")?;
    /// let pool = config.builder().on_panic(|_| eprintln!("a task panicked")).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn builder(&self) -> Builder {
        Pool::builder().config(self)
    }

    /// These settings, with each absent key taken from `fallback`. Over a fixed size, one thread count
    /// stands for both, as in [`apply`](SharedPool::apply).
    ///
    /// ```
    /// use ebbpool::Config;
    ///
    /// let defaults: Config = toml::from_str("core_threads = 2 \n max_threads = 8")?;
    /// let config = toml::from_str::<Config>("max_threads = 16")?.or(&defaults);
    /// assert_eq!((config.core_threads, config.max_threads), (Some(2), Some(16)));
    /// # Ok::<(), toml::de::Error>(())
    /// ```
    #[must_use]
    pub fn or(self, fallback: &Config) -> Config {
        let (core_threads, max_threads) =
            self.threads_over(fallback.core_threads, fallback.max_threads);
        Config {
            name: self.name.or_else(|| fallback.name.clone()),
            core_threads,
            max_threads,
            keep_alive: self.keep_alive.or(fallback.keep_alive),
            core_timeout: self.core_timeout.or(fallback.core_timeout),
            queue: self.queue.or(fallback.queue),
            growth: self.growth.or(fallback.growth),
            on_full: self.on_full.or_else(|| fallback.on_full.clone()),
            max_delayed: self.max_delayed.or(fallback.max_delayed),
            stack_size: self.stack_size.or(fallback.stack_size),
        }
    }

    /// The thread counts that result from these over `core` and `max`. A fixed size stays fixed.
    fn threads_over(
        &self,
        core: Option<usize>,
        max: Option<usize>,
    ) -> (Option<usize>, Option<usize>) {
        let is_fixed = core.is_some() && core == max;
        match (self.core_threads, self.max_threads) {
            (Some(size), None) if is_fixed => (Some(size), Some(size.max(1))),
            (None, Some(size)) if is_fixed => (Some(size), Some(size)),
            (new_core, new_max) => (new_core.or(core), new_max.or(max)),
        }
    }

    /// Writes the live settings, apart from the thread counts.
    fn overlay(&self, settings: &mut Settings) {
        settings.keep_alive = self.keep_alive.unwrap_or(settings.keep_alive);
        settings.core_timeout = self.core_timeout.unwrap_or(settings.core_timeout);
        settings.queue = self.queue.or(settings.queue);
        settings.growth = self.growth.or(settings.growth);
        settings.max_delayed = self.max_delayed.unwrap_or(settings.max_delayed);
        if let Some(on_full) = &self.on_full {
            settings.on_full = on_full.clone();
        }
    }
}

/// # Settings from a file
impl Builder {
    /// Sets each key that `config` has. Call it last to let a file override the program's choices.
    /// Over a fixed size, one thread count stands for both, as in [`apply`](SharedPool::apply).
    ///
    /// ```
    /// let config = toml::from_str("queue = 50")?;
    /// let pool = ebbpool::Pool::fixed(4).name("db").config(&config).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn config(mut self, config: &Config) -> Self {
        config.overlay(&mut self.settings);
        self = config.name.iter().fold(self, Self::name);
        (self.core, self.max) = config.threads_over(self.core, self.max);
        config.stack_size.into_iter().fold(self, Self::stack_size)
    }
}

/// # Settings from a file
impl SharedPool {
    /// Changes every setting that `config` has, in one step.
    ///
    /// An absent key keeps the value that it has now. But a pool of fixed size, given only one of
    /// `core_threads` and `max_threads`, takes that number for both, as a new pool would. To have
    /// absent keys go back to defaults of yours, apply [`config.or(&defaults)`](Config::or).
    ///
    /// # Errors
    /// The outcome would be refused by [`Builder::build`], or `name` or `stack_size` differs from
    /// the pool's. Then nothing changes.
    ///
    /// ```
    /// let pool = ebbpool::Pool::fixed(4).build()?;
    /// let mut config = ebbpool::Config::default();
    /// config.max_threads = Some(8);
    /// pool.apply(&config)?;
    /// assert_eq!(pool.config().core_threads, Some(8));
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn apply(&self, config: &Config) -> Result<(), ConfigError> {
        let stack_size = self.engine.hooks().stack_size;
        unchanged("name", config.name.as_deref(), Some(self.name()))?;
        unchanged("stack_size", config.stack_size, stack_size)?;
        self.engine.configure(|settings| {
            if let (Some(core), Some(max)) =
                config.threads_over(Some(settings.core), Some(settings.max))
            {
                (settings.core, settings.max) = (core, max);
            }
            config.overlay(settings);
        })
    }

    /// The settings in force. A custom `on_full` and the default stack size are left out, since no
    /// file can hold them.
    ///
    /// ```
    /// let pool = ebbpool::Pool::fixed(4).build()?;
    /// assert!(toml::to_string(&pool.config())?.contains("max_threads = 4"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn config(&self) -> Config {
        let settings = self.engine.settings();
        Config {
            name: Some(self.name().to_owned()),
            core_threads: Some(settings.core),
            max_threads: Some(settings.max),
            keep_alive: Some(settings.keep_alive),
            core_timeout: Some(settings.core_timeout),
            queue: Some(settings.queue.unwrap_or_default()),
            growth: Some(settings.growth.unwrap_or_default()),
            on_full: Some(settings.on_full).filter(|policy| !matches!(policy, OnFull::Custom(_))),
            max_delayed: Some(settings.max_delayed),
            stack_size: self.engine.hooks().stack_size,
        }
    }
}

/// Refuses a new value for a setting that is fixed once the pool is built.
fn unchanged<T: PartialEq + std::fmt::Debug>(
    setting: &'static str,
    wanted: Option<T>,
    current: Option<T>,
) -> Result<(), ConfigError> {
    let Some(wanted) = wanted.filter(|wanted| Some(wanted) != current.as_ref()) else {
        return Ok(());
    };
    let current = current.map_or("the default".to_owned(), |value| format!("{value:?}"));
    let message = format!(
        "cannot change from {current} to {wanted:?} while the pool runs: change it back, or restart"
    );
    Err(ConfigError::new(setting, message))
}
