//! The options of `paneward fleet`.

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use paneward_fleet_engine::MachineName;

use super::options::Format;

#[derive(Subcommand)]
pub enum Fleet {
    /// Run nats-server for a fleet, and print how to join it
    Serve(Serve),
    /// Publish this machine from now on, across restarts
    Join(Join),
    /// Withdraw this machine, and delete its credentials
    Leave,
    /// Show this machine's link, and what waits to be sent; exit 1 if it is not published
    Status {
        #[command(flatten)]
        format: Format,
    },
    /// Remove a machine that is offline from the list
    Forget { machine: MachineName },
    /// Save what the server has of the fleet, with what paneward makes of it
    Record {
        #[arg(long, value_name = "FILE")]
        out: Utf8PathBuf,
        /// Go on recording until interrupted
        #[arg(long)]
        follow: bool,
    },
    /// Read a recording of the fleet again; exit 1 if that leads to anything else
    Replay {
        file: Utf8PathBuf,
        #[command(flatten)]
        format: Format,
    },
    // The rest are run by `serve`, by the daemon and by the bridge.
    #[command(hide = true)]
    ServerLog { when_ready: String },
    #[command(hide = true)]
    Bridge,
    #[command(hide = true)]
    Job,
}

#[derive(Args)]
pub struct Serve {
    /// Elsewhere than on loopback, this needs TLS or --insecure
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4222")]
    pub listen: String,
    /// The server's certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<Utf8PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<Utf8PathBuf>,
    /// Do without TLS, on a private network
    #[arg(long, conflicts_with = "tls_cert")]
    pub insecure: bool,
    /// Replace the token, so that every machine has to join again
    #[arg(long)]
    pub new_token: bool,
}

#[derive(Args)]
pub struct Join {
    /// nats://HOST:PORT or tls://HOST:PORT; for a cluster, several with commas between them
    pub url: String,
    /// This machine's name in the fleet, which `attach --on` gives to ssh
    #[arg(long, value_name = "M")]
    pub name: MachineName,
    /// A NATS .creds file, an NKey seed, or a line with USER:PASSWORD
    #[arg(long, value_name = "FILE", conflicts_with = "token_file")]
    pub creds: Option<Utf8PathBuf>,
    /// A file with the server's token
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<Utf8PathBuf>,
    /// Trust this authority's certificate, and not the system's
    #[arg(long, value_name = "FILE")]
    pub ca: Option<Utf8PathBuf>,
    /// Let whoever the server lets in send prompts here, answer dialogs, and read screens and replies
    #[arg(long)]
    pub allow_control: bool,
    /// Take the name from a machine that is offline
    #[arg(long)]
    pub replace: bool,
    /// For the first machine to join: how many servers keep the data [default: 3 in a cluster]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
    pub replicas: Option<u8>,
}
