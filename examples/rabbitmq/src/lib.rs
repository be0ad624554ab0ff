//! The mailer across many machines. RabbitMQ holds the mail, and each worker process has a pool.
//!
//! [`consumer`] ties a pool to the broker, and is the file to copy. `docs/scaling.md` explains the
//! pattern, and `scripts/drill` tests it.

pub mod broker;
pub mod consumer;
pub mod front;
pub mod publisher;
pub mod worker;
