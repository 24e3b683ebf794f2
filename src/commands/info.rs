//! `paneward info`.

use std::fmt::Display;
use std::io::{self, Write};

use paneward_engine::Time;
use paneward_engine::formats::transcript::{About, Diagnosis, Mode};
use paneward_live::transcripts::{Description, Transcript};
use paneward_live::wall_time;
use paneward_support::text::safe;
use serde::Serialize;

use super::diagnosis::{describe_messages, health};
use super::find::DescriptionJson;
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::DIM;

#[derive(Serialize)]
struct InfoJson<'a> {
    #[serde(flatten)]
    description: DescriptionJson<'a>,
    turn_count: usize,
    status: &'static str,
    failure_modes: Vec<Mode>,
    messages_held: u64,
    messages_loaded: u64,
}

pub fn run(transcript: &Transcript, format: Format) -> Result<Exit> {
    let diagnosis = transcript.diagnose()?;
    let description = match transcript.clone().describe() {
        Ok(description) => description,
        // The diagnosis is worth showing even without a date or a directory.
        Err(error) => {
            output::warn(&error.to_string());
            Description { is_only_copy: false, transcript: transcript.clone(), about: About::default(), created: None }
        }
    };
    let description = description.complete();

    if format.json {
        output::json(&InfoJson {
            description: DescriptionJson::new(&description),
            turn_count: diagnosis.prompts,
            status: health(&diagnosis),
            failure_modes: diagnosis.failure_modes(),
            messages_held: diagnosis.messages.held(),
            messages_loaded: diagnosis.messages.loaded,
        })?;
    } else {
        print_fields(&description, &diagnosis)?;
    }
    Ok(Exit::Ok)
}

fn print_fields(description: &Description, diagnosis: &Diagnosis) -> io::Result<()> {
    let Description { transcript, about, created, .. } = description;
    print_field("Title", about.title())?;
    print_field("Agent", Some(transcript.agent))?;
    print_field("Session", description.session())?;
    print_field("Directory", about.cwd.as_ref())?;
    print_field("Model", about.model.as_ref())?;
    print_field("Began", created.map(date_and_age))?;
    print_field("Changed", description.modified().map(date_and_age))?;
    print_field("Prompts", Some(diagnosis.prompts))?;
    print_field("Status", Some(format!("{}: {}", health(diagnosis), describe_messages(diagnosis))))?;
    print_field("Path", Some(&transcript.entry))
}

/// A field without a value is left out.
fn print_field(label: &str, value: Option<impl Display>) -> io::Result<()> {
    let Some(value) = value else { return Ok(()) };
    writeln!(output::stdout(), "{DIM}{label:<10}{DIM:#} {}", safe(&value.to_string()))
}

fn date_and_age(time: Time) -> String {
    format!("{time} ({})", output::ago(wall_time() - time))
}
