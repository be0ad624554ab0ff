//! The command line.

use std::time::Duration;

use anyhow::Context;
use clap::{Parser, Subcommand, value_parser};
use ebbpool_rabbitmq::broker::Broker;
use ebbpool_rabbitmq::{front, worker};
use lettre::message::Mailbox;
use mailer::mail::DEFAULT_SENDER;
use mailer::relay::Relay;
use tokio::time;

/// A mailer whose mail waits in RabbitMQ.
#[derive(Parser)]
struct Options {
    /// The nodes of the cluster, with commas between them. amqps:// uses TLS
    #[arg(
        long,
        global = true,
        value_name = "URI",
        value_delimiter = ',',
        env = "MAILER_BROKER",
        hide_env_values = true,
        default_value = "amqp://127.0.0.1:5672"
    )]
    broker: Vec<String>,

    /// The sender of every mail. Give the front and the workers the same
    #[arg(long, global = true, value_name = "ADDRESS", env = "MAILER_FROM", default_value = DEFAULT_SENDER)]
    from: Mailbox,

    #[command(subcommand)]
    role: Role,
}

#[derive(Subcommand)]
enum Role {
    /// Take mail over HTTP, and put it in the queue
    Front {
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:3000")]
        listen: String,
    },
    /// Take mail from the queue, and send it
    Worker {
        /// The mail server, as for the mailer
        #[arg(long, value_name = "SERVER", env = "MAILER_SMTP", hide_env_values = true)]
        smtp: String,
        /// How many mails to send at a time
        #[arg(long, default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
        threads: u16,
        /// How long the mail server may take over one reply
        #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
        timeout: u32,
        /// The pause before the second try. It doubles with each try, up to 64 times this
        #[arg(long, value_name = "MILLISECONDS", default_value_t = 500)]
        pause: u32,
    },
    /// Print the messages in the dead-letter queue, one on each line, and leave them there
    DeadLetters,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    // The parser's own error would show the password.
    let nodes: Option<_> = options.broker.iter().map(|node| node.parse().ok()).collect();
    let nodes = nodes.context("--broker takes URIs such as amqps://user:password@host")?;
    let broker = Broker { nodes, queue: "mail".to_owned() };
    match options.role {
        Role::Front { listen } => front::run(broker, &listen, options.from).await,
        Role::Worker { smtp, threads, timeout, pause } => {
            let relay = Relay::new(&smtp, Duration::from_secs(timeout.into()))?;
            relay.check()?;
            worker::run(
                broker,
                relay,
                options.from,
                threads.into(),
                Duration::from_millis(pause.into()),
            )
            .await
        }
        Role::DeadLetters => print_dead_letters(&broker).await,
    }
}

async fn print_dead_letters(broker: &Broker) -> anyhow::Result<()> {
    let link = time::timeout(Duration::from_secs(15), broker.connect())
        .await
        .context("no node answers")?;
    let queue = broker.dead_letter_queue();
    while let Some(message) =
        link.channel.basic_get(queue.as_str().into(), Default::default()).await?
    {
        println!("{}", String::from_utf8_lossy(&message.data).replace(char::is_control, " "));
    }
    link.close().await;
    Ok(())
}
