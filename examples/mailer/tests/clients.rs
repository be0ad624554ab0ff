//! Clients that stall, or send what they should not.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::{net, time};

use super::*;

pub(super) const HALF_SENT: [&str; 3] = [
    "",
    "POST /mail HTTP/1.1\r\nHost: local",
    "POST /mail HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{",
];

#[tokio::test]
async fn a_client_that_stalls_is_timed_out() {
    let (_listener, address) = silent_server();
    let limits = Limits { time: BRIEF, ..Limits::default() };
    let service =
        Service::start_with(Pool::single(), Relay::new(address.into(), BRIEF), limits).await;
    for request in HALF_SENT {
        let mut client = net::TcpStream::connect(service.address).await.unwrap();
        client.write_all(request.as_bytes()).await.unwrap();
        let closed = time::timeout(PATIENT, client.read_to_end(&mut Vec::new())).await;
        assert!(closed.is_ok(), "still open after {request:?}");
    }
}

#[tokio::test]
async fn a_client_that_stalls_gives_its_place_to_one_that_waits() {
    let (_listener, address) = silent_server();
    let limits = Limits { connections: 1, time: PATIENT * 2, time_when_full: BRIEF };
    let service =
        Service::start_with(Pool::single(), Relay::new(address.into(), BRIEF), limits).await;
    let mut stalled = net::TcpStream::connect(service.address).await.unwrap();
    let (status, _) = time::timeout(PATIENT, service.get("/pool")).await.expect("locked out");
    assert_eq!(status, StatusCode::OK);
    assert_eq!(stalled.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn an_oversized_body_gets_a_413() {
    let (service, _inbox) = Service::with_inbox().await;
    let json = draft("ada@example.com", "Hello", &"x".repeat(8 << 20));
    // As a simple client does, this sends the whole request before it reads.
    let head = format!("Content-Type: application/json\r\nContent-Length: {}", json.len());
    let mut client = net::TcpStream::connect(service.address).await.unwrap();
    client
        .write_all(format!("POST /mail HTTP/1.1\r\n{head}\r\n\r\n{json}").as_bytes())
        .await
        .unwrap();
    let mut answer = String::new();
    client.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 413 "), "{answer:.300}");
}

#[tokio::test]
async fn a_wrong_type_gets_a_415() {
    let (service, _inbox) = Service::with_inbox().await;
    let request =
        Request::post(format!("{}/mail", service.url)).header("Content-Type", "text/plain");
    let (status, _) = burst::ask(request.body(hello()).unwrap()).await.unwrap();
    assert_eq!(status, StatusCode::UNSUPPORTED_MEDIA_TYPE);
}

#[tokio::test]
async fn an_error_quotes_little_of_the_request() {
    let (service, _inbox) = Service::with_inbox().await;
    let long = "é".repeat(400_000);
    for json in [json!({ &long: 1 }).to_string(), json!(long).to_string(), draft(&long, "", "")] {
        let (status, text) = service.post(json).await;
        assert_eq!(status, StatusCode::BAD_REQUEST);
        assert!(text.len() < 1000, "{} bytes: {text:.100}", text.len());
    }
}

#[tokio::test]
async fn a_whole_request_is_answered_however_long_its_handler_takes() {
    const LIMIT: Duration = Duration::from_secs(1);
    let when_full = Limits { connections: 2, time: PATIENT * 2, time_when_full: LIMIT };
    let check = async |limits: Limits| {
        let (open, gate) = tokio::sync::watch::channel(false);
        let handler = move || {
            let mut gate = gate.clone();
            async move { drop(gate.wait_for(|&is_open| is_open).await) }
        };
        let routes = axum::Router::new().route("/", axum::routing::get(handler));
        let listener = net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let mut waiting = net::TcpStream::connect(address).await.unwrap();
        waiting.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        let mut stalled = net::TcpStream::connect(address).await.unwrap();
        let _next = net::TcpStream::connect(address).await.unwrap();
        tokio::spawn(server::serve(listener, routes, limits, future::pending()));

        // Once the younger connection is closed, the older one is past the limit too.
        time::timeout(PATIENT, stalled.read(&mut [0])).await.unwrap().unwrap();
        open.send_replace(true);
        let mut answer = String::new();
        waiting.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 200 "), "{limits:?} gave {answer:?}");
    };
    tokio::join!(check(when_full), check(Limits { time: LIMIT, ..Limits::default() }));
}
