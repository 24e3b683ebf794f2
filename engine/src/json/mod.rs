//! Checks one line of JSON against the whole grammar, and indexes it without copying.
//!
//! Unlike serde_json it takes all that the grammar allows (lone surrogates, `1e999`, deep nesting, repeated
//! keys), so that a record which its agent can read is never called damaged.

mod lines;
mod strings;
mod value;

pub use lines::{Line, Lines, MAX_LINE_BYTES, without_bom};
pub(crate) use strings::closing_quote;
use strings::string_end;
pub use value::Json;

/// A value's bytes, and the token that follows all of it. A key is a token too.
#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    next: u32,
}

/// Each open container takes a byte. No agent reads a line that is nested anywhere near this deeply.
const MAX_NESTING: usize = 1 << 22;
/// When only some members are wanted, the others are dropped whenever the index has this many tokens.
const PRUNE_AT_TOKENS: usize = 1 << 12;

/// The index of the latest line. Its memory serves every line.
pub struct Tape {
    tokens: Vec<Token>,
    /// For each open container, the byte that closes it.
    closers: Vec<u8>,
    /// The tokens of those that are indexed.
    open: Vec<u32>,
    has_escaped_key: bool,
    depth: usize,
    /// The only top-level keys that will be looked up, or none if any may be.
    wanted_keys: &'static [&'static str],
    /// Python writes `NaN` and `Infinity`, and reads them back.
    pub allows_nan: bool,
}

fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = bytes.get(at) {
        at += 1;
    }
    at
}

/// `None` unless there is at least one.
fn skip_digits(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    (at > start).then_some(at)
}

fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    at += usize::from(bytes[at] == b'-');
    at = if *bytes.get(at)? == b'0' { at + 1 } else { skip_digits(bytes, at)? };
    if bytes.get(at) == Some(&b'.') {
        at = skip_digits(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = skip_digits(bytes, at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

impl Tape {
    /// What lies inside more than `depth` containers is checked, but cannot be looked into.
    pub fn new(depth: usize) -> Self {
        Self {
            tokens: Vec::new(),
            closers: Vec::new(),
            open: Vec::new(),
            has_escaped_key: false,
            depth,
            wanted_keys: &[],
            allows_nan: false,
        }
    }

    /// The one value that is all of `bytes`, which must be UTF-8.
    pub fn parse<'a>(&'a mut self, bytes: &'a [u8]) -> Option<Json<'a>> {
        simdutf8::basic::from_utf8(bytes).ok()?;
        self.parse_start(bytes).filter(|value| skip_space(bytes, value.span().end) == bytes.len())
    }

    /// Like [`Self::parse`] for an object of which only these keys are looked up, and not looked into.
    /// Its memory does not grow with the number of members.
    pub(crate) fn parse_members<'a>(&'a mut self, bytes: &'a [u8], keys: &'static [&'static str]) -> Option<Json<'a>> {
        if bytes.get(skip_space(bytes, 0)) != Some(&b'{') {
            return None;
        }
        let depth = std::mem::replace(&mut self.depth, 1);
        self.wanted_keys = keys;
        let is_sound = self.parse(bytes).is_some();
        (self.depth, self.wanted_keys) = (depth, &[]);
        is_sound.then(|| Json::root(self, bytes))
    }

    /// Keeps the root's token, and those of the last member under each wanted key.
    #[cold]
    fn prune(&mut self, bytes: &[u8]) {
        self.tokens[0].end = bytes.len() as u32;
        self.tokens[0].next = self.tokens.len() as u32;
        let mut kept = vec![None; self.wanted_keys.len()];
        for (key, value) in Json::root(self, bytes).members() {
            let name = key.bytes().unwrap_or_default();
            if let Some(slot) = self.wanted_keys.iter().position(|wanted| wanted.as_bytes() == &*name) {
                kept[slot] = Some([key.span(), value.span()]);
            }
        }
        self.tokens.truncate(1);
        for span in kept.into_iter().flatten().flatten() {
            self.note(span.start, span.end);
        }
    }

    /// The value that `bytes` starts with, whatever its encoding.
    pub(crate) fn parse_start<'a>(&'a mut self, bytes: &'a [u8]) -> Option<Json<'a>> {
        u32::try_from(bytes.len()).ok()?;
        self.tokens.clear();
        self.closers.clear();
        self.open.clear();
        self.has_escaped_key = false;
        self.index(bytes)?;
        Some(Json::root(self, bytes))
    }

    fn index(&mut self, bytes: &[u8]) -> Option<()> {
        let mut at = 0;
        loop {
            let start = skip_space(bytes, at);
            let first = *bytes.get(start)?;
            if let b'{' | b'[' = first {
                if self.closers.len() >= MAX_NESTING {
                    return None;
                }
                self.open_container(start, if first == b'{' { b'}' } else { b']' });
                at = skip_space(bytes, start + 1);
                if bytes.get(at) != self.closers.last() {
                    at = if first == b'{' { self.key(bytes, at)? } else { at };
                    continue;
                }
            } else {
                at = if first == b'"' { string_end(bytes, start + 1)?.0 } else { self.scalar_end(bytes, start)? };
                self.note(start, at);
            }
            loop {
                let Some(&closer) = self.closers.last() else { return Some(()) };
                at = skip_space(bytes, at) + 1;
                match *bytes.get(at - 1)? {
                    b',' => {
                        at = if closer == b'}' { self.key(bytes, skip_space(bytes, at))? } else { at };
                        break;
                    }
                    byte if byte == closer => self.close_container(at),
                    _ => return None,
                }
            }
        }
    }

    /// Returns the position after the colon.
    #[inline(always)]
    fn key(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        bytes.get(start).filter(|&&byte| byte == b'"')?;
        let (end, may_have_escape) = string_end(bytes, start + 1)?;
        self.has_escaped_key |= may_have_escape;
        if self.tokens.len() >= PRUNE_AT_TOKENS && !self.wanted_keys.is_empty() && self.closers.len() == 1 {
            self.prune(bytes);
        }
        self.note(start, end);
        let colon = skip_space(bytes, end);
        (*bytes.get(colon)? == b':').then_some(colon + 1)
    }

    fn scalar_end(&self, bytes: &[u8], start: usize) -> Option<usize> {
        let word = |word: &str| bytes[start..].starts_with(word.as_bytes()).then_some(start + word.len());
        let not_a_number = || ["NaN", "Infinity", "-Infinity"].into_iter().filter(|_| self.allows_nan).find_map(word);
        match bytes[start] {
            b't' => word("true"),
            b'f' => word("false"),
            b'n' => word("null"),
            _ => number_end(bytes, start).or_else(not_a_number),
        }
    }

    #[inline(always)]
    fn note(&mut self, start: usize, end: usize) {
        if self.closers.len() <= self.depth {
            self.tokens.push(Token { start: start as u32, end: end as u32, next: self.tokens.len() as u32 + 1 });
        }
    }

    fn open_container(&mut self, start: usize, closer: u8) {
        if self.closers.len() <= self.depth {
            self.open.push(self.tokens.len() as u32);
        }
        self.note(start, start);
        self.closers.push(closer);
    }

    fn close_container(&mut self, end: usize) {
        self.closers.pop();
        if self.closers.len() <= self.depth
            && let Some(index) = self.open.pop()
        {
            let next = self.tokens.len() as u32;
            let token = &mut self.tokens[index as usize];
            (token.end, token.next) = (end as u32, next);
        }
    }
}
