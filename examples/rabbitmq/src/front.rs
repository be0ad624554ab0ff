//! The web front: it answers 202 only for mail that the broker has confirmed.

use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use tokio::net::TcpListener;

use crate::broker::Broker;
use crate::publisher::Publisher;
use crate::request::ValidMail;
use crate::server::{self, Limits};
use crate::signals;

/// Serves `POST /mail` until Ctrl-C or SIGTERM.
pub async fn run(broker: Broker, listen: &str) -> anyhow::Result<()> {
    let stop = signals::catch_stop()?;
    let listener =
        TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
    println!("listening on http://{}", listener.local_addr()?);
    let routes =
        Router::new().route("/mail", post(post_mail)).with_state(Arc::new(Publisher::new(broker)));
    server::serve(listener, routes, Limits::default(), stop).await;
    Ok(())
}

async fn post_mail(
    State(publisher): State<Arc<Publisher>>,
    ValidMail(mail, _): ValidMail,
) -> Response {
    let body = serde_json::to_vec(&mail).expect("a mail holds only strings");
    match publisher.publish(&body).await {
        Ok(()) => (StatusCode::ACCEPTED, "accepted\n").into_response(),
        Err(error) => {
            eprintln!("warning: {} is not confirmed: {error}", mail.id);
            let reason = "the broker did not confirm the mail; try again shortly\n";
            (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], reason).into_response()
        }
    }
}
