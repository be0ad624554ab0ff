//! Borrowed data, iterators and async.

mod futures;
mod group;
mod map;
mod on_done;
mod runtimes;
mod scope;
