//! Serializing a `Config`.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::keys::Config;

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut config = self.clone();
        let values = config.values().into_iter().map(|value| value.written());
        // A compact format may store no names. Then an absent value must still take its position.
        let keeps_absent = !serializer.is_human_readable();
        let fields = Self::KEYS.iter().zip(values);
        let fields: Vec<_> = fields.filter(|(_, value)| value.is_some() || keeps_absent).collect();

        let mut output = serializer.serialize_struct("Config", fields.len())?;
        for (name, value) in fields {
            output.serialize_field(name, &value)?;
        }
        output.end()
    }
}
