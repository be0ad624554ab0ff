//! The mail server of `scripts/drill`. It prints its address, then the recipient of each mail it accepts.
//!
//! Its argument is the time for each mail, in milliseconds. The recipient's name decides the reply:
//! `bounce-*` always gets a 550, `busy-*` always a 451, and `flaky-*` a 451 the first time.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use anyhow::Context;
use mailer::local_smtp;
use mailin::response::{INTERNAL_ERROR, NO_MAILBOX, OK};

fn main() -> anyhow::Result<()> {
    let delay = env::args().nth(1).context("usage: drill-smtp MILLISECONDS")?.parse()?;
    let seen = Arc::new(Mutex::new(HashSet::new()));
    let address = local_smtp::start(move |mail| {
        thread::sleep(Duration::from_millis(delay));
        let mail = String::from_utf8_lossy(&mail);
        let to = mail.lines().find_map(|line| line.strip_prefix("To: ")).unwrap_or_default();
        match to.split('-').next() {
            Some("bounce") => NO_MAILBOX,
            Some("busy") => INTERNAL_ERROR,
            Some("flaky") if seen.lock().unwrap().insert(to.to_owned()) => INTERNAL_ERROR,
            _ => {
                println!("{to}");
                OK
            }
        }
    })?;
    eprintln!("listening on {address}");
    loop {
        thread::park();
    }
}
