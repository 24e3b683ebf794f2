//! Splits an agent's arguments into options and other words, given how many values each option takes.

/// How many of the following words an option takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    One,
    /// The next word, unless that is an option.
    Optional,
    /// Every word up to the next option.
    Many,
}

/// One option of a command line.
struct ParsedOption<'a> {
    name: &'a str,
    /// The option's first value, if it has any.
    value: Option<&'a str>,
    /// The option with all its values, as they were on the command line.
    original_words: Vec<&'a str>,
}

/// An agent's arguments, split into options and other words.
pub(super) struct Arguments<'a> {
    options: Vec<ParsedOption<'a>>,
    /// The words that are neither options nor their values.
    pub words: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `takes` says how many values each option has. `--name=value` always has one, and `--` ends the options.
    pub(super) fn split(args: &[&'a str], takes: fn(option: &str) -> Takes) -> Self {
        let mut options = Vec::new();
        let mut words = Vec::new();
        let mut rest = args;
        while let [word, following @ ..] = rest {
            let word = *word;
            rest = following;
            if word == "--" {
                words.extend(following);
                break;
            } else if !word.starts_with('-') {
                words.push(word);
            } else if let Some((name, value)) = word.split_once('=') {
                options.push(ParsedOption { name, value: Some(value), original_words: vec![word] });
            } else {
                let (values, after_values) = following.split_at(count_values(takes(word), following));
                rest = after_values;
                let original_words = [&[word], values].concat();
                options.push(ParsedOption { name: word, value: values.first().copied(), original_words });
            }
        }
        Self { options, words }
    }

    /// Whether any of these options was given.
    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&option.name))
    }

    /// The value of the last of these options that was given.
    pub(super) fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.options.iter().rfind(|option| names.contains(&option.name))?.value
    }

    /// Every option with its values, as it was given, except those named in `dropped`.
    pub(super) fn options_except(&self, dropped: &[&str]) -> Vec<&'a str> {
        let mut words = Vec::new();
        for option in &self.options {
            if !dropped.contains(&option.name) {
                words.extend_from_slice(&option.original_words);
            }
        }
        words
    }
}

/// How many of the `following` words belong to an option.
fn count_values(takes: Takes, following: &[&str]) -> usize {
    let before_next_option = following.iter().take_while(|word| !word.starts_with('-')).count();
    match takes {
        Takes::Nothing => 0,
        Takes::One => following.len().min(1),
        Takes::Optional => before_next_option.min(1),
        Takes::Many => before_next_option,
    }
}

/// The words of `command` and then those of `options`, as one list of arguments.
pub(super) fn join(command: &[&str], options: &[&str]) -> Vec<String> {
    command.iter().chain(options).map(|&word| word.to_owned()).collect()
}
