//! Recognises credentials in variables and command lines, so that they are never stored.
//!
//! A false positive costs the user one command after a restart, but a false negative leaks a key. So in doubt, these
//! rules call a value a credential.

use serde_json::Value;

use super::known_variables::is_setting_of_any_agent;

/// Parts of a name that say that its value is a credential.
const SECRET_WORDS: &[&str] = &[
    "apikey",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "key",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pat",
    "pw",
    "secret",
    "sig",
    "signature",
    "sk",
    "token",
];
/// A name that ends in one of these gives the place or the kind of a credential, and not the credential.
const POINTER_WORDS: &[&str] =
    &["dir", "env", "file", "helper", "limit", "method", "mode", "name", "path", "store", "type", "url", "var"];
/// How the keys of well-known services start.
const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
    "eyJ",
];
/// A word with one of the [`KEY_PREFIXES`] is a key only if it is at least this long.
const MIN_KEY_BYTES: usize = 10;
/// The path segments that are usual in the URL of a model's API, and so are not tokens.
const WELL_KNOWN_SEGMENTS: &[&str] = &[
    "",
    "anthropic",
    "api",
    "beta",
    "chat",
    "completions",
    "inference",
    "messages",
    "openai",
    "simple",
    "v1",
    "v1beta",
    "v2",
];
/// A longer segment of a URL's path may be a token, even if it has only letters.
const MAX_PLAIN_SEGMENT_BYTES: usize = 24;
/// No credential is this short.
const MAX_TRIVIAL_BYTES: usize = 3;

/// A program that takes a password after an option of one letter.
struct PasswordOption {
    program: &'static str,
    option: &'static str,
}

/// These are listed by program, because to other programs the same letter means something else.
const SHORT_PASSWORD_OPTIONS: &[PasswordOption] = &[
    PasswordOption { program: "curl", option: "-b" },
    PasswordOption { program: "mariadb", option: "-p" },
    PasswordOption { program: "mongosh", option: "-p" },
    PasswordOption { program: "mosquitto_sub", option: "-P" },
    PasswordOption { program: "mycli", option: "-p" },
    PasswordOption { program: "mysql", option: "-p" },
    PasswordOption { program: "mysqladmin", option: "-p" },
    PasswordOption { program: "mysqldump", option: "-p" },
    PasswordOption { program: "redis-cli", option: "-a" },
    PasswordOption { program: "sqlcmd", option: "-P" },
    PasswordOption { program: "sshpass", option: "-p" },
    PasswordOption { program: "valkey-cli", option: "-a" },
];

/// Whether a name says that its value is a credential, as `ANTHROPIC_API_KEY`, `--auth-token` and `apiKey` do.
/// `--max-tokens` and `env_key` do not.
pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words.as_slice() {
        // `PWD` alone is the working directory.
        [_, .., "pwd"] => true,
        // `env_key` names the variable that holds a key.
        [.., "env", "key"] => false,
        [.., last] if POINTER_WORDS.contains(last) => false,
        _ => words.iter().any(|word| is_secret_word(word)),
    }
}

fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.contains(&word) || ["key", "password", "secret", "token"].iter().any(|ending| word.ends_with(ending))
}

/// Splits a name into lower-case words, at punctuation and where lower case turns to upper.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if follows_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = character.is_ascii_lowercase();
        spaced.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Whether a variable's value may hold a credential. Any URL with more than a host and a well-known path may.
pub fn value_holds_credential(value: &str) -> bool {
    text_holds_credential(value, |segment| WELL_KNOWN_SEGMENTS.contains(&segment))
}

/// Whether one word of a command line may hold a credential. Here a URL's path may also be made of plain words.
pub fn word_holds_credential(word: &str) -> bool {
    if let Ok(json) = serde_json::from_str(word)
        && settings_hold_credential(&json)
    {
        return true;
    }
    text_holds_credential(word, is_plain_segment)
}

/// Whether the word after this option is a credential.
pub fn option_takes_credential(option: &str, value: &str) -> bool {
    let is_login = matches!(option, "-u" | "--user") && value.contains(':');
    let is_option = option.starts_with('-') && !option.contains('=');
    let sets_variable = matches!(option, "-e" | "--env") && is_secret_assignment(value);
    is_login || sets_variable || (is_option && is_secret_name(option) && !value.starts_with("--"))
}

/// The positions in a command of passwords such as those of `mysql -pword` and `sshpass -p word`.
pub fn short_option_passwords(words: &[&str]) -> Vec<usize> {
    (0..words.len()).filter_map(|start| short_option_password(words, start)).collect()
}

/// The position of the password, if the word at `start` is one of the programs in [`SHORT_PASSWORD_OPTIONS`].
fn short_option_password(words: &[&str], start: usize) -> Option<usize> {
    let program = words[start].rsplit('/').next()?;
    let option = SHORT_PASSWORD_OPTIONS.iter().find(|known| known.program == program)?.option;
    let index = (start..words.len()).find(|&index| words[index].starts_with(option))?;
    let is_attached = words[index] != option;
    if is_attached {
        return Some(index);
    }
    // MySQL's clients ask for the password if it is not attached.
    let asks_for_password = program.starts_with("mysql") || program == "mariadb";
    if asks_for_password || index + 1 == words.len() { None } else { Some(index + 1) }
}

/// Whether a segment of a URL's path is too short or too word-like to be a token.
fn is_plain_segment(segment: &str) -> bool {
    if segment.len() <= MAX_TRIVIAL_BYTES || WELL_KNOWN_SEGMENTS.contains(&segment) {
        return true;
    }
    let is_word = segment.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
    let is_file_name =
        segment.contains('.') && segment.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_.".contains(&byte));
    (is_word || is_file_name) && segment.len() <= MAX_PLAIN_SEGMENT_BYTES
}

/// Applies every rule to a text. `is_harmless_segment` says which segments of a URL's path cannot be tokens.
fn text_holds_credential(text: &str, is_harmless_segment: fn(&str) -> bool) -> bool {
    let is_separator = |character: char| character.is_whitespace() || matches!(character, '"' | '\'');
    let words: Vec<&str> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    for word in &words {
        // A password may hold any punctuation, so a login is looked for before the word is split further.
        if has_login(word) {
            return true;
        }
        let mut tokens = word.split(['`', ',', ';', '(', ')', '{', '}', '<', '>']);
        if tokens.any(|token| token_holds_credential(token, is_harmless_segment)) {
            return true;
        }
    }
    command_holds_credential(&words) || text.contains("Bearer ") || has_secret_pair(text)
}

/// Whether a word has a login, as `https://me@host` and `me:password@host` do.
fn has_login(word: &str) -> bool {
    match word.split_once("://") {
        Some((_, after_scheme)) => after_scheme.contains('@'),
        None => has_password(word),
    }
}

/// Checks a part of a word, which is either a URL or may contain the key of a well-known service.
fn token_holds_credential(token: &str, is_harmless_segment: fn(&str) -> bool) -> bool {
    match token.split_once("://") {
        Some((_, after_scheme)) => url_holds_credential(after_scheme, is_harmless_segment),
        None => token.split(['=', ':']).any(is_known_key),
    }
}

/// Checks the words of a command that stands inside one word, as after `sh -c` or in inline settings.
fn command_holds_credential(words: &[&str]) -> bool {
    has_secret_option(words)
        || has_short_password(words)
        || prints_key(words)
        || sets_secret_variable(words)
        || has_secret_assignment(words)
}

/// Finds the likes of `--token abc`, but not of `--token $TOKEN`.
fn has_secret_option(words: &[&str]) -> bool {
    words.array_windows().any(|[option, value]| option_takes_credential(option, value) && !is_reference(value))
}

/// Finds the likes of `mysql -pword`, but not of `mysql -p$PASSWORD`.
fn has_short_password(words: &[&str]) -> bool {
    short_option_passwords(words).into_iter().any(|index| !words[index].contains('$'))
}

/// Finds the likes of `apiKeyHelper : echo KEY`, which is what remains of inline settings without their quotes.
fn prints_key(words: &[&str]) -> bool {
    words
        .array_windows()
        .any(|[name, _colon, program]| name.ends_with("KeyHelper") && matches!(*program, "echo" | "printf"))
}

/// Checks the assignments in `env NAME=value … program`.
fn sets_secret_variable(words: &[&str]) -> bool {
    let Some(env_index) = words.iter().position(|word| *word == "env") else { return false };
    for word in &words[env_index + 1..] {
        let Some((name, value)) = word.split_once('=') else { break };
        if may_be_secret_variable(name, value) {
            return true;
        }
    }
    false
}

/// Checks a shell's own assignments, as in `NAME=value program` and `export NAME=value; program`.
fn has_secret_assignment(words: &[&str]) -> bool {
    let mut may_assign = words.len() > 1;
    for (index, word) in words.iter().enumerate() {
        // The quotes around a value have been taken for spaces.
        let is_value_next = word.ends_with('=');
        let next = words.get(index + 1).filter(|_| is_value_next).unwrap_or(&"");
        if may_assign && is_secret_assignment(format!("{word}{next}").trim_end_matches(';')) {
            return true;
        }
        let is_part_of_assignment = word.contains('=') || (index > 0 && words[index - 1].ends_with('='));
        may_assign = (may_assign && is_part_of_assignment) || *word == "export" || word.ends_with([';', '&', '|']);
    }
    false
}

/// Whether a word such as `NAME=value` may give a secret. A path, a number and a plain word are taken for settings.
fn is_secret_assignment(word: &str) -> bool {
    let Some((name, value)) = word.split_once('=') else { return false };
    let is_variable = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let is_setting = value.starts_with(['/', '~', '.', '$']) || value.parse::<u32>().is_ok() || is_plain_segment(value);
    // A URL has rules of its own.
    is_variable && !is_setting && !value.contains("://") && may_be_secret_variable(name, value)
}

/// A variable may be a secret under any name, unless that name or the value is known to be harmless.
fn may_be_secret_variable(name: &str, value: &str) -> bool {
    let is_trivial = is_switch(value) || value.len() <= MAX_TRIVIAL_BYTES;
    !is_trivial && !is_reference(value) && !is_setting_of_any_agent(name)
}

fn is_known_key(token: &str) -> bool {
    token.len() >= MIN_KEY_BYTES && KEY_PREFIXES.iter().any(|prefix| token.starts_with(prefix))
}

/// Whether a word has a login without a scheme, as in `me:password@host`.
fn has_password(token: &str) -> bool {
    let Some((login, _)) = token.rsplit_once('@') else { return false };
    let Some((user, password)) = login.split_once(':') else { return false };
    // A list of directories, such as `/bin:/opt/node@22/bin`, may have a colon and an `@` too.
    !user.contains('/') && !password.starts_with('/')
}

/// Whether a URL has a login, a query, a fragment, or a path segment that may be a token.
fn url_holds_credential(after_scheme: &str, is_harmless_segment: fn(&str) -> bool) -> bool {
    let mut segments_after_host = after_scheme.split('/').skip(1);
    after_scheme.contains(['@', '?', '#']) || !segments_after_host.all(is_harmless_segment)
}

/// Finds `NAME=value`, `"name": value` and `Header-Name: value` anywhere in a text.
fn has_secret_pair(text: &str) -> bool {
    for (index, separator) in text.match_indices(['=', ':']) {
        let before = text[..index].trim_end();
        let unquoted = before.trim_end_matches(is_quoting);
        let name = name_at_end(unquoted);
        let value = value_at_start(&text[index + 1..]);

        // A colon alone does not make a pair, since in prose and in PATH it follows all kinds of words.
        let is_header = (name.contains('-') && !value.starts_with('/')) || name.eq_ignore_ascii_case("authorization");
        let has_quoted_name = unquoted.len() < before.len();
        let is_pair = separator == "=" || has_quoted_name || is_header;
        if is_pair && is_secret_name(name) && !is_reference(value) && !is_switch(value) {
            return true;
        }
    }
    false
}

/// Whether a character is a quote, or the backslash that escapes one.
fn is_quoting(character: char) -> bool {
    matches!(character, '"' | '\'' | '\\')
}

/// The run of letters, digits, `-` and `_` with which a text ends.
fn name_at_end(text: &str) -> &str {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_');
    let name_start = text.trim_end_matches(is_in_name).len();
    &text[name_start..]
}

/// The value with which a text starts, without its quotes.
fn value_at_start(text: &str) -> &str {
    let unquoted = text.trim_start().trim_start_matches(is_quoting);
    match unquoted.find(|character| is_quoting(character) || matches!(character, ',' | '}' | ' ')) {
        Some(end) => &unquoted[..end],
        None => unquoted,
    }
}

/// Whether a value holds no secret itself: it names a variable or a command, or opens a container whose members are
/// checked in turn.
fn is_reference(value: &str) -> bool {
    let Some(after_dollar) = value.strip_prefix('$') else { return value.starts_with(['{', '[']) };
    let name = after_dollar.trim_matches(['{', '}']);
    after_dollar.starts_with('(') || name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether a value only turns something on or off.
fn is_switch(value: &str) -> bool {
    matches!(value, "" | "0" | "1" | "true" | "false" | "null")
}

/// Checks inline settings, which may give variables, headers and commands.
fn settings_hold_credential(json: &Value) -> bool {
    match json {
        Value::Object(members) => {
            for (key, value) in members {
                let lists_variables = matches!(key.as_str(), "env" | "environment" | "headers");
                if (lists_variables && lists_secret_variable(value)) || settings_hold_credential(value) {
                    return true;
                }
            }
            false
        }
        Value::Array(items) => {
            // An array of strings may be a command's arguments.
            let words: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
            let passes_credential = words.array_windows().any(|[option, value]| option_takes_credential(option, value));
            passes_credential || items.iter().any(settings_hold_credential)
        }
        _ => false,
    }
}

fn lists_secret_variable(variables: &Value) -> bool {
    let Some(variables) = variables.as_object() else { return false };
    variables.iter().any(|(name, value)| may_be_secret_variable(name, value.as_str().unwrap_or("")))
}
