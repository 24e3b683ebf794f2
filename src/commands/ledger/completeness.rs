//! Telling the user when history or links may be incomplete.

use paneward_live::ledger::losses::{self, Subject};
use paneward_live::links::own_homes;
use paneward_live::{Error, StateDir, client, wall_time};

use crate::output;

/// Has the daemon store all that is new of a subject, warns of whatever is missing, and says whether it is complete.
pub fn catch_up(state: &StateDir, subject: Subject) -> Result<bool, Error> {
    let (name, homes) = match subject {
        Subject::History => ("history", None),
        Subject::Links => ("links", Some(own_homes())),
    };
    let mut problems = Vec::new();
    match client::catch_up(state, homes) {
        Ok(true) => {}
        Ok(false) => problems.push("the latest changes are not on file; see `paneward status`".to_owned()),
        Err(problem @ (Error::Failed { .. } | Error::Daemon(_))) => {
            problems.push(format!("{problem}; mend that, and run this again"))
        }
        Err(error) => return Err(error),
    }
    let losses = losses::read(state).unwrap_or_else(|error| {
        problems.push(format!("{error}; {}", error.hint()));
        Vec::new()
    });
    let mut is_complete = problems.is_empty();
    for loss in losses.iter().filter(|loss| loss.subject == subject) {
        let (age, record) = (output::ago(wall_time() - loss.at), losses::path(state));
        problems.push(format!("{} ({age}); remove {record} to accept that", loss.reason));
        is_complete &= !loss.is_recent();
    }
    for problem in problems {
        output::warn(&format!("{name} may be incomplete: {problem}"));
    }
    Ok(is_complete)
}
