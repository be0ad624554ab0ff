//! What the pool promises in ordinary use: one module for each kind of fault.

mod ways;

mod cancel_guards;
mod cancel_subtasks;
#[cfg(all(
    any(target_os = "linux", target_os = "macos"),
    any(target_arch = "x86_64", target_arch = "aarch64"),
    // The sanitizers cannot follow a switch of stacks.
    not(ebbpool_sanitize)
))]
mod coroutines;
mod fixed_rate;
mod hangs;
mod key_priority;
mod key_turns;
mod linear_cost;
mod lost_work;
mod nested_waits;
mod overdue;
mod pool_cycles;
mod read_ahead;
mod room;
mod slow_input;
#[cfg(feature = "tracing")]
mod spans;
mod stack;
mod starvation;
mod temporary_thread;
mod timer_callbacks;
mod visible_after_wait;
mod waiting_hooks;
