//! A web service that answers at once, and sends its mail from a pool. `README.md` says how to run it.
//!
//! [`outbox`] is the part that uses the pool. Start there.

pub mod local_smtp;
pub mod mail;
pub mod outbox;
pub mod relay;
pub mod server;

/// As `println!`, but a closed pipe is no panic, which would keep the mail from being saved.
#[macro_export]
macro_rules! say {
    ($($text:tt)*) => { _ = std::io::Write::write_all(&mut std::io::stdout(), (format!($($text)*) + "\n").as_bytes()) };
}

/// The same for `eprintln!`.
#[macro_export]
macro_rules! log {
    ($($text:tt)*) => { _ = std::io::Write::write_all(&mut std::io::stderr(), (format!($($text)*) + "\n").as_bytes()) };
}
