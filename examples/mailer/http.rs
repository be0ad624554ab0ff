//! The routes, and the answer that each outcome gets.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use ebbpool::SubmitErrorKind;
use tokio::task;

use crate::exporter::Exporter;
use crate::outbox::Outbox;
use crate::request::ValidMail;

/// `/pool` shows who is being mailed, so a real service keeps it from the public.
pub fn routes(exporter: Exporter) -> Router<Arc<Outbox>> {
    Router::new()
        .route("/mail", post(post_mail))
        .route("/pool", get(show_pool))
        .route("/metrics", exporter.route())
}

/// The way without a pool, for the burst to compare: the request waits for the mail server.
pub fn inline_route() -> Router<Arc<Outbox>> {
    Router::new().route("/inline", post(send_inline))
}

async fn post_mail(
    State(outbox): State<Arc<Outbox>>,
    ValidMail(mail, message): ValidMail,
) -> Response {
    // The name shows in `GET /pool`, and in every warning and error about this mail.
    let reason = match outbox.post(format!("mail to {}", mail.draft.to), message) {
        Ok(()) => return (StatusCode::ACCEPTED, "accepted\n").into_response(),
        Err(SubmitErrorKind::Full) => "too much mail is waiting; try again shortly\n",
        Err(SubmitErrorKind::Shutdown) => "the service is shutting down\n",
        Err(_) => "no thread could be started to send the mail\n",
    };
    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], reason).into_response()
}

async fn show_pool(State(outbox): State<Arc<Outbox>>) -> String {
    format!("{}\n", outbox.pool().snapshot())
}

async fn send_inline(
    State(outbox): State<Arc<Outbox>>,
    ValidMail(_, message): ValidMail,
) -> (StatusCode, String) {
    match task::spawn_blocking(move || outbox.send_inline(&message)).await {
        Ok(Ok(())) => (StatusCode::OK, "sent\n".to_owned()),
        Ok(Err(error)) => (StatusCode::BAD_GATEWAY, format!("{error}\n")),
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{panic}\n")),
    }
}
