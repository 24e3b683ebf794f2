//! Shortens a text to one line, for a list.

const MAX_TITLE_CHARS: usize = 120;

/// The start of a text, with one space for each run of white space.
pub(crate) fn to_title(text: &str) -> String {
    let mut title = Vec::new();
    for word in text.split_whitespace() {
        if title.len() == MAX_TITLE_CHARS {
            break;
        }
        if !title.is_empty() {
            title.push(' ');
        }
        let room = MAX_TITLE_CHARS - title.len();
        title.extend(word.chars().take(room));
    }
    title.into_iter().collect()
}
