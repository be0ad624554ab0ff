//! The workloads that the README shows. Each shows its first row.

/// The table in `README.md`.
pub const HEADLINE: &[&str] = &[
    "flood-16b",
    "option-name",
    "option-priority-high",
    "option-timeout",
    "key-50",
    "wake-128",
    "sleeps",
    "round-trip-hot",
    "results",
];

/// The panels of the chart.
pub const CHART: &[&str] =
    &["flood-16b", "wake-128", "results", "round-trip-asleep", "bounded", "option-priority-high"];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads;

    #[test]
    fn every_name_is_a_workload() {
        let workloads = workloads::all();
        for name in [HEADLINE, CHART].concat() {
            assert!(workloads.iter().any(|workload| workload.name == name), "{name}");
        }
    }
}
