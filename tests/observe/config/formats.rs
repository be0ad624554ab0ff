//! A `Config` in RON and MessagePack, and flattened into another struct.

use std::collections::BTreeMap;

use ebbpool::{Config, Growth, OnFull, Queue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::config;

const EVERY_KEY: &str = include_str!("v0.1/written.toml");

/// Checks a round trip of every choice of keys, and of the values that are words.
fn assert_reads_back(round_trip: impl Fn(&Config) -> Config) {
    let every_key: Map<String, Value> = toml::from_str(EVERY_KEY).unwrap();
    let mut configs =
        vec![config("keep_alive = 'forever'\nqueue = 'unbounded'"), config("queue = 'hand-off'")];
    for choice in 0..1 << every_key.len() {
        let chosen =
            every_key.clone().into_iter().enumerate().filter(|(i, _)| choice >> i & 1 == 1);
        configs.push(serde_json::from_value(chosen.map(|(_, entry)| entry).collect()).unwrap());
    }
    for written in configs {
        assert_eq!(format!("{:?}", round_trip(&written)), format!("{written:?}"));
    }
}

#[test]
fn ron_reads_back() {
    assert_reads_back(|config| ron::from_str(&ron::to_string(config).unwrap()).unwrap());
    let with_name = ron::ser::PrettyConfig::new().struct_names(true);
    assert_reads_back(|config| {
        ron::from_str(&ron::ser::to_string_pretty(config, with_name.clone()).unwrap()).unwrap()
    });
}

/// Version 0.1 read RON in this form alone.
#[test]
fn ron_reads_a_map_too() {
    let text = r#"{"max_threads": 8, "keep_alive": "30s", "queue": None}"#;
    let read: Config = ron::from_str(text).unwrap();
    assert_eq!(json!(read), json!({ "max_threads": 8, "keep_alive": "30s" }));
}

#[test]
fn named_message_pack_reads_back() {
    assert_reads_back(|config| {
        rmp_serde::from_slice(&rmp_serde::to_vec_named(config).unwrap()).unwrap()
    });
}

#[test]
fn compact_message_pack_reads_back() {
    assert_reads_back(|config| rmp_serde::from_slice(&rmp_serde::to_vec(config).unwrap()).unwrap());
}

#[test]
fn a_setting_on_its_own_reads_back() {
    let written = (Queue::Bounded(5), Queue::HandOff, Growth::ThreadsFirst, OnFull::Reject);
    let read: [(Queue, Queue, Growth, OnFull); 2] = [
        ron::from_str(&ron::to_string(&written).unwrap()).unwrap(),
        rmp_serde::from_slice(&rmp_serde::to_vec(&written).unwrap()).unwrap(),
    ];
    for read in read {
        assert_eq!(format!("{read:?}"), format!("{written:?}"));
    }
}

/// Stored compact MessagePack depends on this order.
#[test]
fn a_list_of_values_has_a_fixed_order() {
    let list =
        ("mail", 4, 32, "1000h 1.5s", true, 500, "threads-first", "caller-runs", 1000, 1 << 20);
    let read: Config = rmp_serde::from_slice(&rmp_serde::to_vec(&list).unwrap()).unwrap();
    assert_eq!(json!(read), json!(config(EVERY_KEY)));
}

#[test]
fn a_list_that_lacks_values_is_an_error() {
    let error = rmp_serde::from_slice::<Config>(&rmp_serde::to_vec(&(4, 32)).unwrap()).unwrap_err();
    assert!(error.to_string().contains("invalid length 2"), "{error}");
    assert!(serde_json::from_str::<Config>("[]").is_err());
}

#[test]
fn an_unknown_key_is_named_in_every_format() {
    let packed = rmp_serde::to_vec(&json!({ "max_thread": 8 })).unwrap();
    for message in [
        rmp_serde::from_slice::<Config>(&packed).unwrap_err().to_string(),
        ron::from_str::<Config>("(max_thread: Some(8))").unwrap_err().to_string(),
    ] {
        assert!(message.contains("`max_thread`"), "{message}");
    }
}

/// RON hands a word without quotes over as a unit, which must not be taken for an absent key.
#[test]
fn a_ron_word_without_quotes_is_an_error_that_names_the_key() {
    for text in ["(on_full: Some(Reject))", "(on_full: Reject)", r#"{"on_full": Reject}"#] {
        let message = ron::from_str::<Config>(text).unwrap_err().to_string();
        assert!(message.contains("on_full to be"), "{message}");
    }
}

#[derive(Debug, Deserialize, Serialize)]
struct Server {
    port: u16,
}

#[derive(Debug, Deserialize, Serialize)]
struct Flat<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

#[test]
fn a_flattened_config_reads_before_or_after_another_struct() {
    let text = "port = 25\nmax_threads = 8";
    let before: Flat<Config, Server> = toml::from_str(text).unwrap();
    assert_eq!((before.first.max_threads, before.second.port), (Some(8), 25));
    let after: Flat<Server, Config> = toml::from_str(text).unwrap();
    assert_eq!((after.second.max_threads, after.first.port), (Some(8), 25));
}

#[test]
fn a_flattened_config_reads_back() {
    assert_reads_back(|config| {
        let flat = Flat { first: config, second: Server { port: 25 } };
        let packed = rmp_serde::to_vec_named(&flat).unwrap();
        let unpacked: Flat<Config, Server> = rmp_serde::from_slice(&packed).unwrap();
        serde_json::from_value::<Flat<Config, Server>>(json!(unpacked)).unwrap().first
    });
}

#[test]
fn a_flattened_config_takes_its_keys_in_each_usual_style_and_leaves_the_others() {
    for key in [
        "max_threads",
        "max-threads",
        "maxthreads",
        "maxThreads",
        "MaxThreads",
        "MAX_THREADS",
        "MAX-THREADS",
        "Max Threads",
        "Max threads",
    ] {
        let flat: Flat<Config, BTreeMap<String, u16>> =
            serde_json::from_value(json!({ key: 8, "port": 25 })).unwrap();
        assert_eq!(flat.first.max_threads, Some(8), "{key}");
        assert_eq!(json!(flat.second), json!({ "port": 25 }));
    }
}

#[test]
fn a_flattened_config_names_a_bad_value_and_a_repeated_key() {
    for (mistake, expected) in [
        ("growth = 'eager'", "growth cannot be"),
        ("queue = 1\nQueue = 2", "duplicate field `queue`"),
    ] {
        let read = toml::from_str::<Flat<Config, Server>>(&format!("{mistake}\nport = 25"));
        let error = read.unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}
