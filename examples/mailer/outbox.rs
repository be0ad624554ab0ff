//! Hands mail to the pool, and counts what becomes of it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ebbpool::{SharedPool, SubmitErrorKind};
use lettre::Message;

use crate::smtp::Relay;

pub struct Outbox {
    pool: SharedPool,
    relay: Relay,
    accepted: AtomicU64,
    delivered: AtomicU64,
    refused: AtomicU64,
}

impl Outbox {
    pub fn new(pool: SharedPool, relay: Relay) -> Self {
        Self {
            pool,
            relay,
            accepted: AtomicU64::new(0),
            delivered: AtomicU64::new(0),
            refused: AtomicU64::new(0),
        }
    }

    /// Has the pool send `mail`, or says why it will not. It never waits for room, so async code
    /// may call it.
    pub fn post(self: &Arc<Self>, mail: Message) -> Result<(), SubmitErrorKind> {
        let outbox = Arc::clone(self);
        // The name shows in `GET /pool`, and in the warning of a slow mail.
        let name = format!("mail to {}", mail.headers().get_raw("To").unwrap_or_default());
        let posted = self.pool.task().name(name).try_execute(move || {
            // The request was answered long ago, so the log is the only place left to tell.
            if let Err(error) = outbox.deliver(&mail) {
                eprintln!("error: {error}");
            }
        });
        match posted {
            Ok(()) => self.accepted.fetch_add(1, Relaxed),
            Err(_) => self.refused.fetch_add(1, Relaxed),
        };
        posted.map_err(|refusal| refusal.kind())
    }

    /// Sends `mail` on this thread, as a service without a pool does.
    pub fn send_inline(&self, mail: &Message) -> anyhow::Result<()> {
        self.accepted.fetch_add(1, Relaxed);
        self.deliver(mail)
    }

    fn deliver(&self, mail: &Message) -> anyhow::Result<()> {
        self.relay.send(mail)?;
        self.delivered.fetch_add(1, Relaxed);
        Ok(())
    }

    pub fn pool(&self) -> &SharedPool {
        &self.pool
    }

    pub fn tally(&self) -> Tally {
        Tally {
            accepted: self.accepted.load(Relaxed),
            delivered: self.delivered.load(Relaxed),
            refused: self.refused.load(Relaxed),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Mails that we undertook to send.
    pub accepted: u64,
    /// Mails that the mail server confirmed.
    pub delivered: u64,
    /// Valid mails that the pool would not take.
    pub refused: u64,
}

impl Tally {
    /// Accepted mails that failed or are still on their way.
    pub fn undelivered(self) -> u64 {
        // A quick worker can deliver a mail before `post` has counted it.
        self.accepted.saturating_sub(self.delivered)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { accepted, delivered, refused } = self;
        write!(f, "accepted {accepted}, delivered {delivered}, refused {refused}")
    }
}
