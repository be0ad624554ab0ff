//! Files of versions 0.1 and 0.2. Every later version must read them to the same values, so never edit them.

use std::time::Duration;

use ebbpool::{Config, Growth, OnFull, Queue};

use super::config;

#[test]
fn files_with_every_key_read_as_they_did() {
    for read in [
        config(include_str!("v0.1/typed.toml")),
        config(include_str!("v0.1/written.toml")),
        serde_json::from_str(include_str!("v0.1/written.json")).unwrap(),
    ] {
        assert_eq!(read.name.as_deref(), Some("mail"));
        assert_eq!((read.core_threads, read.max_threads), (Some(4), Some(32)));
        assert_eq!(read.keep_alive, Some(Duration::from_millis(3_600_001_500)));
        assert_eq!(read.core_timeout, Some(true));
        assert_eq!(read.queue, Some(Queue::Bounded(500)));
        assert_eq!(read.growth, Some(Growth::ThreadsFirst));
        assert!(matches!(read.on_full, Some(OnFull::CallerRuns)));
        assert_eq!((read.max_delayed, read.stack_size), (Some(1000), Some(1 << 20)));
        assert_eq!(read.build().unwrap().name(), "mail");
    }
}

#[test]
fn files_with_some_keys_read_as_they_did() {
    let mut expected = Config::default();
    expected.name = Some("mail".to_owned());
    expected.core_threads = Some(4);
    expected.max_threads = Some(32);
    expected.queue = Some(Queue::Bounded(500));
    expected.keep_alive = Some(Duration::from_secs(30));
    expected.on_full = Some(OnFull::CallerRuns);
    let read = config(include_str!("v0.1/guide.toml"));
    assert_eq!(format!("{read:?}"), format!("{expected:?}"));

    let mut expected = Config::default();
    expected.keep_alive = Some(Duration::MAX);
    expected.queue = Some(Queue::Unbounded);
    let read: Config = serde_json::from_str(include_str!("v0.1/words.json")).unwrap();
    assert_eq!(format!("{read:?}"), format!("{expected:?}"));
}

#[test]
fn toml_and_json_are_written_as_they_were() {
    let read = config(include_str!("v0.1/typed.toml"));
    let toml = toml::to_string(&read).unwrap();
    assert!(toml.lines().eq(include_str!("v0.1/written.toml").lines()), "{toml}");
    let json = serde_json::to_string_pretty(&read).unwrap();
    assert!(json.lines().eq(include_str!("v0.1/written.json").lines()), "{json}");
}

#[test]
fn files_of_version_0_2_read_as_they_did_in_each_format() {
    let mut expected = config(include_str!("v0.1/typed.toml"));
    expected.max_queued_per_key = Some(20);
    expected.auto_size = Some(true);
    expected.max_wait = Some(Duration::from_millis(100));
    for read in [
        config(include_str!("v0.2/written.toml")),
        serde_json::from_str(include_str!("v0.2/written.json")).unwrap(),
        ron::from_str(include_str!("v0.2/written.ron")).unwrap(),
        rmp_serde::from_slice(include_bytes!("v0.2/positional.msgpack")).unwrap(),
        rmp_serde::from_slice(include_bytes!("v0.2/named.msgpack")).unwrap(),
    ] {
        assert_eq!(format!("{read:?}"), format!("{expected:?}"));
        assert_eq!(read.build().unwrap().snapshot().max_running_per_key, 1);
    }
}
