//! The order of text in a language, as ICU has it for .NET and Node.js. Scripts other than Latin go by code point.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Each in its order.
const PUNCTUATION: &str = "\t\n\u{b}\u{c}\r _-‐–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%";
const SYMBOLS: &str = "`^°©®+±÷×<=>¬|¦~¤¢$£¥€";
const ACCENTS: &str =
    "\u{301}\u{300}\u{306}\u{302}\u{30c}\u{30a}\u{308}\u{30b}\u{303}\u{307}\u{338}\u{327}\u{328}\u{304}\u{335}";

/// Languages, and the letters that they add to the alphabet: each with the letter that it follows and its place after
/// that. One whose place is taken, or is 0, is an accented form of the letter there.
type Letters = &'static [(&'static str, char, u32)];
const LANGUAGES: &[(&str, Letters)] = &[
    ("en de fr it nl pt ca id ms ga", &[]),
    ("sv fi", &[("å", 'z', 1), ("ä", 'z', 2), ("æ", 'z', 2), ("ö", 'z', 3), ("ø", 'z', 3), ("ü", 'y', 0)]),
    (
        "da nb nn no",
        &[("æ", 'z', 1), ("ä", 'z', 1), ("ø", 'z', 2), ("ö", 'z', 2), ("å", 'z', 3), ("aa", 'z', 3), ("ü", 'y', 0)],
    ),
    ("es", &[("ñ", 'n', 1)]),
    (
        "pl",
        &[
            ("ą", 'a', 1),
            ("ć", 'c', 1),
            ("ę", 'e', 1),
            ("ł", 'l', 1),
            ("ń", 'n', 1),
            ("ó", 'o', 1),
            ("ś", 's', 1),
            ("ź", 'z', 1),
            ("ż", 'z', 2),
        ],
    ),
    ("cs", &[("č", 'c', 1), ("ch", 'h', 1), ("ř", 'r', 1), ("š", 's', 1), ("ž", 'z', 1)]),
    ("ro", &[("ă", 'a', 1), ("â", 'a', 2), ("î", 'i', 1), ("ş", 's', 1), ("ș", 's', 1), ("ţ", 't', 1), ("ț", 't', 1)]),
];

/// Weights of punctuation and symbols are below this one, and those of digits and letters above it.
const NUMBERS: u32 = 1 << 24;
/// The room for a language's own letters after each of the others.
const PLACES: u32 = 4;

/// The default is English, which is Azure's culture.
#[derive(Debug, Clone, Copy, Default)]
pub struct Collator {
    letters: Letters,
    pub is_upper_first: bool,
    /// Whether a run of digits counts as its number.
    pub is_numeric: bool,
    pub ignores_punctuation: bool,
    pub ignores_accents: bool,
    pub ignores_case: bool,
}

/// Accents count only between texts whose letters are the same, and case only after accents.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey {
    letters: Vec<u32>,
    /// A 0 for each letter, followed by its accents.
    accents: Vec<u16>,
    cases: Vec<u8>,
}

impl SortKey {
    pub const BYTES_PER_CHARACTER: usize = 9;

    fn push(&mut self, weight: u32, case: u8) {
        self.letters.push(weight);
        self.accents.push(0);
        self.cases.push(case);
    }
}

impl Collator {
    /// None for a locale whose order is not known here. An empty one is English.
    pub fn of(locale: &str) -> Option<Self> {
        let locale = locale.to_ascii_lowercase();
        let language = locale.split('-').next().filter(|language| !language.is_empty()).unwrap_or("en");
        let (_, letters) = LANGUAGES.iter().find(|(languages, _)| languages.split(' ').any(|it| it == language))?;
        let has_own_order = locale.contains("-u-") || locale.contains('_') || locale == "fr-ca";
        (!has_own_order).then_some(Self { letters, is_upper_first: language == "da", ..Self::default() })
    }

    pub fn key(&self, text: &str) -> SortKey {
        let (composed, mut key) = (String::from_iter(text.nfc()), SortKey::default());
        let mut rest = composed.as_str();
        while let Some(character) = rest.chars().next() {
            let case = 2 * u8::from(character.is_uppercase() != self.is_upper_first);
            let length = if let Some((length, weight, accent)) = self.own_letter(rest) {
                key.push(weight, case);
                key.accents.extend(accent);
                length
            } else if self.is_numeric && character.is_ascii_digit() {
                let length = rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(rest.len());
                let digits = rest[..length].trim_start_matches('0');
                key.push(NUMBERS, case);
                key.letters.extend([digits.len() as u32].into_iter().chain(digits.bytes().map(u32::from)));
                length
            } else {
                self.push_character(&mut key, character, case);
                character.len_utf8()
            };
            rest = &rest[length..];
        }
        if self.ignores_accents {
            key.accents.clear();
        }
        if self.ignores_case {
            key.cases.clear();
        }
        key
    }

    /// The length, weight and accent of the language's own letter at the start of a text.
    fn own_letter(&self, text: &str) -> Option<(usize, u32, Option<u16>)> {
        let is_there = |letter: &str| {
            text.get(..letter.len()).is_some_and(|start| start.chars().flat_map(char::to_lowercase).eq(letter.chars()))
        };
        let index = self.letters.iter().position(|(letter, ..)| is_there(letter))?;
        let (letter, after, place) = self.letters[index];
        let is_accented = place == 0 || self.letters[..index].iter().any(|it| (it.1, it.2) == (after, place));
        Some((letter.len(), weight(after) + place, is_accented.then_some(u16::MAX)))
    }

    fn push_character(&self, key: &mut SortKey, character: char, case: u8) {
        // A ligature or another compatibility form comes just after its plain spelling.
        let is_plain = character.is_ascii() || character != 'ß' && character.nfd().eq(character.nfkd());
        let case = case + u8::from(!is_plain);
        for part in character.nfkd().flat_map(char::to_lowercase) {
            let mut buffer = [0; 4];
            for part in spelled_plainly(part).unwrap_or(part.encode_utf8(&mut buffer)).chars() {
                if is_combining_mark(part) {
                    key.accents.push(ACCENTS.find(part).map_or(part as u16, |place| 1 + place as u16));
                } else if !(self.ignores_punctuation && PUNCTUATION.contains(part)) {
                    key.push(weight(part), case);
                }
            }
        }
    }
}

fn weight(character: char) -> u32 {
    if character.is_alphanumeric() {
        return NUMBERS + PLACES * u32::from(character);
    }
    let listed = PUNCTUATION.find(character).or_else(|| Some(PUNCTUATION.len() + SYMBOLS.find(character)?));
    listed.unwrap_or(PUNCTUATION.len() + SYMBOLS.len() + character as usize) as u32
}

/// The letters that Unicode doesn't take apart.
fn spelled_plainly(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "s\u{36f}s",
        'æ' => "a\u{36f}e",
        'œ' => "o\u{36f}e",
        'ø' => "o\u{338}",
        'đ' => "d\u{335}",
        'ð' => "d\u{36f}",
        'ł' => "l\u{335}",
        'ς' => "σ",
        _ => return None,
    })
}
