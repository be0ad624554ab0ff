//! Prints the SHA-256 of every file under a directory, as `sha256sum` does, on all cores.
//!
//! ```text
//! cargo run --release -p checksum -- photos > SHA256SUMS
//! sha256sum --check SHA256SUMS
//! ```

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use clap::Parser;
use ebbpool::{Pool, SharedPool, State};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// How much is read between two looks at the cancel signal.
const CHUNK: u64 = 128 * 1024;
/// Results are small, so the other threads may get far ahead of one large file.
const WINDOW: usize = 1024;

/// Prints the SHA-256 of every regular file under each PATH, sorted by name, as sha256sum does.
///
/// Links inside a directory are not followed. The exit status is 1 if anything could not be read,
/// and 130 after Ctrl-C.
#[derive(Parser)]
#[command(name = "checksum")]
struct Options {
    /// Directories or files
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
}

/// How a run ended, and its exit status.
#[derive(Debug, PartialEq)]
enum Ending {
    Complete = 0,
    Incomplete = 1,
    Interrupted = 130,
}

fn main() -> anyhow::Result<ExitCode> {
    let options = Options::parse();
    let pool = Pool::new();
    let shared = pool.share();
    ctrlc::set_handler(move || match shared.state() {
        State::Running => drop(shared.shutdown_now()),
        // No signal reaches a read that hangs, so a second Ctrl-C does not wait.
        _ => process::exit(Ending::Interrupted as i32),
    })?;

    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let on_screen = io::stdout().is_terminal();
    let print = |line: &[u8]| {
        let write = || io::stdout().write_all(line);
        if on_screen { bar.suspend(write) } else { write() }
    };
    let report = |problem: String| bar.suspend(|| eprintln!("checksum: {problem}"));

    let ending = match run(&pool, &options.paths, &bar, print, report) {
        Ok(ending) => ending,
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ending::Incomplete,
        Err(error) => anyhow::bail!("cannot write the checksums: {error}"),
    };
    if ending == Ending::Interrupted {
        report("interrupted".to_owned());
    }
    Ok(ExitCode::from(ending as u8))
}

/// Prints a line for each file, in order, until `shutdown_now`. It fails only if `print` does.
fn run(
    pool: &SharedPool,
    roots: &[PathBuf],
    bar: &ProgressBar,
    mut print: impl FnMut(&[u8]) -> io::Result<()>,
    mut report: impl FnMut(String),
) -> io::Result<Ending> {
    let is_running = || pool.state() == State::Running;
    let mut ending = Ending::Complete;
    let mut fail = |path: &Path, error: &io::Error| {
        report(format!("{path:?}: {error}"));
        ending = Ending::Incomplete;
    };

    // Listing comes first, so that the bar knows its length.
    let mut files = Vec::new();
    let entries = roots.iter().flat_map(|root| WalkDir::new(root).sort_by_file_name());
    for entry in entries.take_while(|_| is_running()) {
        match entry {
            Ok(entry) if is_wanted(&entry) => {
                bar.inc_length(entry.path().metadata().map_or(0, |file| file.len()));
                files.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => fail(
                error.path().unwrap_or(Path::new("")),
                error.io_error().expect("only a walk that follows links can meet a loop"),
            ),
        }
    }

    // Leaving the loop drops the map, which cancels the files that are still being read.
    let progress = bar.clone();
    let digests = pool.map(files.clone(), move |path| digest(&path, &progress)).window(WINDOW);
    for (path, result) in files.iter().zip(digests).take_while(|_| is_running()) {
        match result.unwrap_or_else(|error| Err(io::Error::other(error))) {
            Ok(hex) => print(&line(&hex, path))?,
            Err(error) => fail(path, &error),
        }
    }
    Ok(if is_running() { ending } else { Ending::Interrupted })
}

/// Inside a directory only regular files count, since reading a pipe or a device may never end.
fn is_wanted(entry: &walkdir::DirEntry) -> bool {
    if entry.depth() == 0 { !entry.path().is_dir() } else { entry.file_type().is_file() }
}

fn digest(path: &Path, bar: &ProgressBar) -> io::Result<String> {
    let file = File::open(path)?;
    let (mut hasher, mut chunk) = (Sha256::new(), Vec::with_capacity(CHUNK as usize));
    while (&file).take(CHUNK).read_to_end(&mut chunk)? > 0 {
        if ebbpool::is_cancelled() {
            return Err(io::Error::other(ebbpool::Cancelled));
        }
        hasher.update(&chunk);
        bar.inc(chunk.len() as u64);
        chunk.clear();
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The format of GNU coreutils 9: a line whose name needs an escape starts with a backslash.
fn line(hex: &str, path: &Path) -> Vec<u8> {
    let name = path.as_os_str().as_encoded_bytes();
    let escapes = name.iter().map(|byte| match byte {
        b'\\' => br"\\",
        b'\n' => br"\n",
        b'\r' => br"\r",
        _ => std::slice::from_ref(byte),
    });
    let escaped = escapes.collect::<Vec<_>>().concat();
    let mark = if escaped == name { "" } else { "\\" };
    [mark.as_bytes(), hex.as_bytes(), b"  ", &escaped, b"\n"].concat()
}

#[cfg(all(test, unix))]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::{ffi::OsStrExt, fs::symlink};
    use std::{fs, thread};

    use super::*;

    // From `sha256sum`: of nothing, of "abc", and of a million times "a".
    const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const MILLION: &str = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

    /// The ending, the output and the reports.
    fn checksum(
        pool: &Pool,
        roots: &[PathBuf],
        bar: &ProgressBar,
    ) -> (Ending, String, Vec<String>) {
        let (mut output, mut reports) = (Vec::new(), Vec::new());
        let ending = run(pool, roots, bar, |line| output.write_all(line), |it| reports.push(it));
        (ending.unwrap(), String::from_utf8(output).unwrap(), reports)
    }

    #[test]
    fn regular_files_are_listed_in_order_and_unreadable_ones_are_reported() {
        let dir = temp_dir::TempDir::new().unwrap();
        let path = |name: &str| dir.path().join(name);
        fs::create_dir_all(path("tree/b")).unwrap();
        fs::write(path("tree/c"), "").unwrap();
        fs::write(path("tree/b/.hidden"), "abc").unwrap();
        fs::write(path("tree/a"), "a".repeat(1_000_000)).unwrap();
        symlink("..", path("tree/loop")).unwrap();
        // Not even root can open a socket.
        std::os::unix::net::UnixListener::bind(path("socket")).unwrap();

        let (roots, bar) = (["missing", "socket", "tree"].map(path), ProgressBar::hidden());
        bar.set_length(0);
        let (ending, output, reports) = checksum(&Pool::new(), &roots, &bar);
        let lines = [(MILLION, "tree/a"), (ABC, "tree/b/.hidden"), (EMPTY, "tree/c")];
        let lines = lines.map(|(hex, name)| format!("{hex}  {}\n", path(name).display()));
        assert_eq!((ending, output), (Ending::Incomplete, lines.concat()));
        assert!(matches!(&reports[..], [a, b] if a.contains("missing") && b.contains("socket")));
        assert_eq!((bar.position(), bar.length()), (1_000_003, Some(1_000_003)));
        assert_eq!(checksum(&Pool::new(), &[path("tree/c")], &bar).0, Ending::Complete);
    }

    #[test]
    fn odd_names_are_written_as_sha256sum_writes_them() {
        let line = |name| line("00", Path::new(OsStr::from_bytes(name)));
        assert_eq!(line(b"a\\b\nc\rd"), b"\\00  a\\\\b\\nc\\rd\n");
        assert_eq!(line(b" *\t\xff"), b"00   *\t\xff\n");
    }

    #[test]
    fn an_interrupt_ends_an_endless_file_and_prints_nothing_for_it() {
        let (pool, bar) = (Pool::single().build().unwrap(), ProgressBar::hidden());
        let roots = ["/dev/zero", "/dev/null"].map(PathBuf::from);
        thread::scope(|threads| {
            let running = threads.spawn(|| checksum(&pool, &roots, &bar));
            while bar.position() == 0 && !running.is_finished() {
                thread::yield_now();
            }
            pool.shutdown_now();
            assert_eq!(running.join().unwrap(), (Ending::Interrupted, String::new(), Vec::new()));
        });
    }
}
