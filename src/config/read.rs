//! Deserializing a `Config`. It is not derived, since derived code takes only exact spellings, and
//! most formats would not say which key has a bad value.

use std::fmt;
use std::sync::LazyLock;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor,
};

use super::keys::{AnyKey, Config, KEYS};
use crate::settings::{Growth, OnFull, Queue};
use crate::spelling::{Spelling, same_word};

/// The first version that wrote a list of values had this many keys. Later keys may be missing.
const SHORTEST_LIST: usize = 10;

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| KEYS.iter().map(|key| key.name()).collect());

/// Under `#[serde(flatten)]`, serde hands a struct only the keys that it lists, spelt exactly so.
/// Like derived code with `#[serde(alias)]`, this lists the other spellings too.
static NAMES_AND_ALIASES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    static ALIASES: LazyLock<Vec<String>> =
        LazyLock::new(|| NAMES.iter().flat_map(|name| aliases(name)).collect());
    let mut all = NAMES.clone();
    for alias in ALIASES.iter() {
        if !all.contains(&alias.as_str()) {
            all.push(alias);
        }
    }
    all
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
        if is_ron::<D>() {
            return deserializer.deserialize_any(ConfigVisitor { is_ron: true });
        }
        deserializer.deserialize_struct(
            "Config",
            &NAMES_AND_ALIASES,
            ConfigVisitor { is_ron: false },
        )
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
        while let Some(key) = map.next_key_seed(KeyReader { seen: &seen })? {
            seen.push(key.name());
            map.next_value_seed(field_reader(key, &mut config))?;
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
        for &key in KEYS {
            match list.next_element_seed(field_reader(key, &mut config))? {
                Some(_) => length += 1,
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

/// Reads the name of one of [`KEYS`]. An error that is raised in here gets the key's line number.
struct KeyReader<'a> {
    seen: &'a [&'static str],
}

impl<'de> DeserializeSeed<'de> for KeyReader<'_> {
    type Value = &'static dyn AnyKey;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        if is_ron::<D>() {
            deserializer.deserialize_any(self)
        } else {
            deserializer.deserialize_identifier(self)
        }
    }
}

impl Visitor<'_> for KeyReader<'_> {
    type Value = &'static dyn AnyKey;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a pool setting")
    }

    fn visit_str<E: Error>(self, typed: &str) -> Result<Self::Value, E> {
        match KEYS.iter().find(|key| same_word(key.name(), typed)) {
            Some(key) if self.seen.contains(&key.name()) => Err(E::duplicate_field(key.name())),
            Some(key) => Ok(*key),
            None => Err(E::unknown_field(&typed.escape_debug().to_string(), &NAMES)),
        }
    }

    fn visit_bytes<E: Error>(self, typed: &[u8]) -> Result<Self::Value, E> {
        self.visit_str(&String::from_utf8_lossy(typed))
    }
}

/// Reads a value by way of its text, so that `500` and `"500"` agree. Each error names the key.
struct ValueReader<Parse> {
    key: &'static str,
    /// What a valid value looks like.
    expected: &'static str,
    /// Whether a null is allowed. It is read as `None`.
    optional: bool,
    /// Returns `None` for a text that is not valid.
    parse: Parse,
}

/// Reads the value of `key` into `config`.
fn field_reader(
    key: &'static dyn AnyKey,
    config: &mut Config,
) -> ValueReader<impl FnOnce(&str) -> Option<()>> {
    let parse = move |text: &str| key.parse_into(config, text);
    ValueReader { key: key.name(), expected: key.expected(), optional: true, parse }
}

impl<T, Parse: FnOnce(&str) -> Option<T>> ValueReader<Parse> {
    fn read_text<E: Error>(self, text: &str, shown: impl fmt::Debug) -> Result<Option<T>, E> {
        let Self { key, expected, parse, .. } = self;
        match parse(text) {
            Some(value) => Ok(Some(value)),
            None => Err(E::custom(format_args!("{key} cannot be {shown:?}: write {expected}"))),
        }
    }

    fn read_unquoted<E: Error>(self, value: impl fmt::Debug) -> Result<Option<T>, E> {
        self.read_text(&format!("{value:?}"), value)
    }
}

impl<'de, T, Parse: FnOnce(&str) -> Option<T>> DeserializeSeed<'de> for ValueReader<Parse> {
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        if self.optional && !is_ron::<D>() {
            deserializer.deserialize_option(self)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

impl<'de, T, Parse: FnOnce(&str) -> Option<T>> Visitor<'de> for ValueReader<Parse> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to be {}", self.key, self.expected)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Option<T>, E> {
        self.read_text(text, text)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Option<T>, E> {
        self.read_unquoted(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Option<T>, E> {
        self.read_unquoted(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Option<T>, E> {
        self.read_unquoted(value)
    }

    /// It keeps its decimal point, so no count is read from `1.000`, which may mean a thousand.
    fn visit_f64<E: Error>(self, value: f64) -> Result<Option<T>, E> {
        self.read_unquoted(value)
    }

    fn visit_none<E: Error>(self) -> Result<Option<T>, E> {
        if self.optional { Ok(None) } else { Err(E::invalid_type(Unexpected::Unit, &self)) }
    }

    /// RON reports a word without quotes as a unit, which must not be read as an absent value.
    fn visit_unit<E: Error>(self) -> Result<Option<T>, E> {
        Err(E::invalid_type(Unexpected::Unit, &self))
    }

    /// From here on a value is required.
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        Self { optional: false, ..self }.deserialize(deserializer)
    }
}

/// Reads a setting that is a field of the user's own type.
fn read_alone<'de, T: Spelling, D: Deserializer<'de>>(
    key: &'static str,
    deserializer: D,
) -> Result<T, D::Error> {
    let reader = ValueReader { key, expected: T::EXPECTED, optional: false, parse: T::parse };
    reader.deserialize(deserializer)?.ok_or_else(|| Error::missing_field(key))
}

impl<'de> Deserialize<'de> for Queue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_alone("queue", deserializer)
    }
}

impl<'de> Deserialize<'de> for Growth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_alone("growth", deserializer)
    }
}

impl<'de> Deserialize<'de> for OnFull {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_alone("on_full", deserializer)
    }
}
