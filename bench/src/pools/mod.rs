//! The Rust contenders, behind common traits.

mod channel;
mod classic;
mod ebb;
mod runtimes;
mod stealing;
mod traits;

pub use channel::Channel;
pub use classic::{RustyPool, Threadpool};
pub use ebb::Ebbpool;
pub use runtimes::{Blocking, Tokio};
pub use stealing::Rayon;
pub use traits::{BoundedPool, Pool, Task};
