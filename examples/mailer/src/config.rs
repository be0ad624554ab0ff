//! `--config`: the pool's settings from a file, at the start and again on each SIGHUP.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use ebbpool::{Config, SharedPool};
use mailer::outbox::pool_builder;
use mailer::{log, say};

/// The mailer's own settings fill in for the keys that the file lacks, so a reload ends just as a restart would.
pub fn read(path: &Path) -> anyhow::Result<Config> {
    let read = || {
        let config: Config = toml::from_str(&fs::read_to_string(path)?)?;
        anyhow::Ok(config.or(&pool_builder().build()?.config()))
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// With no file it still catches the signal, which would otherwise end the process and lose its mail.
#[cfg(unix)]
pub fn reload_on_hangup(path: Option<PathBuf>, pool: SharedPool) -> anyhow::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangups = signal(SignalKind::hangup())?;
    let Some(path) = path else { return Ok(()) };
    say!("to reload {}: kill -HUP {}", path.display(), std::process::id());
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            match read(&path).and_then(|config| Ok(pool.apply(&config)?)) {
                Ok(()) => say!("reloaded {}", path.display()),
                Err(error) => log!("error: {error:#}\nthe old settings stay in force"),
            }
        }
    });
    Ok(())
}

#[cfg(not(unix))]
pub fn reload_on_hangup(path: Option<PathBuf>, _: SharedPool) -> anyhow::Result<()> {
    path.inspect(|path| say!("this system has no SIGHUP, so {} is read only once", path.display()));
    Ok(())
}
