//! A worker: it sends the mail that it takes from the queue.

use std::time::Duration;

use ebbpool::Pool;
use lettre::message::Mailbox;
use mailer::mail::Mail;
use mailer::relay::Relay;

use crate::broker::Broker;
use crate::consumer::{Consumer, Outcome};

/// Sends mail on `threads` threads until Ctrl-C or SIGTERM.
pub async fn run(
    broker: Broker,
    relay: Relay,
    from: Mailbox,
    threads: usize,
    first_pause: Duration,
) -> anyhow::Result<()> {
    let stop = mailer::server::catch_stop()?;
    let pool = Pool::fixed(threads).name("mail").build()?;
    let handler = move |body: &[u8]| send(&relay, &from, body);
    Consumer { broker, pool: pool.share(), first_pause, handler }.run(stop).await;
    // A send that is still stuck must not hold up the exit. The broker has its mail.
    _ = pool.close_async(Duration::from_millis(500)).await;
    Ok(())
}

/// Tries once to send the mail in `body`.
pub fn send(relay: &Relay, from: &Mailbox, body: &[u8]) -> Outcome {
    let parse = || {
        let mail: Mail = serde_json::from_slice(body)?;
        anyhow::Ok((mail.to_message(from)?, mail.id))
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
        Err(failure) if failure.is_final => {
            eprintln!("error: {id} not delivered: {failure}");
            Outcome::DeadLetter
        }
        Err(failure) => {
            eprintln!("warning: {id} goes back to the broker: {failure}");
            Outcome::Retry
        }
    }
}
