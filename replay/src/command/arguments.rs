//! Parsing a command line without printing its control characters.

use std::ffi::OsString;

use clap::Parser;
use paneward_support::text::safe;

/// Like `Parser::parse`, but an error message holds no control character.
///
/// clap quotes a bad argument as it is, so the arguments are parsed again in escaped form to get the message.
pub fn parse_arguments<T: Parser>() -> T {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let error = match T::try_parse_from(&arguments) {
        Ok(parsed) => return parsed,
        Err(error) => error,
    };
    let texts: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
    let escaped: Vec<_> = texts.iter().map(|text| safe(text)).collect();
    if escaped == texts {
        error.exit();
    }
    match T::try_parse_from(escaped.iter().map(|text| text.as_ref())) {
        Err(error) => error.exit(),
        Ok(_) => clap::Error::raw(error.kind(), "an argument has a control character, which it may not\n").exit(),
    }
}
