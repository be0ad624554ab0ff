//! The command line, the start and the shutdown.

mod config;
mod demo;
mod routes;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};
use lettre::message::Mailbox;
use mailer::outbox::{Outbox, Tally, pool_builder};
use mailer::relay::Relay;
use mailer::{local_smtp, mail, server};
use mailer::{log, say};

use crate::routes::App;

/// How long the mailer goes on sending after a signal. Docker allows 10 s in all.
const STOP_LIMIT: Duration = Duration::from_secs(8);

/// A web service that answers at once, and sends its mail from a thread pool.
///
/// Without --serve it posts 49 mails to itself, and shows the pool growing and ebbing. They go to a built-in
/// mail server, unless --smtp or MAILER_SMTP names another.
#[derive(Parser)]
struct Options {
    /// The mail server: HOST:PORT, smtp://USER:PASSWORD@HOST for STARTTLS, or smtps://USER:PASSWORD@HOST
    #[arg(long, value_name = "SERVER", env = "MAILER_SMTP", hide_env_values = true)]
    smtp: Option<String>,
    /// The sender of every mail
    #[arg(long, value_name = "ADDRESS", env = "MAILER_FROM", default_value = mail::DEFAULT_SENDER)]
    from: Mailbox,
    /// Run no demo, and serve until Ctrl-C or SIGTERM
    #[arg(long)]
    serve: bool,
    /// Where --serve listens
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:3000", requires = "serve")]
    listen: String,
    /// Take the pool's settings from this TOML file, and again on SIGHUP
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long the mail server may take over one reply. With less, a slow server gets a mail twice
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Where to save the mail that cannot be sent
    #[arg(long, value_name = "FOLDER", default_value = "unsent-mail")]
    unsent: PathBuf,
    /// The parser's own error for these would show a password.
    #[arg(hide = true)]
    others: Vec<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    run(Options::parse())
        .await
        .inspect_err(|error| log!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn run(options: Options) -> anyhow::Result<()> {
    ensure!(options.others.is_empty(), "an argument has no option before it, such as --smtp");
    let relay = Relay::new(&mail_server(&options)?, Duration::from_secs(options.timeout.into()))?;
    relay.check()?;
    say!("mail server: {}", relay.name);

    let metrics = routes::install_metrics()?;
    let config = options.config.as_deref().map(config::read).transpose()?.unwrap_or_default();
    let pool = pool_builder().config(&config).metrics(Duration::from_millis(250)).build()?;
    config::reload_on_hangup(options.config, pool.share())?;
    let outbox = Outbox::new(pool.share(), relay, options.unsent);
    let folder = outbox.folder.display();
    if options.serve {
        fs::create_dir_all(&outbox.folder)
            .with_context(|| format!("cannot make --unsent {folder}"))?;
    }

    let signal = server::catch_stop()?;
    let listener = server::listen(if options.serve { &options.listen } else { "127.0.0.1:0" })?;
    let address = listener.local_addr()?;
    let routes =
        routes::routes(App { outbox: outbox.clone(), from: options.from, metrics }, !options.serve);
    let served = server::serve(listener, routes, async {
        let outcome = tokio::select! {
            () = signal => Ok(()),
            () = demo::watch_until(&outbox, |_| false), if options.serve => Ok(()),
            outcome = demo::run(address, &outbox), if !options.serve => outcome,
        };
        say!("\nshutting down");
        // The server goes on meanwhile, and answers 503.
        outbox.close(STOP_LIMIT).await;
        outcome
    })
    .await;

    let Tally { accepted, delivered, refused } = outbox.tally();
    say!("accepted {accepted}, delivered {delivered}, refused {refused}");
    ensure!(
        accepted == delivered,
        "{} of the accepted mails did not go out: see {folder}",
        accepted - delivered
    );
    served?
}

/// The server named by `--smtp`, or else a slow one of our own.
fn mail_server(options: &Options) -> anyhow::Result<String> {
    if let Some(address) = &options.smtp {
        return Ok(address.clone());
    }
    say!("the built-in mail server takes a second over each mail, and passes none on");
    let accept_slowly = |_mail| {
        thread::sleep(Duration::from_secs(1));
        mailin::response::OK
    };
    Ok(local_smtp::start(accept_slowly)
        .context("cannot start the built-in mail server")?
        .to_string())
}
