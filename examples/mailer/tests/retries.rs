//! A mail server that fails.

use std::io::{self, BufRead, BufReader};
use std::time::Instant;

use super::*;
use crate::mail::Mail;
use crate::outbox::MAX_TRIES;
use crate::smtp::FailureKind;

/// What the server does with one connection.
#[derive(Clone, Copy)]
enum Step {
    HangUpAtOnce,
    HangUpAfterMail,
    Reply(&'static str),
}

const ACCEPT: Step = Step::Reply("250 ok");
const BUSY: Step = Step::Reply("451 busy");

/// Takes one step for each connection, and repeats the last. Gives the ID of each mail that it read.
fn scripted_server(steps: &'static [Step]) -> (SocketAddr, mpsc::Receiver<String>) {
    let (listener, address) = silent_server();
    let (seen, ids) = mpsc::channel();
    thread::spawn(move || {
        for (n, stream) in listener.incoming().flatten().enumerate() {
            let _ = play(steps[n.min(steps.len() - 1)], &stream, &seen);
        }
    });
    (address, ids)
}

fn play(step: Step, mut stream: &TcpStream, seen: &mpsc::Sender<String>) -> io::Result<()> {
    if let Step::HangUpAtOnce = step {
        return Ok(());
    }
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    // The greeting, and the replies to EHLO, MAIL, RCPT and DATA.
    stream.write_all(b"220 hello\r\n")?;
    for reply in ["250-hello\r\n250 8BITMIME\r\n", "250 ok\r\n", "250 ok\r\n", "354 go on\r\n"] {
        lines.next();
        stream.write_all(reply.as_bytes())?;
    }
    for line in lines.take_while(|line| line != ".") {
        if let Some(id) = line.strip_prefix("Message-ID: ") {
            seen.send(id.to_owned()).unwrap();
        }
    }
    match step {
        Step::Reply(reply) => stream.write_all(format!("{reply}\r\n").as_bytes()),
        _ => Ok(()),
    }
}

/// Posts one mail and shuts down. Gives the mails delivered, those unknown, and the copies sent.
async fn outcome_on(pool: Builder, steps: &'static [Step]) -> (u64, u64, u32) {
    let (address, ids) = scripted_server(steps);
    let relay = Relay::new(address.into(), PATIENT);
    let service = Service::start_with(pool, relay, Limits::default()).await;
    // The pool is paused until it closes, so every try happens during the shutdown.
    service.pool.pause();
    service.assert_accepts(hello()).await;
    service.pool.close(PATIENT).unwrap();

    let ids: Vec<_> = ids.try_iter().collect();
    assert!(ids.iter().all(|id| *id == ids[0]), "the ID changed: {ids:?}");
    let tally = service.outbox.tally();
    (tally.delivered, tally.unknown, ids.len() as u32)
}

async fn outcome(steps: &'static [Step]) -> (u64, u64, u32) {
    outcome_on(Pool::single(), steps).await
}

pub(super) fn message() -> lettre::Message {
    Mail::new(serde_json::from_str(&hello()).unwrap()).to_message().unwrap()
}

#[tokio::test]
async fn a_transient_failure_is_retried_with_the_same_id() {
    assert_eq!(outcome(&[BUSY, Step::HangUpAtOnce, BUSY, ACCEPT]).await, (1, 0, 3));
}

#[tokio::test]
async fn retries_back_off_and_come_to_an_end() {
    let start = Instant::now();
    assert_eq!(outcome(&[BUSY]).await, (0, 0, MAX_TRIES));
    assert!(start.elapsed() >= FIRST_PAUSE * (1 + 2 + 4 + 8));
}

#[tokio::test]
async fn a_retry_that_the_pool_refuses_is_not_lost() {
    assert_eq!(outcome_on(Pool::single().max_delayed(0), &[BUSY, ACCEPT]).await, (1, 0, 2));
}

#[tokio::test]
async fn a_permanent_failure_is_not_retried() {
    assert_eq!(outcome(&[Step::Reply("550 no such user"), ACCEPT]).await, (0, 0, 1));
}

#[tokio::test]
async fn an_outcome_is_unknown_until_a_try_is_confirmed() {
    assert_eq!(outcome(&[Step::HangUpAfterMail]).await, (0, 1, MAX_TRIES));
    assert_eq!(outcome(&[Step::HangUpAfterMail, Step::Reply("550 no")]).await, (0, 1, 2));
    assert_eq!(outcome(&[Step::HangUpAfterMail, ACCEPT]).await, (1, 0, 2));
    assert_eq!(outcome(&[Step::HangUpAtOnce]).await, (0, 0, 0));
}

#[test]
fn each_mail_has_its_own_id() {
    let id = || message().headers().get_raw("Message-ID").unwrap().to_owned();
    assert_ne!(id(), id());
}

#[test]
fn a_server_that_drips_its_reply_cannot_pass_the_limit() {
    let (listener, address) = silent_server();
    thread::spawn(move || -> io::Result<()> {
        let (mut stream, _) = listener.accept()?;
        loop {
            stream.write_all(b"2")?;
            thread::sleep(BRIEF / 10);
        }
    });
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(Relay::new(address.into(), BRIEF).send(&message())));
    let failure = result.recv_timeout(PATIENT).expect("the send never ended").unwrap_err();
    assert_eq!(failure.kind, FailureKind::Transient);
    assert!(failure.to_string().ends_with("did not answer within 50ms"), "{failure}");
}

#[test]
fn a_refusal_is_followed_by_quit() {
    let (listener, address) = silent_server();
    let sender = thread::spawn(move || Relay::new(address.into(), PATIENT).send(&message()));
    let (mut stream, _) = listener.accept().unwrap();
    stream.write_all(b"220 hello\r\n250 ok\r\n250 ok\r\n550 no such user\r\n").unwrap();
    let said = io::read_to_string(stream).unwrap();
    assert!(said.ends_with("RCPT TO:<ada@example.com>\r\nQUIT\r\n"), "{said}");
    assert_eq!(sender.join().unwrap().unwrap_err().kind, FailureKind::Permanent);
}
