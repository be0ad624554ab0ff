//! The JDK's pools. Each has a JVM of its own, which runs `java/Bench.java` and answers a line of
//! request with a line of numbers.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub const ARRAY: &str = "jdk-array";
pub const LINKED: &str = "jdk-linked";
pub const FORK_JOIN: &str = "jdk-forkjoin";
pub const GENERAL: [&str; 3] = [ARRAY, LINKED, FORK_JOIN];

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/java/Bench.java");
/// The collector with the best throughput, on a heap that neither grows nor faults pages in.
const OPTIONS: [&str; 4] = ["-XX:+UseParallelGC", "-Xms768m", "-Xmx768m", "-XX:+AlwaysPreTouch"];
const WARM_UP: Duration = Duration::from_millis(400);

/// The first line of `java --version`, if there is a `java`.
pub fn version() -> Option<String> {
    let output = Command::new("java").arg("--version").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    text.lines().next().map(str::to_owned)
}

/// The JVMs that are waiting for a request, by contender.
#[derive(Default)]
pub struct Jvms(Mutex<HashMap<&'static str, Jvm>>);

impl Jvms {
    /// Repeats a request unmeasured, so that the JIT has compiled what it runs.
    pub fn warm_up(&self, contender: &'static str, request: &str) -> Result<()> {
        // The first reply may include the JVM's start, so the clock starts after it.
        self.ask(contender, request)?;
        let start = Instant::now();
        while start.elapsed() < WARM_UP {
            self.ask(contender, request)?;
        }
        Ok(())
    }

    pub fn ask(&self, contender: &'static str, request: &str) -> Result<String> {
        let waiting = self.0.lock().unwrap().remove(contender);
        let mut jvm = waiting.map_or_else(|| Jvm::start(contender), Ok)?;
        let reply = (jvm.ask(request))
            .with_context(|| format!("{contender} did not answer `{request}`"))?;
        self.0.lock().unwrap().insert(contender, jvm);
        Ok(reply)
    }

    /// Ends the JVM of each contender that `keep` refuses.
    pub fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.0.lock().unwrap().retain(|contender, _| keep(contender));
    }
}

struct Jvm {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Jvm {
    fn start(contender: &str) -> Result<Self> {
        let mut child = Command::new("java")
            .args(OPTIONS)
            .args([SOURCE, contender])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start `java`")?;
        let replies = BufReader::new(child.stdout.take().expect("piped above"));
        Ok(Self { child, replies })
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        let requests = self.child.stdin.as_mut().expect("piped at the start");
        writeln!(requests, "{request}")?;
        let mut reply = String::new();
        ensure!(
            self.replies.read_line(&mut reply)? > 0,
            "the JVM ended; it must be a JDK, version 17 or later"
        );
        Ok(reply)
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // Waiting closes the JVM's input, which ends it.
        self.child.wait().expect("the child is ours to wait for");
    }
}
