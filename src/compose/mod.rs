//! Ways to run many tasks as one piece of work. Each waits for room, whatever the pool's policy.

mod batch;
mod group;
mod input;
mod invoke;
mod map;
#[allow(unsafe_code)]
mod scope;
mod stop;
mod subtask;
mod try_map;
mod window;

pub use group::Group;
pub use invoke::AllFailed;
pub use map::Map;
pub use scope::Scope;
pub use try_map::TryMap;
