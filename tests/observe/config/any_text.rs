//! Generated values for every key. No reader may panic, not even with a panic that it catches,
//! since that ends a program built with `panic = "abort"`.

use std::cell::Cell;
use std::panic;
use std::sync::Once;
use std::time::Duration;

use ebbpool::{Config, Pool};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

thread_local! {
    /// The panics on this thread, caught or not.
    static PANICS: Cell<usize> = const { Cell::new(0) };
}

/// Reads one key, and checks that nothing panics. Call it inside `watched`, which sets a hook too.
fn read(key: &str, value: &Value) -> Result<Config, String> {
    static COUNT_PANICS: Once = Once::new();
    COUNT_PANICS.call_once(|| {
        let earlier_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICS.set(PANICS.get() + 1);
            earlier_hook(info);
        }));
    });
    let result = serde_json::from_value(json!({ key: value }));
    assert_eq!(PANICS.get(), 0, "reading {key} = {value} caught a panic");
    result.map_err(|error| error.to_string())
}

const NUMBERS: &[&str] =
    &["0", "1", "15", "1000", "0.5", "0.25", "1.000", "1 000", "007", "999999999", "1000000000"];
/// The most seconds, minutes and years that a `Duration` holds, and numbers next to them.
const HUGE_NUMBERS: &[&str] = &[
    "18446744073709551614",
    "18446744073709551615",
    "18446744073709551615.5",
    "18446744073709551616",
    "307445734561825860",
    "307445734561825860.25",
    "584542046090",
];
const UNITS: &[&str] = &[
    "ns", "us", "µs", "ms", "ms", "s", "s", "s", "S", "secs", "m", "M", "min", "h", "days", "w",
    "months", "y",
];
const SPACES: &[&str] = &["", "", " ", "  ", "\t", "\u{a0}"];
const OTHER_PIECES: &[&str] = &[
    "-",
    "+",
    ".",
    ",",
    "_",
    "e9",
    "\0",
    "\n",
    "İ",
    "٣",
    "🦀",
    "forever",
    "unbounded",
    "hand-off",
    "true",
    "off",
    "block",
    "threads",
    "first",
];

fn pick(rng: &mut Rng, pieces: &[&'static str]) -> &'static str {
    pieces[rng.usize(..pieces.len())]
}

/// One to four numbers, each with a unit.
fn time(rng: &mut Rng, numbers: &[&'static str]) -> String {
    let mut text = String::new();
    for _ in 0..rng.usize(1..=4) {
        for pieces in [numbers, SPACES, UNITS, SPACES] {
            text += pick(rng, pieces);
        }
    }
    text
}

/// Up to five pieces, in any order.
fn mixture(rng: &mut Rng, numbers: &[&'static str]) -> String {
    let mut text = String::new();
    for _ in 0..rng.usize(0..=5) {
        let pieces = [numbers, UNITS, SPACES, OTHER_PIECES][rng.usize(..4)];
        text += pick(rng, pieces);
    }
    text
}

fn any_value(rng: &mut Rng) -> Value {
    let numbers = [NUMBERS, HUGE_NUMBERS].concat();
    match rng.u8(..10) {
        0 => json!(rng.u64(..) >> rng.u8(..64)),
        1 => json!(rng.i64(..)),
        2 => json!(f64::from_bits(rng.u64(..))),
        3 => [json!(true), json!(null), json!([1]), json!({ "a": 1 })][rng.usize(..4)].clone(),
        4 => json!(rng.char(..)),
        5 | 6 => json!(mixture(rng, &numbers)),
        _ => json!(time(rng, &numbers)),
    }
}

#[test]
fn a_time_just_past_the_longest_is_an_error_that_names_the_key() {
    watched(|| {
        for text in [
            "18446744073709551615s 1000ms",
            "18446744073709551615s1000000000ns",
            "18446744073709551615.5s 0.5s",
            "0.5s 18446744073709551615.5s",
            "307445734561825860.25m 1000000us",
        ] {
            let message = read("keep_alive", &json!(text)).unwrap_err();
            assert!(message.starts_with("keep_alive cannot be"), "{message}");
        }
    });
}

#[test]
fn any_value_reads_and_is_written_back_or_is_an_error_that_names_the_key() {
    watched(|| {
        let every_key = json!(Pool::single().stack_size(1 << 20).build().unwrap().config());
        let mut rng = Rng::with_seed(1);
        for _ in 0..10_000 {
            let value = any_value(&mut rng);
            for key in every_key.as_object().unwrap().keys() {
                match read(key, &value) {
                    Ok(config) => {
                        let again = read(key, &json!(config)[key]).unwrap();
                        assert_eq!(format!("{again:?}"), format!("{config:?}"), "{value}");
                    }
                    Err(message) => assert!(message.contains(key), "{message}"),
                }
            }
        }
    });
}

/// Version 0.1 gave the whole text to humantime. These numbers are too small to make that panic.
#[test]
fn a_time_reads_as_humantime_reads_it() {
    watched(|| {
        let mut rng = Rng::with_seed(2);
        for _ in 0..10_000 {
            let (time, mixture) = (time(&mut rng, NUMBERS), mixture(&mut rng, NUMBERS));
            for text in [format!("{time}{mixture}"), time, mixture] {
                let expected = match text.trim().to_lowercase().as_str() {
                    "forever" => Some(Duration::MAX),
                    text => humantime::parse_duration(text).ok(),
                };
                let config = read("keep_alive", &json!(text)).unwrap_or_default();
                assert_eq!(config.keep_alive, expected, "{text:?}");
            }
        }
    });
}
