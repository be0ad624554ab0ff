//! How figures are written.

use super::row::Score;

/// Stands where a contender did not take part.
pub const ABSENT: &str = "–";

/// About three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 || value < 0.005 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

pub fn median(score: &Score) -> String {
    figure(score.median)
}

/// The median, and half the distance between the quartiles.
pub fn with_spread(score: &Score) -> String {
    let [low, high] = score.quartiles;
    match figure((high - low) / 2.0).as_str() {
        "0" => median(score),
        spread => format!("{} ±{spread}", median(score)),
    }
}

pub fn ratio(score: Option<&Score>, base: Option<&Score>) -> String {
    match score.zip(base) {
        Some((score, base)) if base.median > 0.0 => format!("{:.2}x", score.median / base.median),
        _ => ABSENT.into(),
    }
}
