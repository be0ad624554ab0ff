//! Serves HTTP, with limits on slow and large requests, until a signal comes.

use std::io;
use std::net::TcpListener;
use std::time::Duration;

use anyhow::Context;
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use axum_server::Handle;
use hyper_util::rt::TokioTimer;
use lettre::{Message, message::Mailbox};

use crate::mail::Mail;
use crate::say;

/// How long a client may take over its headers, and again over its body. axum limits a body to 2 MiB.
const READ_LIMIT: Duration = Duration::from_secs(10);
/// How long an open connection may hold up the exit.
const GRACE: Duration = Duration::from_millis(500);

pub fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).with_context(|| {
        format!("cannot listen on {address} (--listen takes another HOST:PORT)")
    })?;
    listener.set_nonblocking(true)?;
    say!("listening on http://{}", listener.local_addr()?);
    Ok(listener)
}

/// Serves until `until` is ready, and gives its output.
pub async fn serve<T>(
    listener: TcpListener,
    routes: Router,
    until: impl Future<Output = T>,
) -> io::Result<T> {
    let handle = Handle::new();
    let mut server = axum_server::from_tcp(listener)?.http1_only().handle(handle.clone());
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(READ_LIMIT);
    let server = tokio::spawn(server.serve(routes.into_make_service()));
    let output = until.await;
    handle.graceful_shutdown(Some(GRACE));
    server.await?.map(|()| output)
}

/// Reads a mail from a request, or gives the answer that tells the client what is wrong with it.
pub async fn read_mail(
    request: Request,
    from: &Mailbox,
) -> Result<(Mail, Message), (StatusCode, String)> {
    // A reason may quote the request, so it is cut short.
    let refuse = |status, reason: String| (status, format!("{reason:.300}\n"));
    let read = tokio::time::timeout(READ_LIMIT, Json::from_request(request, &())).await;
    let read =
        read.map_err(|_| refuse(StatusCode::REQUEST_TIMEOUT, "the body came too slowly".into()))?;
    let Json(draft) = read.map_err(|rejection| match rejection.status() {
        StatusCode::UNPROCESSABLE_ENTITY => refuse(StatusCode::BAD_REQUEST, rejection.body_text()),
        status => refuse(status, rejection.body_text()),
    })?;
    let mail = Mail::new(draft, from);
    let message = mail
        .to_message(from)
        .map_err(|error| refuse(StatusCode::BAD_REQUEST, error.to_string()))?;
    Ok((mail, message))
}

/// 202, or 503 with the reason.
pub fn answer(accepted: Result<(), &str>) -> Response {
    match accepted {
        Ok(()) => (StatusCode::ACCEPTED, "accepted\n").into_response(),
        Err(reason) => {
            (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], format!("{reason}\n"))
                .into_response()
        }
    }
}

/// Catches Ctrl-C and SIGTERM from this call on. The future is ready once either has come.
#[cfg(unix)]
pub fn catch_stop() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Catches Ctrl-C from this call on. The future is ready once it has come.
#[cfg(windows)]
pub fn catch_stop() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
