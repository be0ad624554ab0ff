//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, value_parser};

use crate::smtp::Endpoint;

/// A web service that answers at once and sends its mail from a thread pool.
///
/// With no options it starts a slow mail server, sends itself a burst of requests, and shows the
/// pool growing and ebbing.
#[derive(Debug, Parser)]
#[command(name = "mailer")]
pub struct Options {
    /// Send to this mail server, in plain SMTP, instead of the built-in one
    #[arg(long, value_name = "HOST:PORT")]
    pub smtp: Option<Endpoint>,

    /// Send no burst, and serve until Ctrl-C or SIGTERM
    #[arg(long)]
    pub serve: bool,

    /// Where --serve listens
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:3000", requires = "serve")]
    pub listen: String,

    /// Take the pool's settings from this TOML file, and again on SIGHUP (needs --features serde)
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// How long one try to send a mail may take in all
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Options {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}
