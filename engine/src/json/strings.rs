//! Finding the end of a JSON string, 64 bytes at a time.

use wide::u8x16;

const BLOCK: usize = 64;
const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

#[inline(always)]
fn is(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn is_control(lanes: u8x16) -> u8x16 {
    lanes.min(u8x16::splat(0x1f)).simd_eq(lanes)
}

#[inline(always)]
fn is_special(lanes: u8x16) -> u8x16 {
    is(lanes, b'"') | is(lanes, b'\\') | is_control(lanes)
}

/// One bit for each byte that passes the test.
#[inline(always)]
fn mask(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let (quarters, _) = block.as_chunks::<16>();
    let bits = |index: usize| u64::from(test(u8x16::from_array(quarters[index])).to_bitmask()) << (16 * index);
    bits(0) | bits(1) | bits(2) | bits(3)
}

/// Marks the bytes that a backslash escapes. `carry` is 1 if the block's first byte is one, and is set for the next.
/// Subtraction runs a borrow along each run of backslashes, whose parity then shows at its end.
#[inline(always)]
fn escaped_bytes(backslashes: u64, carry: &mut u64) -> u64 {
    let starts = backslashes & !*carry;
    let runs = ((starts << 1) | ODD_BITS).wrapping_sub(starts) ^ ODD_BITS;
    let escaped = runs ^ (backslashes | *carry);
    *carry = (runs & backslashes) >> 63;
    escaped
}

/// The position after the closing quote of a sound string whose text starts at `at`, and whether it has an escape.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], at: usize) -> Option<(usize, bool)> {
    // Most strings are keys and other short words.
    if let Some(head) = bytes[at..].first_chunk() {
        let first = is_special(u8x16::from_array(*head)).to_bitmask().trailing_zeros() as usize;
        if head.get(first) == Some(&b'"') {
            return Some((at + first + 1, false));
        }
    }
    long_string_end(bytes, at)
}

fn long_string_end(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let (mut carry, mut has_escape) = (0, false);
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
        if special | carry != 0 {
            let (quotes, backslashes) = (mask(block, |it| is(it, b'"')), mask(block, |it| is(it, b'\\')));
            let escaped = escaped_bytes(backslashes, &mut carry);
            let ends = quotes & !escaped;
            let inside = ends.wrapping_sub(1) & !ends;
            if special & !(quotes | backslashes) & inside != 0 {
                return None;
            }
            has_escape |= escaped & inside != 0;
            let mut unusual = escaped & inside & !(quotes | backslashes | mask(block, |it| is(it, b'n')));
            while unusual != 0 {
                check_escape(&rest[unusual.trailing_zeros() as usize..])?;
                unusual &= unusual - 1;
            }
            if ends != 0 {
                return Some((at + ends.trailing_zeros() as usize + 1, has_escape));
            }
        }
        at += BLOCK;
    }
}

/// Where a string ends in `bytes`, with no check of its text. `is_escaped` carries a split escape from piece to piece.
#[inline]
pub(crate) fn closing_quote(bytes: &[u8], is_escaped: &mut bool) -> Option<usize> {
    if let Some(head) = bytes.first_chunk().filter(|_| !*is_escaped) {
        let first = is_special(u8x16::from_array(*head)).to_bitmask().trailing_zeros() as usize;
        if head.get(first) == Some(&b'"') {
            return Some(first);
        }
    }
    let ((blocks, rest), mut carry) = (bytes.as_chunks::<BLOCK>(), u64::from(std::mem::take(is_escaped)));
    for (index, block) in blocks.iter().enumerate() {
        let ends = mask(block, |it| is(it, b'"')) & !escaped_bytes(mask(block, |it| is(it, b'\\')), &mut carry);
        if ends != 0 {
            return Some(index * BLOCK + ends.trailing_zeros() as usize);
        }
    }
    *is_escaped = carry != 0;
    let is_end = |byte: &u8| {
        let is_plain = !*is_escaped;
        *is_escaped = is_plain && *byte == b'\\';
        is_plain && *byte == b'"'
    };
    rest.iter().position(is_end).map(|at| blocks.len() * BLOCK + at)
}

fn check_escape(after_backslash: &[u8]) -> Option<()> {
    match after_backslash {
        [b'/' | b'b' | b'f' | b'r' | b't', ..] => Some(()),
        [b'u', digits @ ..] => digits.get(..4)?.iter().all(u8::is_ascii_hexdigit).then_some(()),
        _ => None,
    }
}
