//! Tests the mailer from outside: as a process, over HTTP and SMTP on loopback.

#![cfg(unix)]

mod failures;
mod process;
mod provider;
mod requests;
