//! Steps that several workloads take. `Bench.java` has those that the JDK's pools need.

pub mod burst;
pub mod scenario;
pub mod setup;
pub mod tasks;
pub mod timing;
