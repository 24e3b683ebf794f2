//! Splits an agent's arguments into options and other words, given how many values each option takes.

use std::ops::Range;

/// How many of the following words an option takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    One,
    /// The next word, unless that is an option.
    Optional,
    /// Every word up to the next option.
    Many,
    /// The option is not in the agent's table. It keeps every word up to the next option, and one of those words may
    /// turn out to be the prompt.
    Unknown,
}

/// What is known of one agent's command line.
pub(super) struct Syntax {
    pub takes: fn(option: &str) -> Takes,
    /// Whether `word` is a subcommand or a session's id, and so no value of an unknown option. `earlier` has the words
    /// before it that belong to no option.
    pub is_operand: fn(earlier: &[&str], word: &str) -> bool,
}

/// One option of a command line.
struct ParsedOption<'a> {
    name: String,
    /// The option's first value, if it has any.
    value: Option<&'a str>,
    /// The option's own word, with any value that is attached to it.
    word: String,
    /// The positions of the values that follow as words of their own.
    values: Range<usize>,
    is_known: bool,
}

/// An agent's arguments, split into options and other words.
pub(super) struct Arguments<'a> {
    all: Vec<&'a str>,
    options: Vec<ParsedOption<'a>>,
    /// The words that are neither options nor their values.
    pub words: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `--name=value` and `-nvalue` have one value, and `--` ends the options.
    pub(super) fn split(args: &[&'a str], syntax: &Syntax) -> Self {
        let mut split = Self { all: args.to_vec(), options: Vec::new(), words: Vec::new() };
        let mut next = 0;
        while let Some(&word) = args.get(next) {
            next += 1;
            if word == "--" {
                split.words.extend(&args[next..]);
                break;
            } else if word.starts_with('-') {
                next += split.add_options(word, next, syntax);
            } else {
                split.words.push(word);
            }
        }
        split
    }

    /// Adds the options in one word, and returns how many of the words from position `next` on are their values.
    fn add_options(&mut self, word: &'a str, next: usize, syntax: &Syntax) -> usize {
        let (word, attached) = self.split_off_short_flags(word, next, syntax);
        let (name, attached) = match attached {
            Some((name, value)) => (name, Some(value)),
            None => (word.clone(), None),
        };
        let takes = (syntax.takes)(&name);
        let count = if attached.is_some() { 0 } else { self.count_values(takes, next, syntax) };
        let values = next..next + count;
        let value = attached.or(self.all[values.clone()].first().copied());
        self.options.push(ParsedOption { name, value, word, values, is_known: takes != Takes::Unknown });
        count
    }

    /// Adds the flags at the start of a cluster such as `-cw`. Returns the option that is left, and its name and value
    /// if that is attached.
    fn split_off_short_flags(
        &mut self,
        word: &'a str,
        next: usize,
        syntax: &Syntax,
    ) -> (String, Option<(String, &'a str)>) {
        // Some agents have short options of several letters.
        if (syntax.takes)(word) != Takes::Unknown {
            return (word.to_owned(), None);
        }
        let mut letters = &word[1..];
        while let Some((letter, rest)) = letters.split_at_checked(1)
            && !rest.is_empty()
        {
            let name = format!("-{letter}");
            match (syntax.takes)(&name) {
                Takes::Unknown => break,
                Takes::Nothing if rest.starts_with('=') => break,
                Takes::Nothing => {
                    let word = name.clone();
                    self.options.push(ParsedOption { name, value: None, word, values: next..next, is_known: true });
                    letters = rest;
                }
                _ => return (format!("-{letters}"), Some((name, rest.strip_prefix('=').unwrap_or(rest)))),
            }
        }
        let attached = letters.split_once('=').map(|(name, value)| (format!("-{name}"), value));
        (format!("-{letters}"), attached)
    }

    /// How many of the words from position `next` on belong to an option.
    fn count_values(&self, takes: Takes, next: usize, syntax: &Syntax) -> usize {
        let following = &self.all[next..];
        let before_next_option = following.iter().take_while(|word| !word.starts_with('-'));
        match takes {
            Takes::Nothing => 0,
            Takes::One => following.len().min(1),
            Takes::Optional => before_next_option.count().min(1),
            Takes::Many => before_next_option.count(),
            Takes::Unknown => before_next_option.take_while(|word| !(syntax.is_operand)(&self.words, word)).count(),
        }
    }

    /// Whether any of these options was given.
    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&option.name.as_str()))
    }

    /// The value of the last of these options that was given.
    pub(super) fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.options.iter().rfind(|option| names.contains(&option.name.as_str()))?.value
    }

    /// The launch's prompt, and the positions of the words that may be it.
    ///
    /// `certain` is the word that stands in the prompt's place. Without one, any word that an unknown option has kept
    /// may be the prompt, and the last is the likeliest.
    pub(super) fn prompt(&self, certain: Option<&str>) -> (Option<String>, Vec<usize>) {
        if let Some(prompt) = certain {
            return (Some(prompt.to_owned()), Vec::new());
        }
        let unknown_options = self.options.iter().filter(|option| !option.is_known);
        let positions: Vec<usize> = unknown_options.flat_map(|option| option.values.clone()).collect();
        (positions.last().map(|&last| self.all[last].to_owned()), positions)
    }

    /// Every option with its values, as it was given, except those named in `dropped`.
    pub(super) fn options_except(&self, dropped: &[&str]) -> Vec<&str> {
        let mut words = Vec::new();
        for option in &self.options {
            if !dropped.contains(&option.name.as_str()) {
                words.push(option.word.as_str());
                words.extend(&self.all[option.values.clone()]);
            }
        }
        words
    }

    /// All the arguments but the options named in `dropped`. The other words stay apart from any option's values.
    pub(super) fn without(&self, dropped: &[&str]) -> Vec<String> {
        if !self.has(dropped) {
            return join(&self.all, &[]);
        }
        let mut options = self.options_except(dropped);
        if !self.words.is_empty() {
            options.push("--");
        }
        join(&options, &self.words)
    }

    /// The values of these options, and those values of unknown options that look like paths.
    pub(super) fn paths(&self, names: &[&str]) -> Vec<String> {
        let mut paths = Vec::new();
        for option in &self.options {
            let separate = &self.all[option.values.clone()];
            let values = if separate.is_empty() { option.value.as_slice() } else { separate };
            for &value in values {
                if names.contains(&option.name.as_str()) || (!option.is_known && value.contains('/')) {
                    paths.push(value.to_owned());
                }
            }
        }
        paths
    }
}

/// The words of `command` and then those of `options`, as one list of arguments.
pub(super) fn join(command: &[&str], options: &[&str]) -> Vec<String> {
    command.iter().chain(options).map(|&word| word.to_owned()).collect()
}
