//! What a server uses: `run`, `close`, `WorkerLocal`, async groups and the limit for each key.

mod cancel_on_drop;
mod close;
mod errors;
mod executors;
mod groups;
mod key_limit;
mod key_width;
mod run;
mod spawn;
mod stop_on_error;
mod try_map;
mod worker_local;
