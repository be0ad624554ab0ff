//! Reading, from any thread, how much CPU time one thread has used. It takes one system call.
//!
//! The crates for CPU time read only the current thread or the whole process, so this calls the OS itself.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(crate) struct CpuClock {
    thread: os::Thread,
    nanos_read: AtomicU64,
}

impl CpuClock {
    /// `None` if the OS has no such clock.
    pub(crate) fn of_this_thread() -> Option<Self> {
        Some(Self { thread: os::this_thread()?, nanos_read: AtomicU64::new(0) })
    }

    /// It is zero once the thread has ended.
    pub(crate) fn used_since_last_call(&self) -> Duration {
        let nanos = os::cpu_nanos(&self.thread).unwrap_or(0);
        Duration::from_nanos(nanos.saturating_sub(self.nanos_read.fetch_max(nanos, Relaxed)))
    }
}

#[cfg(target_os = "linux")]
mod os {
    pub(super) type Thread = libc::clockid_t;

    pub(super) fn this_thread() -> Option<Thread> {
        let mut clock = 0;
        // SAFETY: The current thread is alive, and `clock` can be written.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        (error == 0).then_some(clock)
    }

    pub(super) fn cpu_nanos(clock: &Thread) -> Option<u64> {
        let mut time = libc::timespec::default();
        // SAFETY: `time` can be written. The clock of a thread that has ended only gives an error.
        let error = unsafe { libc::clock_gettime(*clock, &mut time) };
        (error == 0).then_some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }
}

#[cfg(target_os = "macos")]
mod os {
    pub(super) type Thread = libc::mach_port_t;

    pub(super) fn this_thread() -> Option<Thread> {
        // SAFETY: The current thread is alive. The call adds no reference to the port, so none must be freed.
        Some(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    pub(super) fn cpu_nanos(port: &Thread) -> Option<u64> {
        let mut info = [0; libc::THREAD_BASIC_INFO_COUNT as usize];
        let (flavor, mut count) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: `info` has `count` integers. The port of a thread that has ended only gives an error.
        let error = unsafe { libc::thread_info(*port, flavor, info.as_mut_ptr(), &mut count) };
        // A `thread_basic_info` begins with the user time and the system time, in seconds and microseconds.
        let micros = (info[0] + info[2]) as u64 * 1_000_000 + (info[1] + info[3]) as u64;
        (error == libc::KERN_SUCCESS).then_some(micros * 1000)
    }
}

#[cfg(windows)]
mod os {
    use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};

    use windows_sys::Win32::Foundation::FILETIME;
    use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

    pub(super) type Thread = OwnedHandle;

    pub(super) fn this_thread() -> Option<Thread> {
        // SAFETY: This handle always means the current thread, and is never closed. Its clone is a real handle.
        unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) }.try_clone_to_owned().ok()
    }

    pub(super) fn cpu_nanos(thread: &Thread) -> Option<u64> {
        let [start, end, kernel, user] = &mut [FILETIME::default(); 4];
        // SAFETY: The handle is open, and the four times can be written.
        let is_ok = unsafe { GetThreadTimes(thread.as_raw_handle(), start, end, kernel, user) };
        let nanos = |time: &FILETIME| {
            (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100
        };
        (is_ok != 0).then_some(nanos(kernel) + nanos(user))
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
mod os {
    pub(super) enum Thread {}

    pub(super) fn this_thread() -> Option<Thread> {
        None
    }

    pub(super) fn cpu_nanos(thread: &Thread) -> Option<u64> {
        match *thread {}
    }
}

#[cfg(all(test, not(ebbpool_loom), any(target_os = "linux", target_os = "macos", windows)))]
mod tests {
    use super::*;

    #[test]
    fn it_counts_the_work_of_its_own_thread_and_not_that_of_the_reader() {
        let (clock, work) = (CpuClock::of_this_thread().unwrap(), Duration::from_millis(40));
        let compute_until_used = move |clock: &CpuClock| {
            let mut used = Duration::ZERO;
            while used < work {
                used += clock.used_since_last_call();
            }
        };
        compute_until_used(&clock);
        let reader = std::thread::spawn(move || {
            compute_until_used(&CpuClock::of_this_thread().unwrap());
            clock.used_since_last_call()
        });
        assert!(reader.join().unwrap() < work);
    }
}
