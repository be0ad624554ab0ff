//! Tests both services from outside, over HTTP. The database alone makes a query slow or stuck.

mod server;

use std::path::PathBuf;
use std::thread;

use rusqlite::Connection;
use server::Server;

const EBBPOOL: &str = env!("CARGO_BIN_EXE_ebbpool-sqlite");
const SERVICES: [&str; 2] = [EBBPOOL, env!("CARGO_BIN_EXE_spawn-blocking")];

/// No row has this id, so the query runs until it is interrupted.
const ENDLESS: &str = "/users/0";

/// A database whose `users` is an endless view. Finding user N takes N steps.
struct Database {
    path: PathBuf,
    _dir: tempfile::TempDir,
}

impl Database {
    fn missing() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { path: dir.path().join("users.db"), _dir: dir }
    }

    fn new() -> Self {
        let database = Self::missing();
        database.create();
        database
    }

    fn create(&self) {
        let sql = "CREATE VIEW users AS
            WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids)
            SELECT id, 'user ' || id AS name FROM ids";
        Connection::open(&self.path).unwrap().execute_batch(sql).unwrap();
    }

    /// Until the result is dropped, a new connection waits before its first query, and does not see
    /// a cancel.
    fn lock(&self) -> Connection {
        let conn = Connection::open(&self.path).unwrap();
        conn.execute_batch("BEGIN EXCLUSIVE").unwrap();
        conn
    }

    fn serve(&self, binary: &str, options: &[&str]) -> Server {
        Server::start(binary, Some(&self.path), options)
    }
}

/// Makes a query that is long enough for SQLite to look for a cancel many times.
#[track_caller]
fn assert_serves(server: &Server) {
    server.get("/users/5000").assert_ok("user 5000");
}

#[test]
fn it_serves_a_sample_when_given_no_database() {
    let mut server = Server::start(EBBPOOL, None, &[]);
    server.get("/users/7").assert_ok("user 7");
    server.get("/count/999").assert_ok("19");
    assert_eq!(server.get("/users/10001").status, 404);
    server.terminate();
    assert!(server.exit().0.success());
}

#[test]
fn a_connection_that_fails_to_open_is_tried_again() {
    for binary in SERVICES {
        let database = Database::missing();
        let server = database.serve(binary, &[]);
        assert_eq!(server.get("/users/1").status, 500);
        assert_eq!(server.get("/users/1").status, 500);
        database.create();
        assert_serves(&server);

        // Only a connection that was kept can still read the file.
        std::fs::remove_file(&database.path).unwrap();
        assert_serves(&server);
    }
}

#[test]
fn a_full_service_answers_503_and_finishes_what_it_accepted() {
    for binary in SERVICES {
        let database = Database::new();
        let server = database.serve(binary, &["--threads", "2", "--queue", "3"]);
        let lock = database.lock();
        let accepted = [1, 2, 3, 4, 5].map(|id| (id, server.send(&format!("/users/{id}"))));
        server.wait_for_load(2, 3);

        let refused = server.get("/users/6");
        assert_eq!(refused.status, 503);
        assert!(refused.head.lines().any(|line| line == "retry-after: 1"), "{}", refused.head);

        drop(lock);
        for (id, request) in accepted {
            request.response().assert_ok(&format!("user {id}"));
        }
        assert_serves(&server);
    }
}

#[test]
fn at_the_deadline_it_answers_504_and_interrupts_the_query() {
    for binary in SERVICES {
        let database = Database::new();
        let server = database.serve(binary, &["--deadline-ms", "200"]);
        for request in [ENDLESS; 3].map(|path| server.send(path)) {
            assert_eq!(request.response().status, 504);
        }
        server.wait_for_load(0, 0);
    }
}

#[test]
fn a_client_that_hangs_up_interrupts_its_own_query_only() {
    for binary in SERVICES {
        let database = Database::new();
        let server = database.serve(binary, &["--threads", "2"]);
        let [leaving, staying] = [ENDLESS; 2].map(|path| server.send(path));
        server.wait_for_load(2, 0);
        let next = server.send("/users/5000");
        server.wait_for_load(2, 1);

        leaving.hang_up();
        next.response().assert_ok("user 5000");
        server.wait_for_load(1, 0);
        staying.hang_up();
        server.wait_for_load(0, 0);
    }
}

#[test]
fn a_client_that_hangs_up_in_the_queue_frees_its_place() {
    for binary in SERVICES {
        let database = Database::new();
        let server = database.serve(binary, &["--queue", "1"]);
        let lock = database.lock();
        let first = server.send("/users/5000");
        server.wait_for_load(1, 0);
        let leaving = server.send(ENDLESS);
        server.wait_for_load(1, 1);

        leaving.hang_up();
        server.wait_for_load(1, 0);
        let next = server.send("/users/6000");
        server.wait_for_load(1, 1);
        drop(lock);
        first.response().assert_ok("user 5000");
        next.response().assert_ok("user 6000");
    }
}

#[test]
fn a_hang_up_after_the_task_starts_and_before_its_query_does_is_not_lost() {
    for binary in SERVICES {
        let database = Database::new();
        let server = database.serve(binary, &[]);
        let lock = database.lock();
        let leaving = server.send(ENDLESS);
        server.wait_for_load(1, 0);
        leaving.hang_up();
        drop(lock);
        assert_serves(&server);
    }
}

#[test]
fn hang_ups_at_any_moment_never_interrupt_another_request() {
    for binary in SERVICES {
        let database = Database::new();
        let server = database.serve(binary, &["--threads", "2", "--queue", "1000"]);
        let client = || {
            for round in 0..100 {
                // The short query may end just as its client leaves.
                let leaving = server.send(if round % 2 == 0 { ENDLESS } else { "/users/500" });
                let staying = server.send("/users/5000");
                // Round trips vary how far the query has come.
                for _ in 0..round % 5 {
                    server.get("/load");
                }
                drop(leaving);
                staying.response().assert_ok("user 5000");
            }
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(client);
            }
        });
        server.wait_for_load(0, 0);
    }
}

#[test]
fn sigterm_lets_the_accepted_requests_finish() {
    for binary in SERVICES {
        let database = Database::new();
        let mut server = database.serve(binary, &[]);
        let lock = database.lock();
        let accepted = ["/users/5000"; 2].map(|path| server.send(path));
        server.wait_for_load(1, 1);

        server.terminate();
        drop(lock);
        for request in accepted {
            request.response().assert_ok("user 5000");
        }
        let (status, errors) = server.exit();
        assert!(status.success(), "{status}: {errors}");
    }
}

#[test]
fn a_stuck_query_does_not_keep_the_process_after_sigterm() {
    for binary in SERVICES {
        let database = Database::new();
        let mut server = database.serve(binary, &["--shutdown-ms", "100"]);
        let _lock = database.lock();
        let _waiting = ["/users/1"; 2].map(|path| server.send(path));
        server.wait_for_load(1, 1);

        server.terminate();
        let (status, errors) = server.exit();
        assert_eq!(status.code(), Some(1));
        assert!(errors.contains("did not end within 100ms: 1 running"), "{errors}");
    }
}

#[test]
fn a_deadline_that_sqlite_cannot_take_is_an_error_that_names_the_flag() {
    for service in SERVICES {
        let arguments = ["--listen", "127.0.0.1:0", "--deadline-ms", "2147483648"];
        let output = std::process::Command::new(service).args(arguments).output().unwrap();
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains("--deadline-ms"));
    }
}
