//! An HTTP service over SQLite, with a connection for each worker.
//!
//! It answers 503 when it is full and 504 at a request's deadline. It interrupts a query that nobody
//! waits for, and it ends within a limit after SIGTERM or Ctrl-C.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use clap::Parser;
use ebbpool::{OnFull, Pool, Queue, RunErrorKind, SharedPool, WorkerLocal};
use rusqlite::{Connection, OpenFlags};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;

const SAMPLE: &str = "
    CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT 10000)
    INSERT INTO users SELECT id, 'user ' || id FROM ids;";

#[derive(Parser)]
struct Options {
    /// A database with a table `users (id, name)` [default: a temporary sample]
    #[arg(long)]
    database: Option<PathBuf>,
    #[arg(long, default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
    /// How many queries run at once
    #[arg(long, default_value_t = 4)]
    threads: usize,
    /// How many more may wait
    #[arg(long, default_value_t = 256)]
    queue: usize,
    /// How long a request may take, its wait in the queue included
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u64).range(..=i32::MAX as u64))]
    deadline_ms: u64,
    /// How long the shutdown may take
    #[arg(long, default_value_t = 5000)]
    shutdown_ms: u64,
}

#[derive(Clone)]
struct App {
    pool: SharedPool,
    db: WorkerLocal<Connection, rusqlite::Error>,
    deadline: Duration,
}

fn connect(path: &std::path::Path, deadline: Duration) -> rusqlite::Result<Connection> {
    let mut conn = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // A wait for a lock cannot be interrupted, so it needs a limit of its own.
    conn.busy_timeout(deadline)?;
    // SQLite asks, every 1,000 steps, whether the task on this thread was cancelled. Calling
    // `interrupt` from `on_cancel` is not enough: SQLite ignores it if no query has started yet.
    conn.progress_handler(1000, Some(ebbpool::is_cancelled))?;
    Ok(conn)
}

impl App {
    /// Runs `query` on a worker, and turns its result into a response.
    async fn answer<F>(self, query: F) -> Response
    where
        F: FnOnce(&mut Connection) -> rusqlite::Result<String> + Send + 'static,
    {
        let Self { pool, db, deadline } = self;
        // Dropping the future of `run` cancels the task. `timeout` drops it at the deadline, and
        // axum drops it when the client leaves.
        match timeout(deadline, pool.run(move || db.with(query))).await {
            Ok(Ok(Ok(text))) => text.into_response(),
            Ok(Ok(Err(rusqlite::Error::QueryReturnedNoRows))) => {
                StatusCode::NOT_FOUND.into_response()
            }
            Ok(Ok(Err(error))) => internal_error(error),
            Ok(Err(error)) => match error.kind() {
                RunErrorKind::Full | RunErrorKind::Shutdown => {
                    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")]).into_response()
                }
                _ => internal_error(error),
            },
            Err(_) => StatusCode::GATEWAY_TIMEOUT.into_response(),
        }
    }
}

fn internal_error(error: impl std::error::Error) -> Response {
    eprintln!("a request failed: {error}");
    StatusCode::INTERNAL_SERVER_ERROR.into_response()
}

async fn user(State(app): State<App>, Path(id): Path<i64>) -> Response {
    let sql = "SELECT name FROM users WHERE id = ?";
    app.answer(move |conn| conn.prepare_cached(sql)?.query_row([id], |row| row.get(0))).await
}

async fn count(State(app): State<App>, Path(text): Path<String>) -> Response {
    let sql = "SELECT CAST(count(*) AS TEXT) FROM users WHERE instr(name, ?)";
    app.answer(move |conn| conn.prepare_cached(sql)?.query_row([text], |row| row.get(0))).await
}

async fn load(State(app): State<App>) -> String {
    let stats = app.pool.stats();
    format!("{} running, {} queued", stats.active, stats.queued)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let sample_dir;
    let path = match options.database {
        Some(path) => path,
        None => {
            sample_dir = tempfile::tempdir()?;
            let path = sample_dir.path().join("sample.db");
            Connection::open(&path)?.execute_batch(SAMPLE)?;
            path
        }
    };

    let pool = Pool::fixed(options.threads)
        .queue(Queue::Bounded(options.queue))
        .on_full(OnFull::Reject)
        .build()?;
    let deadline = Duration::from_millis(options.deadline_ms);
    let db = WorkerLocal::new(move || connect(&path, deadline));
    let routes = Router::new()
        .route("/users/{id}", get(user))
        .route("/count/{text}", get(count))
        .route("/load", get(load))
        .with_state(App { pool: pool.share(), db, deadline });

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let listener = tokio::net::TcpListener::bind(options.listen).await?;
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
    // The pool finishes the accepted queries while the server sends their answers.
    drop(stop);
    let limit = Duration::from_millis(options.shutdown_ms);
    let (closed, _) = tokio::join!(pool.close_async(limit), timeout(limit, server));
    Ok(closed?)
}
