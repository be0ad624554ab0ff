//! One SMTP connection, with one deadline for everything that is said on it.
//!
//! lettre's own transport limits each read, so a server that sends its reply byte by byte can hold
//! it for hours. It also does not tell whether a connection broke before or after the mail was sent.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use lettre::transport::smtp::response::Response;

const MAX_REPLY_BYTES: u64 = 64 * 1024;

pub struct Dialogue(BufReader<TimedStream>);

impl Dialogue {
    /// Only the lookup of a host name can pass the deadline: it has the limit of the system's resolver.
    pub fn connect(server: impl ToSocketAddrs, deadline: Instant) -> io::Result<Self> {
        let addresses: Vec<_> = server.to_socket_addrs()?.collect();
        let mut last_error = io::Error::from(ErrorKind::AddrNotAvailable);
        for (tried, address) in addresses.iter().enumerate() {
            // An address that never answers must leave time for the others.
            let share = time_left(deadline)? / (addresses.len() - tried) as u32;
            match TcpStream::connect_timeout(address, share) {
                Ok(stream) => return Ok(Self(BufReader::new(TimedStream { stream, deadline }))),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    /// Writes a mail, and the line with a single dot that ends it.
    pub fn write_mail(&mut self, mail: &[u8]) -> io::Result<()> {
        let mut data = Vec::with_capacity(mail.len());
        // Some servers also take a bare CR or LF for the end of a line.
        for line in mail.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            if line.starts_with(b".") {
                data.push(b'.');
            }
            data.extend(line);
        }
        if !data.ends_with(b"\r\n") {
            data.extend(b"\r\n");
        }
        data.extend(b".\r\n");
        self.write(&data)
    }

    pub fn read_reply(&mut self) -> io::Result<Response> {
        let mut reader = (&mut self.0).take(MAX_REPLY_BYTES);
        let mut reply = Vec::new();
        loop {
            let start = reply.len();
            if reader.read_until(b'\n', &mut reply)? == 0 && reader.limit() > 0 {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection"));
            }
            // In every line but the last, a hyphen follows the code.
            if reply.get(start + 3) != Some(&b'-') {
                let not_smtp = |_| io::Error::new(ErrorKind::InvalidData, "its reply is not SMTP");
                return String::from_utf8_lossy(&reply).parse().map_err(not_smtp);
            }
        }
    }
}

/// Gives each read and write only the time that is left.
struct TimedStream {
    stream: TcpStream,
    deadline: Instant,
}

impl Read for TimedStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(time_left(self.deadline)?))?;
        self.stream.read(buffer)
    }
}

impl Write for TimedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(time_left(self.deadline)?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    match deadline.saturating_duration_since(Instant::now()) {
        Duration::ZERO => Err(ErrorKind::TimedOut.into()),
        left => Ok(left),
    }
}
