//! `paneward fleet serve`.
//!
//! The command becomes the server, so that signals reach that and nothing outlives it. A child reads the server's log.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use paneward_fleet::serving::{self, PreparedServer, ServeRequest};
use paneward_live::{StateDir, own_program};
use paneward_support::text::{quote, safe};

use crate::cli;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;

/// A longer line of the log is printed in pieces.
const MAX_LINE_BYTES: u64 = 64 << 10;

/// Replaces this process with the server. This returns only if that fails.
pub fn serve(state: &StateDir, options: &cli::fleet::Serve) -> Result<Exit> {
    let request = ServeRequest {
        listen: &options.listen,
        tls: options.tls_cert.as_deref().zip(options.tls_key.as_deref()),
        allows_plain_text: options.insecure,
        renews_token: options.new_token,
    };
    let mut server = serving::prepare(state, &request)?;

    let (log, log_input) = io::pipe().map_err(paneward_live::Error::io("make a pipe"))?;
    let mut reader = Command::new(own_program()?);
    reader.args(["fleet", "server-log", "--", &how_to_join(&server)]).stdin(Stdio::from(log));
    // Ctrl-C must not end the reader, or the server would die of a closed pipe as it shuts down.
    reader.process_group(0).spawn().map_err(paneward_live::Error::io("start the reader of the server's log"))?;
    Err(paneward_live::Error::io("start nats-server")(server.command.stderr(log_input).exec()).into())
}

fn how_to_join(server: &PreparedServer) -> String {
    let (url, token_file) = (quote(&server.url), quote(server.token_file.as_str()));
    let advice = if server.is_loopback {
        "Other machines cannot reach this address. They need --listen, or a tunnel such as `ssh -L`."
    } else {
        "Copy that file to each other machine first, and keep it secret."
    };
    format!(
        "The server is ready. To join:\n  paneward fleet join {url} --name NAME --token-file {token_file}\n{advice}"
    )
}

/// Prints `when_ready` once the server is, and its warnings and errors, which may quote what a client has sent.
/// Its other lines would push the command to join off the screen.
pub fn relay_log(when_ready: &str) -> Result<Exit> {
    let mut log = io::stdin().lock();
    let mut bytes = Vec::new();
    while log.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        let line = String::from_utf8_lossy(&bytes);
        if line.trim_end().ends_with("[INF] Server is ready") {
            writeln!(output::plain_stdout(), "{when_ready}")?;
        } else if !line.contains(" [INF] ") {
            output::note(&safe(line.trim_end()));
        }
        bytes.clear();
    }
    Ok(Exit::Ok)
}
