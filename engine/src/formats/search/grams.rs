//! The tokens under which an index keeps a text, so that any part of a word can be looked up, in any script.
//!
//! A *gram* is four bytes in a row of a folded word. Each is hashed into one of a fixed number of buckets, and a token
//! names a bucket. A text that has a term has all of its tokens. The reverse need not hold.

use memchr::{memchr_iter, memmem};

use super::folding::fold;
use super::matcher::Source;
use super::term::{Reach, Term};
use super::texts::{self, Text};
use crate::formats::transcript::Format;
use crate::json::Json;

const GRAM_BYTES: u32 = 4;
const BUCKET_BITS: u32 = 17;
const BUCKETS: usize = 1 << BUCKET_BITS;
/// More tokens of one term would rule out few more texts.
const MAX_TOKENS_OF_TERM: usize = 16;
/// How many folded characters are remembered.
const FOLD_CACHE: usize = 1024;

/// ASCII letters and digits in lower case, and 0 for the bytes that part words.
const WORD_BYTES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte: u8 = 0;
    while byte.is_ascii() {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

/// The two sets of tokens. A search of what was said is not misled by the far larger output of tools.
#[derive(Clone, Copy)]
pub enum TextClass {
    Said,
    /// All that `--tools` and `--keyword` search.
    Any,
}

impl TextClass {
    fn all_within(source: Source) -> impl Iterator<Item = Self> {
        source.is_within(Reach::Said).then_some(Self::Said).into_iter().chain([Self::Any])
    }
}

/// Collects the grams of some records.
pub struct Grams {
    /// For each class and bucket, 1 if a gram has fallen into it.
    seen: [Box<[u8; BUCKETS]>; 2],
    bytes: usize,
    folds: Vec<(char, char)>,
    unicode_escape: memmem::Finder<'static>,
}

impl Default for Grams {
    fn default() -> Self {
        Self {
            seen: [Box::new([0; BUCKETS]), Box::new([0; BUCKETS])],
            bytes: 0,
            folds: vec![('\0', '\0'); FOLD_CACHE],
            unicode_escape: memmem::Finder::new(br"\u"),
        }
    }
}

impl Grams {
    pub fn add_record(&mut self, format: &dyn Format, record: Json) {
        let mut covered = Vec::new();
        texts::of_message(format, record, &mut |text| {
            if let Text::Encoded(string) = text {
                covered.push(string.span().start);
            }
            self.add(TextClass::Any, text);
        });
        format.passages(record, &mut |passage| {
            if passage.kind.is_said() {
                texts::of_passage(&passage, &mut |text| self.add(TextClass::Said, text));
            }
            texts::of_passage(&passage, &mut |text| match text {
                Text::Encoded(string) if covered.binary_search(&string.span().start).is_ok() => {}
                text => self.add(TextClass::Any, text),
            });
        });
    }

    /// See [`super::Matcher::take_value`].
    pub fn add_value(&mut self, value: Json, source: Source) {
        for class in TextClass::all_within(source) {
            texts::of_value(value, &mut |text| self.add(class, text));
        }
    }

    pub fn add_plain_text(&mut self, text: &str, source: Source) {
        for class in TextClass::all_within(source) {
            self.add(class, Text::Plain(text));
        }
    }

    /// How much text has been added since the last [`Self::take_tokens`].
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The tokens of the text so far, each followed by a space. The collection then starts anew.
    pub fn take_tokens(&mut self) -> String {
        let mut tokens = String::new();
        for class in [TextClass::Said, TextClass::Any] {
            let seen = &mut *self.seen[class as usize];
            for bucket in memchr_iter(1, seen) {
                push_token(&mut tokens, class, bucket);
            }
            seen.fill(0);
        }
        self.bytes = 0;
        tokens
    }

    fn add(&mut self, class: TextClass, text: Text) {
        let text = match text {
            // Any other escape stands for a byte that parts words, as its backslash does. So the raw string has every
            // gram of the decoded one, and decoding would only cost time.
            Text::Encoded(string) if self.unicode_escape.find(string.raw()).is_none() => {
                simdutf8::basic::from_utf8(string.raw()).unwrap_or_default().into()
            }
            text => text.decoded(),
        };
        self.bytes += text.len();
        let (seen, folds) = (&mut *self.seen[class as usize], &mut self.folds);
        let cached_fold = |character: char| {
            let cached = &mut folds[character as usize % FOLD_CACHE];
            if cached.0 != character {
                *cached = (character, fold(character));
            }
            cached.1
        };
        // Setting a flag in any case is faster than a branch that cannot be predicted.
        visit_windows(&text, cached_fold, |gram, is_gram| seen[bucket_of(gram) * usize::from(is_gram)] = 1);
    }
}

/// The tokens that a text of this class has if it has the term, each followed by a space. A short term has none.
pub fn gram_tokens(term: &Term, class: TextClass) -> String {
    let mut buckets = Vec::new();
    visit_windows(&term.folded, fold, |gram, is_gram| buckets.extend(is_gram.then(|| bucket_of(gram))));
    buckets.sort_unstable();
    buckets.dedup();
    let mut tokens = String::new();
    for bucket in buckets.into_iter().take(MAX_TOKENS_OF_TERM) {
        push_token(&mut tokens, class, bucket);
    }
    tokens
}

/// Visits the last four bytes at each byte of the folded text, and says whether they are all of one word.
#[inline(always)]
fn visit_windows(text: &str, mut fold: impl FnMut(char) -> char, mut visit: impl FnMut(u32, bool)) {
    let (mut window, mut word_bytes) = (0_u32, 0_u32);
    let mut push = |byte: u8| {
        window = window << 8 | u32::from(byte);
        word_bytes = word_bytes << 1 | u32::from(byte != 0);
        visit(window, word_bytes.trailing_ones() >= GRAM_BYTES);
    };
    for character in text.chars() {
        if character.is_ascii() {
            push(WORD_BYTES[character as usize]);
        } else {
            fold(character).encode_utf8(&mut [0; 4]).bytes().for_each(&mut push);
        }
    }
}

/// Fibonacci hashing.
#[inline(always)]
fn bucket_of(gram: u32) -> usize {
    (gram.wrapping_mul(0x9e37_79b1) >> (u32::BITS - BUCKET_BITS)) as usize
}

/// A token is in octal because FTS5's hash shifts by three bits for each byte. Tokens in a larger base collide there,
/// which makes an index slow to build.
fn push_token(tokens: &mut String, class: TextClass, bucket: usize) {
    let number = (class as usize) << BUCKET_BITS | bucket;
    for shift in [15, 12, 9, 6, 3, 0] {
        tokens.push(char::from(b'0' + (number >> shift & 7) as u8));
    }
    tokens.push(' ');
}
