//! A web service that answers at once, and sends its mail from a pool. `README.md` says how to run it.
//!
//! [`outbox`] is the part that uses the pool. Start there.

pub mod local_smtp;
pub mod mail;
pub mod outbox;
pub mod relay;
pub mod server;
