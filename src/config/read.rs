//! Deserializing a `Config`. It is not derived, since derived code takes only exact spellings, and
//! most formats would not say which key has a bad value.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor,
};

use super::keys::Config;
use crate::settings::{Growth, OnFull, Queue};
use crate::spelling::{Value, same_word};

/// The first version that wrote a list of values had this many keys. Later keys may be missing.
const SHORTEST_LIST: usize = 10;

/// Under `#[serde(flatten)]`, serde hands a struct only the keys that it lists, spelt exactly so.
/// Like derived code with `#[serde(alias)]`, this lists the other spellings too.
static NAMES_AND_ALIASES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    static ALIASES: LazyLock<BTreeSet<String>> =
        LazyLock::new(|| Config::KEYS.iter().flat_map(|name| aliases(name)).collect());
    let others = ALIASES.iter().map(String::as_str).filter(|alias| !Config::KEYS.contains(alias));
    Config::KEYS.iter().copied().chain(others).collect()
});

/// `max_threads` in each usual style: `max-threads`, `maxThreads`, `MAX_THREADS` and so on.
fn aliases(name: &str) -> Vec<String> {
    let lower: Vec<String> = name.split('_').map(str::to_owned).collect();
    let upper: Vec<String> = lower.iter().map(|word| word.to_uppercase()).collect();
    let title: Vec<String> =
        lower.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let camel = [&lower[..1], &title[1..]].concat();
    let sentence = [&title[..1], &lower[1..]].concat();

    let mut aliases = Vec::new();
    for words in [lower, upper, title, camel, sentence] {
        for separator in ["_", "-", " ", ""] {
            aliases.push(words.join(separator));
        }
    }
    aliases
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = ConfigVisitor { is_ron: is_ron::<D>() };
        if visitor.is_ron {
            return deserializer.deserialize_any(visitor);
        }
        deserializer.deserialize_struct("Config", &NAMES_AND_ALIASES, visitor)
    }
}

/// RON files hold a config in two forms: `{"queue": 5}` and `(queue: Some(5))`. RON reads both only if
/// it is asked for "any" value, but `#[serde(flatten)]` works only if it is asked for a struct. Serde
/// has no way to tell the two apart, except by the name of the type.
fn is_ron<D>() -> bool {
    std::any::type_name::<D>().contains("ron::de::")
}

struct ConfigVisitor {
    is_ron: bool,
}

impl<'de> Visitor<'de> for ConfigVisitor {
    type Value = Config;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of pool settings")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Config, M::Error> {
        let mut config = Config::default();
        let mut seen = Vec::new();
        while let Some(index) = map.next_key_seed(KeyReader { seen: &seen })? {
            seen.push(index);
            let (key, value) = (Config::KEYS[index], config.values().swap_remove(index));
            map.next_value_seed(ValueReader { key, value, optional: true })?;
        }
        Ok(config)
    }

    /// RON writes a config with no keys as `()`.
    fn visit_unit<E: Error>(self) -> Result<Config, E> {
        if self.is_ron {
            Ok(Config::default())
        } else {
            Err(E::invalid_type(Unexpected::Unit, &self))
        }
    }

    /// A compact format stores a struct as a list of its values.
    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<Config, S::Error> {
        let mut config = Config::default();
        let mut length = 0;
        for (&key, value) in Config::KEYS.iter().zip(config.values()) {
            match list.next_element_seed(ValueReader { key, value, optional: true })? {
                Some(()) => length += 1,
                None => break,
            }
        }
        // RON gives `Config()` as an empty list.
        if length < SHORTEST_LIST && !(self.is_ron && length == 0) {
            return Err(Error::invalid_length(length, &self));
        }
        Ok(config)
    }
}

/// Reads a key's name, and gives its index in `Config::KEYS`. An error that is raised in here gets the key's line number.
struct KeyReader<'a> {
    seen: &'a [usize],
}

impl<'de> DeserializeSeed<'de> for KeyReader<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        if is_ron::<D>() {
            deserializer.deserialize_any(self)
        } else {
            deserializer.deserialize_identifier(self)
        }
    }
}

impl Visitor<'_> for KeyReader<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a pool setting")
    }

    fn visit_str<E: Error>(self, typed: &str) -> Result<Self::Value, E> {
        match Config::KEYS.iter().position(|key| same_word(key, typed)) {
            Some(key) if self.seen.contains(&key) => Err(E::duplicate_field(Config::KEYS[key])),
            Some(key) => Ok(key),
            None => Err(E::unknown_field(&typed.escape_debug().to_string(), Config::KEYS)),
        }
    }

    fn visit_bytes<E: Error>(self, typed: &[u8]) -> Result<Self::Value, E> {
        self.visit_str(&String::from_utf8_lossy(typed))
    }
}

/// Reads a value by way of its text, so that `500` and `"500"` agree. Each error names the key.
struct ValueReader<'a> {
    key: &'static str,
    value: &'a mut dyn Value,
    /// Whether a null is allowed. It leaves the value absent.
    optional: bool,
}

impl ValueReader<'_> {
    fn read_text<E: Error>(self, text: &str, shown: impl fmt::Debug) -> Result<(), E> {
        let (key, expected) = (self.key, self.value.expected());
        let error = || E::custom(format_args!("{key} cannot be {shown:?}: write {expected}"));
        self.value.read(text).ok_or_else(error)
    }

    fn read_unquoted<E: Error>(self, value: impl fmt::Debug) -> Result<(), E> {
        self.read_text(&format!("{value:?}"), value)
    }
}

impl<'de> DeserializeSeed<'de> for ValueReader<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.optional && !is_ron::<D>() {
            deserializer.deserialize_option(self)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

impl<'de> Visitor<'de> for ValueReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to be {}", self.key, self.value.expected())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.read_text(text, text)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.read_unquoted(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.read_unquoted(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.read_unquoted(value)
    }

    /// It keeps its decimal point, so no count is read from `1.000`, which may mean a thousand.
    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.read_unquoted(value)
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        if self.optional { Ok(()) } else { Err(E::invalid_type(Unexpected::Unit, &self)) }
    }

    /// RON reports a word without quotes as a unit, which must not be read as an absent value.
    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Err(E::invalid_type(Unexpected::Unit, &self))
    }

    /// From here on a value is required.
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        Self { optional: false, ..self }.deserialize(deserializer)
    }
}

/// A setting may also be a field of the user's own type.
macro_rules! read_alone {
    ($($type:ty: $key:literal),*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut value = None;
                ValueReader { key: $key, value: &mut value, optional: false }.deserialize(deserializer)?;
                value.ok_or_else(|| Error::missing_field($key))
            }
        }
    )*};
}

read_alone!(Queue: "queue", Growth: "growth", OnFull: "on_full");
