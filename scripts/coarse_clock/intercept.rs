//! Replaces the functions of the C library with which std sleeps for a time, on 64-bit Linux.
//! Each such sleep then lasts as long as the parent module's `stretch` says.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, ptr};

use super::stretch;

const SYS_FUTEX: c_long = if cfg!(target_arch = "x86_64") { 202 } else { 98 };
const SYS_SLEEP: c_long = if cfg!(target_arch = "x86_64") { 230 } else { 115 };
const FUTEX_WAIT_BITSET_PRIVATE: c_int = 9 | 128;
const CLOCK_MONOTONIC: c_int = 1;
const RTLD_NEXT: *mut c_void = ptr::without_provenance_mut(usize::MAX);

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Timespec {
    seconds: i64,
    nanos: i64,
}

impl Timespec {
    fn new(time: Duration) -> Self {
        let seconds = time.as_secs().try_into().unwrap_or(i64::MAX);
        Self { seconds, nanos: time.subsec_nanos().into() }
    }

    fn get(self) -> Duration {
        Duration::new(self.seconds as u64, self.nanos as u32)
    }
}

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn clock_gettime(clock: c_int, now: &mut Timespec) -> c_int;
}

/// `thread::sleep` calls this, up to Rust 1.94.
#[unsafe(no_mangle)]
extern "C" fn nanosleep(time: &Timespec, left: *mut Timespec) -> c_int {
    clock_nanosleep(CLOCK_MONOTONIC, 0, time, left)
}

/// Later versions call this. With flags, the time is a deadline, and it is left as it is.
#[unsafe(no_mangle)]
extern "C" fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: &Timespec,
    _: *mut Timespec,
) -> c_int {
    let time = if flags == 0 { Timespec::new(stretch(time.get())) } else { *time };
    let (clock, flags) = (c_long::from(clock), c_long::from(flags));
    let mut left = time;
    // SAFETY: these are the arguments of clock_nanosleep(2). After a signal it sleeps for what is left.
    while unsafe { real_syscall()(SYS_SLEEP, clock, flags, &raw const left, &raw mut left) } != 0 {}
    0
}

/// Parkers, condition variables and channels wait through this. Their `d` is a deadline, or null.
#[unsafe(no_mangle)]
extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    mut d: *const Timespec,
    e: usize,
    f: usize,
) -> c_long {
    let later;
    if number == SYS_FUTEX && b as c_int == FUTEX_WAIT_BITSET_PRIVATE && !d.is_null() {
        let mut now = Timespec::default();
        clock_gettime(CLOCK_MONOTONIC, &mut now);
        // SAFETY: for this call, the fourth argument points to a time.
        let left = unsafe { *d }.get().saturating_sub(now.get());
        later = Timespec::new(now.get().saturating_add(stretch(left)));
        d = &later;
    }
    // SAFETY: it passes on the caller's arguments. On these CPUs the kernel ignores those that a call lacks.
    unsafe { real_syscall()(number, a, b, c, d, e, f) }
}

fn real_syscall() -> unsafe extern "C" fn(c_long, ...) -> c_long {
    // Not a `OnceLock`, which would itself wait through `syscall`.
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: the C library has a function of this name and this type.
    unsafe {
        if FOUND.load(Relaxed).is_null() {
            FOUND.store(dlsym(RTLD_NEXT, c"syscall".as_ptr()), Relaxed);
        }
        mem::transmute(FOUND.load(Relaxed))
    }
}
