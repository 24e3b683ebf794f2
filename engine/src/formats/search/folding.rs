//! Takes the case out of characters, in any script. Each character stays one character.

use std::ops::RangeInclusive;

/// These have every character that is neither its folded form nor the upper case of that, such as a final sigma.
const IRREGULAR: [RangeInclusive<char>; 10] = [
    '\u{b5}'..='\u{b5}',
    '\u{130}'..='\u{131}',
    '\u{17f}'..='\u{17f}',
    '\u{1c4}'..='\u{1f3}',
    '\u{345}'..='\u{345}',
    '\u{3c2}'..='\u{3f5}',
    '\u{1c80}'..='\u{1c88}',
    '\u{1e9b}'..='\u{1e9e}',
    '\u{1f80}'..='\u{1ffc}',
    '\u{2126}'..='\u{212b}',
];

pub(super) fn fold(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    to_upper(character).to_lowercase().next().unwrap_or(character)
}

/// A character whose upper case is several, such as `ß`, stays as it is.
fn to_upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(character) } else { character }
}

pub(super) fn fold_text(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold).collect() }
}

/// Every character that folds to this one.
pub(super) fn variants(folded: char) -> Vec<char> {
    let mut variants = vec![folded, to_upper(folded)];
    variants.extend(IRREGULAR.into_iter().flatten().filter(|&character| fold(character) == folded));
    variants.sort_unstable();
    variants.dedup();
    variants
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_character_is_a_variant_of_its_folded_form() {
        for character in (char::MIN..=char::MAX).filter(|&character| fold(character) != character) {
            assert!(variants(fold(character)).contains(&character), "{character:?}");
        }
    }
}
