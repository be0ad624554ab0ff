//! Signals and the limit on file descriptors, which need a process of their own.

use std::fs::File;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::{env, iter, process};

use mailin::response::INTERNAL_ERROR;

use super::*;
use crate::smtp::FailureKind;

/// Set only in the child process, to the address of the mail server.
const MAIL_SERVER: &str = "MAILER_TEST_MAIL_SERVER";

/// The calling test, run again in a process that may have 256 file descriptors.
struct Rerun {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Rerun {
    fn start(mail_server: SocketAddr) -> Self {
        let mut child = Command::new("sh")
            .args(["-c", r#"ulimit -n 256 && exec "$@""#, "sh"])
            .arg(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture", "--quiet"])
            .env(MAIL_SERVER, mail_server.to_string())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, output }
    }

    /// Reads up to a line that starts with `start`, and gives the rest of it.
    fn line_after(&mut self, start: &str) -> String {
        let rest = self.output.find_map(|line| line.unwrap().strip_prefix(start).map(String::from));
        rest.unwrap_or_else(|| panic!("the child ended without saying {start:?}"))
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Rerun {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn be_the_mailer_if_child() {
    if let Ok(smtp) = env::var(MAIL_SERVER) {
        let args = ["mailer", "--serve", "--listen=127.0.0.1:0", "--timeout=60", "--smtp", &smtp];
        let code = crate::run(&Options::parse_from(args)).unwrap();
        process::exit(if code == ExitCode::SUCCESS { 0 } else { 1 });
    }
}

fn post(address: &str) -> StatusCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(burst::post_json(&format!("http://{address}/mail"), hello())).unwrap().0
}

#[test]
fn sigterm_and_ctrl_c_finish_the_accepted_mail_and_its_retries() {
    be_the_mailer_if_child();
    for signal in ["TERM", "INT"] {
        let (reply, replies) = mpsc::channel();
        let replies = Arc::new(Mutex::new(replies));
        let mail_server = local_smtp::start(move |_| replies.lock().unwrap().recv().unwrap());
        let mut mailer = Rerun::start(mail_server.unwrap());
        assert_eq!(post(&mailer.line_after("listening on http://")), StatusCode::ACCEPTED);

        mailer.signal(signal);
        mailer.line_after("shutting down");
        reply.send(INTERNAL_ERROR).unwrap();
        reply.send(OK).unwrap();
        assert_eq!(mailer.line_after("accepted "), "1, delivered 1, refused 0");
        assert!(mailer.child.wait().unwrap().success());
    }
}

#[test]
fn a_shutdown_sends_on_every_thread_that_the_pool_may_have() {
    be_the_mailer_if_child();
    const MAX_THREADS: usize = 16;
    let (all_at_once, (passed, passes)) = (Arc::new(Barrier::new(MAX_THREADS)), mpsc::channel());
    let mail_server = local_smtp::start(move |_| {
        all_at_once.wait();
        let _ = passed.send(());
        OK
    });
    let mut mailer = Rerun::start(mail_server.unwrap());
    let address = mailer.line_after("listening on http://");
    for _ in 0..MAX_THREADS {
        assert_eq!(post(&address), StatusCode::ACCEPTED);
    }
    mailer.signal("TERM");
    passes.recv_timeout(PATIENT / 2).expect("the pool did not grow");
    assert_eq!(mailer.line_after("accepted "), "16, delivered 16, refused 0");
}

#[test]
#[cfg_attr(
    target_os = "macos",
    ignore = "the test itself needs more than the default 256 descriptors"
)]
fn more_stalled_clients_than_descriptors_lock_nobody_out() {
    be_the_mailer_if_child();
    let mut mailer = Rerun::start(local_smtp::start(|_| OK).unwrap());
    let address = mailer.line_after("listening on http://");
    let stall = |request: &&str| {
        let mut client = TcpStream::connect(&address).ok()?;
        client.write_all(request.as_bytes()).ok()?;
        Some(client)
    };
    let stalled: Vec<_> = clients::HALF_SENT.iter().cycle().take(270).filter_map(stall).collect();
    assert_eq!(stalled.len(), 270);
    assert_eq!(post(&address), StatusCode::ACCEPTED);
    drop(stalled);
    mailer.signal("TERM");
    assert_eq!(mailer.line_after("accepted "), "1, delivered 1, refused 0");
}

#[test]
fn having_no_descriptor_is_a_transient_failure() {
    let Ok(smtp) = env::var(MAIL_SERVER) else {
        let mut rerun = Rerun::start(local_smtp::start(|_| OK).unwrap());
        rerun.line_after("test result: ok. 1 passed");
        return;
    };
    let (relay, message) = (Relay::new(smtp.parse().unwrap(), PATIENT), retries::message());
    let all: Vec<_> = iter::from_fn(|| File::open("/dev/null").ok()).collect();
    assert_eq!(relay.send(&message).unwrap_err().kind, FailureKind::Transient);
    drop(all);
    relay.send(&message).unwrap();
}
