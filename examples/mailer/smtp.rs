//! The blocking work: talking to the mail server.

use std::net::SocketAddr;
use std::str::FromStr;
use std::time::{Duration, Instant};
use std::{fmt, io};

use anyhow::{Context, anyhow};
use lettre::Message;
use lettre::transport::smtp::commands::{Data, Ehlo, Mail, Quit, Rcpt};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::response::{Response, Severity};

use crate::dialogue::Dialogue;

/// A mail server, reached in plain SMTP. There is no TLS, so use a relay on a network that you trust.
pub struct Relay {
    endpoint: Endpoint,
    timeout: Duration,
}

impl Relay {
    /// No pool can take a thread back from a call that never returns, so a whole send has one
    /// `timeout`.
    pub fn new(endpoint: Endpoint, timeout: Duration) -> Self {
        Self { endpoint, timeout }
    }

    /// Finds out that the server is down before any mail is accepted for it.
    pub fn check(&self) -> Result<(), Failure> {
        self.ask(&mut self.greet()?, Quit, Severity::PositiveCompletion)
    }

    /// Tries once to send `mail`.
    pub fn send(&self, mail: &Message) -> Result<(), Failure> {
        use Severity::{PositiveCompletion, PositiveIntermediate};

        let server = &mut self.greet()?;
        let envelope = mail.envelope();
        self.ask(server, Mail::new(envelope.from().cloned(), vec![]), PositiveCompletion)?;
        for to in envelope.to() {
            self.ask(server, Rcpt::new(to.clone(), vec![]), PositiveCompletion)?;
        }
        self.ask(server, Data, PositiveIntermediate)?;
        server.write_mail(&mail.formatted()).map_err(|error| self.io_failure(&error))?;

        // The server has the whole mail, and may deliver it even if its reply never reaches us.
        let unknown = |error| Failure { kind: FailureKind::Unknown, ..self.io_failure(&error) };
        let reply = server.read_reply().map_err(unknown)?;
        self.expect(server, &reply, PositiveCompletion)?;
        // The mail is accepted, whatever happens to the connection.
        let _ = self.ask(server, Quit, PositiveCompletion);
        Ok(())
    }

    fn greet(&self) -> Result<Dialogue, Failure> {
        let Endpoint { host, port } = &self.endpoint;
        let mut server = Dialogue::connect((host.as_str(), *port), Instant::now() + self.timeout)
            .map_err(|error| self.io_failure(&error))?;
        let greeting = server.read_reply().map_err(|error| self.io_failure(&error))?;
        self.expect(&mut server, &greeting, Severity::PositiveCompletion)?;
        self.ask(&mut server, Ehlo::new(ClientId::default()), Severity::PositiveCompletion)?;
        Ok(server)
    }

    fn ask(
        &self,
        server: &mut Dialogue,
        command: impl fmt::Display,
        expected: Severity,
    ) -> Result<(), Failure> {
        let reply = server.write(command.to_string().as_bytes()).and_then(|()| server.read_reply());
        self.expect(server, &reply.map_err(|error| self.io_failure(&error))?, expected)
    }

    /// Any other reply ends the dialogue.
    fn expect(
        &self,
        server: &mut Dialogue,
        reply: &Response,
        expected: Severity,
    ) -> Result<(), Failure> {
        let kind = match reply.code().severity {
            severity if severity == expected => return Ok(()),
            Severity::PermanentNegativeCompletion => FailureKind::Permanent,
            _ => FailureKind::Transient,
        };
        // SMTP asks for a QUIT after a refusal too. Not every server replies to it.
        let _ = server.write(Quit.to_string().as_bytes());
        let (code, text) = (reply.code(), reply.first_line().unwrap_or_default());
        let reason = format!("the mail server at {} said no ({code}): {text:.300}", self.endpoint);
        Err(Failure { kind, reason })
    }

    fn io_failure(&self, error: &io::Error) -> Failure {
        let Self { endpoint, timeout } = self;
        let reason = match error.kind() {
            // Unix reports a read that timed out as `WouldBlock`.
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
                format!("the mail server at {endpoint} did not answer within {timeout:?}")
            }
            _ => format!("cannot reach the mail server at {endpoint}: {error}"),
        };
        Failure { kind: FailureKind::Transient, reason }
    }
}

/// Why the mail server did not confirm a mail.
#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The mail was not taken, and a later try may work: a 4xx reply, a timeout, a broken connection.
    Transient,
    /// The server will never take it: a 5xx reply.
    Permanent,
    /// The mail was sent and no reply came. A later try may deliver it a second time.
    Unknown,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == FailureKind::Unknown {
            f.write_str("outcome unknown: the mail was sent, but then: ")?;
        }
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Failure {}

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
