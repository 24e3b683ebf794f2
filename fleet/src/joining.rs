//! Joining a fleet, leaving it, and removing a machine that is gone.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use async_nats::ServerAddr;
use camino::Utf8PathBuf;
use paneward_fleet_engine::MachineName;
use paneward_fleet_engine::gate::Control;
use paneward_fleet_engine::publishing::{Owner, owner};
use paneward_fleet_engine::wire::{PaneSummary, Summary};
use paneward_live::{Error, StateDir, client, fleet};

use crate::credentials::Credentials;
use crate::files;
use crate::link::{self, LOOK_EVERY, Link};
use crate::membership::{Membership, new_token};
use crate::reading::machines_on;
use crate::runtime::block_on;
use crate::server::Server;
use crate::storage::{Store, read_entry, write_entry};

/// A cluster that has just started, or has lost its leader, answers within this.
const SERVER_PATIENCE: Duration = Duration::from_secs(15);
const BRIDGE_PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(300);

pub struct JoinRequest {
    /// One URL, or several with commas between them.
    pub urls: String,
    pub name: MachineName,
    pub credentials: Credentials,
    pub authority: Option<Utf8PathBuf>,
    pub allows_control: bool,
    pub replicas: Option<usize>,
    /// Whether to take the name from a machine that is offline.
    pub replaces: bool,
}

pub struct Joined {
    pub warnings: Vec<String>,
    /// As it is once the bridge has published the machine, or has had the time to.
    pub link: Link,
}

/// A machine that has joined may join again under its name, to change its credentials or its options.
pub fn join(state: &StateDir, request: JoinRequest) -> Result<Joined, Error> {
    let addresses = parse_urls(&request.urls)?;
    let earlier = Membership::find(state)?;
    if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.name != request.name) {
        let problem = format!("this machine has joined as {}", earlier.name);
        return Err(Error::failed(problem, "run `paneward fleet leave` first"));
    }
    let mut membership = Membership {
        name: request.name,
        id: earlier.map_or_else(new_token, |earlier| Ok(earlier.id))?,
        joining: Some(new_token()?),
        servers: addresses.iter().map(|address| address.as_url_str().to_owned()).collect(),
        credentials: request.credentials,
        requires_tls: request.authority.is_some() || addresses.iter().any(ServerAddr::tls_required),
        authority: None,
        allows_control: request.allows_control,
        replicas: request.replicas,
    };
    // The file may be a pipe, or have line ends that the library does not take, so a clean copy is what is tried.
    let directory = fleet::create_directory(state)?;
    let candidate = directory.join("authority.new");
    if let Some(path) = &request.authority {
        files::write(&candidate, &(files::read_lines(path)?.join("\n") + "\n"))?;
        membership.authority = Some(candidate.clone());
    }

    let panes = client::status(state)?.panes.iter().map(PaneSummary::of).collect();
    let warnings = block_on(async {
        let server = Server::connect(&membership).await?;
        if membership.allows_control {
            check_authenticates(&server).await?;
        }
        create_storage(&server).await?;
        claim_name(&server, panes, request.replaces).await?;
        Ok(note_server(&server, &addresses, &mut membership).await)
    });
    if warnings.is_ok() && membership.authority.is_some() {
        let path = directory.join("authority.pem");
        std::fs::rename(&candidate, &path).map_err(Error::io(format!("write {path}")))?;
        membership.authority = Some(path);
    }
    files::remove(&candidate)?;
    let warnings = warnings?;

    let earlier_bridge = Link::current(state)?.pid;
    membership.save(state)?;
    fleet::restart_bridge(state)?;
    Ok(Joined { warnings, link: await_bridge(state, earlier_bridge)? })
}

fn parse_urls(urls: &str) -> Result<Vec<ServerAddr>, Error> {
    // No error quotes a URL, which may have a password.
    if urls.contains('@') {
        let hint = "put them in a file for --token-file or --creds, and change them, as a command line is not private";
        return Err(Error::usage("the URL has credentials", hint));
    }
    let mut addresses = Vec::new();
    for url in urls.split(',') {
        match url.trim().parse::<ServerAddr>() {
            Ok(address) if !address.is_websocket() && !address.host().is_empty() => addresses.push(address),
            _ => {
                return Err(Error::usage(
                    "that is no URL of a NATS server",
                    "write nats://HOST:PORT or tls://HOST:PORT",
                ));
            }
        }
    }
    Ok(addresses)
}

async fn check_authenticates(server: &Server) -> Result<(), Error> {
    let problem = match server.authenticates().await {
        Some(true) => return Ok(()),
        Some(false) => "the server lets anyone in, and whoever is in could run commands on this machine",
        None => "it could not be checked that the server turns a client without credentials away",
    };
    Err(Error::failed(problem, "give the server credentials, as `paneward fleet serve` does, or drop --allow-control"))
}

async fn create_storage(server: &Server) -> Result<(), Error> {
    let info = server.client.server_info();
    if !server.client.is_server_compatible(2, 9, 0) {
        return Err(Error::failed(format!("the server is NATS {}", info.version), "the fleet needs 2.9 or later"));
    }
    let started = Instant::now();
    loop {
        // The bucket is first, so that on a small server the stream does not take all the room.
        let created = async {
            Store::Summaries.create_if_missing(server).await?;
            Store::Decisions.create_if_missing(server).await
        };
        match created.await {
            Ok(_stream) => return Ok(()),
            Err(error) if started.elapsed() > SERVER_PATIENCE || (info.cluster.is_none() && !info.jetstream) => {
                return Err(error);
            }
            Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
        }
    }
}

async fn claim_name(server: &Server, panes: Vec<PaneSummary>, replaces: bool) -> Result<(), Error> {
    let Membership { name, id, .. } = &server.membership;
    let in_use = |hint: &str| Error::failed(format!("another machine has the name {name}"), hint);
    let entry = read_entry(server, name).await?;
    match owner(entry.text.as_deref(), id) {
        Owner::SameId => return Ok(()),
        Owner::OtherMachine if !replaces => {
            return Err(in_use("choose another, or if that machine is gone for good, add --replace"));
        }
        Owner::OtherMachine if is_online(server, name).await? => return Err(in_use("it is online, so choose another")),
        Owner::OtherMachine | Owner::Nobody => {}
    }
    // The bridge has yet to check the server, and to find its place in the stream.
    let summary = Summary {
        id: id.clone(),
        run: new_token()?,
        epoch: None,
        sent: 0,
        sent_at: None,
        control: false,
        panes,
        omitted: 0,
    };
    let text = summary.encode(server.max_summary_bytes());
    match write_entry(server, name, entry.revision, Some(text)).await? {
        Some(_revision) => Ok(()),
        None => Err(in_use("choose another")),
    }
}

async fn is_online(server: &Server, name: &MachineName) -> Result<bool, Error> {
    Ok(machines_on(server).await?.machines().iter().any(|machine| machine.name == name && machine.online))
}

/// Keeps what the server has shown of itself, and returns the warnings that follow from it.
async fn note_server(server: &Server, addresses: &[ServerAddr], membership: &mut Membership) -> Vec<String> {
    let info = server.client.server_info();
    membership.requires_tls |= info.tls_required;
    let mut warnings = Vec::new();
    if !membership.requires_tls {
        // A cluster names its other servers by address, which a certificate is seldom for.
        let others = server.client.server_pool().await.unwrap_or_default().into_iter();
        let others = others.filter(|other| other.is_discovered);
        membership.servers.extend(others.map(|other| other.addr.as_url_str().to_owned()));
        if !addresses.iter().all(is_loopback) {
            warnings.push("the connection has no TLS, so the network can read the credentials and all else".into());
        }
    }
    if info.cluster.is_some() && membership.servers.len() == 1 {
        warnings.push("the server is in a cluster; join with all its URLs, to connect while this one is down".into());
    }
    warnings
}

fn is_loopback(address: &ServerAddr) -> bool {
    address.host() == "localhost" || address.host().parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn await_bridge(state: &StateDir, earlier_bridge: Option<u32>) -> Result<Link, Error> {
    let started = Instant::now();
    loop {
        let mut link = Link::current(state)?;
        if link.pid == earlier_bridge {
            link = Link::default();
        }
        let is_up = link.is_connected && link.control != Some(Control::Checking);
        if is_up || started.elapsed() > BRIDGE_PATIENCE {
            return Ok(link);
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

pub enum Left {
    WasInNoFleet,
    Withdrawn,
    /// The machine has left, and the server still lists it, for this reason.
    StillListed(Error),
}

/// Stops the bridge and deletes the credentials, whether or not the server can be reached.
pub fn leave(state: &StateDir) -> Result<Left, Error> {
    let Some(membership) = Membership::find(state).transpose() else { return Ok(Left::WasInNoFleet) };
    files::remove(&fleet::membership_path(state))?;
    fleet::restart_bridge(state)?;
    await_end_of_bridge(state)?;

    let withdrawn = membership.and_then(|membership| block_on(withdraw(&membership)));
    files::remove(&fleet::directory(state).join("authority.pem"))?;
    Ok(withdrawn.map_or_else(Left::StillListed, |()| Left::Withdrawn))
}

fn await_end_of_bridge(state: &StateDir) -> Result<(), Error> {
    let lock = link::open_lock(state)?;
    let started = Instant::now();
    while lock.try_lock_shared().is_err() {
        if started.elapsed() > BRIDGE_PATIENCE {
            let pid = link::read_lock(&lock).map_or("PID".into(), |(pid, _published_at)| pid.to_string());
            return Err(Error::failed("the bridge has not ended", format!("end it with `kill -KILL {pid}`")));
        }
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(())
}

async fn withdraw(membership: &Membership) -> Result<(), Error> {
    let server = Server::connect(membership).await?;
    // The bridge's last summary may be on its way, and then the first attempt is too early.
    for _attempt in 0..3 {
        let entry = read_entry(&server, &membership.name).await?;
        let is_own = owner(entry.text.as_deref(), &membership.id) == Owner::SameId && !server.has_other_bridge().await;
        if !is_own || write_entry(&server, &membership.name, entry.revision, None).await?.is_some() {
            return Ok(());
        }
    }
    Err(Error::failed("something else keeps writing under this machine's name", "see `paneward status --fleet`"))
}

/// Removes a machine that is offline from the bucket. If it comes back, it publishes itself again.
pub fn forget(state: &StateDir, name: &MachineName) -> Result<(), Error> {
    let membership = Membership::load(state)?;
    block_on(async {
        let server = Server::connect(&membership).await?;
        let entry = read_entry(&server, name).await?;
        if entry.revision == 0 || entry.text.as_deref() == Some("") {
            return Err(Error::usage(format!("no machine is named {name}"), "`paneward status --fleet` lists them"));
        }
        if is_online(&server, name).await? || write_entry(&server, name, entry.revision, None).await?.is_none() {
            return Err(Error::failed(format!("{name} is online"), "run `paneward fleet leave` there"));
        }
        Ok(())
    })
}
