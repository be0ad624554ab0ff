//! Hands mail to the pool, tries it again when it fails, and counts what becomes of it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ebbpool::{SharedPool, SubmitErrorKind};
use lettre::Message;

use crate::smtp::{Failure, FailureKind, Relay};

/// How often a mail is tried in all.
pub const MAX_TRIES: u32 = 5;

pub struct Outbox {
    pool: SharedPool,
    relay: Relay,
    /// The pause before the second try. Each later pause is twice the one before.
    first_pause: Duration,
    accepted: AtomicU64,
    delivered: AtomicU64,
    unknown: AtomicU64,
    refused: AtomicU64,
}

/// An accepted mail that has not gone out yet.
struct Pending {
    name: String,
    message: Message,
    tries: u32,
    /// A try had an unknown outcome.
    may_have_arrived: bool,
}

impl Outbox {
    pub fn new(pool: SharedPool, relay: Relay, first_pause: Duration) -> Self {
        Self {
            pool,
            relay,
            first_pause,
            accepted: AtomicU64::new(0),
            delivered: AtomicU64::new(0),
            unknown: AtomicU64::new(0),
            refused: AtomicU64::new(0),
        }
    }

    /// Has the pool send `message`, or says why it will not. It never waits for room, so async code
    /// may call it.
    pub fn post(self: &Arc<Self>, name: String, message: Message) -> Result<(), SubmitErrorKind> {
        let outbox = Arc::clone(self);
        let task = self.pool.task().name(name.clone());
        let mail = Pending { name, message, tries: 0, may_have_arrived: false };
        let posted = task.try_execute(move || outbox.try_to_send(mail));
        match posted {
            Ok(()) => self.accepted.fetch_add(1, Relaxed),
            Err(_) => self.refused.fetch_add(1, Relaxed),
        };
        posted.map_err(|refusal| refusal.kind())
    }

    /// The request was answered long ago, so the log is the only place left to tell of a failure.
    fn try_to_send(self: Arc<Self>, mut mail: Pending) {
        let Err(failure) = self.deliver(&mail.message) else { return };
        mail.tries += 1;
        mail.may_have_arrived |= failure.kind == FailureKind::Unknown;
        let id = mail.message.headers().get_raw("Message-ID").unwrap_or_default();
        let Pending { name, tries, .. } = &mail;

        if failure.kind != FailureKind::Permanent && *tries < MAX_TRIES {
            let pause = self.first_pause * 2u32.pow(tries - 1);
            eprintln!("warning: {name} {id} is tried again in {pause:?}: {failure}");
            self.retry(mail, pause);
        } else if mail.may_have_arrived {
            self.unknown.fetch_add(1, Relaxed);
            eprintln!("error: {name} {id} has an unknown outcome after try {tries}: {failure}");
        } else {
            eprintln!("error: {name} {id} not delivered after try {tries}: {failure}");
        }
    }

    /// A delayed task holds no thread. A pool that is closing still takes it from one of its own
    /// tasks, and waits for it.
    fn retry(self: &Arc<Self>, mail: Pending, pause: Duration) {
        let outbox = Arc::clone(self);
        let task = self.pool.task().name(mail.name.clone()).delay(pause);
        if let Err(refused) = task.execute(move || outbox.try_to_send(mail)) {
            // Too many tasks are delayed. Waiting on this thread keeps the mail, and makes the pool
            // fill up, so that new mail is refused.
            if ebbpool::sleep(pause).is_ok() {
                refused.into_inner()();
            }
        }
    }

    /// Tries `message` once on this thread, as a service without a pool does.
    pub fn send_inline(&self, message: &Message) -> Result<(), Failure> {
        self.accepted.fetch_add(1, Relaxed);
        self.deliver(message).inspect_err(|failure| {
            if failure.kind == FailureKind::Unknown {
                self.unknown.fetch_add(1, Relaxed);
            }
        })
    }

    fn deliver(&self, message: &Message) -> Result<(), Failure> {
        self.relay.send(message)?;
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
            unknown: self.unknown.load(Relaxed),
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
    /// Mails that we gave up on, and that the mail server may have taken without confirming it.
    pub unknown: u64,
    /// Valid mails that the pool would not take.
    pub refused: u64,
}

impl Tally {
    /// Accepted mails that failed, have an unknown outcome or are still on their way.
    pub fn undelivered(self) -> u64 {
        // A quick worker can deliver a mail before `post` has counted it.
        self.accepted.saturating_sub(self.delivered)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { accepted, delivered, refused, .. } = self;
        write!(f, "accepted {accepted}, delivered {delivered}, refused {refused}")
    }
}
