//! Steps that several workloads take. `Bench.java` has the same ones.

pub mod burst;
pub mod scenario;
pub mod setup;
pub mod tasks;
pub mod timing;
