//! The top-level help, which groups the commands by job. clap can list them only under one heading.

use std::ffi::OsString;

use clap::CommandFactory;
use clap::builder::Styles;

use super::Cli;

/// Daily jobs come first.
const GROUPS: [(&str, &str); 7] = [
    ("Every day", "run top status attach read next answer rename close"),
    ("Drive an agent", "send wait reply keys events"),
    ("Stop and come back", "restore resume park wake capture verify"),
    (
        "Conversations",
        "find show usage history info turns diagnose repair rewind undo copies recover forget index bind",
    ),
    ("Set up", "tmux shell-init service fleet doctor completions man skill report daemon stop serve"),
    ("Debug", "explain record replay races shrink simulate demo"),
    ("Ledgers and links", "ledger link-candidates link-label link-gate"),
];

/// The overview is built only on request, so that no other command pays for it.
pub fn exit_with_overview_if_asked() {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let is_asked = match &arguments[..] {
        [_program] => true,
        [_program, word] => word == "-h" || word == "--help" || word == "help",
        _ => false,
    };
    if is_asked {
        // clap prints the help, and exits.
        Cli::command().help_template(template()).get_matches_from(arguments);
    }
}

fn template() -> String {
    let (cli, styles) = (Cli::command(), Styles::default());
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let width = cli.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);

    let mut text = "{about}\n\n{usage-heading} {usage}\n\n".to_owned();
    for (title, names) in GROUPS {
        text += &format!("{header}{title}:{header:#}\n");
        for command in names.split(' ').filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            text += &format!("  {literal}{:width$}{literal:#}  {about}\n", command.get_name());
        }
        text += "\n";
    }
    text + &format!("{header}Options:{header:#}\n{{options}}{{after-help}}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands: Vec<&str> = shown.map(|command| command.get_name()).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_title, names)| names.split(' ')).collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
