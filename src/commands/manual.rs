//! The commands that print a text to install or to read: `shell-init`, `completions`, `man`, `skill` and
//! `serve --schema`.

use std::io::{self, Write};

use camino::Utf8Path;
use clap::CommandFactory;
use clap_complete::env::Shells;
use paneward_live::{host, shell_functions};

use crate::cli::Cli;
use crate::completion::COMPLETE_VARIABLE;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

const PROGRAM: &str = "paneward";

pub fn shell_init(shell: Option<&str>) -> Result<Exit> {
    output::stdout().write_all(shell_functions::script(shell)?.as_bytes())?;
    Ok(Exit::Ok)
}

pub fn completions(shell: &str) -> Result<Exit> {
    let shells = Shells::builtins();
    let Some(completer) = shells.completer(shell) else {
        let known: Vec<_> = shells.names().collect();
        let hint = format!("choose from {}", known.join(", "));
        return Err(Error::usage(format!("there are no completions for {shell}"), hint));
    };
    // The script's name, the command that it completes, and the program that it asks are all the same.
    completer.write_registration(COMPLETE_VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut io::stdout())?;
    Ok(Exit::Ok)
}

pub fn man(directory: Option<&Utf8Path>) -> Result<Exit> {
    match directory {
        Some(directory) => {
            write_man_pages(directory).map_err(paneward_live::Error::io(format!("write to {directory}")))?;
        }
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
    }
    Ok(Exit::Ok)
}

fn write_man_pages(directory: &Utf8Path) -> io::Result<()> {
    std::fs::create_dir_all(directory)?;
    clap_mangen::generate_to(Cli::command(), directory)
}

pub fn skill() -> Result<Exit> {
    output::stdout().write_all(include_bytes!("skill.md"))?;
    Ok(Exit::Ok)
}

pub fn host_schema() -> Result<Exit> {
    writeln!(output::plain_stdout(), "{}", host::schema())?;
    Ok(Exit::Ok)
}
