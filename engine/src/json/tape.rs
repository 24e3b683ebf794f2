//! Checks one line against the grammar of JSON, and lists where its values are.

use super::strings::string_end;
use super::value::{Index, Json, Token};

/// A line that is nested more deeply is refused, which bounds the memory for open containers. No agent can read a line
/// that is nested anywhere near this deeply.
const MAX_NESTING: usize = 1 << 22;
/// When only some members are wanted, the others are dropped whenever the index has this many tokens.
const PRUNE_AT_TOKENS: usize = 1 << 12;

/// A parser that holds the index of the line that it parsed last. Reusing it for every line avoids allocating.
pub struct Tape {
    index: Index,
    /// For each open container, the byte that closes it.
    closers: Vec<u8>,
    /// For each open container that is indexed, the position of its token.
    open_tokens: Vec<u32>,
    /// Values inside more containers than this get no token.
    depth: usize,
    /// The only top-level keys that will be looked up. Empty if any may be.
    wanted_keys: &'static [&'static str],
    /// Accept `NaN` and `Infinity`, which Python writes and reads back.
    pub allows_nan: bool,
}

impl Tape {
    /// A parser that indexes `depth` levels of containers. Values that lie deeper are checked, but cannot be looked up.
    pub fn new(depth: usize) -> Self {
        Self {
            index: Index::default(),
            closers: Vec::new(),
            open_tokens: Vec::new(),
            depth,
            wanted_keys: &[],
            allows_nan: false,
        }
    }

    /// Parses `bytes` as exactly one value in UTF-8. `None` if they are anything else.
    pub fn parse<'a>(&'a mut self, bytes: &'a [u8]) -> Option<Json<'a>> {
        simdutf8::basic::from_utf8(bytes).ok()?;
        let value = self.parse_start(bytes)?;
        let is_all = skip_space(bytes, value.span().end) == bytes.len();
        if is_all { Some(value) } else { None }
    }

    /// Like [`Self::parse`], for an object in which only `keys` are looked up, and their values are not looked into.
    /// The memory needed does not grow with the number of members.
    pub(crate) fn parse_members<'a>(&'a mut self, bytes: &'a [u8], keys: &'static [&'static str]) -> Option<Json<'a>> {
        if bytes.get(skip_space(bytes, 0)) != Some(&b'{') {
            return None;
        }
        let usual_depth = std::mem::replace(&mut self.depth, 1);
        self.wanted_keys = keys;
        let is_valid = self.parse(bytes).is_some();
        self.depth = usual_depth;
        self.wanted_keys = &[];
        if is_valid { Some(Json::root(&self.index, bytes)) } else { None }
    }

    /// Parses the value that `bytes` starts with, and ignores both what follows it and its encoding.
    pub(crate) fn parse_start<'a>(&'a mut self, bytes: &'a [u8]) -> Option<Json<'a>> {
        // Tokens hold positions as `u32`.
        u32::try_from(bytes.len()).ok()?;
        self.index.tokens.clear();
        self.index.has_escaped_key = false;
        self.closers.clear();
        self.open_tokens.clear();
        self.index_value(bytes)?;
        Some(Json::root(&self.index, bytes))
    }

    /// Indexes the first value, or returns `None` at the first error. It loops, since recursion would let deep nesting
    /// overflow the stack.
    fn index_value(&mut self, bytes: &[u8]) -> Option<()> {
        // The position of the next byte to read. Each round reads one scalar or string, or opens one container.
        let mut at = 0;
        'values: loop {
            let start = skip_space(bytes, at);
            let first = *bytes.get(start)?;
            if first == b'{' || first == b'[' {
                if self.closers.len() >= MAX_NESTING {
                    return None;
                }
                self.open_container(start, if first == b'{' { b'}' } else { b']' });
                at = skip_space(bytes, start + 1);
                let is_empty = bytes.get(at) == self.closers.last();
                if !is_empty {
                    if first == b'{' {
                        at = self.index_key(bytes, at)?;
                    }
                    continue 'values;
                }
            } else {
                at = if first == b'"' { string_end(bytes, start + 1)?.end } else { self.scalar_end(bytes, start)? };
                self.add_token(start, at);
            }

            // A value has ended. Close containers until a comma announces the next value.
            while let Some(&closer) = self.closers.last() {
                at = skip_space(bytes, at);
                let byte = *bytes.get(at)?;
                at += 1;
                if byte == b',' {
                    if closer == b'}' {
                        at = self.index_key(bytes, skip_space(bytes, at))?;
                    }
                    continue 'values;
                }
                if byte != closer {
                    return None;
                }
                self.close_container(at);
            }
            return Some(());
        }
    }

    /// Indexes the key that starts at `start`, and returns the position after its colon.
    #[inline(always)]
    fn index_key(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        if bytes.get(start) != Some(&b'"') {
            return None;
        }
        let key = string_end(bytes, start + 1)?;
        if key.has_escape {
            self.index.has_escaped_key = true;
        }
        if self.index.tokens.len() >= PRUNE_AT_TOKENS && !self.wanted_keys.is_empty() && self.closers.len() == 1 {
            self.drop_unwanted_members(bytes);
        }
        self.add_token(start, key.end);
        let colon = skip_space(bytes, key.end);
        if bytes.get(colon) == Some(&b':') { Some(colon + 1) } else { None }
    }

    /// Keeps only the root's token, and the tokens of the last member under each wanted key.
    #[cold]
    fn drop_unwanted_members(&mut self, bytes: &[u8]) {
        // The root is still open. Closing it for now lets its members be listed.
        self.index.tokens[0].end = bytes.len() as u32;
        self.index.tokens[0].next = self.index.tokens.len() as u32;

        let mut kept = vec![None; self.wanted_keys.len()];
        for (key, value) in Json::root(&self.index, bytes).members() {
            let name = key.bytes().unwrap_or_default();
            if let Some(position) = self.wanted_keys.iter().position(|wanted| wanted.as_bytes() == &*name) {
                kept[position] = Some((key.span(), value.span()));
            }
        }
        self.index.tokens.truncate(1);
        for (key, value) in kept.into_iter().flatten() {
            self.add_token(key.start, key.end);
            self.add_token(value.start, value.end);
        }
    }

    /// The position after the number or literal at `start`. `None` if it is not valid.
    fn scalar_end(&self, bytes: &[u8], start: usize) -> Option<usize> {
        match bytes[start] {
            b't' => literal_end(bytes, start, "true"),
            b'f' => literal_end(bytes, start, "false"),
            b'n' => literal_end(bytes, start, "null"),
            _ => match number_end(bytes, start) {
                None if self.allows_nan => non_finite_end(bytes, start),
                end => end,
            },
        }
    }

    #[inline(always)]
    fn is_within_depth(&self) -> bool {
        self.closers.len() <= self.depth
    }

    #[inline(always)]
    fn add_token(&mut self, start: usize, end: usize) {
        if self.is_within_depth() {
            let next = self.index.tokens.len() as u32 + 1;
            self.index.tokens.push(Token { start: start as u32, end: end as u32, next });
        }
    }

    /// Adds the token of an object or an array. Its end is not known until [`Self::close_container`].
    fn open_container(&mut self, start: usize, closer: u8) {
        if self.is_within_depth() {
            self.open_tokens.push(self.index.tokens.len() as u32);
        }
        self.add_token(start, start);
        self.closers.push(closer);
    }

    fn close_container(&mut self, end: usize) {
        self.closers.pop();
        if self.is_within_depth()
            && let Some(position) = self.open_tokens.pop()
        {
            let next = self.index.tokens.len() as u32;
            let token = &mut self.index.tokens[position as usize];
            token.end = end as u32;
            token.next = next;
        }
    }
}

/// Returns the position after any white space at `at`.
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = bytes.get(at) {
        at += 1;
    }
    at
}

/// Returns the position after a run of digits, or `None` if no digit is at `start`.
fn skip_digits(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at > start { Some(at) } else { None }
}

#[inline(always)]
fn literal_end(bytes: &[u8], start: usize, literal: &str) -> Option<usize> {
    if bytes[start..].starts_with(literal.as_bytes()) { Some(start + literal.len()) } else { None }
}

/// The position after Python's spelling of a number that is not finite.
fn non_finite_end(bytes: &[u8], start: usize) -> Option<usize> {
    ["NaN", "Infinity", "-Infinity"].into_iter().find_map(|literal| literal_end(bytes, start, literal))
}

/// The position after the number that starts at `at`. `None` if it is not valid.
fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    if bytes[at] == b'-' {
        at += 1;
    }
    // No digit may follow a leading zero.
    at = if *bytes.get(at)? == b'0' { at + 1 } else { skip_digits(bytes, at)? };
    if bytes.get(at) == Some(&b'.') {
        at = skip_digits(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at += 1;
        if let Some(b'+' | b'-') = bytes.get(at) {
            at += 1;
        }
        at = skip_digits(bytes, at)?;
    }
    Some(at)
}
