//! The blocking work: talking to the mail server, on a connection for each worker.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, ensure};
use ebbpool::WorkerLocal;
use lettre::transport::smtp::{Error, PoolConfig, SmtpTransportBuilder};
use lettre::{Message, SmtpTransport, Transport};
use url::Url;

/// How long the check at the start waits for a reply.
const CHECK_LIMIT: Duration = Duration::from_secs(10);
/// These say that the connection lacks TLS or a valid login. See RFC 4954.
const LOGIN_CODES: [u16; 4] = [530, 534, 535, 538];

/// A mail server.
pub struct Relay {
    /// Its host and port. The whole URL may hold a password.
    pub name: String,
    settings: SmtpTransportBuilder,
    timeout: Duration,
    transport: WorkerLocal<SmtpTransport, Infallible>,
}

/// Why the mail server did not confirm a mail.
#[derive(Debug)]
pub struct Failure {
    /// The server will never take this mail. Otherwise a later try may work.
    pub is_final: bool,
    reason: String,
}

impl Relay {
    /// `address` is a URL, as [`SmtpTransport::from_url`] takes, or `HOST:PORT`. `timeout` is for each reply.
    pub fn new(address: &str, timeout: Duration) -> anyhow::Result<Self> {
        const FORM: &str = "--smtp must be HOST:PORT, or a URL such as smtps://user:password@host. \
            In a password, write / as %2F, ? as %3F and # as %23";
        let scheme = if address.contains("://") { "" } else { "smtp://" };
        let mut url = Url::parse(&format!("{scheme}{}", address.trim())).context(FORM)?;
        // Otherwise a part of the password has been taken for the port or the path, and might be printed.
        ensure!(url.password().is_some() || !address.contains('@'), FORM);
        let name = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();

        if url.password().is_some() && url.query_pairs().count() == 0 {
            // lettre would send the password in clear. It must not leave this machine so.
            let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1"));
            url.set_query(Some(if is_local { "tls=opportunistic" } else { "tls=required" }));
        }
        let settings = SmtpTransport::from_url(url.as_str()).context(FORM)?;
        let settings = settings.timeout(Some(timeout)).pool_config(PoolConfig::new().max_size(1));
        let for_workers = settings.clone();
        // A transport keeps its connection open, and replaces one that has broken.
        let transport = WorkerLocal::new(move || Ok(for_workers.clone().build()));
        Ok(Self { name, settings, timeout, transport })
    }

    /// Connects and logs in, to find a mistake before any mail is accepted.
    pub fn check(&self) -> anyhow::Result<()> {
        let transport = self.settings.clone().timeout(Some(self.timeout.min(CHECK_LIMIT))).build();
        let Err(error) = transport.test_connection() else { return Ok(()) };
        let hint = if is_about_login(&error) { "wrong credentials: " } else { "" };
        anyhow::bail!("{hint}{}", self.failure(&error, false))
    }

    /// Tries once to send `message`. Call it in a task.
    pub fn send(&self, message: &Message) -> Result<(), Failure> {
        let Ok(sent) = self.transport.with(|transport| Ok(self.send_on(transport, message)));
        // Otherwise quick refusals would look like work done, and the pool would add threads for them.
        sent.inspect_err(|failure| {
            if !failure.is_final {
                ebbpool::mark_failed();
            }
        })
    }

    fn send_on(&self, transport: &SmtpTransport, message: &Message) -> Result<(), Failure> {
        // A step of its own, since a refusal of the greeting or the login says nothing about the mail.
        transport.test_connection().map_err(|error| self.failure(&error, false))?;
        transport.send(message).map_err(|error| self.failure(&error, refuses_mail(&error)))?;
        Ok(())
    }

    fn failure(&self, error: &Error, is_final: bool) -> Failure {
        let text = error.to_string().replace(char::is_control, " ");
        Failure { is_final, reason: format!("the mail server at {}: {text:.300}", self.name) }
    }
}

fn is_about_login(error: &Error) -> bool {
    error.status().is_some_and(|code| LOGIN_CODES.contains(&code.into()))
}

fn refuses_mail(error: &Error) -> bool {
    // lettre cannot read a code such as 571, and reports only what follows its first digit. That digit usually
    // comes again, as in "571 5.7.1". If it does not, the mail is saved rather than sent again.
    let rest = error.to_string().split_once(" at: ").map(|(_, rest)| rest.to_owned());
    let is_odd_code =
        |rest: String| rest.starts_with(['6', '7', '8', '9']) && !rest.contains(" 4.");
    (error.is_permanent() && !is_about_login(error))
        || (error.is_response() && rest.is_some_and(is_odd_code))
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}
