//! The stream and the bucket: creating them, and reading and writing single messages.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::context::{CreateStreamErrorKind, GetStreamErrorKind, PublishErrorKind};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{self, DiscardPolicy};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use paneward_engine::Time;
use paneward_fleet_engine::view::Stored;
use paneward_fleet_engine::{MachineName, subjects};
use paneward_live::Error;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::server::Server;

const KEEP_DECISIONS_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const DUPLICATE_WINDOW: Duration = Duration::from_secs(120);
/// A server sets a stream's limit aside, and refuses the stream if it cannot. A quarter is then tried, down to this.
const LEAST_BYTES: i64 = 1 << 20;
const CLUSTER_REPLICAS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Store {
    Decisions,
    Summaries,
}

/// A message, and where it is in its stream.
pub(crate) struct Message {
    pub sequence: u64,
    pub stored: Stored,
}

#[derive(Deserialize)]
struct Fetched {
    message: FetchedMessage,
}

#[derive(Deserialize)]
struct FetchedMessage {
    subject: String,
    seq: u64,
    time: Time,
    /// In Base64.
    #[serde(default)]
    data: String,
}

impl Store {
    pub(crate) fn stream(self) -> &'static str {
        match self {
            Self::Decisions => subjects::STREAM,
            Self::Summaries => subjects::BUCKET_STREAM,
        }
    }

    fn subjects(self) -> String {
        match self {
            Self::Decisions => subjects::ALL_DECISIONS.to_owned(),
            Self::Summaries => format!("$KV.{}.>", subjects::BUCKET),
        }
    }

    fn new_config(self, replicas: usize) -> stream::Config {
        let common = stream::Config {
            name: self.stream().to_owned(),
            subjects: vec![self.subjects()],
            num_replicas: replicas,
            ..stream::Config::default()
        };
        match self {
            Self::Decisions => stream::Config {
                max_bytes: 1 << 30,
                max_age: KEEP_DECISIONS_FOR,
                duplicate_window: DUPLICATE_WINDOW,
                ..common
            },
            // These settings make a stream a key-value bucket. It has no direct gets, which a replica that lags may answer.
            Self::Summaries => stream::Config {
                max_bytes: 256 << 20,
                max_messages_per_subject: 1,
                discard: DiscardPolicy::New,
                allow_rollup: true,
                deny_delete: true,
                ..common
            },
        }
    }

    /// The stream as its leader sees it.
    pub(crate) async fn info(self, server: &Server) -> Result<stream::Info, Error> {
        let stream = server.jetstream.get_stream(self.stream()).await;
        Ok(stream.map_err(server.failed(&format!("open the stream {}", self.stream())))?.cached_info().clone())
    }

    /// A stream that exists keeps the settings that its operator has given it.
    pub(crate) async fn create_if_missing(self, server: &Server) -> Result<stream::Info, Error> {
        match server.jetstream.get_stream(self.stream()).await {
            Ok(stream) => return Ok(stream.cached_info().clone()),
            Err(error) => match error.kind() {
                GetStreamErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND => {}
                _ => return Err(server.failed(&format!("open the stream {}", self.stream()))(error)),
            },
        }
        let is_cluster = server.client.server_info().cluster.is_some();
        let mut config =
            self.new_config(server.membership.replicas.unwrap_or(if is_cluster { CLUSTER_REPLICAS } else { 1 }));
        loop {
            let error = match server.jetstream.create_stream(&config).await {
                Ok(stream) => return Ok(stream.cached_info().clone()),
                Err(error) => error,
            };
            let may_lack_room = matches!(error.kind(), CreateStreamErrorKind::JetStream(cause) if [
                ErrorCode::STORAGE_RESOURCES_EXCEEDED,
                ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED,
                ErrorCode::INSUFFICIENT_RESOURCES,
                ErrorCode::CLUSTER_NO_PEERS,
            ].contains(&cause.error_code()));
            if !may_lack_room || config.max_bytes <= LEAST_BYTES {
                let what = format!("create the stream {} with {} replicas", self.stream(), config.num_replicas);
                return Err(server.failed(&what)(error));
            }
            config.max_bytes /= 4;
        }
    }

    pub(crate) async fn last_of(self, server: &Server, subject: &str) -> Result<Option<Message>, Error> {
        self.fetch(server, json!({"last_by_subj": subject})).await
    }

    /// The first message with this sequence number or a later one.
    pub(crate) async fn first_from(self, server: &Server, sequence: u64) -> Result<Option<Message>, Error> {
        self.fetch(server, json!({"seq": sequence, "next_by_subj": self.subjects()})).await
    }

    /// The library's own call fails on a message whose headers are garbage. This one does not read them.
    async fn fetch(self, server: &Server, request: Value) -> Result<Option<Message>, Error> {
        let what = format!("read the stream {}", self.stream());
        let response = server.jetstream.request(format!("STREAM.MSG.GET.{}", self.stream()), &request).await;
        match response.map_err(server.failed(&what))? {
            Response::Ok(Fetched { message: FetchedMessage { subject, seq, time, data } }) => {
                let text = STANDARD.decode(data).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                Ok(Some(Message { sequence: seq, stored: Stored { subject, stored_at: time, text } }))
            }
            Response::Err { error } if error.error_code() == ErrorCode::NO_MESSAGE_FOUND => Ok(None),
            Response::Err { error } => Err(server.failed(&what)(error)),
        }
    }
}

/// A machine's value in the bucket.
pub(crate) struct Entry {
    /// 0 if there has never been one.
    pub revision: u64,
    pub stored_at: Time,
    pub text: Option<String>,
}

pub(crate) async fn read_entry(server: &Server, machine: &MachineName) -> Result<Entry, Error> {
    Ok(match Store::Summaries.last_of(server, &subjects::summary(machine)).await? {
        Some(message) => {
            Entry { revision: message.sequence, stored_at: message.stored.stored_at, text: message.stored.text }
        }
        None => Entry { revision: 0, stored_at: Time(0), text: None },
    })
}

/// Replaces the value that has this revision, or with `None` deletes it. Returns the new revision, or `None` if
/// somebody else has written first.
pub(crate) async fn write_entry(
    server: &Server,
    machine: &MachineName,
    revision: u64,
    text: Option<String>,
) -> Result<Option<u64>, Error> {
    let message = match text {
        Some(text) => PublishMessage::build().payload(text.into()),
        None => PublishMessage::build().header("KV-Operation", "DEL"),
    };
    let message = message.expected_last_subject_sequence(revision);
    let acknowledged = async { server.jetstream.send_publish(subjects::summary(machine), message).await?.await };
    match acknowledged.await {
        Ok(acknowledgement) => Ok(Some(acknowledgement.sequence)),
        Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
        Err(error) => Err(server.failed("write to the bucket")(error)),
    }
}
