//! Deserializing. It is not derived, since most formats would not say which key has a bad value.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, Unexpected, Visitor,
};

use super::Config;
use crate::settings::{Growth, OnFull, Queue};
use crate::spelling::{Setting, same_word};

/// Lists the keys once, for both the check of a key and the reading of its value.
macro_rules! keys {
    ($($key:ident),*) => {
        const KEYS: &[&str] = &[$(stringify!($key)),*];

        fn read_value<'de, M: MapAccess<'de>>(
            map: &mut M,
            key: &'static str,
            Config { $($key),* }: &mut Config,
        ) -> Result<(), M::Error> {
            $(if key == stringify!($key) {
                *$key = map.next_value_seed(Value::of(key))?;
            })*
            Ok(())
        }
    };
}

keys! {
    name, core_threads, max_threads, keep_alive, core_timeout, queue, growth, on_full, max_delayed,
    stack_size
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Table)
    }
}

struct Table;

impl<'de> Visitor<'de> for Table {
    type Value = Config;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of pool settings")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Config, M::Error> {
        let (mut config, mut seen) = (Config::default(), Vec::new());
        while let Some(key) = map.next_key_seed(Key { seen: &seen })? {
            read_value(&mut map, key, &mut config)?;
            seen.push(key);
        }
        Ok(config)
    }
}

/// Reads one of [`KEYS`]. An error that is raised in here gets the key's place in the file.
struct Key<'a> {
    seen: &'a [&'static str],
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<&'static str, D::Error> {
        let typed = String::deserialize(deserializer)?;
        match KEYS.iter().find(|key| same_word(key, &typed)) {
            Some(key) if self.seen.contains(key) => Err(Error::duplicate_field(key)),
            Some(key) => Ok(key),
            None => Err(Error::unknown_field(&typed.escape_debug().to_string(), KEYS)),
        }
    }
}

/// Reads the value of a key by way of its text, so that `500` and `"500"` agree. A null is `None`.
struct Value<T> {
    key: &'static str,
    setting: PhantomData<T>,
}

impl<T: Setting> Value<T> {
    fn of(key: &'static str) -> Self {
        Self { key, setting: PhantomData }
    }

    fn parse<E: Error>(self, text: &str, shown: impl fmt::Debug) -> Result<Option<T>, E> {
        let Self { key, .. } = self;
        T::parse(text).map(Some).ok_or_else(|| {
            E::custom(format_args!("{key} cannot be {shown:?}: write {}", T::EXPECTED))
        })
    }

    fn parse_bare<E: Error>(self, value: impl fmt::Debug) -> Result<Option<T>, E> {
        self.parse(&format!("{value:?}"), value)
    }

    fn required<'de, D: Deserializer<'de>>(key: &'static str, from: D) -> Result<T, D::Error> {
        let value = Self::of(key).deserialize(from)?;
        value.ok_or_else(|| Error::invalid_type(Unexpected::Unit, &Self::of(key)))
    }
}

impl<'de, T: Setting> DeserializeSeed<'de> for Value<T> {
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: Setting> Visitor<'de> for Value<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to be {}", self.key, T::EXPECTED)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Option<T>, E> {
        self.parse(text, text)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Option<T>, E> {
        self.parse_bare(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Option<T>, E> {
        self.parse_bare(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Option<T>, E> {
        self.parse_bare(value)
    }

    /// It keeps its decimal point, so no count is read from `1.000`, which may mean a thousand.
    fn visit_f64<E: Error>(self, value: f64) -> Result<Option<T>, E> {
        self.parse_bare(value)
    }

    fn visit_unit<E: Error>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_none<E: Error>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        self.deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Queue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::required("queue", deserializer)
    }
}

impl<'de> Deserialize<'de> for Growth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::required("growth", deserializer)
    }
}

impl<'de> Deserialize<'de> for OnFull {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::required("on_full", deserializer)
    }
}
