//! The files and the servers that the jobs use.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, thread};

use super::varied;

/// A tree of folders, with ten files in each of the deepest.
pub struct Files {
    pub root: PathBuf,
    pub paths: Vec<PathBuf>,
    pub size: usize,
}

impl Files {
    pub fn count() -> usize {
        varied(20_000)
    }

    /// Makes them beside the program, unless they are there, and reads them into the page cache.
    pub fn cached() -> &'static Self {
        let (count, size) = (Self::count(), varied(4096));
        let root = env::current_exe().unwrap().with_file_name(format!("files-{count}-{size}"));
        let path = |n: usize| {
            root.join(format!("{}/{}/{}/{}", n / 1000, n / 100 % 10, n / 10 % 10, n % 10))
        };
        let paths: Vec<_> = (0..count).map(path).collect();
        for path in &paths {
            if !fs::read(path).is_ok_and(|bytes| bytes.len() == size) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, vec![7; size]).unwrap();
            }
        }
        Box::leak(Box::new(Self { root, paths, size }))
    }
}

/// A call to a server that takes `time`, and more with the square of its calls once they are above `capacity`.
pub fn call_server(time: Duration, capacity: usize) {
    static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);
    let load = (IN_FLIGHT.fetch_add(1, Relaxed) + 1) as f64 / capacity as f64;
    thread::sleep(time.mul_f64(load.max(1.0).powi(2)));
    IN_FLIGHT.fetch_sub(1, Relaxed);
}

/// A server on loopback that sends back each 8 bytes, with a thread for each connection.
pub fn echo_server() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            thread::spawn(move || {
                let mut bytes = [0; 8];
                while stream.read_exact(&mut bytes).and_then(|()| stream.write_all(&bytes)).is_ok()
                {
                }
            });
        }
    });
    address
}
