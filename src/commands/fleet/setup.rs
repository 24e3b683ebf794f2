//! `paneward fleet join`, `leave`, `forget` and `status`.

use std::io::Write;

use paneward_fleet::credentials::Credentials;
use paneward_fleet::joining::{self, JoinRequest, Left};
use paneward_fleet::link::Link;
use paneward_fleet::membership::Membership;
use paneward_fleet_engine::gate::Control;
use paneward_fleet_engine::{MachineName, Token};
use paneward_live::{StateDir, fleet};
use paneward_support::text::{count, safe};
use serde::Serialize;

use crate::cli::{self, Format};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BAD, BOLD, GOOD};

pub fn join(state: &StateDir, options: cli::fleet::Join) -> Result<Exit> {
    let credentials = match (&options.creds, &options.token_file) {
        (Some(path), _) => Credentials::from_creds_file(path)?,
        (None, Some(path)) => Credentials::from_token_file(path)?,
        (None, None) => Credentials::None,
    };
    let request = JoinRequest {
        urls: options.url,
        name: options.name.clone(),
        credentials,
        authority: options.ca,
        allows_control: options.allow_control,
        replicas: options.replicas.map(usize::from),
        replaces: options.replace,
    };
    let joined = joining::join(state, request)?;
    for warning in &joined.warnings {
        output::warn(warning);
    }
    if !joined.link.is_connected {
        let cause = joined.link.problem().unwrap_or("its bridge has not started");
        let hint = "it keeps trying, as `paneward fleet status` shows; `paneward fleet leave` stops that";
        return Err(Error::failed(format!("this machine has joined, and is not published: {cause}"), hint));
    }
    let role = if options.allow_control { "watch and drive this machine" } else { "watch this machine" };
    output::note(&format!("Joined as {}. The fleet can {role}; see `paneward status --fleet`.", options.name));
    Ok(Exit::Ok)
}

pub fn leave(state: &StateDir) -> Result<Exit> {
    match joining::leave(state)? {
        Left::WasInNoFleet => output::note("This machine is in no fleet."),
        Left::Withdrawn => output::note("This machine has left the fleet."),
        Left::StillListed(cause) => {
            let problem = format!("this machine has left, and the fleet will still list it as offline: {cause}");
            return Err(Error::failed(problem, "`paneward fleet forget NAME` on another machine removes it"));
        }
    }
    Ok(Exit::Ok)
}

pub fn forget(state: &StateDir, machine: &MachineName) -> Result<Exit> {
    joining::forget(state, machine)?;
    Ok(Exit::Ok)
}

#[derive(Serialize)]
struct LinkJson<'a> {
    name: &'a MachineName,
    servers: &'a [String],
    tls: bool,
    connected: bool,
    control: Control,
    /// The bridge's.
    pid: Option<u32>,
    epoch: Option<&'a Token>,
    /// The `n` up to which the server has the decisions.
    sent: u64,
    waiting: u64,
    problem: Option<&'a str>,
}

pub fn link_status(state: &StateDir, format: Format) -> Result<Exit> {
    let membership = Membership::load(state)?;
    fleet::start_daemon(state)?;
    let link = Link::once_started(state)?;
    let sent = link.position.as_ref().map_or(0, |position| position.sent);
    let unchecked = if membership.allows_control { Control::Checking } else { Control::Off };
    let report = LinkJson {
        name: &membership.name,
        servers: &membership.servers,
        tls: membership.requires_tls,
        connected: link.is_connected,
        control: link.control.filter(|_| link.is_connected).unwrap_or(unchecked),
        pid: link.pid,
        epoch: link.position.as_ref().map(|position| &position.epoch),
        sent,
        waiting: fleet::latest_decision(state)?.saturating_sub(sent),
        problem: link.problem().or(link.pid.is_none().then_some("the bridge is not running; see daemon.log")),
    };
    if format.json {
        output::json(&report)?;
    } else {
        write_link(&report)?;
    }
    Ok(Exit::ok_if(report.connected && report.problem.is_none()))
}

fn write_link(link: &LinkJson) -> Result<()> {
    let (style, connection) = if link.connected { (GOOD, "connected") } else { (BAD, "not connected") };
    let tls = if link.tls { "with TLS" } else { "without TLS" };
    let control = match link.control {
        Control::On => "allowed",
        Control::Off => "off; this machine can only be watched",
        Control::Checking => "off until the server is known to authenticate",
        Control::ServerIsOpen => "off, because the server lets anyone in",
    };
    let mut out = output::stdout();
    writeln!(out, "Machine  {BOLD}{}{BOLD:#}", link.name)?;
    writeln!(out, "Link     {style}{connection}{style:#} to {}, {tls}", safe(&link.servers.join(", ")))?;
    writeln!(out, "Control  {control}")?;
    writeln!(out, "Waiting  {}; sent up to number {}", count(link.waiting, "decision"), link.sent)?;
    if let Some(problem) = link.problem {
        writeln!(out, "Problem  {}", safe(problem))?;
    }
    Ok(())
}
