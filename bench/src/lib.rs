//! Measures ebbpool against other thread pools. `bench/README.md` gives the method.

mod binary;
mod command;
mod jobs;
mod jvm;
mod machine;
mod pools;
mod quantile;
mod report;
mod runner;
mod sample;
mod selection;
mod sizing;
mod steps;
mod tally;
mod workload;
mod workloads;

pub use command::run;
pub use sizing::run_sizing;
