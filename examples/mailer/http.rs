//! The routes, and the answer that each outcome gets.

use std::sync::Arc;

use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use ebbpool::SubmitErrorKind;
use lettre::Message;
use tokio::task;

use crate::exporter::Exporter;
use crate::mail::Draft;
use crate::outbox::Outbox;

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

async fn post_mail(State(outbox): State<Arc<Outbox>>, ValidMail(mail): ValidMail) -> Response {
    let reason = match outbox.post(mail) {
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
    ValidMail(mail): ValidMail,
) -> (StatusCode, String) {
    match task::spawn_blocking(move || outbox.send_inline(&mail)).await {
        Ok(Ok(())) => (StatusCode::OK, "sent\n".to_owned()),
        Ok(Err(error)) => (StatusCode::BAD_GATEWAY, format!("{error}\n")),
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{panic}\n")),
    }
}

/// A request that holds a mail fit to send. Any other gets a 400 that says why.
struct ValidMail(Message);

impl<S: Send + Sync> FromRequest<S> for ValidMail {
    type Rejection = (StatusCode, String);

    async fn from_request(request: Request, state: &S) -> Result<Self, Self::Rejection> {
        let bad_request = |reason: String| (StatusCode::BAD_REQUEST, reason + "\n");
        let Json(draft) = Json::<Draft>::from_request(request, state)
            .await
            .map_err(|rejection| bad_request(rejection.body_text()))?;
        let mail = draft.into_message().map_err(|error| bad_request(error.to_string()))?;
        Ok(Self(mail))
    }
}
