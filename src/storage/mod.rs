//! Where closures and tasks are stored, so that a submit seldom calls the allocator.

#[allow(unsafe_code)]
mod cache;
#[allow(unsafe_code)]
mod cached_box;
#[allow(unsafe_code)]
mod closure;
#[allow(unsafe_code)]
mod words;

pub(crate) use cache::{free_shared_cache, keep_burst_in_cache, sleep_and_trim_cache};
pub(crate) use cached_box::CachedBox;
pub(crate) use closure::Closure;
