//! A web service that answers at once and sends its mail from a pool.
//!
//! ```text
//! cargo run --release --example mailer                            a burst, to its own slow mail server
//! cargo run --release --example mailer -- --smtp localhost:2525   the same burst, to another server
//! cargo run --release --example mailer -- --serve                 serve until Ctrl-C
//! ```
//!
//! To use the pool in a service of your own, copy [`build_pool`], [`Outbox::post`] and the end of
//! [`serve`]. The `burst`, `monitor` and `local_smtp` modules are only there for the show.

mod burst;
mod http;
mod local_smtp;
mod mail;
mod monitor;
mod options;
mod outbox;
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
use ebbpool::{ConfigError, Pool, Queue};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::{signal, task, time};

use crate::options::Options;
use crate::outbox::Outbox;
use crate::smtp::{Endpoint, Relay};

const CORE_THREADS: usize = 2;
/// How long the built-in mail server takes over each mail.
const MAIL_DELAY: Duration = Duration::from_secs(1);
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
fn build_pool() -> Result<Pool, ConfigError> {
    Pool::builder()
        .name("mail")
        .core_threads(CORE_THREADS)
        .max_threads(16)
        .queue(Queue::Bounded(32))
        // Short, so that you can watch the pool ebb. The default of a minute suits a real service.
        .keep_alive(Duration::from_secs(1))
        .build()
}

fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let relay = Relay::new(mail_server(options)?, options.timeout());
    relay.check()?;

    let pool = build_pool()?;
    let outbox = Arc::new(Outbox::new(pool.share(), relay));
    let served = serve(options, pool, &outbox);

    // The pool and the runtime have both ended, so no send is still under way.
    let tally = outbox.tally();
    if let Err(error) = &served {
        eprintln!("error: {error:#}");
    }
    if tally.undelivered() > 0 {
        eprintln!("error: {} of the accepted mails did not go out", tally.undelivered());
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
        println!("mail server: {endpoint}, given {:?} to answer", options.timeout());
        return Ok(endpoint.clone());
    }
    let address = local_smtp::start(|_mail| thread::sleep(MAIL_DELAY))
        .context("cannot start the built-in mail server")?;
    println!("mail server: {address}, built in, {MAIL_DELAY:?} per mail");
    Ok(address.into())
}

/// Serves HTTP until the burst is over or Ctrl-C comes, then finishes the accepted mail.
#[tokio::main(flavor = "current_thread")]
async fn serve(options: &Options, pool: Pool, outbox: &Arc<Outbox>) -> anyhow::Result<()> {
    let (listen, routes) = if options.serve {
        (options.listen.as_str(), http::routes())
    } else {
        ("127.0.0.1:0", http::routes().merge(http::inline_route()))
    };
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen} (--listen takes another HOST:PORT)"))?;
    let address = listener.local_addr()?;
    let (stop, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes.with_state(Arc::clone(outbox)))
        .with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
    let server = tokio::spawn(server.into_future());

    let outcome = tokio::select! {
        // In this order, so that Ctrl-C is caught before anyone is told where to send mail.
        biased;
        caught = signal::ctrl_c() => caught.context("cannot catch Ctrl-C"),
        outcome = take_requests(options, address, outbox) => outcome,
    };

    let stats = pool.stats();
    println!("\nshutting down, with {} mails left to finish", stats.active + stats.queued);
    // Dropping the pool refuses new mail and finishes the rest. That blocks, so it is done off the
    // runtime's thread, which goes on answering latecomers with 503.
    task::spawn_blocking(move || drop(pool)).await?;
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
        return burst::run(address, outbox, CORE_THREADS).await;
    }
    println!(
        r#"Ctrl-C finishes the accepted mail and stops. Try:

curl http://{address}/mail -H 'Content-Type: application/json' \
  -d '{{"to": "ada@example.com", "subject": "Hello", "body": "Sent from a pool."}}'
"#
    );
    monitor::watch_until(outbox, |_| false).await;
    Ok(())
}
