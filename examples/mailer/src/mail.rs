//! Checks what a client sent, and makes a mail of it.

use anyhow::{bail, ensure};
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub const DEFAULT_SENDER: &str = "Mailer <mailer@example.com>";
/// A header is folded only at its spaces, and SMTP allows a line 998 bytes.
const MAX_HEADER_BYTES: usize = 900;

/// The JSON body of `POST /mail`.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object with `to`, `subject` and `body`")]
pub struct Draft {
    pub to: String,
    pub subject: String,
    pub body: String,
}

/// A draft with its `Message-ID`. Every try sends the same ID, so a receiver can drop a second copy.
#[derive(Deserialize, Serialize)]
pub struct Mail {
    pub id: String,
    pub draft: Draft,
}

impl Mail {
    pub fn new(draft: Draft, from: &Mailbox) -> Self {
        Self { id: format!("<{}@{}>", Uuid::new_v4(), from.email.domain()), draft }
    }

    /// Done before the pool sees the mail, while there is still a client to tell what is wrong.
    pub fn to_message(&self, from: &Mailbox) -> anyhow::Result<Message> {
        let Draft { to, subject, body } = &self.draft;
        check_header("id", &self.id)?;
        check_header("to", to)?;
        check_header("subject", subject)?;
        // Not every mail server takes an address beyond ASCII. The name before it may be any text.
        let mailbox = to.parse::<Mailbox>().ok().filter(|to| to.email.to_string().is_ascii());
        let Some(mailbox) = mailbox else {
            bail!("`to` must be one ASCII address, such as ada@example.com, not {to:?}");
        };
        Ok(Message::builder()
            .message_id(Some(self.id.clone()))
            .from(from.clone())
            .to(mailbox)
            .subject(subject)
            .header(ContentType::TEXT_PLAIN)
            // Some servers take a lone CR for the end of a line, and a dot after it for the end of the mail.
            .body(body.replace("\r\n", "\n").replace('\r', "\n"))?)
    }
}

/// A line break in a header's value would start a header of the client's choosing.
fn check_header(field: &str, value: &str) -> anyhow::Result<()> {
    ensure!(
        !value.contains(char::is_control),
        "`{field}` must not hold a line break or other control character"
    );
    // lettre passes an encoded word on as it is, and a reader may decode it to a line break.
    ensure!(
        !value.split_once("=?").is_some_and(|(_, rest)| rest.contains("?=")),
        "`{field}` must be plain text, not an encoded word (=?...?=)"
    );
    ensure!(
        value.len() <= MAX_HEADER_BYTES,
        "`{field}` must not be longer than {MAX_HEADER_BYTES} bytes"
    );
    Ok(())
}
