//! A machine's way to its servers, with the faults of a network.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::servers::{PORT, Servers, own_address};

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// Connections are closed, and new ones too.
    Cut,
    /// What the machine sends arrives, and nothing comes back.
    AnswersAreLost,
    /// The next few requests with this text arrive, and the connection ends before their answers.
    CutAfter(&'static str, u32),
    /// Whatever has this text is held back until the fault is over, and then arrives.
    Hold(&'static str),
}

pub struct Proxy {
    pub urls: String,
    fault: Arc<Mutex<Fault>>,
    connections: Arc<Mutex<Vec<TcpStream>>>,
}

impl Proxy {
    pub fn to(servers: &Servers) -> Self {
        let (fault, connections) = (Arc::new(Mutex::new(Fault::None)), Arc::<Mutex<Vec<TcpStream>>>::default());
        let mut urls = Vec::new();
        for host in servers.hosts.clone() {
            let listener = TcpListener::bind((own_address(), 0)).unwrap();
            urls.push(format!("nats://{}", listener.local_addr().unwrap()));
            let (fault, connections) = (fault.clone(), connections.clone());
            thread::spawn(move || {
                for machine in listener.incoming().flatten().filter(|_| *fault.lock().unwrap() != Fault::Cut) {
                    let Ok(server) = TcpStream::connect((host.as_str(), PORT)) else { continue };
                    connections.lock().unwrap().push(machine.try_clone().unwrap());
                    forward(&machine, &server, &fault, true);
                    forward(&server, &machine, &fault, false);
                }
            });
        }
        Self { urls: urls.join(","), fault, connections }
    }

    pub fn fault(&self) -> Fault {
        *self.fault.lock().unwrap()
    }

    pub fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
        if fault == Fault::Cut {
            for connection in self.connections.lock().unwrap().drain(..) {
                let _ = connection.shutdown(Shutdown::Both);
            }
        }
    }
}

fn forward(from: &TcpStream, to: &TcpStream, fault: &Arc<Mutex<Fault>>, is_from_machine: bool) {
    let (mut from, mut to, fault) = (from.try_clone().unwrap(), to.try_clone().unwrap(), fault.clone());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let has =
                |text: &str| is_from_machine && memchr::memmem::find(&buffer[..length], text.as_bytes()).is_some();
            let present = *fault.lock().unwrap();
            match present {
                Fault::AnswersAreLost if !is_from_machine => continue,
                Fault::CutAfter(text, times) if has(text) => {
                    *fault.lock().unwrap() = if times > 1 { Fault::CutAfter(text, times - 1) } else { Fault::None };
                    let _ = from.shutdown(Shutdown::Both);
                }
                Fault::Hold(text) if has(text) => {
                    while *fault.lock().unwrap() == present {
                        thread::sleep(Duration::from_millis(10));
                    }
                }
                _ => {}
            }
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        // The other side still gets what was written to it.
        let _ = to.shutdown(Shutdown::Write);
    });
}
