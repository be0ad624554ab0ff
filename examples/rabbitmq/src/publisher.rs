//! Puts messages in the queue, and waits for the broker to confirm each one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, Confirmation};
use tokio::sync::Mutex;
use tokio::time;

use crate::broker::{Broker, Link};

/// How long a publish may take, connecting included.
const LIMIT: Duration = Duration::from_secs(5);
const PERSISTENT: u8 = 2;

pub struct Publisher {
    broker: Broker,
    link: Mutex<Option<Arc<Link>>>,
}

impl Publisher {
    /// It connects on first use.
    pub fn new(broker: Broker) -> Self {
        Self { broker, link: Mutex::new(None) }
    }

    /// `Ok` means that most of the queue's nodes have `body` on disk. After an error they may have it
    /// too, since it may be only the confirmation that was lost.
    pub async fn publish(&self, body: &[u8]) -> anyhow::Result<()> {
        let deadline = time::Instant::now() + LIMIT;
        let link = time::timeout_at(deadline, self.link()).await.context("no node answers")??;
        // A message that is published now would be queued when the alarm ends, long after its 503.
        ensure!(!link.is_blocked(), "the broker has a memory or disk alarm");
        let error = match time::timeout_at(deadline, self.publish_on(&link, body)).await {
            Ok(Ok(Confirmation::Ack(None))) => return Ok(()),
            Ok(Ok(Confirmation::Nack(_))) => bail!("the queue is full or unavailable"),
            // The broker also acknowledges a message that reached no queue, but returns it.
            Ok(Ok(_)) => anyhow::anyhow!("the queue does not exist"),
            Ok(Err(error)) => error.into(),
            Err(_) => anyhow::anyhow!("no confirmation came within {LIMIT:?}"),
        };
        // The node may be cut off from the others. If the lock is held, a new link is on its way.
        if !link.is_blocked()
            && let Ok(mut current) = self.link.try_lock()
            && current.take_if(|current| Arc::ptr_eq(current, &link)).is_some()
        {
            tokio::spawn(async move { link.close().await });
        }
        Err(error)
    }

    async fn link(&self) -> lapin::Result<Arc<Link>> {
        let mut current = self.link.lock().await;
        if let Some(link) = current.as_ref().filter(|link| link.channel.status().connected()) {
            return Ok(Arc::clone(link));
        }
        let link = self.broker.connect().await;
        link.channel.confirm_select(Default::default()).await?;
        Ok(Arc::clone(current.insert(Arc::new(link))))
    }

    async fn publish_on(&self, link: &Link, body: &[u8]) -> lapin::Result<Confirmation> {
        let mandatory = BasicPublishOptions { mandatory: true, ..Default::default() };
        let properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
        let queue = self.broker.queue.as_str().into();
        link.channel.basic_publish("".into(), queue, mandatory, body, properties).await?.await
    }
}
