//! A connection to the fleet's server. The client library reconnects by itself, to any server of a cluster.

use std::fmt::Display;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, Request, RequestErrorKind, jetstream};
use futures_util::future::join_all;
use paneward_fleet_engine::requests::{self, Answer};
use paneward_fleet_engine::{MachineName, subjects, wire};
use paneward_live::Error;
use tokio::sync::watch;

use crate::membership::Membership;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// For a call of JetStream's, and for the acknowledgement of a message.
const API_TIMEOUT: Duration = Duration::from_secs(4);
/// The library gives a connection up when two pings in a row go unanswered.
const PING_EVERY: Duration = Duration::from_secs(3);
const LONGEST_RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// What the library has reported of the connection. Its watchers wake at each report.
#[derive(Default)]
struct Reports {
    /// Why the latest attempt to connect has failed.
    failure: Option<String>,
}

pub(crate) struct Server {
    pub client: Client,
    pub jetstream: jetstream::Context,
    pub membership: Membership,
    reports: watch::Receiver<Reports>,
}

/// Why a request has no answer.
pub(crate) enum NoAnswer {
    /// The server knows of nobody who would answer, so nobody has got the request.
    NobodyListens,
    Unknown,
}

impl Server {
    /// Fails if no server can be reached now.
    pub(crate) async fn connect(membership: &Membership) -> Result<Self, Error> {
        Self::connect_with(membership, base_options(membership)).await
    }

    /// Returns at once, and goes on trying to connect.
    pub(crate) async fn connect_in_background(membership: &Membership) -> Result<Self, Error> {
        Self::connect_with(membership, base_options(membership).retry_on_initial_connect()).await
    }

    async fn connect_with(membership: &Membership, options: ConnectOptions) -> Result<Self, Error> {
        let (sender, reports) = watch::channel(Reports::default());
        let options = membership.credentials.add_to(options)?.event_callback(move |event| {
            sender.send_modify(|reports| match event {
                Event::Connected => reports.failure = None,
                Event::ClientError(error) => reports.failure = Some(error.to_string()),
                Event::ServerError(error) => reports.failure = Some(error.to_string()),
                _ => {}
            });
            async {}
        });
        let client = options.connect(&membership.servers).await.map_err(|error| cannot_connect(membership, &error))?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(API_TIMEOUT);
        Ok(Self { client, jetstream, membership: membership.clone(), reports })
    }

    /// The number of the present connection. `None` while there is none.
    pub(crate) fn connection(&self) -> Option<u64> {
        let is_connected = self.client.connection_state() == State::Connected;
        is_connected.then(|| self.client.statistics().connects.load(Ordering::Relaxed))
    }

    /// Returns once the connection is another than this one.
    pub(crate) async fn connection_changes_from(&self, connection: Option<u64>) {
        let mut reports = self.reports.clone();
        // This fails only when the client has closed, which the caller's next use of it shows.
        let _ = reports.wait_for(|_| self.connection() != connection).await;
    }

    /// Runs `work` on the present connection, and fails as soon as that is lost. Without a connection, the library would
    /// keep what is sent, and deliver it at any later time.
    pub(crate) async fn while_connected<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        if self.connection().is_none() {
            // A timeout here leaves the connection missing, which is reported below.
            let _ = tokio::time::timeout(LONGEST_RECONNECT_PAUSE, self.connection_changes_from(None)).await;
        }
        let connection = self.connection();
        if connection.is_some() {
            tokio::select! {
                biased;
                result = work => return result,
                () = self.connection_changes_from(connection) => {}
            }
        }
        let cause = self.reports.borrow().failure.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        let problem = format!("there is no connection to {}{cause}", self.membership.servers.join(", "));
        Err(Error::failed(problem, "check that the server runs, and that it still takes this machine's credentials"))
    }

    /// For `map_err`. `what` completes "cannot ...".
    pub(crate) fn failed<E: Display>(&self, what: &str) -> impl FnOnce(E) -> Error {
        move |cause| {
            // The server reports a missing permission apart from the call, which only times out.
            let report = self.reports.borrow().failure.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
            let hint = "check that the server has JetStream on, room in its store, and most of its cluster up";
            Error::failed(format!("cannot {what}: {cause}{report}"), hint)
        }
    }

    /// A server's limit on a message counts its headers too.
    pub(crate) fn max_summary_bytes(&self) -> usize {
        self.client.max_payload().saturating_sub(256)
    }

    /// Sends a request to a machine's bridge, once.
    pub(crate) async fn ask(
        &self,
        machine: &MachineName,
        request: &requests::Request,
        timeout: Duration,
    ) -> Result<Answer, NoAnswer> {
        let subject = subjects::requests(machine, &self.membership.name);
        let request = Request::new().payload(wire::encode(request).into()).timeout(Some(timeout));
        match self.client.send_request(subject, request).await {
            Ok(message) => {
                let text = str::from_utf8(&message.payload).map_err(|_| NoAnswer::Unknown)?;
                wire::decode(text).map_err(|_| NoAnswer::Unknown)
            }
            Err(error) if error.kind() == RequestErrorKind::NoResponders => Err(NoAnswer::NobodyListens),
            Err(_) => Err(NoAnswer::Unknown),
        }
    }

    /// Whether a bridge on another connection answers under this machine's name.
    pub(crate) async fn has_other_bridge(&self) -> bool {
        self.ask(&self.membership.name, &requests::Request::Ping, PING_TIMEOUT).await.is_ok()
    }

    /// Whether every server that this machine knows turns a client without credentials away. `None` if none could be
    /// tried.
    pub(crate) async fn authenticates(&self) -> Option<bool> {
        if !self.client.server_info().auth_required {
            return Some(false);
        }
        // A server with a `no_auth_user` asks for credentials, and takes a client without them too.
        let mut attempts = Vec::new();
        for server in self.client.server_pool().await.ok()? {
            attempts.push(base_options(&self.membership).ignore_discovered_servers().connect(server.addr));
        }
        let results = join_all(attempts).await;
        if results.iter().any(Result::is_ok) {
            return Some(false);
        }
        let is_refusal = |error: &ConnectError| error.kind() == ConnectErrorKind::AuthorizationViolation;
        results.iter().any(|result| result.as_ref().is_err_and(is_refusal)).then_some(true)
    }
}

fn base_options(membership: &Membership) -> ConnectOptions {
    let mut options = ConnectOptions::new()
        .name(format!("paneward {}", membership.name))
        .custom_inbox_prefix(subjects::inbox(&membership.name))
        // A bridge must not answer its own question whether another has its name.
        .no_echo()
        .retain_servers_order()
        .require_tls(membership.requires_tls)
        .connection_timeout(CONNECT_TIMEOUT)
        .ping_interval(PING_EVERY)
        .subscription_capacity(1024)
        .reconnect_delay_callback(reconnect_pause);
    if let Some(authority) = &membership.authority {
        options = options.add_root_certificates(authority.into());
    }
    options
}

/// The library pauses before each attempt, the very first included.
fn reconnect_pause(attempt: usize) -> Duration {
    let attempts_after_first_few = u32::try_from(attempt.saturating_sub(3)).unwrap_or(u32::MAX);
    LONGEST_RECONNECT_PAUSE.min(Duration::from_millis(50).saturating_mul(attempts_after_first_few))
}

fn cannot_connect(membership: &Membership, error: &ConnectError) -> Error {
    let hint = match error.kind() {
        ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
            "join with the server's present credentials, by --token-file or --creds"
        }
        ConnectErrorKind::Tls => "the URL must have a name in the server's certificate; --ca names a private authority",
        _ if error.to_string().contains("certificate") => "--ca names the authority of a private certificate",
        _ => "check the address, and that the server runs",
    };
    Error::failed(format!("cannot connect to {}: {error}", membership.servers.join(", ")), hint)
}
