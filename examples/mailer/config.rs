//! `--config`: the pool's settings from a file, at the start and again on each SIGHUP.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use ebbpool::{Builder, Config, ConfigError, OnFull, Pool, SharedPool};

use crate::pool_builder;

pub struct ConfigFile {
    path: PathBuf,
    /// They fill in for the keys that the file lacks, so a reload ends just as a restart would.
    defaults: Config,
}

impl ConfigFile {
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { path: path.to_owned(), defaults: pool_builder().build()?.config() })
    }

    /// Has `build` make the pool that the file describes.
    pub fn build(
        &self,
        build: impl FnOnce(Builder) -> Result<Pool, ConfigError>,
    ) -> anyhow::Result<Pool> {
        let pool = self.load(|config| build(pool_builder().config(config)))?;
        self.announce("loaded", &pool);
        Ok(pool)
    }

    #[cfg(unix)]
    pub fn reload_on_hangup(self, pool: SharedPool) -> io::Result<()> {
        use tokio::signal::unix::{SignalKind, signal};

        let mut hangups = signal(SignalKind::hangup())?;
        println!("to reload {}: kill -HUP {}", self.path.display(), std::process::id());
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                if let Err(error) = self.reload(&pool) {
                    eprintln!("error: {error:#}\nthe old settings stay in force");
                }
            }
        });
        Ok(())
    }

    #[cfg(not(unix))]
    pub fn reload_on_hangup(self, _pool: SharedPool) -> io::Result<()> {
        println!("this system has no SIGHUP, so {} is read only once", self.path.display());
        Ok(())
    }

    #[cfg_attr(not(unix), allow(dead_code))]
    fn reload(&self, pool: &SharedPool) -> anyhow::Result<()> {
        self.load(|config| pool.apply(config))?;
        self.announce("reloaded", pool);
        Ok(())
    }

    /// Reads the file and puts it to use. Any error names the file.
    fn load<T>(&self, put: impl FnOnce(&Config) -> Result<T, ConfigError>) -> anyhow::Result<T> {
        let attempt = || {
            let config: Config = toml::from_str(&fs::read_to_string(&self.path)?)?;
            anyhow::Ok(put(&config.or(&self.defaults))?)
        };
        attempt().with_context(|| format!("cannot use {}", self.path.display()))
    }

    fn announce(&self, verb: &str, pool: &SharedPool) {
        let config = pool.config();
        let settings = toml::to_string(&config).unwrap_or_else(|error| error.to_string());
        println!("{verb} {}: {}", self.path.display(), settings.trim_end().replace('\n', ", "));
        if !matches!(config.on_full, Some(OnFull::Reject)) {
            eprintln!("warning: on_full has no effect here: a full mailer always answers 503");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{env, process};

    use super::*;

    /// A file of this test's own, which is removed afterwards.
    struct Scratch(PathBuf);

    impl Scratch {
        fn start(test: &str, text: &str) -> (Self, ConfigFile, Pool) {
            let path = env::temp_dir().join(format!("mailer-{}-{test}.toml", process::id()));
            fs::write(&path, text).unwrap();
            let file = ConfigFile::new(&path).unwrap();
            let pool = file.build(Builder::build).unwrap();
            (Self(path), file, pool)
        }
    }

    impl Drop for Scratch {
        fn drop(&mut self) {
            _ = fs::remove_file(&self.0);
        }
    }

    fn settings(pool: &Pool) -> String {
        toml::to_string(&pool.config()).unwrap()
    }

    #[test]
    fn the_sample_file_holds_the_mailers_own_settings() {
        let (_scratch, _, pool) = Scratch::start("sample", include_str!("pool.toml"));
        assert_eq!(settings(&pool), settings(&pool_builder().build().unwrap()));
    }

    #[test]
    fn a_key_that_is_taken_out_goes_back_to_the_mailers_own_setting() {
        let (scratch, file, pool) = Scratch::start("removed", "max_threads = 2");
        assert_eq!(pool.snapshot().max_threads, 2);
        fs::write(&scratch.0, "queue = 5").unwrap();
        file.reload(&pool).unwrap();
        let now = pool.snapshot();
        assert_eq!((now.core_threads, now.max_threads), (2, 16));
        assert_eq!(now.queue, ebbpool::Queue::Bounded(5));
    }

    #[test]
    fn a_bad_file_leaves_the_old_settings_in_force() {
        let (scratch, file, pool) = Scratch::start("bad", "max_threads = 5");
        let before = settings(&pool);
        let assert_refused = |cause: &str| {
            let message = format!("{:#}", file.reload(&pool).unwrap_err());
            assert!(message.contains("-bad.toml") && message.contains(cause), "{message}");
            assert_eq!(settings(&pool), before);
        };
        for (line, cause) in [
            ("max_thread = 8", "unknown field `max_thread`"),
            ("max_threads =", "line 2"),
            ("max_threads = 1", "above max_threads"),
            ("name = 'post'", "name cannot change"),
        ] {
            fs::write(&scratch.0, format!("queue = 7\n{line}")).unwrap();
            assert_refused(cause);
        }
        fs::remove_file(&scratch.0).unwrap();
        assert_refused("os error");
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn a_hangup_reloads_the_file() {
        use std::time::Duration;

        use tokio::time;

        let (scratch, file, pool) = Scratch::start("hangup", "max_threads = 5");
        file.reload_on_hangup(pool.share()).unwrap();
        fs::write(&scratch.0, "max_threads = 9").unwrap();
        let hang_up = format!("kill -HUP {}", process::id());
        assert!(process::Command::new("sh").args(["-c", &hang_up]).status().unwrap().success());
        let reloaded = async {
            while pool.snapshot().max_threads != 9 {
                time::sleep(Duration::from_millis(1)).await;
            }
        };
        time::timeout(Duration::from_secs(60), reloaded).await.expect("no reload came");
    }
}
