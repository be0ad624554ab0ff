//! The mailer across many machines. RabbitMQ holds the mail, and each worker process has a pool.
//!
//! [`consumer`] ties a pool to the broker, and is the file to copy. `docs/scaling.md` explains the
//! pattern, and `scripts/drill` tests it.

pub mod broker;
pub mod consumer;
pub mod front;
pub mod publisher;
pub mod worker;

// These are the mailer's own files.
#[path = "../../mailer/dialogue.rs"]
mod dialogue;
#[path = "../../mailer/local_smtp.rs"]
pub mod local_smtp;
#[path = "../../mailer/mail.rs"]
pub mod mail;
#[path = "../../mailer/request.rs"]
pub mod request;
#[path = "../../mailer/server.rs"]
mod server;
#[path = "../../mailer/signals.rs"]
mod signals;
#[path = "../../mailer/smtp.rs"]
pub mod smtp;
