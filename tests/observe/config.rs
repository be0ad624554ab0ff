//! Reading a `Config`, and building a pool from it.

mod any_text;
mod formats;
mod released;

use std::time::Duration;

use ebbpool::{Config, Growth, OnFull, Pool, Queue};
use serde_json::{Value, json};

use crate::support::*;

pub fn config(text: &str) -> Config {
    toml::from_str(text).unwrap()
}

/// A one-key file, read as JSON and as TOML. The TOML error's quote of the file is left out.
fn read(key: &str, value: &Value) -> [Result<Config, String>; 2] {
    [
        serde_json::from_str(&format!("{{{key:?}: {value}}}")).map_err(|error| error.to_string()),
        toml::from_str(&format!("{key:?} = {value}")).map_err(|error| error.message().to_owned()),
    ]
}

#[test]
fn every_key_reaches_the_pool() {
    watched(|| {
        let settings = json!({
            "name": "db", "core_threads": 2, "max_threads": 8, "keep_alive": "30s",
            "core_timeout": true, "queue": 500, "growth": "threads-first",
            "on_full": "caller-runs", "max_delayed": 9, "stack_size": 1_048_576,
            "max_queued_per_key": "no-limit", "auto_size": true, "max_wait": "250ms",
            "max_running_per_key": 4,
        });
        let from_json: Config = serde_json::from_value(settings.clone()).unwrap();
        for config in [from_json, config(&toml::to_string(&settings).unwrap())] {
            let pool = config.build().unwrap();
            let now = pool.snapshot();
            assert_eq!((now.core_threads, now.max_threads, now.max_delayed), (2, 8, 9));
            assert_eq!((now.keep_alive, now.core_timeout), (Duration::from_secs(30), true));
            assert_eq!((now.queue, now.growth), (Queue::Bounded(500), Growth::ThreadsFirst));
            assert!(matches!(now.on_full, OnFull::CallerRuns));
            assert_eq!(pool.submit(thread_name).unwrap().join().unwrap(), "db-1");
            assert_eq!(json!(pool.config()), settings);
            assert_eq!(json!(Config::default().or(&config)), settings);
            assert_eq!(json!(config.or(&Pool::new().config())), settings);
        }
    });
}

#[test]
fn an_absent_or_null_key_has_the_builders_default() {
    let nulls: Config = serde_json::from_str(r#"{"queue": null, "name": null}"#).unwrap();
    for config in [config(""), nulls] {
        assert_eq!(json!(config.build().unwrap().config()), json!(Pool::new().config()));
    }
    assert_eq!(config("max_threads = 3").build().unwrap().snapshot().core_threads, 3);
}

#[test]
fn a_config_and_a_builder_add_to_each_other() {
    watched(|| {
        let starts = Counter::new();
        still_works(
            &config("queue = 1").builder().on_thread_start(starts.bumper()).build().unwrap(),
        );
        assert_eq!(starts.get(), 1);
        let pool = sized(1, 2, Queue::Bounded(3)).config(&config("max_threads = 5"));
        let now = pool.build().unwrap().snapshot();
        assert_eq!((now.core_threads, now.max_threads, now.queue), (1, 5, Queue::Bounded(3)));
    });
}

#[test]
fn settings_that_cannot_work_get_the_builders_error() {
    let from_file = config("core_threads = 2\nmax_threads = 8\nqueue = 'unbounded'").build();
    assert_eq!(from_file.unwrap_err(), sized(2, 8, Queue::Unbounded).build().unwrap_err());
}

#[test]
fn values_are_understood_as_people_type_them() {
    for (key, meant, typed) in [
        ("on_full", json!("caller-runs"), json!(["caller_runs", "CallerRuns", "CALLER RUNS"])),
        ("on_full", json!("discard-oldest"), json!(["DiscardOldest"])),
        ("on_full", json!("discard"), json!(["Discard"])),
        ("on_full", json!("block"), json!([" Block "])),
        ("on_full", json!("reject"), json!(["REJECT"])),
        ("growth", json!("queue-first"), json!(["QueueFirst", "queue_first"])),
        ("queue", json!(500), json!(["500", " 500 "])),
        ("queue", json!("unbounded"), json!(["Unbounded", "UNBOUNDED"])),
        ("queue", json!("hand-off"), json!(["HandOff", "handoff", "hand_off"])),
        ("max_threads", json!(8), json!(["8", "08", "+8"])),
        ("core_timeout", json!(true), json!(["true", "True", "yes", "ON", 1])),
        ("core_timeout", json!(false), json!(["FALSE", "no", "off", 0])),
        ("keep_alive", json!("1m"), json!(["60s", "1 min", "1 Minute", "1M", "60000ms", "60 S"])),
        ("keep_alive", json!("1m 30s"), json!(["1m30s", "1.5 minutes", "90 seconds"])),
        ("keep_alive", json!("0s"), json!([0, "0"])),
        ("keep_alive", json!("forever"), json!(["Forever"])),
    ] {
        for value in typed.as_array().unwrap().iter().chain([&meant]) {
            for config in read(key, value) {
                assert_eq!(json!(config.unwrap()), json!({ key: meant }), "{key} = {value}");
            }
        }
    }
}

#[test]
fn keys_are_understood_as_people_type_them() {
    for key in ["max-threads", "maxThreads", "MAX_THREADS", "Max Threads"] {
        assert_eq!(read(key, &json!(8)).map(|config| config.unwrap().max_threads), [Some(8); 2]);
    }
}

#[test]
fn a_bad_value_is_named_with_its_key_and_a_remedy() {
    for (key, remedy, typed) in [
        ("max_threads", "whole number", json!([-1, 2.5, 1.000, "", "lots", "1,000", true])),
        ("core_threads", "whole number", json!(["99999999999999999999999"])),
        ("stack_size", "digits alone", json!(["8MB"])),
        ("queue", "\"unbounded\"", json!([-1, "infinite", "10k", false])),
        ("growth", "\"threads-first\"", json!(["eager", 1])),
        ("on_full", "\"caller-runs\"", json!(["abort", "caller-run", "custom", ""])),
        ("core_timeout", "true or false", json!(["30s", 2])),
        ("keep_alive", "its unit", json!([30, "30", 1.5, "-5s", "soon", "", "1,5s", "00:30"])),
        ("keep_alive", "\"forever\"", json!(["never", "99999999999999999999s"])),
        ("keep_alive", "\"forever\"", json!(["18446744073709551615s 1000ms"])),
    ] {
        for value in typed.as_array().unwrap() {
            for message in read(key, value).map(Result::unwrap_err) {
                assert!(message.starts_with(&format!("{key} cannot be {value}: ")), "{message}");
                assert!(message.contains(remedy), "{message}");
            }
        }
    }
}

#[test]
fn a_value_of_the_wrong_shape_is_named_with_its_key() {
    let table = serde_json::from_str::<Config>(r#"{"queue": {"bounded": 5}}"#).unwrap_err();
    let lists = read("queue", &json!([5])).map(Result::unwrap_err);
    for message in lists.into_iter().chain([table.to_string()]) {
        assert!(message.contains("expected queue to be a whole number"), "{message}");
    }
}

#[test]
fn a_misspelt_key_is_named_beside_the_right_ones() {
    for message in read("max_thread", &json!(8)).map(Result::unwrap_err) {
        assert!(message.starts_with("unknown field `max_thread`"), "{message}");
        assert!(message.contains("`max_threads`"), "{message}");
    }
}

#[test]
fn a_key_that_is_given_twice_is_an_error() {
    let json = serde_json::from_str::<Config>(r#"{"queue": 1, "queue": 2}"#).unwrap_err();
    let toml = toml::from_str::<Config>("queue = 1\nQueue = 2").unwrap_err();
    for message in [json.to_string(), toml.to_string()] {
        assert!(message.contains("duplicate field `queue`"), "{message}");
    }
}

#[test]
fn an_error_has_its_line() {
    for mistake in ["growth = 'eager'", "grow = 1"] {
        let error = toml::from_str::<Config>(&format!("name = 'db'\n\n{mistake}\nqueue = 1"));
        let message = error.unwrap_err().to_string();
        assert!(message.contains("line 3"), "{message}");
    }
}

#[test]
fn a_config_or_one_setting_can_be_part_of_a_programs_own_file() {
    #[derive(Debug, serde::Deserialize)]
    struct App {
        backlog: Queue,
        db: Config,
        #[serde(flatten)]
        rest: Config,
    }

    let text = "backlog = 'hand-off'\nmax_threads = 3\n[db]\nqueue = 5";
    let app: App = toml::from_str(text).unwrap();
    assert_eq!((app.backlog, app.db.queue), (Queue::HandOff, Some(Queue::Bounded(5))));
    assert_eq!(app.rest.max_threads, Some(3));
    let error = toml::from_str::<App>(&text.replace("queue", "queu")).unwrap_err();
    assert!(error.message().contains("`queu`"), "{error}");
}

#[test]
fn every_field_is_a_key() {
    let full = Pool::single().stack_size(1 << 20).build().unwrap().config();
    let read: Config = serde_json::from_value(json!(full)).unwrap();
    let fields = format!("{:?}", Config::default().or(&read));
    assert!(!fields.contains("None"), "{fields}");
}
