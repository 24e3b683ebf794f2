//! Clients' connections: a thread each, so that a slow one delays nobody.

use std::io::{self, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};

use super::caller::Caller;
use super::message::Message;
use super::threads::start_thread;
use crate::protocol::{self, Call, Reply};
use crate::{StateDir, host, sys};

const MAX_CLIENTS: usize = 512;
/// A follower that falls this far behind is dropped, and catches up from the journal.
const MAX_QUEUED_REPLIES: usize = 1024;

pub(super) fn accept(listener: &UnixListener, state: &StateDir, daemon: &Sender<Message>) {
    let clients = Arc::new(());
    for id in 0.. {
        let Ok((mut stream, _)) = listener.accept() else {
            // Out of descriptors, as a rule. Some may come free.
            std::thread::sleep(Duration::from_millis(100));
            continue;
        };
        if is_superseded() {
            // Holders and clients start the new program, and it takes the holders over.
            return drop(daemon.send(Message::Stop { for_good: false }));
        }
        if Arc::strong_count(&clients) > MAX_CLIENTS {
            let _ = protocol::write_line(&mut stream, &Reply::Error(format!("the daemon has {MAX_CLIENTS} clients")));
        } else if sys::is_own_user(&stream) {
            let (state, daemon, counted) = (state.clone(), daemon.clone(), clients.clone());
            let _ = start_thread(move || {
                let _ = converse(&stream, id, &state, &daemon);
                let _ = daemon.send(Message::Left(id));
                drop(counted);
            });
        }
    }
}

/// Another program has been installed in this one's place.
fn is_superseded() -> bool {
    std::env::current_exe().is_ok_and(|running| !running.exists())
        && crate::sys::own_program().is_ok_and(|installed| installed.exists())
}

fn converse(mut stream: &UnixStream, id: u64, state: &StateDir, daemon: &Sender<Message>) -> io::Result<()> {
    let mut lines = BufReader::new(stream);
    loop {
        let call = match protocol::read_line(&mut lines) {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                return protocol::write_line(&mut stream, &host::refusal(&error.to_string()));
            }
            Ok(line) if host::is_hosts(&line) => {
                return host::serve(state, io::Cursor::new(line).chain(lines), stream.try_clone()?);
            }
            line => protocol::parse_call(&line?),
        };
        match call {
            Err(problem) => protocol::write_line(&mut stream, &Reply::Error(problem))?,
            Ok(call) => {
                let follows = matches!(call, Call::Follow | Call::Send { .. });
                let (replies, queued) = bounded(if follows { MAX_QUEUED_REPLIES } else { 1 });
                let connection = if follows { Some(Arc::new(stream.try_clone()?)) } else { None };
                let caller = Caller { id, replies, connection: connection.clone() };
                daemon.send(Message::Call(caller, call)).map_err(io::Error::other)?;
                if let Some(writer) = connection {
                    // Reading is how its leaving is noticed.
                    start_thread(move || {
                        let _ = queued.iter().try_for_each(|reply| protocol::write_line(&mut &*writer, &reply));
                        let _ = writer.shutdown(Shutdown::Both);
                    })
                    .map_err(io::Error::other)?;
                    return io::copy(&mut lines, &mut io::sink()).map(drop);
                }
                queued.iter().try_for_each(|reply| protocol::write_line(&mut stream, &reply))?;
            }
        }
    }
}
