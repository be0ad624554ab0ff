//! The service of `main.rs` on tokio's `spawn_blocking`, for comparison. It passes the same tests.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use clap::Parser;
use rusqlite::{Connection, OpenFlags};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::timeout;

#[derive(Parser)]
struct Options {
    /// A database with a table `users (id, name)`
    #[arg(long)]
    database: PathBuf,
    #[arg(long, default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
    /// How many queries run at once
    #[arg(long, default_value_t = 4)]
    threads: u32,
    /// How many more may wait
    #[arg(long, default_value_t = 256)]
    queue: usize,
    /// How long a request may take, its wait in the queue included
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u64).range(..=i32::MAX as u64))]
    deadline_ms: u64,
    /// How long the shutdown may take
    #[arg(long, default_value_t = 5000)]
    shutdown_ms: u64,
    /// Tokio's limit for the whole runtime, which `tokio::fs` and name look-ups share
    #[arg(long, default_value_t = 512)]
    max_blocking_threads: usize,
}

struct App {
    options: Options,
    /// A permit for each query that is running or waiting.
    accepted: Arc<Semaphore>,
    /// A permit for each query that is running.
    running: Arc<Semaphore>,
    /// Tokio chooses the thread, so the connections are shared between threads.
    idle_connections: Mutex<Vec<Connection>>,
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl App {
    fn deadline(&self) -> Duration {
        Duration::from_millis(self.options.deadline_ms)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
        let conn = Connection::open_with_flags(&self.options.database, flags)?;
        conn.busy_timeout(self.deadline())?;
        Ok(conn)
    }

    fn with_connection(
        &self,
        cancelled: Arc<AtomicBool>,
        query: impl FnOnce(&mut Connection) -> rusqlite::Result<String>,
    ) -> rusqlite::Result<String> {
        let idle = self.idle_connections.lock().unwrap().pop();
        let mut conn = idle.map_or_else(|| self.connect(), Ok)?;
        conn.progress_handler(1000, Some(move || cancelled.load(Relaxed)))?;
        let result = query(&mut conn);
        self.idle_connections.lock().unwrap().push(conn);
        result
    }

    /// Runs `query` on a blocking thread, and turns its result into a response.
    async fn answer<F>(self: Arc<Self>, query: F) -> Response
    where
        F: FnOnce(&mut Connection) -> rusqlite::Result<String> + Send + 'static,
    {
        let Ok(accepted) = Arc::clone(&self.accepted).try_acquire_owned() else {
            return (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")]).into_response();
        };
        let deadline = self.deadline();
        let run = async move {
            let running = Arc::clone(&self.running).acquire_owned().await.expect("never closed");
            let cancelled = Arc::new(AtomicBool::new(false));
            let _cancel = SetOnDrop(Arc::clone(&cancelled));
            tokio::task::spawn_blocking(move || {
                // The closure holds the permits, since it can outlive the request.
                let _permits = (accepted, running);
                self.with_connection(cancelled, query)
            })
            .await
        };
        match timeout(deadline, run).await {
            Ok(Ok(Ok(text))) => text.into_response(),
            Ok(Ok(Err(rusqlite::Error::QueryReturnedNoRows))) => {
                StatusCode::NOT_FOUND.into_response()
            }
            Ok(Ok(Err(error))) => internal_error(error),
            Ok(Err(error)) => internal_error(error),
            Err(_) => StatusCode::GATEWAY_TIMEOUT.into_response(),
        }
    }
}

fn internal_error(error: impl std::error::Error) -> Response {
    eprintln!("a request failed: {error}");
    StatusCode::INTERNAL_SERVER_ERROR.into_response()
}

async fn user(State(app): State<Arc<App>>, Path(id): Path<i64>) -> Response {
    let sql = "SELECT name FROM users WHERE id = ?";
    app.answer(move |conn| conn.prepare_cached(sql)?.query_row([id], |row| row.get(0))).await
}

async fn count(State(app): State<Arc<App>>, Path(text): Path<String>) -> Response {
    let sql = "SELECT CAST(count(*) AS TEXT) FROM users WHERE instr(name, ?)";
    app.answer(move |conn| conn.prepare_cached(sql)?.query_row([text], |row| row.get(0))).await
}

async fn load(State(app): State<Arc<App>>) -> String {
    let threads = app.options.threads as usize;
    let running = threads - app.running.available_permits();
    let accepted = threads + app.options.queue - app.accepted.available_permits();
    format!("{running} running, {} queued", accepted.saturating_sub(running))
}

async fn serve(options: Options) -> anyhow::Result<()> {
    let Options { listen, threads, queue, shutdown_ms, .. } = options;
    let app = Arc::new(App {
        options,
        accepted: Arc::new(Semaphore::new(threads as usize + queue)),
        running: Arc::new(Semaphore::new(threads as usize)),
        idle_connections: Mutex::default(),
    });
    let routes = Router::new()
        .route("/users/{id}", get(user))
        .route("/count/{text}", get(count))
        .route("/load", get(load))
        .with_state(Arc::clone(&app));

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let listener = tokio::net::TcpListener::bind(listen).await?;
    println!("listening on http://{}", listener.local_addr()?);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server = axum::serve(listener, routes).with_graceful_shutdown(async {
        let _ = stopped.await;
    });
    let server = tokio::spawn(server.into_future());

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    println!("shutting down");
    drop(stop);
    let limit = Duration::from_millis(shutdown_ms);
    let finished = async {
        let _ = server.await;
        app.running.acquire_many(threads).await
    };
    if timeout(limit, finished).await.is_err() {
        let running = threads as usize - app.running.available_permits();
        anyhow::ensure!(
            running == 0,
            "the queries did not end within {limit:?}: {running} running"
        );
    }
    Ok(())
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(options.max_blocking_threads)
        .build()?;
    let result = runtime.block_on(serve(options));
    // Dropping the runtime would wait for a stuck query.
    runtime.shutdown_background();
    result
}
