//! Running each job as a process of `paneward fleet job`.
//!
//! A job is the very code of the command for one machine. That code may block, and only the end of its process is sure
//! to withdraw its prompt. The assignment goes to its standard input, so no text is in a command line.

use std::collections::BTreeMap;
use std::io;
use std::process::Stdio;

use paneward_fleet_engine::Token;
use paneward_fleet_engine::requests::{Assignment, Output};
use paneward_live::own_program;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::task::{AbortHandle, JoinSet};

use crate::asking::MAX_OUTPUT_BYTES;

const MAX_ERROR_BYTES: usize = 16 << 10;

/// Dropping this kills every job.
#[derive(Default)]
pub(super) struct Jobs {
    running: JoinSet<(Token, Output)>,
    handles: BTreeMap<Token, AbortHandle>,
}

impl Jobs {
    pub(super) fn start(&mut self, lease: Token, assignment: Assignment) {
        let own_lease = lease.clone();
        let handle = self.running.spawn(async move {
            let cut_off = |error| Output { code: None, out: String::new(), err: format!("Warning: {error}\n") };
            (own_lease, run(&assignment).await.unwrap_or_else(cut_off))
        });
        self.handles.insert(lease, handle);
    }

    pub(super) fn kill(&mut self, lease: &Token) {
        if let Some(handle) = self.handles.remove(lease) {
            handle.abort();
        }
    }

    /// `None` if no job runs.
    pub(super) async fn next_end(&mut self) -> Option<(Token, Output)> {
        loop {
            // An error is a job that was killed.
            if let Ok((lease, output)) = self.running.join_next().await? {
                self.handles.remove(&lease);
                return Some((lease, output));
            }
        }
    }
}

async fn run(assignment: &Assignment) -> io::Result<Output> {
    let mut command = Command::new(own_program().map_err(io::Error::other)?);
    command.args(["fleet", "job"]).env_remove("CLICOLOR_FORCE").kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(&serde_json::to_vec(assignment)?).await?;
    }
    let (out, mut err) = tokio::try_join!(read_all(child.stdout.take()), read_all(child.stderr.take()))?;
    err.truncate(err.floor_char_boundary(MAX_ERROR_BYTES));
    let code = child.wait().await?.code().and_then(|code| u8::try_from(code).ok());
    Ok(Output { code, out, err })
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut text = String::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_OUTPUT_BYTES as u64).read_to_string(&mut text).await? == MAX_OUTPUT_BYTES
    {
        return Err(io::Error::other("the output is larger than 8 MiB"));
    }
    Ok(text)
}
