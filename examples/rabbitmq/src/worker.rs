//! A worker: it sends the mail that it takes from the queue.

use std::time::Duration;

use ebbpool::Pool;

use crate::broker::Broker;
use crate::consumer::{Consumer, Outcome};
use crate::mail::Mail;
use crate::signals;
use crate::smtp::{FailureKind, Relay};

/// Sends mail on `threads` threads until Ctrl-C or SIGTERM.
pub async fn run(
    broker: Broker,
    relay: Relay,
    threads: usize,
    first_pause: Duration,
) -> anyhow::Result<()> {
    let stop = signals::catch_stop()?;
    let pool = Pool::fixed(threads).name("mail").build()?;
    let handler = move |body: &[u8]| send(&relay, body);
    Consumer { broker, pool: pool.share(), first_pause, handler }.run(stop).await;
    Ok(())
}

/// Tries once to send the mail in `body`.
pub fn send(relay: &Relay, body: &[u8]) -> Outcome {
    let parse = || {
        let mail: Mail = serde_json::from_slice(body)?;
        anyhow::Ok((mail.to_message()?, mail.id))
    };
    let (message, id) = match parse() {
        Ok(parsed) => parsed,
        Err(error) => {
            eprintln!("error: a message is not a mail: {:.300}", error.to_string());
            return Outcome::DeadLetter;
        }
    };
    match relay.send(&message) {
        Ok(()) => Outcome::Done,
        Err(failure) if failure.kind == FailureKind::Permanent => {
            eprintln!("error: {id} not delivered: {failure}");
            Outcome::DeadLetter
        }
        Err(failure) => {
            eprintln!("warning: {id} goes back to the broker: {failure}");
            Outcome::Retry
        }
    }
}
