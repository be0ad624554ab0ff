//! Connects to any node of the cluster, and declares the queues.

use std::time::Duration;

use anyhow::Context;
use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties};
use tokio::time;

/// How often the broker hands a message out again before it moves it to the dead-letter queue.
pub const DELIVERY_LIMIT: i64 = 20;
/// Beyond this the queue refuses new messages.
const MAX_QUEUE_BYTES: i64 = 1 << 30;
/// The broker's default of 60 leaves a dead node unnoticed for a minute or more.
const HEARTBEAT_SECONDS: u16 = 10;
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

/// A queue, and the nodes through which it can be reached.
#[derive(Clone)]
pub struct Broker {
    pub nodes: Vec<AMQPUri>,
    pub queue: String,
}

/// A connection to one node.
pub struct Link {
    connection: Connection,
    pub channel: Channel,
}

impl Broker {
    pub fn dead_letter_queue(&self) -> String {
        format!("{}.dead", self.queue)
    }

    /// Tries the nodes until one works. The order is random, so that clients spread over them.
    pub async fn connect(&self) -> Link {
        let mut nodes = self.nodes.clone();
        fastrand::shuffle(&mut nodes);
        loop {
            for node in &nodes {
                // The whole URI holds the password.
                let name = format!("{}:{}", node.authority.host, node.authority.port);
                let link = time::timeout(CONNECT_LIMIT, self.connect_to(node.clone())).await;
                match link.context("no answer").and_then(|link| Ok(link?)) {
                    Ok(link) => {
                        eprintln!("connected to {name}");
                        return link;
                    }
                    Err(error) => eprintln!("warning: cannot use {name}: {error}"),
                }
            }
            Self::pause().await;
        }
    }

    /// The pause before connecting again.
    pub async fn pause() {
        time::sleep(RECONNECT_PAUSE.mul_f64(1.0 + fastrand::f64())).await;
    }

    async fn connect_to(&self, mut node: AMQPUri) -> lapin::Result<Link> {
        node.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        // lapin's own recovery stays off, since it only ever returns to the same node.
        let connection = Connection::connect_uri(node, ConnectionProperties::default()).await?;
        let channel = connection.create_channel().await?;

        let text = |text: &str| AMQPValue::LongString(text.into());
        let dead = self.dead_letter_queue();
        // With the default limit, a message that is looked at too often would be deleted.
        declare(&channel, &dead, [("x-delivery-limit", AMQPValue::LongLongInt(-1))]).await?;
        let arguments = [
            ("x-delivery-limit", AMQPValue::LongLongInt(DELIVERY_LIMIT)),
            ("x-max-length-bytes", AMQPValue::LongLongInt(MAX_QUEUE_BYTES)),
            ("x-dead-letter-exchange", text("")),
            ("x-dead-letter-routing-key", text(&dead)),
            // Without both of these, a message can be lost on its way to the dead-letter queue.
            ("x-dead-letter-strategy", text("at-least-once")),
            ("x-overflow", text("reject-publish")),
        ];
        declare(&channel, &self.queue, arguments).await?;
        Ok(Link { connection, channel })
    }
}

impl Link {
    /// Whether the broker is short of memory or disk, and reads nothing from this link until that is over.
    pub fn is_blocked(&self) -> bool {
        self.connection.status().blocked()
    }

    /// The broker takes back every message that is not acknowledged, also if this fails.
    pub async fn close(&self) {
        let _ = time::timeout(CLOSE_LIMIT, self.connection.close(200, "done".into())).await;
    }
}

/// Declares a quorum queue.
async fn declare(
    channel: &Channel,
    queue: &str,
    arguments: impl IntoIterator<Item = (&str, AMQPValue)>,
) -> lapin::Result<()> {
    let mut table = FieldTable::default();
    table.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    for (key, value) in arguments {
        table.insert(key.into(), value);
    }
    let durable = QueueDeclareOptions { durable: true, ..QueueDeclareOptions::default() };
    channel.queue_declare(queue.into(), durable, table).await.map(drop)
}
