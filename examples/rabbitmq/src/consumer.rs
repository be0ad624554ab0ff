//! Runs each message of a queue on a pool, and tells the broker how it ended.

use std::mem;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use ebbpool::{RunErrorKind, SharedPool};
use futures_lite::StreamExt;
use lapin::message::Delivery;
use lapin::options::BasicRejectOptions;
use tokio::task::JoinSet;
use tokio::time;

use crate::broker::{Broker, Link};

/// How long the running messages may take after a stop. Docker allows 10 s in all.
const STOP_LIMIT: Duration = Duration::from_secs(8);

/// What is to become of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Try it again after a pause, up to the queue's delivery limit.
    Retry,
    /// Move it to the dead-letter queue. A panic does the same.
    DeadLetter,
}

pub struct Consumer<F> {
    pub broker: Broker,
    pub pool: SharedPool,
    /// The pause before the second try. It doubles with each try, up to 64 times this.
    pub first_pause: Duration,
    /// Runs on the pool, and may block.
    pub handler: F,
}

impl<F: Fn(&[u8]) -> Outcome + Send + Sync + 'static> Consumer<F> {
    /// Consumes until `stop` is ready. Then it finishes what it can within a limit, and hands the rest back.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let (consumer, mut stop) = (Arc::new(self), pin!(stop));
        loop {
            let link = tokio::select! {
                () = &mut stop => return,
                link = consumer.broker.connect() => link,
            };
            let mut running = JoinSet::new();
            let lost = tokio::select! {
                biased;
                () = &mut stop => None,
                Err(error) = consumer.take_messages(&link, &mut running) => Some(error),
            };
            // Also when the link is lost: the pool has no room for new messages until these end.
            let mut is_stopped = lost.is_none();
            let limit = async {
                if !is_stopped {
                    stop.as_mut().await;
                    is_stopped = true;
                }
                time::sleep(STOP_LIMIT).await;
            };
            tokio::select! { _ = running.join_all() => {}, () = limit => {} }
            link.close().await;
            let Some(error) = lost.filter(|_| !is_stopped) else { return };
            eprintln!("warning: lost the broker: {error}");
            Broker::pause().await;
        }
    }

    /// Ends only with an error. Dropping the future cancels the subscription.
    async fn take_messages(
        self: &Arc<Self>,
        link: &Link,
        running: &mut JoinSet<Option<Delivery>>,
    ) -> anyhow::Result<()> {
        // One message for each thread. Without this limit the broker sends up to 2,000.
        let room = self.pool.snapshot().max_threads.try_into().unwrap_or(u16::MAX);
        link.channel.basic_qos(room, Default::default()).await?;
        let queue = self.broker.queue.as_str().into();
        let mut messages = link
            .channel
            .basic_consume(queue, "".into(), Default::default(), Default::default())
            .await?;
        // Dropped with this future, which leaves its messages for the broker to take back.
        let mut pausing = JoinSet::new();
        loop {
            tokio::select! {
                message = messages.next() => {
                    let message = message.ok_or_else(|| anyhow!("it ended the subscription"))??;
                    running.spawn(Arc::clone(self).handle(message));
                }
                Some(failed) = running.join_next() => {
                    if let Some(message) = failed? {
                        pausing.spawn(requeue_later(message, self.first_pause));
                    }
                }
                Some(_) = pausing.join_next() => {}
            }
        }
    }

    /// Gives the message back if it is to be tried again.
    async fn handle(self: Arc<Self>, mut message: Delivery) -> Option<Delivery> {
        let (consumer, body) = (Arc::clone(&self), mem::take(&mut message.data));
        let outcome = match self.pool.run(move || (consumer.handler)(&body)).await {
            Ok(outcome) => outcome,
            Err(error) if error.kind() == RunErrorKind::Panicked => Outcome::DeadLetter,
            Err(_) => Outcome::Retry,
        };
        // These fail only when the link is lost, and then the broker hands the message out again.
        let _ = match outcome {
            Outcome::Done => message.ack(Default::default()).await,
            Outcome::DeadLetter => message.reject(BasicRejectOptions { requeue: false }).await,
            Outcome::Retry => return Some(message),
        };
        None
    }
}

/// The message stays unacknowledged during the pause, so the broker still has it.
async fn requeue_later(message: Delivery, first_pause: Duration) {
    let headers = message.properties.headers().as_ref();
    let count = headers.and_then(|headers| headers.inner().get("x-delivery-count"));
    let earlier_tries = count.and_then(|count| count.as_long_long_int()).unwrap_or(0);
    time::sleep(first_pause * (1 << earlier_tries.clamp(0, 6))).await;
    let _ = message.reject(BasicRejectOptions { requeue: true }).await;
}
