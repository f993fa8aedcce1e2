//! How `xsl:number` writes its numbers.

const ROMAN: [(u64, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
const MAX_ROMAN: u64 = 32_767;
const ALPHABETS: [&str; 3] =
    ["abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψω", "абвгдежзиклмнопрстуфхцчшщыэюя"];
/// The zeros of the ASCII, Arabic, Persian, Devanagari, Thai and full-width digits.
const ZEROS: [char; 6] = ['0', '٠', '۰', '०', '๐', '０'];

pub struct Style<'a> {
    pub format: &'a str,
    pub is_alphabetic: bool,
    pub separator: &'a str,
    /// Zero for no groups.
    pub group_size: usize,
}

impl Style<'_> {
    pub fn write(&self, numbers: &[u64]) -> String {
        if numbers.is_empty() {
            return String::new();
        }
        // Each token, such as `01` or `a`, with the punctuation before it.
        let (mut tokens, mut rest) = (Vec::new(), self.format);
        while let Some(start) = rest.find(char::is_alphanumeric) {
            let end = rest[start..].find(|next: char| !next.is_alphanumeric()).map_or(rest.len(), |end| start + end);
            tokens.push((&rest[..start], &rest[start..end]));
            rest = &rest[end..];
        }
        if tokens.is_empty() {
            tokens.push((rest, "1"));
        }
        let mut text = tokens[0].0.to_owned();
        for (position, &number) in numbers.iter().enumerate() {
            let (before, token) = tokens[position.min(tokens.len() - 1)];
            if position > 0 {
                text.push_str(if tokens.len() == 1 { "." } else { before });
            }
            text.push_str(&self.numeral(number, token));
        }
        text + rest
    }

    fn numeral(&self, number: u64, token: &str) -> String {
        let lower = token.to_lowercase();
        let letters = match ALPHABETS.iter().find(|alphabet| lower.parse() == Ok(first(alphabet))) {
            _ if number == 0 => return self.in_digits(number, token),
            Some(alphabet) => in_letters(number, alphabet),
            None if lower == "i" && !self.is_alphabetic && number <= MAX_ROMAN => roman(number),
            None => return self.in_digits(number, token),
        };
        if lower == token { letters } else { letters.to_uppercase() }
    }

    fn in_digits(&self, number: u64, token: &str) -> String {
        let is_family = |zero: &char| token.chars().all(|digit| (digit as u32).wrapping_sub(*zero as u32) < 10);
        let (zero, width) = ZEROS.into_iter().find(is_family).map_or(('0', 1), |zero| (zero, token.chars().count()));
        grouped(&padded(&number.to_string(), width), zero, self.separator, self.group_size)
    }
}

pub fn padded(digits: &str, width: usize) -> String {
    "0".repeat(width.saturating_sub(digits.len())) + digits
}

/// ASCII digits as those that start at `zero`, in groups of `size` unless that is 0.
pub fn grouped(digits: &str, zero: char, separator: &str, size: usize) -> String {
    let mut text = String::new();
    for (position, digit) in digits.bytes().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(size) {
            text.push_str(separator);
        }
        text.extend(char::from_u32(zero as u32 + u32::from(digit - b'0')));
    }
    text
}

fn first(text: &str) -> char {
    text.chars().next().unwrap_or_default()
}

fn in_letters(mut number: u64, alphabet: &str) -> String {
    let (letters, mut text) = (Vec::from_iter(alphabet.chars()), String::new());
    while let Some(rest) = number.checked_sub(1) {
        text.insert(0, letters[(rest % letters.len() as u64) as usize]);
        number = rest / letters.len() as u64;
    }
    text
}

fn roman(mut number: u64) -> String {
    let mut text = String::new();
    for (value, numeral) in ROMAN {
        text.push_str(&numeral.repeat((number / value) as usize));
        number %= value;
    }
    text
}
