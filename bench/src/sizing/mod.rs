//! Measures `Pool::auto` beside fixed sizes and tokio. `bench/sizing.md` gives the method.

mod catalog;
mod chart;
mod command;
mod contender;
mod driver;
mod incidents;
mod load;
mod noise;
mod outcome;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
mod scenario;
mod store;
mod tables;
mod task;

pub use command::run_sizing;

/// It holds the connection string. `bench/with-postgres` sets it.
const POSTGRES_VARIABLE: &str = "EBBPOOL_BENCH_POSTGRES";
