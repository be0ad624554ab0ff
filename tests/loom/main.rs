//! Models of the pool's protocols, which loom runs over the real code. Run them with `scripts/loom`.
//!
//! Beside what it asserts, every model fails on a hang, a data race, a task that is used after it
//! is freed, and a task or a pool that leaks.

#![cfg(ebbpool_loom)]

mod blocking;
mod cancel;
mod cross_pool;
mod delayed;
mod fifo;
mod floods;
mod futures;
mod groups;
mod handles;
mod idle;
mod inbox;
mod lanes;
mod limits;
mod ordering;
mod reservations;
mod scopes;
mod server;
mod shutdown;
mod starting;
mod subtasks;
mod support;
mod timers;
mod workers;
