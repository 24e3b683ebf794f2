//! Setting `nats-server` up for a fleet. Its token is in a file, and never in its command line.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_live::{Error, StateDir, fleet};
use paneward_support::files::open_regular;

use crate::files;

const DEFAULT_PORT: u16 = 4222;
/// Debian installs the server here, which is not in an ordinary user's `PATH`.
const SYSTEM_PROGRAM: &str = "/usr/sbin/nats-server";

pub struct ServeRequest<'a> {
    /// `HOST:PORT`, or only a host.
    pub listen: &'a str,
    /// The files of the certificate and of its key.
    pub tls: Option<(&'a Utf8Path, &'a Utf8Path)>,
    pub allows_plain_text: bool,
    pub renews_token: bool,
}

pub struct PreparedServer {
    pub command: Command,
    /// For `fleet join`.
    pub url: String,
    pub token_file: Utf8PathBuf,
    pub is_loopback: bool,
}

pub fn prepare(state: &StateDir, request: &ServeRequest) -> Result<PreparedServer, Error> {
    let address = resolve(request.listen)?;
    let is_loopback = address.ip().is_loopback();
    if !is_loopback && request.tls.is_none() && !request.allows_plain_text {
        return Err(Error::usage(
            format!("on {address}, the network could read the token and all that it protects"),
            "give --tls-cert and --tls-key, or --insecure for a private network",
        ));
    }
    let program = which::which("nats-server").or_else(|_| which::which(SYSTEM_PROGRAM)).map_err(|_| {
        Error::failed("nats-server is not in PATH", "install NATS 2.9 or later, as with `apt install nats-server`")
    })?;
    // This finds a port that is in use before any token is replaced, and picks one for port 0.
    let address = TcpListener::bind(address).and_then(|listener| listener.local_addr()).map_err(|error| {
        Error::failed(format!("cannot listen on {address}: {error}"), "give another address or port with --listen")
    })?;

    let directory = fleet::create_directory(state)?;
    let (token_file, settings) = (directory.join("server-token"), directory.join("server.conf"));
    let mut command = Command::new(program);
    command.args(["--config", settings.as_str(), "--jetstream", "--store_dir", directory.join("server").as_str()]);
    command.args(["--addr", &address.ip().to_string(), "--port", &address.port().to_string()]);
    if let Some((certificate, key)) = request.tls {
        for path in [certificate, key] {
            open_regular(path)
                .map_err(|error| Error::usage(format!("cannot read {path}: {error}"), "name a PEM file"))?;
        }
        command.args(["--tls", "--tlscert", certificate.as_str(), "--tlskey", key.as_str()]);
    }
    let token = token_in(&token_file, request.renews_token)?;
    files::write(&settings, &format!("authorization {{ token: \"{token}\" }}\n"))?;

    let scheme = if request.tls.is_some() { "tls" } else { "nats" };
    let url = format!("{scheme}://{}:{}", host_for_others(request.listen, address), address.port());
    Ok(PreparedServer { command, url, token_file, is_loopback })
}

fn resolve(listen: &str) -> Result<SocketAddr, Error> {
    let addresses = listen.to_socket_addrs().or_else(|_| (listen, DEFAULT_PORT).to_socket_addrs());
    let first = addresses.ok().and_then(|mut addresses| addresses.next());
    first.ok_or_else(|| Error::usage(format!("{listen} is no address"), "write HOST:PORT, as in 10.0.0.5:4222"))
}

/// The token is kept from one start to the next, so that the machines stay joined.
fn token_in(path: &Utf8Path, renews: bool) -> Result<String, Error> {
    if renews || !path.exists() {
        files::write(path, &format!("{}{}\n", fleet::random_token()?, fleet::random_token()?))?;
    }
    match &files::read_lines(path)?[..] {
        [token] if token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) => Ok(token.clone()),
        _ => Err(Error::failed(format!("{path} does not hold a token"), "--new-token replaces it")),
    }
}

/// A name is kept as it was given, since a certificate is for the name.
fn host_for_others(listen: &str, address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        return rustix::system::uname().nodename().to_string_lossy().into_owned();
    }
    if address.is_ipv6() && listen.matches(':').count() > 1 {
        return format!("[{}]", address.ip());
    }
    listen.split(':').next().unwrap_or(listen).to_owned()
}
