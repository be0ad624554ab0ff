//! The blocking work: talking to the mail server.

use std::error::Error;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use anyhow::{Context, anyhow, ensure};
use lettre::transport::smtp;
use lettre::{Message, SmtpTransport, Transport};

/// A mail server, reached in plain SMTP.
pub struct Relay {
    transport: SmtpTransport,
    endpoint: Endpoint,
    timeout: Duration,
}

impl Relay {
    /// No pool can take a thread back from a call that never returns, so every step of a send has
    /// a `timeout`.
    pub fn new(endpoint: Endpoint, timeout: Duration) -> Self {
        // "Dangerous" means without TLS. Across a network, use `SmtpTransport::relay`.
        let transport = SmtpTransport::builder_dangerous(&endpoint.host)
            .port(endpoint.port)
            .timeout(Some(timeout))
            .build();
        Self { transport, endpoint, timeout }
    }

    /// Finds out that the server is down before any mail is accepted for it.
    pub fn check(&self) -> anyhow::Result<()> {
        let answered = self.transport.test_connection().map_err(|error| self.explain(&error))?;
        ensure!(answered, "the mail server at {} greeted us, then failed", self.endpoint);
        Ok(())
    }

    pub fn send(&self, mail: &Message) -> anyhow::Result<()> {
        self.transport.send(mail).map(drop).map_err(|error| {
            let to = mail.headers().get_raw("To").unwrap_or_default();
            anyhow!("mail to {to} not delivered: {}", self.explain(&error))
        })
    }

    fn explain(&self, error: &smtp::Error) -> anyhow::Error {
        let Self { endpoint, timeout, .. } = self;
        match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
            // Unix reports a read that timed out as `WouldBlock`.
            Some(cause)
                if matches!(cause.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock) =>
            {
                anyhow!("the mail server at {endpoint} did not answer within {timeout:?}")
            }
            Some(cause) => anyhow!("cannot reach the mail server at {endpoint}: {cause}"),
            None => anyhow!("the mail server at {endpoint} failed: {error}"),
        }
    }
}

/// A `HOST:PORT`. The host is looked up for each mail, so the server may move.
#[derive(Clone, Debug)]
pub struct Endpoint {
    host: String,
    port: u16,
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().to_string(), port: address.port() }
    }
}

impl FromStr for Endpoint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Ok(address) = text.parse::<SocketAddr>() {
            return Ok(address.into());
        }
        let (host, port) = text
            .rsplit_once(':')
            .filter(|(host, _)| !host.is_empty() && !host.contains(':'))
            .context("expected HOST:PORT, such as localhost:2525 or [::1]:2525")?;
        let port = port.parse().map_err(|_| anyhow!("{port:?} is not a port number"))?;
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
