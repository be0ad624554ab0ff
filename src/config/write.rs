//! Serializing a `Config`.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::keys::{Config, KEYS};

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A compact format may store no names. Then an absent value must still take its position.
        let skip_absent = serializer.is_human_readable();
        // The table reaches a field only through `&mut`.
        let mut config = self.clone();
        let mut fields = Vec::new();
        for key in KEYS {
            let value = key.written(&mut config);
            if value.is_some() || !skip_absent {
                fields.push((key.name(), value));
            }
        }

        let mut output = serializer.serialize_struct("Config", fields.len())?;
        for (name, value) in fields {
            output.serialize_field(name, &value)?;
        }
        output.end()
    }
}
