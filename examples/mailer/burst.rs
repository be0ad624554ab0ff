//! Plays the clients: sends the service more mail than it can take, and times the answers.

use std::cell::Cell;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::ensure;
use axum::body::{self, Body};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tokio::time;

use crate::mail::Draft;
use crate::monitor;
use crate::outbox::Outbox;

const INLINE_REQUESTS: usize = 2;
const POOLED_REQUESTS: usize = 100;
const GAP: Duration = Duration::from_millis(30);
/// With a longer keep-alive, the show ends without waiting for the spare threads to go.
const LONGEST_EBB: Duration = Duration::from_secs(5);

/// Sends a few mails inline and a burst through the pool, then waits for the pool to ebb.
pub async fn run(address: SocketAddr, outbox: &Outbox) -> anyhow::Result<()> {
    println!("\nsending {INLINE_REQUESTS} mails inline: each request waits for the mail server");
    let inline = send(address, "inline", INLINE_REQUESTS).await?;

    println!("sending {POOLED_REQUESTS} mails through the pool, one every {GAP:?}\n");
    let all_sent = Cell::new(false);
    let (pooled, ()) = tokio::join!(
        async {
            let pooled = send(address, "mail", POOLED_REQUESTS).await;
            all_sent.set(true);
            pooled
        },
        monitor::watch_until(outbox, |pool| {
            let settings = outbox.pool().snapshot();
            let has_ebbed =
                pool.threads <= settings.core_threads || settings.keep_alive > LONGEST_EBB;
            all_sent.get() && pool.busy + pool.queued == 0 && has_ebbed
        }),
    );

    println!("\nrequest latency      median       worst");
    print_latency("inline", inline);
    print_latency("with the pool", pooled?);
    Ok(())
}

/// Posts `count` mails to a route, and returns how long each accepted one waited for its answer.
async fn send(address: SocketAddr, route: &str, count: usize) -> anyhow::Result<Vec<Duration>> {
    let url = format!("http://{address}/{route}");
    let mut latencies = Vec::new();
    let mut pace = time::interval(GAP);
    for n in 1..=count {
        let draft = serde_json::to_string(&Draft {
            to: format!("{route}-{n}@example.com"),
            subject: format!("Welcome, reader {n}"),
            body: "Thank you for signing up.".to_owned(),
        })?;
        pace.tick().await;
        let start = Instant::now();
        let (status, text) = post_json(&url, draft).await?;
        if status != StatusCode::SERVICE_UNAVAILABLE {
            ensure!(status.is_success(), "POST /{route} got {status}: {}", text.trim_end());
            latencies.push(start.elapsed());
        }
    }
    Ok(latencies)
}

pub async fn post_json(url: &str, json: String) -> anyhow::Result<(StatusCode, String)> {
    ask(Request::post(url).header(CONTENT_TYPE, "application/json").body(json)?).await
}

/// Makes one request on a connection of its own, and returns the answer's status and text.
pub async fn ask(request: Request<String>) -> anyhow::Result<(StatusCode, String)> {
    let response = Client::builder(TokioExecutor::new()).build_http().request(request).await?;
    let status = response.status();
    let text = body::to_bytes(Body::new(response.into_body()), usize::MAX).await?;
    Ok((status, String::from_utf8(text.into())?))
}

fn print_latency(label: &str, mut latencies: Vec<Duration>) {
    latencies.sort();
    if let Some(&worst) = latencies.last() {
        let [median, worst] =
            [latencies[latencies.len() / 2], worst].map(|time| time.as_secs_f64() * 1e3);
        println!("{label:15}{median:9.2} ms{worst:9.2} ms");
    }
}
