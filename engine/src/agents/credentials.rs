//! Telling credentials in variables and command lines, so that they are never stored.
//!
//! A false alarm costs the user one command after a restart, and a miss leaks a key. So these rules lean to the alarm.

use serde_json::Value;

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
/// A name that ends so gives the place or the kind of a credential, and not the credential.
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
const MIN_KEY_BYTES: usize = 10;
/// The parts of the paths at which model services answer.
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
const MAX_PLAIN_SEGMENT_BYTES: usize = 24;
/// No credential is this short.
const MAX_TRIVIAL_BYTES: usize = 3;

/// Programs whose password option is one letter, which means something else to others.
const SHORT_PASSWORD_OPTIONS: &[(&str, &str)] = &[
    ("mariadb", "-p"),
    ("mongosh", "-p"),
    ("mosquitto_sub", "-P"),
    ("mycli", "-p"),
    ("mysql", "-p"),
    ("mysqladmin", "-p"),
    ("mysqldump", "-p"),
    ("redis-cli", "-a"),
    ("sqlcmd", "-P"),
    ("sshpass", "-p"),
    ("valkey-cli", "-a"),
];

/// `ANTHROPIC_API_KEY`, `--auth-token` and `apiKey` are such names. `--max-tokens` and `env_key` are not.
pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_pointer = words.last().is_some_and(|last| POINTER_WORDS.contains(last)) || words.ends_with(&["env", "key"]);
    let is_secret = |word: &&str| {
        SECRET_WORDS.contains(word) || ["key", "password", "secret", "token"].iter().any(|end| word.ends_with(end))
    };
    // `PWD` alone is the directory.
    !is_pointer && words.iter().any(is_secret) || words.len() > 1 && words.ends_with(&["pwd"])
}

/// Splits at punctuation, and where lower case turns to upper.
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

/// For a variable's value, where any URL with more than a host and a well-known path counts.
pub fn value_holds_credential(value: &str) -> bool {
    text_holds_credential(value, |segment| WELL_KNOWN_SEGMENTS.contains(&segment))
}

/// For one word of a command line, where a URL may also have a path of plain words.
pub fn word_holds_credential(word: &str) -> bool {
    let has_secret_variables = serde_json::from_str(word).is_ok_and(|json| has_secret_variables(&json));
    has_secret_variables || text_holds_credential(word, is_plain_segment)
}

/// Whether the word after this option is a credential.
pub fn option_takes_credential(option: &str, value: &str) -> bool {
    let is_login = matches!(option, "-u" | "--user") && value.contains(':');
    let is_option = option.starts_with('-') && !option.contains('=');
    is_login || is_option && is_secret_name(option) && !value.starts_with("--")
}

/// The places in a command of passwords such as those of `mysql -pword` and `sshpass -p word`.
pub fn short_option_passwords(words: &[&str]) -> Vec<usize> {
    let password_of = |start: usize| {
        let program = words[start].rsplit('/').next()?;
        let (_, option) = SHORT_PASSWORD_OPTIONS.iter().find(|(known, _)| *known == program)?;
        let index = (start..words.len()).find(|&index| words[index].starts_with(option))?;
        if words[index] != *option {
            return Some(index);
        }
        // MySQL's clients ask for the password if it is not attached.
        let asks = program.starts_with("mysql") || program == "mariadb";
        (!asks && index + 1 < words.len()).then_some(index + 1)
    };
    (0..words.len()).filter_map(password_of).collect()
}

fn is_plain_segment(segment: &str) -> bool {
    let is_word = segment.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
    let is_file_name =
        segment.contains('.') && segment.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_.".contains(&byte));
    let is_short = segment.len() <= MAX_TRIVIAL_BYTES;
    (is_word || is_file_name) && segment.len() <= MAX_PLAIN_SEGMENT_BYTES
        || is_short
        || WELL_KNOWN_SEGMENTS.contains(&segment)
}

fn text_holds_credential(text: &str, is_harmless_segment: fn(&str) -> bool) -> bool {
    // A password may hold any punctuation, so the text is not cut at that yet.
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || "\"'".contains(c)).filter(|it| !it.is_empty()).collect();
    let has_login =
        |word: &&str| word.split_once("://").map_or_else(|| has_password(word), |(_, rest)| rest.contains('@'));
    let is_credential = |token: &str| match token.split_once("://") {
        Some((_, rest)) => url_holds_credential(rest, is_harmless_segment),
        None => token.split(['=', ':']).any(is_known_key),
    };
    let mut tokens = words.iter().flat_map(|word| word.split(['`', ',', ';', '(', ')', '{', '}', '<', '>']));
    words.iter().any(has_login)
        || tokens.any(is_credential)
        || command_holds_credential(&words)
        || text.contains("Bearer ")
        || has_secret_pair(text)
}

/// For the words of a command that stands inside one word, as after `sh -c` or in inline settings.
fn command_holds_credential(words: &[&str]) -> bool {
    let has_secret_option =
        words.windows(2).any(|pair| option_takes_credential(pair[0], pair[1]) && !is_reference(pair[1]));
    let prints_key =
        words.windows(3).any(|three| three[0].ends_with("KeyHelper") && matches!(three[2], "echo" | "printf"));
    let after_env = words.iter().skip_while(|word| **word != "env").skip(1);
    let mut assignments = after_env.map_while(|word| word.split_once('='));
    let has_short_password = short_option_passwords(words).into_iter().any(|index| !words[index].contains('$'));
    has_secret_option
        || has_short_password
        || prints_key
        || assignments.any(|(name, value)| is_opaque_variable(name, value))
}

/// Its name says nothing sure about its value.
fn is_opaque_variable(name: &str, value: &str) -> bool {
    let is_trivial = is_switch(value) || value.len() <= MAX_TRIVIAL_BYTES;
    !is_trivial && !is_reference(value) && !super::variables::is_known_harmless(name)
}

fn is_known_key(token: &str) -> bool {
    token.len() >= MIN_KEY_BYTES && KEY_PREFIXES.iter().any(|prefix| token.starts_with(prefix))
}

/// As in `me:password@host`.
fn has_password(token: &str) -> bool {
    let Some((login, _)) = token.rsplit_once('@') else { return false };
    let Some((user, password)) = login.split_once(':') else { return false };
    // A list of directories may have both signs too.
    !user.contains('/') && !password.starts_with('/')
}

/// `rest` is what follows the scheme.
fn url_holds_credential(rest: &str, is_harmless_segment: fn(&str) -> bool) -> bool {
    rest.contains(['@', '?', '#']) || !rest.split('/').skip(1).all(is_harmless_segment)
}

/// Finds `NAME=value`, `"name": value` and `Header-Name: value` anywhere in a text.
fn has_secret_pair(text: &str) -> bool {
    let is_quote = |character: char| "\"'\\".contains(character);
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    for (index, separator) in text.match_indices(['=', ':']) {
        let before = text[..index].trim_end();
        let unquoted = before.trim_end_matches(is_quote);
        let name = &unquoted[unquoted.trim_end_matches(is_in_name).len()..];
        let value = text[index + 1..].trim_start().trim_start_matches(is_quote);
        let value = value.split(|character| is_quote(character) || ",} ".contains(character)).next().unwrap_or("");

        // In prose and in PATH, a colon follows all kinds of words.
        let is_header = name.contains('-') && !value.starts_with('/') || name.eq_ignore_ascii_case("authorization");
        let is_pair = separator == "=" || unquoted.len() < before.len() || is_header;
        if is_pair && is_secret_name(name) && !is_reference(value) && !is_switch(value) {
            return true;
        }
    }
    false
}

/// It names a variable, or opens an object whose own members are looked at in turn.
fn is_reference(value: &str) -> bool {
    let is_name =
        |name: &str| name.trim_matches(['{', '}']).bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    value.strip_prefix('$').is_some_and(|rest| rest.starts_with('(') || is_name(rest)) || value.starts_with(['{', '['])
}

fn is_switch(value: &str) -> bool {
    matches!(value, "" | "0" | "1" | "true" | "false" | "null")
}

/// Inline settings may give variables, headers and commands.
fn has_secret_variables(json: &Value) -> bool {
    let is_opaque = |(name, value): (&String, &Value)| is_opaque_variable(name, value.as_str().unwrap_or(""));
    match json {
        Value::Object(members) => members.iter().any(|(key, value)| {
            let lists_variables = matches!(key.as_str(), "env" | "environment" | "headers");
            lists_variables && value.as_object().is_some_and(|listed| listed.iter().any(is_opaque))
                || has_secret_variables(value)
        }),
        Value::Array(items) => {
            let words: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
            words.windows(2).any(|pair| option_takes_credential(pair[0], pair[1]))
                || items.iter().any(has_secret_variables)
        }
        _ => false,
    }
}
