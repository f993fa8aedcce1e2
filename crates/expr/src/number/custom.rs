//! .NET's custom numeric formats, such as `#,##0.00;(#,##0.00)`.

use std::iter::Peekable;
use std::str::Chars;

use super::Number;
use super::digits::{Digits, ends_group};
use super::format::exponent_text;
use crate::culture::Culture;

/// A custom format sees this many digits of a float.
const FLOAT_DIGITS: usize = 15;
const MAX_EXPONENT_WIDTH: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token {
    /// `0`, which is required, or `#`.
    Digit {
        required: bool,
    },
    Point,
    Comma,
    Percent,
    PerMille,
    Exponent {
        letter: char,
        plus: &'static str,
        width: usize,
    },
    Literal(char),
    SectionEnd,
}

pub(super) fn format(number: Number, format: &str, culture: &Culture) -> String {
    let tokens = tokenize(format);
    let sections: Vec<&[Token]> = tokens.split(|token| *token == Token::SectionEnd).collect();
    let or_first =
        |section: usize| if sections.get(section).is_some_and(|tokens| !tokens.is_empty()) { section } else { 0 };
    let digits = Digits::of(number, Some(FLOAT_DIGITS));
    let mut section = or_first(if digits.is_zero() { 2 } else { usize::from(digits.negative) });
    let (digits, exponent) = Shape::of(sections[section]).fit(digits);
    if digits.is_zero() {
        section = or_first(2);
    }
    let text = write(sections[section], &digits, exponent, culture);
    if digits.negative && section == 0 && !text.is_empty() { format!("{}{text}", culture.minus) } else { text }
}

fn tokenize(format: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut characters = format.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '0' | '#' => tokens.push(Token::Digit { required: character == '0' }),
            '.' => tokens.push(Token::Point),
            ',' => tokens.push(Token::Comma),
            '%' => tokens.push(Token::Percent),
            '‰' => tokens.push(Token::PerMille),
            ';' => tokens.push(Token::SectionEnd),
            '\\' => tokens.extend(characters.next().map(Token::Literal)),
            '\'' | '"' => tokens.extend(characters.by_ref().take_while(|&next| next != character).map(Token::Literal)),
            'e' | 'E' => tokens.push(exponent(character, &mut characters).unwrap_or(Token::Literal(character))),
            _ => tokens.push(Token::Literal(character)),
        }
    }
    tokens
}

/// Reads the rest of `E+00`, or nothing.
fn exponent(letter: char, characters: &mut Peekable<Chars>) -> Option<Token> {
    let mut ahead = characters.clone();
    let plus = if ahead.next_if(|sign| matches!(sign, '+' | '-')) == Some('+') { "+" } else { "" };
    let width = std::iter::from_fn(|| ahead.next_if_eq(&'0')).count().min(MAX_EXPONENT_WIDTH);
    (width > 0).then(|| {
        *characters = ahead;
        Token::Exponent { letter, plus, width }
    })
}

/// What a section asks of the digits.
#[derive(Default)]
struct Shape {
    whole_places: usize,
    fraction_places: usize,
    minimum_whole: usize,
    minimum_fraction: usize,
    is_grouped: bool,
    is_scientific: bool,
    /// The power of ten that `%` and trailing commas multiply by.
    shift: isize,
}

impl Shape {
    fn of(tokens: &[Token]) -> Self {
        let mut shape = Self::default();
        let mut is_past_point = false;
        let mut trailing_commas = 0;
        for &token in tokens {
            match token {
                Token::Digit { required } if is_past_point => {
                    shape.fraction_places += 1;
                    if required {
                        shape.minimum_fraction = shape.fraction_places;
                    }
                }
                Token::Digit { required } => {
                    shape.whole_places += 1;
                    shape.minimum_whole += usize::from(required || shape.minimum_whole > 0);
                    shape.is_grouped |= std::mem::take(&mut trailing_commas) > 0;
                }
                Token::Point => is_past_point = true,
                Token::Comma if shape.whole_places > 0 && !is_past_point => trailing_commas += 1,
                Token::Percent => shape.shift += 2,
                Token::PerMille => shape.shift += 3,
                Token::Exponent { .. } => shape.is_scientific = true,
                Token::Comma | Token::Literal(_) | Token::SectionEnd => {}
            }
        }
        shape.shift -= 3 * trailing_commas;
        shape
    }

    /// The digits to write, and the exponent.
    fn fit(&self, digits: Digits) -> (Digits, isize) {
        let digits = digits.shifted(self.shift);
        if self.is_scientific {
            digits.rounded((self.whole_places + self.fraction_places) as isize).with_exponent(self.whole_places)
        } else {
            (digits.rounded_to_places(self.fraction_places), 0)
        }
    }
}

fn write(tokens: &[Token], digits: &Digits, exponent: isize, culture: &Culture) -> String {
    let shape = Shape::of(tokens);
    let whole = digits.whole(if shape.is_scientific { shape.whole_places } else { shape.minimum_whole });
    let fraction = digits.fraction(shape.minimum_fraction);
    let (mut whole, mut fraction) = (whole.bytes(), fraction.bytes());
    let mut whole_places = shape.whole_places;
    let mut is_past_point = false;
    let mut text = String::new();
    // Writes whole digits until no more are left than there are places for, so the first place takes any excess.
    let mut write_whole = |text: &mut String, places_left: usize| {
        while whole.len() > places_left {
            text.extend(whole.next().map(char::from));
            if shape.is_grouped && ends_group(whole.len(), &culture.group_sizes) {
                text.push_str(&culture.group);
            }
        }
    };
    for &token in tokens {
        match token {
            Token::Digit { .. } if is_past_point => text.extend(fraction.next().map(char::from)),
            Token::Digit { .. } => {
                whole_places -= 1;
                write_whole(&mut text, whole_places);
            }
            Token::Point if !is_past_point => {
                is_past_point = true;
                write_whole(&mut text, 0);
                text.push_str(if fraction.len() > 0 { &culture.point } else { "" });
            }
            Token::Percent => text.push_str(&culture.percent_sign),
            Token::PerMille => text.push('‰'),
            Token::Exponent { letter, plus, width } => {
                text.push_str(&exponent_text(letter, exponent, plus, width, culture))
            }
            Token::Literal(character) => text.push(character),
            Token::Point | Token::Comma | Token::SectionEnd => {}
        }
    }
    text
}
