//! The service as its clients and its mail server see it, over real sockets on loopback.

mod clients;
#[cfg(unix)]
mod process;
mod retries;

use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::ExitCode;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;
use std::{future, thread};

use axum::http::{Request, StatusCode};
use clap::Parser;
use ebbpool::{Builder, Pool, Queue};
use mailin::response::OK;
use serde_json::json;

use crate::exporter::Exporter;
use crate::options::Options;
use crate::outbox::Outbox;
use crate::server::{self, Limits};
use crate::smtp::{Endpoint, Relay};
use crate::{burst, http, local_smtp};

/// A timeout that only a broken test reaches.
const PATIENT: Duration = Duration::from_secs(60);
/// A timeout for a server that will never answer.
const BRIEF: Duration = Duration::from_millis(50);
const FIRST_PAUSE: Duration = Duration::from_millis(2);

/// The service, on a pool that is full with one mail being sent and one waiting.
struct Service {
    pool: Pool,
    outbox: Arc<Outbox>,
    address: SocketAddr,
    url: String,
}

impl Service {
    async fn start(mail_server: SocketAddr, timeout: Duration) -> Self {
        let limits = Limits { time: PATIENT, ..Limits::default() };
        Self::start_with(Pool::single(), Relay::new(mail_server.into(), timeout), limits).await
    }

    async fn start_with(pool: Builder, relay: Relay, limits: Limits) -> Self {
        let exporter = Exporter::new();
        let pool = exporter.build(pool.name("mail").queue(Queue::Bounded(1))).unwrap();
        let outbox = Arc::new(Outbox::new(pool.share(), relay, FIRST_PAUSE));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let routes = http::routes(exporter).with_state(Arc::clone(&outbox));
        tokio::spawn(server::serve(listener, routes, limits, future::pending()));
        Self { pool, outbox, address, url: format!("http://{address}") }
    }

    /// The service, and each mail that its mail server receives.
    async fn with_inbox() -> (Self, mpsc::Receiver<String>) {
        let (received, inbox) = mpsc::channel();
        let on_mail = move |mail| {
            received.send(String::from_utf8(mail).unwrap()).unwrap();
            OK
        };
        (Self::start(local_smtp::start(on_mail).unwrap(), PATIENT).await, inbox)
    }

    async fn post(&self, json: String) -> (StatusCode, String) {
        burst::post_json(&format!("{}/mail", self.url), json).await.unwrap()
    }

    async fn get(&self, path: &str) -> (StatusCode, String) {
        let request = Request::get(format!("{}{path}", self.url)).body(String::new());
        burst::ask(request.unwrap()).await.unwrap()
    }

    async fn assert_accepts(&self, json: String) {
        let (status, text) = self.post(json).await;
        assert_eq!(status, StatusCode::ACCEPTED, "{text}");
    }

    async fn assert_refuses(&self, json: String, expected: StatusCode, reason: &str) {
        let (status, text) = self.post(json.clone()).await;
        assert_eq!(status, expected, "{json:.100} got: {text}");
        assert!(text.contains(reason), "{json:.100} got: {text}");
    }

    /// Shuts down, and returns the line that the program ends with.
    fn finish(self) -> String {
        drop(self.pool);
        self.outbox.tally().to_string()
    }
}

fn draft(to: &str, subject: &str, body: &str) -> String {
    json!({ "to": to, "subject": subject, "body": body }).to_string()
}

fn hello() -> String {
    draft("ada@example.com", "Hello", "Hi.")
}

/// Takes connections, as the OS does for any listener, and never says a word.
fn silent_server() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

#[tokio::test]
async fn an_accepted_mail_reaches_the_mail_server() {
    let (service, inbox) = Service::with_inbox().await;
    service.assert_accepts(draft("Ada <ada@example.com>", "Hello", "Hi.")).await;
    assert_eq!(service.finish(), "accepted 1, delivered 1, refused 0");

    let mail = inbox.try_recv().unwrap();
    for part in ["\r\nTo: Ada <ada@example.com>\r\n", "\r\nSubject: Hello\r\n", "\r\n\r\nHi.\r\n"] {
        assert!(mail.contains(part), "no {part:?} in {mail:?}");
    }
}

#[tokio::test]
async fn a_bad_address_gets_a_400_that_says_why() {
    let (service, _inbox) = Service::with_inbox().await;
    for to in [
        "",
        "ada",
        "ada@",
        "ada@example.com, bob@example.com",
        "adä@example.com",
        "ada@exämple.com",
    ] {
        let reason = format!("one ASCII address, such as ada@example.com, not {to:?}");
        service.assert_refuses(draft(to, "Hello", "Hi."), StatusCode::BAD_REQUEST, &reason).await;
    }
    assert_eq!(service.finish(), "accepted 0, delivered 0, refused 0");
}

#[tokio::test]
async fn a_bad_body_gets_a_400_that_says_why() {
    let (service, _inbox) = Service::with_inbox().await;
    let long_subject = draft("ada@example.com", &"x".repeat(1000), "Hi.");
    for (json, reason) in [
        ("", "EOF while parsing"),
        ("to=ada@example.com", "Failed to parse the request body as JSON"),
        ("7", "expected an object with `to`, `subject` and `body`"),
        (r#"{"to": "ada@example.com", "subject": "Hello"}"#, "missing field `body`"),
        (r#"{"to": "ada@example.com", "subject": "Hello", "body": 7}"#, "body: invalid type"),
        (r#"{"cc": "bob@example.com"}"#, "unknown field `cc`"),
        (&long_subject, "`subject` must not be longer"),
    ] {
        service.assert_refuses(json.to_owned(), StatusCode::BAD_REQUEST, reason).await;
    }
    assert_eq!(service.finish(), "accepted 0, delivered 0, refused 0");
}

#[tokio::test]
async fn neither_subject_nor_address_can_inject_a_header() {
    let (service, _inbox) = Service::with_inbox().await;
    for line_break in ["\r\n", "\n", "\r", "\0", "\u{85}"] {
        let text = format!("Hello{line_break}Bcc: eve@example.com");
        let in_subject = draft("ada@example.com", &text, "Hi.");
        let in_name = draft(&format!("\"{text}\" <ada@example.com>"), "Hello", "Hi.");
        for (json, field) in [(in_subject, "subject"), (in_name, "to")] {
            let reason = format!("`{field}` must not hold a line break");
            service.assert_refuses(json, StatusCode::BAD_REQUEST, &reason).await;
        }
    }
    let encoded = draft("ada@example.com", "=?utf-8?q?Hello=0D=0ABcc:_eve?=", "Hi.");
    service.assert_refuses(encoded, StatusCode::BAD_REQUEST, "must be plain text").await;
    assert_eq!(service.finish(), "accepted 0, delivered 0, refused 0");
}

#[tokio::test]
async fn a_body_that_looks_like_smtp_stays_text() {
    let (service, inbox) = Service::with_inbox().await;
    let body = "Bcc: eve@example.com\r\n.\r\nQUIT\r\n";
    service.assert_accepts(draft("ada@example.com", "Hello", body)).await;
    assert_eq!(service.finish(), "accepted 1, delivered 1, refused 0");

    let mail = inbox.try_recv().unwrap();
    assert_eq!(mail.split_once("\r\n\r\n").unwrap().1.trim_end(), body.trim_end());
}

#[tokio::test]
async fn a_full_pool_answers_503_and_loses_nothing() {
    let gate = Arc::new(Barrier::new(2));
    let server_gate = Arc::clone(&gate);
    let mail_server = local_smtp::start(move |_| {
        server_gate.wait();
        OK
    })
    .unwrap();
    let service = Service::start(mail_server, PATIENT).await;

    // These are answered while the mail server is still holding the first mail.
    service.assert_accepts(hello()).await;
    service.assert_accepts(hello()).await;
    service.assert_refuses(hello(), StatusCode::SERVICE_UNAVAILABLE, "too much mail").await;
    assert_eq!(service.outbox.tally().delivered, 0);

    gate.wait();
    gate.wait();
    assert_eq!(service.finish(), "accepted 2, delivered 2, refused 1");
}

#[tokio::test]
async fn the_pool_page_says_whose_mail_is_stuck() {
    let gate = Arc::new(Barrier::new(2));
    let server_gate = Arc::clone(&gate);
    let arrive_then_wait = move |_| {
        server_gate.wait();
        server_gate.wait();
        OK
    };
    let service = Service::start(local_smtp::start(arrive_then_wait).unwrap(), PATIENT).await;
    service.assert_accepts(hello()).await;
    gate.wait();
    let (_, page) = service.get("/pool").await;
    gate.wait();
    let row = page.lines().last().unwrap();
    assert!(row.starts_with("  mail-1") && row.ends_with("mail to ada@example.com"), "{page}");
}

#[cfg(feature = "metrics")]
#[tokio::test]
async fn the_metrics_page_counts_the_mail() {
    let (service, _inbox) = Service::with_inbox().await;
    service.assert_accepts(hello()).await;
    service.pool.shutdown();
    service.pool.wait_terminated();
    let (status, page) = service.get("/metrics").await;
    assert_eq!(status, StatusCode::OK);
    for line in [
        r#"ebbpool_tasks_completed_total{pool="mail"} 1"#,
        r#"ebbpool_task_run_seconds_bucket{pool="mail",le="+Inf"} 1"#,
    ] {
        assert!(page.lines().any(|found| found == line), "no {line} in {page}");
    }
}

#[cfg(not(feature = "metrics"))]
#[tokio::test]
async fn the_metrics_page_names_the_feature_that_it_needs() {
    let (status, page) = Service::with_inbox().await.0.get("/metrics").await;
    assert_eq!(status, StatusCode::NOT_IMPLEMENTED);
    assert!(page.contains("--features metrics"), "{page}");
}

#[cfg(not(feature = "serde"))]
#[test]
fn the_config_option_names_the_feature_that_it_needs() {
    let error = crate::run(&Options::parse_from(["mailer", "--config=pool.toml"])).unwrap_err();
    assert!(error.to_string().contains("--features serde"), "{error}");
}

#[tokio::test]
async fn mail_that_comes_during_shutdown_gets_a_503() {
    let (service, _inbox) = Service::with_inbox().await;
    service.assert_accepts(hello()).await;
    service.pool.shutdown();
    service.assert_refuses(hello(), StatusCode::SERVICE_UNAVAILABLE, "shutting down").await;
    assert_eq!(service.finish(), "accepted 1, delivered 1, refused 1");
}

#[tokio::test]
async fn a_mail_that_times_out_is_not_counted_as_delivered() {
    let (_listener, address) = silent_server();
    let service = Service::start(address, BRIEF).await;
    service.assert_accepts(hello()).await;
    assert_eq!(service.finish(), "accepted 1, delivered 0, refused 0");
}

#[test]
fn the_program_fails_if_an_accepted_mail_is_not_delivered() {
    let never_confirms = local_smtp::start(|_| {
        loop {
            thread::park()
        }
    })
    .unwrap();
    let options =
        Options::parse_from(["mailer", "--timeout=1", &format!("--smtp={never_confirms}")]);
    assert_eq!(crate::run(&options).unwrap(), ExitCode::FAILURE);
}

#[test]
fn a_dead_mail_server_is_named() {
    // The open connection keeps other tests off the port once nothing listens on it.
    let (listener, dead) = silent_server();
    let _connection = (TcpStream::connect(dead).unwrap(), listener.accept().unwrap());
    drop(listener);

    let message = Relay::new(dead.into(), PATIENT).check().unwrap_err().to_string();
    assert!(message.starts_with(&format!("cannot reach the mail server at {dead}: ")), "{message}");
}

#[test]
fn a_silent_mail_server_is_given_up_on() {
    let (_listener, address) = silent_server();
    let error = Relay::new(address.into(), BRIEF).check().unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("the mail server at {address} did not answer within 50ms")
    );
}

#[test]
fn a_mail_server_that_says_no_is_quoted() {
    let (listener, address) = silent_server();
    thread::spawn(move || listener.accept()?.0.write_all(b"554 closed for repairs\r\n"));
    let message = Relay::new(address.into(), PATIENT).check().unwrap_err().to_string();
    assert!(message.contains("(554): closed for repairs"), "{message}");
}

#[test]
fn an_endpoint_is_a_host_and_a_port() {
    for text in ["localhost:2525", "127.0.0.1:25", "[::1]:25"] {
        assert_eq!(text.parse::<Endpoint>().unwrap().to_string(), text);
    }
    for (text, reason) in [
        ("localhost", "expected HOST:PORT"),
        (":25", "expected HOST:PORT"),
        ("::1", "expected HOST:PORT"),
        ("smtp://localhost:25", "expected HOST:PORT"),
        ("localhost:smtp", "\"smtp\" is not a port number"),
        ("localhost:65536", "\"65536\" is not a port number"),
    ] {
        let message = text.parse::<Endpoint>().unwrap_err().to_string();
        assert!(message.contains(reason), "{text} got: {message}");
    }
}
