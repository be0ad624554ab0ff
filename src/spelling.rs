//! How each kind of value is written, and which other ways of typing it are understood.
//!
//! A `Config` and the pool's reports, such as `Snapshot`, both write their values this way.

use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::settings::{Growth, OnFull, Queue};
use crate::sizing::SizingReason;

/// `Duration::MAX`.
const FOREVER: &str = "forever";
/// `usize::MAX`, which TOML cannot hold as a number.
const NO_LIMIT: &str = "no-limit";

/// A value that a person can type.
pub(crate) trait Spelling: Sized {
    /// What to write instead of a text that is not understood.
    const EXPECTED: &str;

    fn parse(text: &str) -> Option<Self>;

    fn written(&self) -> Written;
}

/// A value of a `Config`, whatever its type.
pub(crate) trait Value {
    fn expected(&self) -> &'static str;

    /// Returns `None` if the text is not valid.
    fn read(&mut self, text: &str) -> Option<()>;

    fn written(&self) -> Option<Written>;
}

impl<T: Spelling> Value for Option<T> {
    fn expected(&self) -> &'static str {
        T::EXPECTED
    }

    fn read(&mut self, text: &str) -> Option<()> {
        T::parse(text).map(|value| *self = Some(value))
    }

    fn written(&self) -> Option<Written> {
        self.as_ref().map(T::written)
    }
}

/// A value as it is written in a file.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Written {
    Text(String),
    Number(usize),
    Bool(bool),
}

/// Whether two words differ only in letter case and separators: `caller-runs` and `CallerRuns`.
pub(crate) fn same_word(a: &str, b: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        let is_separator = |c: &char| matches!(c, '-' | '_') || c.is_whitespace();
        word.chars().filter(move |c| !is_separator(c)).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// The choice that is written as `text`.
fn choose<T: Spelling>(text: &str, choices: impl IntoIterator<Item = T>) -> Option<T> {
    let is_meant =
        |choice: &T| matches!(choice.written(), Written::Text(word) if same_word(&word, text));
    choices.into_iter().find(is_meant)
}

impl Spelling for String {
    const EXPECTED: &str = "a string";

    fn parse(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }

    fn written(&self) -> Written {
        Written::Text(self.clone())
    }
}

impl Spelling for usize {
    const EXPECTED: &str = "a whole number, 0 or more, in digits alone";

    fn parse(text: &str) -> Option<Self> {
        if same_word(text, NO_LIMIT) { Some(usize::MAX) } else { text.trim().parse().ok() }
    }

    fn written(&self) -> Written {
        match *self {
            usize::MAX => Written::Text(NO_LIMIT.to_owned()),
            number => Written::Number(number),
        }
    }
}

impl Spelling for bool {
    const EXPECTED: &str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    fn written(&self) -> Written {
        Written::Bool(*self)
    }
}

impl Spelling for Duration {
    const EXPECTED: &str =
        r#"a time with its unit, such as "500ms", "30s" or "5min", or "forever""#;

    fn parse(text: &str) -> Option<Self> {
        // In lower case, `5M` is five minutes; humantime would take it for five months.
        let text = text.trim().to_lowercase();
        match text.as_str() {
            text if text == FOREVER || same_word(text, NO_LIMIT) => Some(Duration::MAX),
            "0" => Some(Duration::ZERO),
            text => add_time_parts(text),
        }
    }

    fn written(&self) -> Written {
        match *self {
            Duration::MAX => Written::Text(FOREVER.to_owned()),
            time => Written::Text(humantime::format_duration(time).to_string()),
        }
    }
}

/// Reads a time such as `1h 30m`, giving humantime one number and its unit at a time.
///
/// humantime 2.4 panics when its own sum of the parts is exactly 2^64 seconds. One part alone
/// cannot cause that.
fn add_time_parts(text: &str) -> Option<Duration> {
    let mut total = Duration::ZERO;
    let mut rest = text;
    loop {
        let unit_start = rest.find(char::is_alphabetic)?;
        let part_end = match rest[unit_start..].find(|c: char| c.is_ascii_digit()) {
            Some(next_digit) => unit_start + next_digit,
            None => rest.len(),
        };
        let part = humantime::parse_duration(&rest[..part_end]).ok()?;
        total = total.checked_add(part)?;
        rest = &rest[part_end..];
        if rest.is_empty() {
            return Some(total);
        }
    }
}

impl Spelling for Queue {
    const EXPECTED: &str = r#"a whole number of tasks, "unbounded" or "hand-off""#;

    fn parse(text: &str) -> Option<Self> {
        let bounded = || usize::parse(text).map(Self::Bounded);
        choose(text, [Self::Unbounded, Self::HandOff]).or_else(bounded)
    }

    fn written(&self) -> Written {
        match self {
            Self::Bounded(capacity) => Written::Number(*capacity),
            Self::Unbounded => Written::Text("unbounded".to_owned()),
            Self::HandOff => Written::Text("hand-off".to_owned()),
        }
    }
}

impl Spelling for Growth {
    const EXPECTED: &str = r#""queue-first" or "threads-first""#;

    fn parse(text: &str) -> Option<Self> {
        choose(text, [Self::QueueFirst, Self::ThreadsFirst])
    }

    fn written(&self) -> Written {
        Written::Text(String::from(match self {
            Self::QueueFirst => "queue-first",
            Self::ThreadsFirst => "threads-first",
        }))
    }
}

impl Spelling for OnFull {
    const EXPECTED: &str = r#""block", "reject", "caller-runs", "discard" or "discard-oldest""#;

    fn parse(text: &str) -> Option<Self> {
        choose(
            text,
            [Self::Block, Self::Reject, Self::CallerRuns, Self::Discard, Self::DiscardOldest],
        )
    }

    fn written(&self) -> Written {
        Written::Text(String::from(match self {
            Self::Block => "block",
            Self::Reject => "reject",
            Self::CallerRuns => "caller-runs",
            Self::Discard => "discard",
            Self::DiscardOldest => "discard-oldest",
            Self::Custom(_) => "custom",
        }))
    }
}

/// This and [`write_option`] are for `#[serde(serialize_with)]`.
pub(crate) fn write<S: Serializer>(value: &impl Spelling, to: S) -> Result<S::Ok, S::Error> {
    value.written().serialize(to)
}

pub(crate) fn write_option<S: Serializer>(value: &impl Value, to: S) -> Result<S::Ok, S::Error> {
    value.written().serialize(to)
}

macro_rules! serialize_as {
    ($($(#[$doc:meta])* $type:ty: $method:ident),*) => {$(
        $(#[$doc])*
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                self.$method().serialize(to)
            }
        }
    )*};
}

serialize_as! {
    SizingReason: as_str, Queue: written, Growth: written,
    /// A custom handler is written as `"custom"`, which cannot be read back.
    OnFull: written
}
