//! A mail server on loopback, so that the example needs no setting up. It passes no mail on.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::{mem, thread};

use mailin::{Action, Handler, Response, SessionBuilder};

/// Serves until the process ends. The sender of each mail waits for the reply that `on_mail` gives.
pub fn start(
    on_mail: impl Fn(Vec<u8>) -> Response + Clone + Send + 'static,
) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let inbox = Inbox { mail: Vec::new(), on_mail: on_mail.clone() };
            // A broken connection is the sender's to report.
            thread::spawn(move || converse(&stream, inbox));
        }
    });
    Ok(address)
}

fn converse(mut stream: &TcpStream, inbox: impl Handler) -> io::Result<()> {
    let mut session = SessionBuilder::new("localhost").build(stream.peer_addr()?.ip(), inbox);
    stream.write_all(&session.greeting().buffer()?)?;
    let mut reader = BufReader::new(stream);
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 {
        let reply = session.process(&line);
        stream.write_all(&reply.buffer()?)?;
        // After it has refused a mail, mailin would not answer the QUIT that follows.
        if reply.action == Action::Close || reply.is_error {
            break;
        }
        line.clear();
    }
    Ok(())
}

struct Inbox<F> {
    mail: Vec<u8>,
    on_mail: F,
}

impl<F: Fn(Vec<u8>) -> Response> Handler for Inbox<F> {
    fn data(&mut self, line: &[u8]) -> io::Result<()> {
        self.mail.write_all(line)
    }

    fn data_end(&mut self) -> Response {
        (self.on_mail)(mem::take(&mut self.mail))
    }
}
