//! A running mailer, and a mail server that follows a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use temp_dir::TempDir;

pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(40), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(process: &Child, name: &str) {
    assert!(
        Command::new("kill").args([name, &process.id().to_string()]).status().unwrap().success()
    );
}

pub struct Mailer {
    pub process: Child,
    pub folder: TempDir,
}

impl Mailer {
    pub fn start(set_up: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let log = fs::File::create(folder.child("log")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mailer"));
        command.current_dir(folder.path()).env_remove("MAILER_SMTP").env_remove("MAILER_FROM");
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self { process: set_up(&mut command).spawn().unwrap(), folder }
    }

    pub fn serving(smtp: &str) -> Self {
        Self::start(|command| command.args(SERVE).args(["--smtp", smtp]))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.child("log")).unwrap()
    }

    pub fn until_it_says(&self, text: &str) {
        until(&format!("it says {text:?}"), || self.log().contains(text));
    }

    pub fn connect(&self) -> TcpStream {
        self.until_it_says("threads (#");
        let log = self.log();
        TcpStream::connect(
            log.lines().find_map(|line| line.strip_prefix("listening on http://")).unwrap(),
        )
        .unwrap()
    }

    /// The requests are written by hand, so that a test can break them. It returns the whole answer.
    pub fn ask(&self, route: &str, content_type: &str, body: &str) -> String {
        let (mut stream, mut answer, length) = (self.connect(), String::new(), body.len());
        let head =
            format!("{route} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {length}");
        // It may answer and close before it has read all.
        _ = stream
            .write_all(format!("{head}\r\nContent-Type: {content_type}\r\n\r\n{body}").as_bytes());
        _ = stream.read_to_string(&mut answer);
        answer
    }

    pub fn post(&self, to: &str, subject: &str, body: &str) -> String {
        let draft = serde_json::json!({ "to": to, "subject": subject, "body": body });
        self.ask("POST /mail", "application/json", &draft.to_string())
    }

    pub fn accepts(&self, to: &str) -> bool {
        self.post(to, "Hello", "Hello.").starts_with("HTTP/1.1 202")
    }

    pub fn succeeds(&mut self) -> bool {
        until("it has ended", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().success()
    }

    pub fn stops_with_success(&mut self) -> bool {
        signal(&self.process, "-TERM");
        self.succeeds()
    }

    pub fn saved(&self) -> Vec<String> {
        let files = fs::read_dir(self.folder.child("unsent-mail")).unwrap();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}

pub const SERVE: [&str; 3] = ["--serve", "--listen", "127.0.0.1:0"];

impl Drop for Mailer {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
        if thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}

pub type Inbox = Arc<Mutex<Vec<String>>>;

/// Returns its address and the mail that it has accepted.
///
/// `script` sees "greeting", each command, and each whole mail. It gives a reply to send in place of the usual one.
pub fn mail_server(
    script: impl Fn(&str) -> Option<&'static str> + Send + Sync + 'static,
) -> (String, Inbox) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, inbox, script) =
        (listener.local_addr().unwrap(), Inbox::default(), Arc::new(script));
    let accepted = Arc::clone(&inbox);
    let converse = move |mut stream: &TcpStream| {
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        let mut reply = |to: &str, usual| {
            let reply = script(to).unwrap_or(usual);
            stream.write_all(format!("{reply}\r\n").as_bytes()).is_ok() && reply == usual
        };
        reply("greeting", "220 ready");
        while let Some(command) = lines.next() {
            if reply(&command, if command == "DATA" { "354 go on" } else { "250 ok" })
                && command == "DATA"
            {
                let mail =
                    lines.by_ref().take_while(|line| line != ".").collect::<Vec<_>>().join("\n");
                if reply(&mail, "250 ok") {
                    accepted.lock().unwrap().push(mail);
                }
            }
        }
    };
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let converse = converse.clone();
            thread::spawn(move || converse(&stream));
        }
    });
    (address.to_string(), inbox)
}
