//! A bounded, elastic thread pool for blocking work.
