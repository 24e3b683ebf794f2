//! Clients' connections: a thread each, so that a slow one delays nobody.

use std::io::{self, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::caller::{Caller, ClientId};
use super::message::{Message, StopReason, post};
use super::threads::start_thread;
use crate::protocol::{self, Call, Reply};
use crate::{StateDir, host, sys};

const MAX_CLIENTS: usize = 512;
/// A follower that falls this far behind is dropped, and catches up from the journal.
const MAX_QUEUED_REPLIES: usize = 1024;
const RETRY_ACCEPT: Duration = Duration::from_millis(100);

/// Accepts clients until the daemon has been upgraded.
pub(super) fn accept(listener: &UnixListener, state: &StateDir, daemon: &Sender<Message>) {
    // Each client's thread holds a clone, so the reference count says how many there are.
    let client_counter = Arc::new(());
    for id in 0.. {
        let mut stream = match listener.accept() {
            Ok((stream, _address)) => stream,
            Err(error) => {
                // As a rule the daemon is out of descriptors, and some may come free.
                tracing::warn!(%error, "cannot accept a client");
                std::thread::sleep(RETRY_ACCEPT);
                continue;
            }
        };
        if sys::is_own_program_replaced() {
            // Holders and clients start the new program, and it takes the holders over.
            post(daemon, Message::Stop(StopReason::Upgraded));
            return;
        }
        if Arc::strong_count(&client_counter) > MAX_CLIENTS {
            tracing::warn!("a client is refused, as there are {MAX_CLIENTS} already");
            // If the client has gone, it needs no reason.
            let _ = protocol::write_line(&mut stream, &Reply::Error(format!("the daemon has {MAX_CLIENTS} clients")));
            continue;
        }
        if !sys::is_own_user(&stream) {
            tracing::warn!("a client of another user is refused");
            continue;
        }

        let client = Client { id, stream, state: state.clone(), daemon: daemon.clone() };
        let counted = client_counter.clone();
        let started = start_thread(move || {
            client.run();
            drop(counted);
        });
        if let Err(error) = started {
            tracing::warn!(%error, "cannot serve a client");
        }
    }
}

struct Client {
    id: ClientId,
    stream: UnixStream,
    state: StateDir,
    daemon: Sender<Message>,
}

impl Client {
    fn run(&self) {
        if let Err(error) = self.serve() {
            log_unless_hang_up(&error);
        }
        post(&self.daemon, Message::ClientLeft(self.id));
    }

    fn serve(&self) -> io::Result<()> {
        let mut writer = &self.stream;
        let mut reader = BufReader::new(&self.stream);
        loop {
            let line = match protocol::read_line(&mut reader) {
                Ok(line) => line,
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    return protocol::write_line(&mut writer, &host::refusal(&error.to_string()));
                }
                Err(error) => return Err(error),
            };
            // Other PTY hosts speak their own protocol on the same socket.
            if host::is_hosts(&line) {
                return host::serve(&self.state, io::Cursor::new(line).chain(reader), self.stream.try_clone()?);
            }
            match protocol::parse_call(&line) {
                Ok(call @ (Call::Follow | Call::Send { .. })) => return self.subscribe(call, &mut reader),
                Ok(call) => self.call_once(call)?,
                Err(problem) => protocol::write_line(&mut writer, &Reply::Error(problem))?,
            }
        }
    }

    fn call_once(&self, call: Call) -> io::Result<()> {
        let (sender, replies) = bounded(1);
        let caller = Caller { id: self.id, replies: sender, connection: None };
        self.daemon.send(Message::Call(caller, call)).map_err(io::Error::other)?;
        write_replies(&replies, &self.stream)
    }

    /// Makes a call whose replies go on until the connection ends.
    fn subscribe(&self, call: Call, reader: &mut impl Read) -> io::Result<()> {
        let (sender, replies) = bounded(MAX_QUEUED_REPLIES);
        let connection = Arc::new(self.stream.try_clone()?);
        let caller = Caller { id: self.id, replies: sender, connection: Some(connection.clone()) };
        self.daemon.send(Message::Call(caller, call)).map_err(io::Error::other)?;

        // Another thread writes, because this one must read to notice when the client leaves.
        let started = start_thread(move || {
            if let Err(error) = write_replies(&replies, &connection) {
                log_unless_hang_up(&error);
            }
            // This fails only if the client has closed its end already.
            let _ = connection.shutdown(Shutdown::Both);
        });
        started.map_err(io::Error::other)?;
        io::copy(reader, &mut io::sink())?;
        Ok(())
    }
}

/// Returns once the engine's thread has dropped the caller.
fn write_replies(replies: &Receiver<Reply>, mut stream: &UnixStream) -> io::Result<()> {
    for reply in replies {
        protocol::write_line(&mut stream, &reply)?;
    }
    Ok(())
}

fn log_unless_hang_up(error: &io::Error) {
    let kind = error.kind();
    if !matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) {
        // The error's text could quote a call, and so a prompt.
        tracing::debug!(%kind, "a client's connection has failed");
    }
}
