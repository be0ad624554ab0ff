//! The routes.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::{Response, Result};
use axum::routing::{get, post};
use ebbpool::SubmitErrorKind;
use lettre::message::Mailbox;
use mailer::outbox::Outbox;
use mailer::server::{answer, read_mail};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

/// In seconds. Without buckets the exporter makes summaries, which cannot be added across servers.
const BUCKETS: [f64; 10] = [0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

#[derive(Clone)]
pub struct App {
    pub outbox: Arc<Outbox>,
    pub from: Mailbox,
    pub metrics: PrometheusHandle,
}

/// Call it before the pool is built.
pub fn install_metrics() -> anyhow::Result<PrometheusHandle> {
    let metrics = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    let upkeep = metrics.clone();
    // The exporter keeps each timing until a scrape or an upkeep, and a scrape may never come.
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            upkeep.run_upkeep();
        }
    });
    Ok(metrics)
}

/// `/pool` shows who is being mailed, so a real service keeps it from the public.
pub fn routes(app: App, is_demo: bool) -> Router {
    let text = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    let routes = Router::new()
        .route("/mail", post(post_mail))
        .route(
            "/pool",
            get(async |State(app): State<App>| format!("{}\n", app.outbox.pool.snapshot())),
        )
        .route("/metrics", get(async |State(app): State<App>| (text, app.metrics.render())));
    if is_demo { routes.route("/inline", post(send_inline)) } else { routes }.with_state(app)
}

async fn post_mail(State(app): State<App>, request: Request) -> Result<Response> {
    let (_, message) = read_mail(request, &app.from).await?;
    Ok(answer(app.outbox.post(message).map_err(|refusal| match refusal {
        SubmitErrorKind::Full => "too much mail is waiting; try again shortly",
        SubmitErrorKind::Shutdown => "the service is shutting down",
        _ => "no thread could be started to send the mail",
    })))
}

/// For the demo to compare: the request waits for the mail server.
async fn send_inline(State(app): State<App>, request: Request) -> Result<&'static str> {
    let (_, message) = read_mail(request, &app.from).await?;
    let pool = app.outbox.pool.share();
    match pool.run(move || app.outbox.relay.send(&message)).await {
        Ok(Ok(())) => Ok("sent\n"),
        Ok(Err(failure)) => Err((StatusCode::BAD_GATEWAY, format!("{failure}\n")).into()),
        Err(refusal) => Err(answer(Err(&refusal.to_string())).into()),
    }
}
