//! Writing messages to a host. Its panes and its subscription write from threads of their own, a whole line at a time.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use paneward_support::text::to_json;

use super::messages::{Envelope, ToHost, VERSION};

#[derive(Clone)]
pub(super) struct Outbox(Arc<Mutex<dyn Write + Send>>);

impl Outbox {
    pub(super) fn new(output: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(output)))
    }

    /// Sends the answer to the host's message that carried `id`. Blocks while the host does not read.
    pub(super) fn answer(&self, id: Option<serde_json::Value>, message: ToHost) -> io::Result<()> {
        let line = to_json(&Envelope { v: VERSION, id, message }) + "\n";
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        output.write_all(line.as_bytes())?;
        output.flush()
    }

    /// Sends a message that answers none.
    pub(super) fn send(&self, message: ToHost) -> io::Result<()> {
        self.answer(None, message)
    }
}
