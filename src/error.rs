//! How a command fails, and how that is told to the user.

use std::fmt::Display;
use std::io;

use crate::exit::Exit;
use crate::output;

pub type Result<T> = std::result::Result<T, Error>;

pub enum Error {
    /// The output cannot be written. Every other I/O error is given its context before it comes here.
    Print(io::Error),
    Problem(Problem),
}

/// An error as the user is told it.
pub struct Problem {
    /// What went wrong.
    pub text: String,
    /// The next step.
    pub hint: String,
    pub exit: Exit,
}

impl Problem {
    pub fn new(exit: Exit, text: impl Display, hint: impl Into<String>) -> Self {
        Self { text: text.to_string(), hint: hint.into(), exit }
    }

    pub fn of_library(error: &paneward_live::Error) -> Self {
        let exit = if error.is_usage_error() { Exit::Usage } else { Exit::Finding };
        Self::new(exit, error, error.hint())
    }

    /// The two lines for stderr.
    pub fn message(&self) -> String {
        output::error_message(&self.text, &self.hint)
    }

    /// Prints the problem, and returns how to exit.
    pub fn report(&self) -> Exit {
        output::note(&self.message());
        self.exit
    }
}

impl Error {
    pub fn usage(text: impl Display, hint: impl Into<String>) -> Self {
        Self::Problem(Problem::new(Exit::Usage, text, hint))
    }

    pub fn failed(text: impl Display, hint: impl Into<String>) -> Self {
        Self::Problem(Problem::new(Exit::Finding, text, hint))
    }

    pub fn into_problem(self) -> Problem {
        match self {
            Self::Print(cause) => Problem::of_library(&paneward_replay::Error::Print(cause).into()),
            Self::Problem(problem) => problem,
        }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Print(cause)
    }
}

impl From<paneward_live::Error> for Error {
    fn from(error: paneward_live::Error) -> Self {
        match error {
            paneward_live::Error::Record(paneward_replay::Error::Print(cause)) => Self::Print(cause),
            error => Self::Problem(Problem::of_library(&error)),
        }
    }
}

impl From<paneward_replay::Error> for Error {
    fn from(error: paneward_replay::Error) -> Self {
        paneward_live::Error::Record(error).into()
    }
}
