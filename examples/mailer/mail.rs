//! Checks what a client sent, and makes a mail of it.

use anyhow::{bail, ensure};
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use serde::{Deserialize, Serialize};

const SENDER: &str = "Mailer <mailer@example.com>";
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

impl Draft {
    /// Done before the pool sees the mail, while there is still a client to tell what is wrong.
    pub fn into_message(self) -> anyhow::Result<Message> {
        check_header("to", &self.to)?;
        check_header("subject", &self.subject)?;
        // Not every mail server takes an address beyond ASCII. The name before it may be any text.
        let to = self.to.parse::<Mailbox>().ok().filter(|to| to.email.to_string().is_ascii());
        let Some(to) = to else {
            bail!("`to` must be one ASCII address, such as ada@example.com, not {:?}", self.to);
        };
        Ok(Message::builder()
            .from(SENDER.parse()?)
            .to(to)
            .subject(self.subject)
            .header(ContentType::TEXT_PLAIN)
            .body(self.body)?)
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
