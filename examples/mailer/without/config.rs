//! Stands in for `config.rs` in a build without the `serde` feature.

use std::io;
use std::path::Path;

use anyhow::bail;
use ebbpool::{Builder, ConfigError, Pool, SharedPool};

pub enum ConfigFile {}

impl ConfigFile {
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        bail!(
            "this build cannot read --config: \
            cargo run --release --example mailer --features serde -- --config {}",
            path.display()
        )
    }

    pub fn build(
        &self,
        _build: impl FnOnce(Builder) -> Result<Pool, ConfigError>,
    ) -> anyhow::Result<Pool> {
        match *self {}
    }

    pub fn reload_on_hangup(self, _pool: SharedPool) -> io::Result<()> {
        match self {}
    }
}
