//! Medians and percentiles.

/// The value nearest to that fraction of the way from the least to the greatest.
pub fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    let rank = ((values.len() - 1) as f64 * fraction).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}
