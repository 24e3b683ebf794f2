//! Asking another machine for something, on a thread of its own.

use std::thread::JoinHandle;

use paneward_fleet_engine::requests::{Action, Job};
use paneward_live::StateDir;
use paneward_support::text::safe;
use serde::Deserialize;

use super::model::{Mode, Model, Page, Target};
use crate::commands::fleet::run_quietly;
use crate::exit::Exit;
use crate::output;

/// What `read --json` prints.
#[derive(Deserialize)]
struct ScreenJson {
    text: String,
    asks: Option<String>,
    ask_id: Option<String>,
}

struct Running {
    target: Target,
    types_keys: bool,
    /// Gives the command's output, or why it has failed.
    thread: JoinHandle<Result<String, String>>,
}

#[derive(Default)]
pub struct Jobs(Vec<Running>);

impl Jobs {
    pub fn start(&mut self, state: &StateDir, target: Target, action: Action) -> std::io::Result<()> {
        let types_keys = action.types_keys();
        let (state, machine) = (state.clone(), target.machine.clone());
        let job = Job { pane: target.pane.as_str().into(), json: true, action };
        let thread = std::thread::Builder::new().spawn(move || run_quietly(&state, &machine, job))?;
        self.0.push(Running { target, types_keys, thread });
        Ok(())
    }

    pub fn is_working(&self) -> bool {
        !self.0.is_empty()
    }

    /// Shows what has ended, and returns whether anything has.
    pub fn collect(&mut self, model: &mut Model) -> bool {
        let ended: Vec<Running> = self.0.extract_if(.., |job| job.thread.is_finished()).collect();
        let has_any_ended = !ended.is_empty();
        for Running { target, types_keys, thread } in ended {
            let result = thread.join().expect("a job does not panic");
            if types_keys {
                let taken = |_output| format!("{} on {} has taken it.", target.pane, target.machine);
                model.notice = Some(result.map_or_else(|problem| problem, taken));
            } else if model.mode == Mode::Fetching(target.clone()) {
                model.mode = Mode::Browsing;
                match result.and_then(|output| page_of(target, &output)) {
                    Ok(page) => model.mode = Mode::Reading(page),
                    Err(problem) => model.notice = Some(problem),
                }
            }
        }
        has_any_ended
    }

    /// Waits for the prompts and answers that are under way, which would otherwise be withdrawn unnoticed.
    pub fn finish_changes(self) -> Exit {
        let mut exit = Exit::Ok;
        for Running { target, thread, .. } in self.0.into_iter().filter(|job| job.types_keys) {
            output::note(&format!("Waiting for {} on {}.", safe(&target.pane), target.machine));
            if let Err(problem) = thread.join().expect("a job does not panic") {
                output::warn(&problem);
                exit = Exit::Finding;
            }
        }
        exit
    }
}

fn page_of(target: Target, output: &str) -> Result<Page, String> {
    let screen: ScreenJson = serde_json::from_str(output).map_err(|_| "The screen cannot be read.".to_owned())?;
    let (asks, ask_id) = screen.asks.zip(screen.ask_id).unzip();
    Ok(Page { target, text: asks.unwrap_or(screen.text), ask_id, scroll: 0 })
}
