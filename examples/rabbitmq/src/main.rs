//! The command line.

use std::time::Duration;

use anyhow::Context;
use clap::{Parser, Subcommand, value_parser};
use ebbpool_rabbitmq::broker::Broker;
use ebbpool_rabbitmq::smtp::{Endpoint, Relay};
use ebbpool_rabbitmq::{front, worker};
use lapin::uri::AMQPUri;
use tokio::time;

/// A mailer whose mail waits in RabbitMQ.
#[derive(Parser)]
struct Options {
    /// The nodes of the cluster, with commas between them
    #[arg(
        long,
        global = true,
        value_name = "URI",
        value_delimiter = ',',
        default_value = "amqp://127.0.0.1:5672"
    )]
    broker: Vec<AMQPUri>,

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
        /// The mail server, in plain SMTP
        #[arg(long, value_name = "HOST:PORT")]
        smtp: Endpoint,
        /// How many mails to send at a time
        #[arg(long, default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
        threads: u16,
        /// How long one try to send a mail may take in all
        #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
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
    let broker = Broker { nodes: options.broker, queue: "mail".to_owned() };
    match options.role {
        Role::Front { listen } => front::run(broker, &listen).await,
        Role::Worker { smtp, threads, timeout, pause } => {
            let relay = Relay::new(smtp, Duration::from_secs(timeout.into()));
            worker::run(broker, relay, threads.into(), Duration::from_millis(pause.into())).await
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
