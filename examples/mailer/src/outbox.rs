//! Hands mail to the pool, tries it again when it fails, and saves what cannot be sent.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ebbpool::{Builder, OnFull, Pool, Queue, SharedPool, SubmitErrorKind};
use lettre::Message;
use uuid::Uuid;

use crate::log;
use crate::relay::{Failure, Relay};

/// The longest pause before the second try. It doubles with each try, up to a limit.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);
/// In an outage the queue stays short, since mail waits as delayed tasks. So this is what bounds the memory.
const MAX_PENDING: usize = 1000;

/// The pool adds threads while mail waits, and takes them back if they overload the mail server.
pub fn pool_builder() -> Builder {
    Pool::auto(16)
        .name("mail")
        .queue(Queue::Bounded(256))
        .on_full(OnFull::Reject)
        // Short, so that you can watch the pool ebb. The default of a minute suits a real service.
        .keep_alive(Duration::from_secs(1))
}

pub struct Outbox {
    pub pool: SharedPool,
    pub relay: Relay,
    /// Where mail goes that cannot be sent.
    pub folder: PathBuf,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The accepted mail that is neither delivered nor saved. A task that is stuck cannot keep its mail from here.
    pending: HashMap<Uuid, Arc<Message>>,
    tally: Tally,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub accepted: u64,
    pub delivered: u64,
    pub refused: u64,
}

/// What a task needs for its next try.
struct Try {
    id: Uuid,
    message: Arc<Message>,
    accepted_at: Instant,
    pause: Duration,
}

impl Outbox {
    pub fn new(pool: SharedPool, relay: Relay, folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { pool, relay, folder, ledger: Mutex::default() })
    }

    /// Has the pool send `message`, or says why it will not. It never waits, so async code may call it.
    pub fn post(self: &Arc<Self>, message: Message) -> Result<(), SubmitErrorKind> {
        let (id, message, outbox) = (Uuid::new_v4(), Arc::new(message), Arc::clone(self));
        let task = self.pool.task().name(name_of(&message));
        let first = Try {
            id,
            message: Arc::clone(&message),
            accepted_at: Instant::now(),
            pause: FIRST_PAUSE,
        };

        // The lock is held until the mail is in the ledger, where its task will look for it.
        let mut ledger = self.ledger.lock().unwrap();
        let posted = match ledger.pending.len() {
            MAX_PENDING.. => Err(SubmitErrorKind::Full),
            _ => task.try_execute(move || outbox.try_to_send(first)).map_err(|error| error.kind()),
        };
        if posted.is_ok() {
            ledger.pending.insert(id, message);
            ledger.tally.accepted += 1;
        } else {
            ledger.tally.refused += 1;
        }
        posted
    }

    fn try_to_send(self: Arc<Self>, this: Try) {
        match self.relay.send(&this.message) {
            Ok(()) => {
                let mut ledger = self.ledger.lock().unwrap();
                ledger.tally.delivered += u64::from(ledger.pending.remove(&this.id).is_some());
            }
            Err(failure) if failure.is_final || this.accepted_at.elapsed() > GIVE_UP_AFTER => {
                self.save(this.id, &failure.to_string());
            }
            Err(failure) => self.try_later(this, &failure),
        }
    }

    /// A delayed task holds no thread. A pool that is closing still takes it from one of its own tasks.
    fn try_later(self: Arc<Self>, this: Try, failure: &Failure) {
        // The random factor keeps mails that failed together from trying again together.
        let (id, pause, name) =
            (this.id, this.pause.mul_f64(0.25 + 0.75 * fastrand::f64()), name_of(&this.message));
        log!("warning: {name} is tried again in {pause:.1?}: {failure}");
        let next = Try { pause: LONGEST_PAUSE.min(2 * this.pause), ..this };
        let (task, outbox) = (self.pool.task().name(name).delay(pause), Arc::clone(&self));
        if let Err(refused) = task.execute(move || outbox.try_to_send(next)) {
            self.save(id, &format!("it cannot be tried again, since {refused}"));
        }
    }

    /// Refuses new mail, goes on sending for up to `limit`, and saves the rest.
    pub async fn close(&self, limit: Duration) {
        _ = self.pool.close_async(limit).await;
        let left: Vec<_> = self.ledger.lock().unwrap().pending.keys().copied().collect();
        for id in left {
            self.save(id, "the mailer is stopping, and the mail server has not confirmed it");
        }
    }

    /// It holds the lock while it writes, so that the process cannot exit in the middle.
    fn save(&self, id: Uuid, reason: &str) {
        let mut ledger = self.ledger.lock().unwrap();
        let Some(message) = ledger.pending.remove(&id) else { return };
        let (name, text, path) =
            (name_of(&message), message.formatted(), self.folder.join(format!("{id}.eml")));
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            File::create_new(&path)?.write_all(&text)
        };
        match write() {
            Ok(()) => log!("error: {name} is saved as {}: {reason}", path.display()),
            Err(error) => {
                let text = String::from_utf8_lossy(&text);
                log!(
                    "error: {name} is not delivered: {reason}\nit cannot be saved ({error}), so here it is:\n{text}"
                );
            }
        }
    }

    pub fn tally(&self) -> Tally {
        self.ledger.lock().unwrap().tally
    }
}

/// It shows in the pool's snapshot, and in each line of the log about this mail.
fn name_of(message: &Message) -> String {
    format!("mail to {}", message.envelope().to()[0])
}
