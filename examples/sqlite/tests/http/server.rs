//! Starts a service as a child process, and talks to it as a client does.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

/// How long something that must happen may take on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(30);
const HOUR_MS: &str = "3600000";

#[track_caller]
fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

pub struct Server {
    process: Child,
    address: String,
}

impl Server {
    /// Unless `options` say otherwise, it has one thread, and no time limit that a test could reach.
    pub fn start(binary: &str, database: Option<&Path>, options: &[&str]) -> Self {
        println!("starting {binary}");
        let mut command = Command::new(binary);
        command.args(["--listen", "127.0.0.1:0"]).args(options);
        if let Some(path) = database {
            command.arg("--database").arg(path);
        }
        for default in [["--threads", "1"], ["--deadline-ms", HOUR_MS], ["--shutdown-ms", HOUR_MS]]
        {
            if !options.contains(&default[0]) {
                command.args(default);
            }
        }
        let process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut server = Self { process, address: String::new() };
        let mut line = String::new();
        BufReader::new(server.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim().strip_prefix("listening on http://");
        server.address = address.expect("the service did not start").to_owned();
        server
    }

    pub fn send(&self, path: &str) -> Request {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let text = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
        socket.write_all(text.as_bytes()).unwrap();
        Request(socket)
    }

    pub fn get(&self, path: &str) -> Response {
        self.send(path).response()
    }

    #[track_caller]
    pub fn wait_for_load(&self, running: usize, queued: usize) {
        let load = format!("{running} running, {queued} queued");
        until(&load, || self.get("/load").body == load);
    }

    /// Sends SIGTERM, and returns when the service says that it is shutting down.
    pub fn terminate(&mut self) {
        let pid = rustix::process::Pid::from_child(&self.process);
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        let mut line = String::new();
        BufReader::new(self.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "shutting down\n");
    }

    /// Waits for the process to end, and gives its status and its standard error.
    #[track_caller]
    pub fn exit(mut self) -> (ExitStatus, String) {
        until("the process ends", || self.process.try_wait().unwrap().is_some());
        let errors = io::read_to_string(self.process.stderr.take().unwrap()).unwrap();
        (self.process.wait().unwrap(), errors)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// A request that has been sent. Dropping it closes the connection.
pub struct Request(TcpStream);

impl Request {
    pub fn response(self) -> Response {
        let text = io::read_to_string(self.0).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("no response came");
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Response { status, head: head.to_owned(), body: body.to_owned() }
    }

    /// Leaves, and returns when the service has closed its side too.
    pub fn hang_up(mut self) {
        self.0.shutdown(Shutdown::Write).unwrap();
        assert_eq!(self.0.read(&mut [0]).unwrap(), 0, "the service answered");
    }
}

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn assert_ok(&self, body: &str) {
        assert_eq!((self.status, self.body.as_str()), (200, body));
    }
}
