//! Serves HTTP with limits on connections, which `axum::serve` does not have.
//!
//! A connection carries one request. So one time limit covers every way in which a client can
//! stall: in the headers, in the body, or in reading the answer. A limit never ends a handler,
//! since its client could not know whether the mail was accepted. So a handler that waits needs a
//! limit of its own.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Semaphore, watch};
use tokio::{io, time};

/// The pause after a failed accept, which most often means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How many connections may be open.
    pub connections: u32,
    /// How long a connection may stay open.
    pub time: Duration,
    /// How long it may stay open while another client waits for its place.
    pub time_when_full: Duration,
}

impl Default for Limits {
    /// Leaves half of the file descriptors for other uses, where a process may have only 256.
    fn default() -> Self {
        Self {
            connections: 128,
            time: Duration::from_secs(10),
            time_when_full: Duration::from_secs(1),
        }
    }
}

/// Serves until `stop` is ready, then waits for the open connections.
pub async fn serve(
    listener: TcpListener,
    routes: Router,
    limits: Limits,
    stop: impl Future<Output = ()>,
) {
    let places = Arc::new(Semaphore::new(limits.connections as usize));
    tokio::select! {
        () = pin!(stop) => {}
        () = accept(listener, routes, limits, &places) => {}
    }
    let _all = places.acquire_many(limits.connections).await;
}

async fn accept(listener: TcpListener, routes: Router, limits: Limits, places: &Arc<Semaphore>) {
    let is_full = watch::Sender::new(false);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        is_full.send_replace(places.available_permits() == 0);
        let place = Arc::clone(places).acquire_owned().await.expect("it is never closed");
        is_full.send_replace(false);

        let handling = Arc::new(Mutex::new(()));
        let layer = middleware::from_fn_with_state(Arc::clone(&handling), read_then_handle);
        let (routes, mut is_full) = (routes.clone().layer(layer), is_full.subscribe());
        tokio::spawn(async move {
            let must_make_room = async {
                time::sleep(limits.time_when_full).await;
                is_full.wait_for(|&is_full| is_full).await.is_ok()
            };
            let must_close = async {
                tokio::select! {
                    () = time::sleep(limits.time) => {}
                    true = must_make_room => {}
                }
                handling.lock().await
            };
            tokio::select! {
                // In this order, so that an answer that is ready is written.
                biased;
                () = answer(stream, routes) => {}
                _ = must_close => {}
            }
            drop(place);
        });
    }
}

/// Waits for the whole request, and only then holds `handling`, which keeps the connection open.
async fn read_then_handle(
    State(handling): State<Arc<Mutex<()>>>,
    request: Request,
    next: Next,
) -> axum::response::Result<Response> {
    let (head, body) = request.into_parts();
    // This has axum's limit on a body's size.
    let body = Bytes::from_request(Request::new(body), &())
        .await
        .map_err(|error| (error.status(), format!("{error}\n")))?;
    let _handling = handling.lock().await;
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

async fn answer(mut stream: TcpStream, routes: Router) {
    let served = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(routes))
        .await;
    if served.is_ok() {
        // Closing with input unread resets the connection, and the client might not see its 413.
        let _ = io::copy(&mut stream, &mut io::sink()).await;
    }
}
