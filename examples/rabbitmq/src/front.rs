//! The web front: it answers 202 only for mail that the broker has confirmed.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{Response, Result};
use axum::routing::post;
use lettre::message::Mailbox;
use mailer::server;

use crate::broker::Broker;
use crate::publisher::Publisher;

/// Serves `POST /mail` until Ctrl-C or SIGTERM.
pub async fn run(broker: Broker, listen: &str, from: Mailbox) -> anyhow::Result<()> {
    let stop = server::catch_stop()?;
    let state = Arc::new((Publisher::new(broker), from));
    let routes = Router::new().route("/mail", post(post_mail)).with_state(state);
    Ok(server::serve(server::listen(listen)?, routes, stop).await?)
}

async fn post_mail(
    State(state): State<Arc<(Publisher, Mailbox)>>,
    request: Request,
) -> Result<Response> {
    let (publisher, from) = &*state;
    let (mail, _) = server::read_mail(request, from).await?;
    let body = serde_json::to_vec(&mail).expect("a mail holds only strings");
    Ok(server::answer(publisher.publish(&body).await.map_err(|error| {
        eprintln!("warning: {} is not confirmed: {error}", mail.id);
        "the broker did not confirm the mail; try again shortly"
    })))
}
