//! A web service that answers at once and sends its mail from a pool.
//!
//! ```text
//! cargo run --release --example mailer                            a burst, to its own slow mail server
//! cargo run --release --example mailer -- --smtp localhost:2525   the same burst, to another server
//! cargo run --release --example mailer -- --serve                 serve until Ctrl-C or SIGTERM
//! ```
//!
//! `GET /pool` shows what each thread is doing. `GET /metrics` needs the feature `metrics`, and
//! `--config` the feature `serde`:
//!
//! ```text
//! cargo run --release --example mailer --features metrics,serde -- --serve --config examples/mailer/pool.toml
//! ```
//!
//! To use the pool in a service of your own, copy [`pool_builder`], [`Outbox`] and the end of
//! [`serve`]. The `burst`, `monitor` and `local_smtp` modules are only there for the show.
//!
//! The mail is in memory, so `kill -9` loses it. `docs/scaling.md` shows how a broker prevents that.

mod burst;
#[cfg_attr(not(feature = "serde"), path = "without/config.rs")]
mod config;
mod dialogue;
#[cfg_attr(not(feature = "metrics"), path = "without/exporter.rs")]
mod exporter;
mod http;
mod local_smtp;
mod mail;
mod monitor;
mod options;
mod outbox;
mod request;
mod server;
mod signals;
mod smtp;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use ebbpool::{Builder, OnFull, Pool, Queue};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time;

use crate::config::ConfigFile;
use crate::exporter::Exporter;
use crate::options::Options;
use crate::outbox::Outbox;
use crate::server::Limits;
use crate::smtp::{Endpoint, Relay};

/// A mail that takes longer is reported while it is still being sent.
const SLOW_MAIL: Duration = Duration::from_secs(5);
/// How long the built-in mail server takes over each mail.
const MAIL_DELAY: Duration = Duration::from_secs(1);
/// The pause before a failed mail is tried again. It doubles, so five tries have 7.5 s of pauses.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// How long an open HTTP connection may hold up the exit once the mail is out.
const HTTP_GRACE: Duration = Duration::from_secs(1);

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Two threads carry a light load. Once 32 mails are waiting the pool grows, and with 16 threads
/// busy as well it is full.
fn pool_builder() -> Builder {
    Pool::builder()
        .name("mail")
        .core_threads(2)
        .max_threads(16)
        .queue(Queue::Bounded(32))
        .on_full(OnFull::Reject)
        // Mail that waits for its next try is in memory too.
        .max_delayed(256)
        // Short, so that you can watch the pool ebb. The default of a minute suits a real service.
        .keep_alive(Duration::from_secs(1))
        .on_slow_task(SLOW_MAIL, |task| {
            let name = task.name.as_deref().unwrap_or("a task");
            eprintln!("warning: {name} has held {} for {:.0?}", task.thread, task.running_for);
        })
}

fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let config = options.config.as_deref().map(ConfigFile::new).transpose()?;
    let exporter = Exporter::new();
    let build = |builder| exporter.build(builder);
    let pool = match &config {
        Some(config) => config.build(build)?,
        None => build(pool_builder())?,
    };

    let relay = Relay::new(mail_server(options)?, options.timeout());
    relay.check()?;

    let outbox = Arc::new(Outbox::new(pool.share(), relay, FIRST_PAUSE));
    let served = serve(options, pool, &outbox, config, exporter);

    // The pool and the runtime have both ended, so no send is still under way.
    let tally = outbox.tally();
    if let Err(error) = &served {
        eprintln!("error: {error:#}");
    }
    let failed = tally.undelivered() - tally.unknown;
    if failed > 0 {
        eprintln!("error: {failed} of the accepted mails did not go out");
    }
    if tally.unknown > 0 {
        eprintln!("error: the outcome of {} of the accepted mails is unknown", tally.unknown);
    }
    println!("{tally}");
    Ok(if served.is_ok() && tally.undelivered() == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The server named by `--smtp`, or else a slow one of our own.
fn mail_server(options: &Options) -> anyhow::Result<Endpoint> {
    if let Some(endpoint) = &options.smtp {
        println!("mail server: {endpoint}, given {:?} for each mail", options.timeout());
        return Ok(endpoint.clone());
    }
    let accept_slowly = |_mail| {
        thread::sleep(MAIL_DELAY);
        mailin::response::OK
    };
    let address =
        local_smtp::start(accept_slowly).context("cannot start the built-in mail server")?;
    println!("mail server: {address}, built in, {MAIL_DELAY:?} per mail");
    Ok(address.into())
}

/// Serves HTTP until the burst is over or a signal comes, then finishes the accepted mail.
#[tokio::main(flavor = "current_thread")]
async fn serve(
    options: &Options,
    pool: Pool,
    outbox: &Arc<Outbox>,
    config: Option<ConfigFile>,
    exporter: Exporter,
) -> anyhow::Result<()> {
    if let Some(config) = config {
        config.reload_on_hangup(pool.share()).context("cannot catch SIGHUP")?;
    }
    let routes = http::routes(exporter);
    let (listen, routes) = if options.serve {
        (options.listen.as_str(), routes)
    } else {
        ("127.0.0.1:0", routes.merge(http::inline_route()))
    };
    // Before anyone is told where to send mail.
    let signal = signals::catch_stop().context("cannot catch Ctrl-C and SIGTERM")?;
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen} (--listen takes another HOST:PORT)"))?;
    let address = listener.local_addr()?;
    let (stop, stopped) = oneshot::channel::<()>();
    let stopped = async { stopped.await.unwrap_or_default() };
    let routes = routes.with_state(Arc::clone(outbox));
    let server = tokio::spawn(server::serve(listener, routes, Limits::default(), stopped));

    let outcome = tokio::select! {
        () = signal => Ok(()),
        outcome = take_requests(options, address, outbox) => outcome,
    };

    let stats = pool.stats();
    let left = stats.active + stats.queued + stats.delayed;
    println!("\nshutting down, with {left} mails left to finish");
    // SIGKILL may follow soon, and the pool grows by itself only when its queue is full.
    let max_threads = pool.snapshot().max_threads;
    pool.resize(max_threads, max_threads)?;
    // This refuses new mail and finishes the rest, retries included. Meanwhile latecomers get a 503.
    // It needs no limit of its own, since each mail has a limited number of tries of limited length.
    pool.close_async(Duration::MAX).await?;
    drop(stop);
    let _ = time::timeout(HTTP_GRACE, server).await;
    outcome
}

/// Sends the burst or, with `--serve`, shows the pool at work for as long as requests may come.
async fn take_requests(
    options: &Options,
    address: SocketAddr,
    outbox: &Outbox,
) -> anyhow::Result<()> {
    println!("listening on http://{address}");
    if !options.serve {
        return burst::run(address, outbox).await;
    }
    println!(
        r#"Ctrl-C or SIGTERM finishes the accepted mail and stops. Try:

curl http://{address}/mail -H 'Content-Type: application/json' \
  -d '{{"to": "ada@example.com", "subject": "Hello", "body": "Sent from a pool."}}'
curl http://{address}/pool
curl http://{address}/metrics
"#
    );
    monitor::watch_until(outbox, |_| false).await;
    Ok(())
}
