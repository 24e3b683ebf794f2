//! Finds the end of a JSON string, 64 bytes at a time.
//!
//! Most bytes of a log are inside strings, so this is where scanning spends its time. Each block of 64 bytes becomes
//! bit masks, in which bit `n` stands for byte `n`.

use wide::u8x16;

/// How many bytes are tested at once: one for each bit of a `u64`.
const BLOCK: usize = 64;
const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

// Each test takes 16 bytes, one in each lane of a SIMD vector, and sets all bits of the lanes that pass.

#[inline(always)]
fn equals(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn is_quote(lanes: u8x16) -> u8x16 {
    equals(lanes, b'"')
}

#[inline(always)]
fn is_backslash(lanes: u8x16) -> u8x16 {
    equals(lanes, b'\\')
}

#[inline(always)]
fn is_control(lanes: u8x16) -> u8x16 {
    lanes.min(u8x16::splat(0x1f)).simd_eq(lanes)
}

/// Tests for the bytes that can end a string, start an escape, or make a string invalid.
#[inline(always)]
fn is_special(lanes: u8x16) -> u8x16 {
    is_quote(lanes) | is_backslash(lanes) | is_control(lanes)
}

/// One bit for each byte that passes the test.
#[inline(always)]
fn mask(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let (quarters, _) = block.as_chunks::<16>();
    let bits = |index: usize| u64::from(test(u8x16::from_array(quarters[index])).to_bitmask()) << (16 * index);
    bits(0) | bits(1) | bits(2) | bits(3)
}

/// Marks the bytes that a backslash escapes. `carry` is 1 if the block's first byte is escaped, and is updated for the
/// next block.
///
/// The subtraction sends a borrow along each run of backslashes, so the bit after a run shows whether its length is
/// odd.
#[inline(always)]
fn escaped_bytes(backslashes: u64, carry: &mut u64) -> u64 {
    let starts = backslashes & !*carry;
    let runs = ((starts << 1) | ODD_BITS).wrapping_sub(starts) ^ ODD_BITS;
    let escaped = runs ^ (backslashes | *carry);
    *carry = (runs & backslashes) >> 63;
    escaped
}

/// A fast path for keys and other short strings: where the closing quote is, if it comes within 16 bytes and
/// before any escape or control character.
#[inline(always)]
fn short_string_length(text: &[u8]) -> Option<usize> {
    let head = text.first_chunk()?;
    let first_special = is_special(u8x16::from_array(*head)).to_bitmask().trailing_zeros() as usize;
    if head.get(first_special) == Some(&b'"') { Some(first_special) } else { None }
}

/// Where a valid string ends.
pub(super) struct StringEnd {
    /// The position after the closing quote.
    pub end: usize,
    pub has_escape: bool,
}

/// Checks the string whose text starts at `at`, and finds its end. `None` if it is not valid JSON.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], at: usize) -> Option<StringEnd> {
    match short_string_length(&bytes[at..]) {
        Some(length) => Some(StringEnd { end: at + length + 1, has_escape: false }),
        None => long_string_end(bytes, at),
    }
}

/// The general case of [`string_end`], a block at a time.
fn long_string_end(bytes: &[u8], mut at: usize) -> Option<StringEnd> {
    let mut carry = 0;
    let mut has_escape = false;
    // NUL is a control character, so a string that runs into the padding is refused.
    let mut padded = [0; BLOCK];
    loop {
        let rest = &bytes[at..];
        let block = match rest.first_chunk() {
            Some(block) => block,
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let special = mask(block, is_special);
        // Most blocks are plain text, and need no further look.
        if special != 0 || carry != 0 {
            let quotes = mask(block, is_quote);
            let backslashes = mask(block, is_backslash);
            let controls = special & !(quotes | backslashes);
            let escaped = escaped_bytes(backslashes, &mut carry);
            let closing_quotes = quotes & !escaped;
            // All bits below the first closing quote.
            let in_string = closing_quotes.wrapping_sub(1) & !closing_quotes;
            if controls & in_string != 0 {
                return None;
            }
            has_escape |= escaped & in_string != 0;

            // `\"`, `\\` and `\n` are nearly all escapes. The others are checked one by one.
            let common = quotes | backslashes | mask(block, |lanes| equals(lanes, b'n'));
            let mut unchecked = escaped & in_string & !common;
            while unchecked != 0 {
                if !is_valid_rare_escape(&rest[unchecked.trailing_zeros() as usize..]) {
                    return None;
                }
                // Clears the lowest bit.
                unchecked &= unchecked - 1;
            }
            if closing_quotes != 0 {
                return Some(StringEnd { end: at + closing_quotes.trailing_zeros() as usize + 1, has_escape });
            }
        }
        at += BLOCK;
    }
}

/// Whether the bytes after a backslash make an escape other than `\"`, `\\` and `\n`.
fn is_valid_rare_escape(after_backslash: &[u8]) -> bool {
    match after_backslash {
        [b'/' | b'b' | b'f' | b'r' | b't', ..] => true,
        [b'u', rest @ ..] => rest.get(..4).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)),
        _ => false,
    }
}

/// Finds the closing quote in one piece of a string, without checking the text before it.
///
/// `is_escaped` says that the previous piece ended on a backslash, and is updated for the next piece.
#[inline]
pub(crate) fn closing_quote(bytes: &[u8], is_escaped: &mut bool) -> Option<usize> {
    if !*is_escaped && let Some(length) = short_string_length(bytes) {
        return Some(length);
    }

    let (blocks, rest) = bytes.as_chunks::<BLOCK>();
    let mut carry = u64::from(std::mem::take(is_escaped));
    for (index, block) in blocks.iter().enumerate() {
        let closing_quotes = mask(block, is_quote) & !escaped_bytes(mask(block, is_backslash), &mut carry);
        if closing_quotes != 0 {
            return Some(index * BLOCK + closing_quotes.trailing_zeros() as usize);
        }
    }

    // Less than a block is left, so go on a byte at a time.
    *is_escaped = carry != 0;
    for (index, &byte) in rest.iter().enumerate() {
        if *is_escaped {
            *is_escaped = false;
        } else if byte == b'\\' {
            *is_escaped = true;
        } else if byte == b'"' {
            return Some(blocks.len() * BLOCK + index);
        }
    }
    None
}
