//! Plays the clients, and shows the threads as they grow and ebb. A real service needs none of this.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::ensure;
use axum::http::{Request, header::CONTENT_TYPE};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use mailer::outbox::Outbox;
use mailer::say;
use serde_json::json;
use tokio::time;

const MAILS: u64 = 48;
const GAP: Duration = Duration::from_millis(30);
/// After this the demo ends, even if mail or threads are left.
const LONGEST: Duration = Duration::from_secs(30);

pub async fn run(address: SocketAddr, outbox: &Outbox) -> anyhow::Result<()> {
    say!("\nsending 1 mail while the request waits, and then {MAILS} that are answered at once\n");
    let inline = post(address, "inline", 1).await?;
    let has_ebbed = |threads| threads == 0 && outbox.tally().accepted == MAILS;
    let watching = async { Ok(time::timeout(LONGEST, watch_until(outbox, has_ebbed)).await) };
    let (pooled, _) = tokio::try_join!(post(address, "mail", MAILS), watching)?;
    say!("\nthe slowest answer took {inline:.1?} with the wait, and {pooled:.1?} without");
    Ok(())
}

/// Posts mails to a route, and returns the longest wait for an answer.
async fn post(address: SocketAddr, route: &str, mails: u64) -> anyhow::Result<Duration> {
    let (client, mut longest) =
        (Client::builder(TokioExecutor::new()).build_http(), Duration::ZERO);
    for number in 1..=mails {
        let to = format!("{route}-{number}@example.com");
        let draft = json!({ "to": to, "subject": "Welcome", "body": "Thank you for signing up." });
        let request = Request::post(format!("http://{address}/{route}"))
            .header(CONTENT_TYPE, "application/json");
        let start = Instant::now();
        let response = client.request(request.body(draft.to_string())?).await?;
        longest = longest.max(start.elapsed());
        let status = response.status();
        let text = axum::body::to_bytes(axum::body::Body::new(response.into_body()), 1000).await?;
        ensure!(
            status.is_success(),
            "POST /{route} got {status}: {}",
            String::from_utf8_lossy(&text).trim_end()
        );
        time::sleep(GAP).await;
    }
    Ok(longest)
}

/// Prints a row whenever something has changed, until `done` says so of the number of threads.
pub async fn watch_until(outbox: &Outbox, done: impl Fn(usize) -> bool) {
    say!(
        "  time  threads (# busy, . idle)  queue                                delivered  refused"
    );
    let (start, mut shown) = (Instant::now(), String::new());
    loop {
        let (stats, tally) = (outbox.pool.stats(), outbox.tally());
        let threads = "#".repeat(stats.active) + &".".repeat(stats.threads - stats.active);
        let queue = "=".repeat(stats.queued);
        let row = format!(
            "{:2} {threads:21.21}  {:2} {queue:32.32}  {:9}  {:7}",
            stats.threads, stats.queued, tally.delivered, tally.refused
        );
        if row != shown {
            say!("{:5.1}s  {row}", start.elapsed().as_secs_f64());
            shown = row;
        }
        if done(stats.threads) {
            return;
        }
        time::sleep(Duration::from_millis(250)).await;
    }
}
