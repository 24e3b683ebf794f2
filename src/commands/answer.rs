//! `paneward answer`.

use paneward_engine::PaneName;
use paneward_live::StateDir;
use paneward_live::dialogs::{self, Answer, AnswerError};
use paneward_support::text::quote;

use crate::cli::YesOrNo;
use crate::error::{Error, Result};
use crate::exit::Exit;

pub fn run(state: &StateDir, pane: &PaneName, answer: YesOrNo, id: Option<&str>) -> Result<Exit> {
    let answer = match answer {
        YesOrNo::Yes => Answer::Yes,
        YesOrNo::No => Answer::No,
    };
    let Err(error) = dialogs::answer(state, pane, answer, id) else { return Ok(Exit::Ok) };
    let name = quote(pane.as_str());
    let hint = match error {
        AnswerError::Other(error) => return Err(error.into()),
        AnswerError::NoDialog | AnswerError::Replaced | AnswerError::Contended => {
            format!("nothing was typed; `paneward read {name}` shows its screen")
        }
        AnswerError::NoPermission | AnswerError::NoKey | AnswerError::Cut => {
            format!("nothing was typed; answer it with `paneward attach {name}` or `paneward keys {name} KEY`")
        }
        AnswerError::Unconfirmed => format!("see `paneward read {name}` before you answer again"),
    };
    Err(Error::failed(format!("pane {pane} {error}"), hint))
}
