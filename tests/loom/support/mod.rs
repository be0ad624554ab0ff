//! What the models share.

mod pools;
mod probes;
mod search;

pub use loom::thread::spawn;
pub use pools::*;
pub use probes::*;
pub use search::*;
