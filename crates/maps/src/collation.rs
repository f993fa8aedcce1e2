//! The order of text in English, which is Azure's culture.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Punctuation comes before digits, and digits before letters. Accents count only between texts whose letters are
/// the same, and case only after accents.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey {
    letters: Vec<(u8, char)>,
    accents: Vec<char>,
    cases: Vec<bool>,
}

impl SortKey {
    pub const BYTES_PER_CHARACTER: usize = 9;

    pub fn new(text: &str, is_upper_first: bool) -> Self {
        let mut key = Self { letters: Vec::with_capacity(text.len()), accents: Vec::new(), cases: Vec::new() };
        for character in text.nfd() {
            if is_combining_mark(character) {
                key.accents.resize(key.accents.len().max(key.letters.len()), '\0');
                key.accents.push(character);
                continue;
            }
            let class = u8::from(character.is_alphanumeric()) + u8::from(character.is_alphabetic());
            for lower in character.to_lowercase() {
                match spelled_plainly(lower) {
                    Some(plain) => key.letters.extend(plain.chars().map(|letter| (class, letter))),
                    None => key.letters.push((class, lower)),
                }
            }
            key.cases.push(character.is_uppercase() != is_upper_first);
        }
        key
    }
}

/// The Latin letters that Unicode doesn't take apart.
fn spelled_plainly(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'đ' | 'ð' => "d",
        'ł' => "l",
        _ => return None,
    })
}
