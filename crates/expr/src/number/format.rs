//! .NET's standard numeric formats: a letter and a precision.

use super::digits::{ALL_DIGITS, Digits, ends_group};
use super::{Number, custom};
use crate::culture::Culture;
use crate::error::{Result, fail, quoted};

const MAX_PRECISION: usize = 999;
/// What Windows gives nearly every locale.
const DEFAULT_PLACES: usize = 2;
/// A float with more whole digits than this is written with an exponent.
const FLOAT_DIGITS: usize = 17;

/// The shortest text that reads back as the same float.
pub(crate) fn float_text(number: f64) -> String {
    if has_no_exponent(number) {
        return number.to_string();
    }
    general(Number::Float(number), None, 'E', Culture::invariant())
}

/// Such a float is written as Rust and serde_json write it.
pub(crate) fn has_no_exponent(number: f64) -> bool {
    (1e-4..1e15).contains(&number.abs()) || number == 0.0
}

pub(crate) fn format(number: Number, format: &str, culture: &Culture) -> Result<String> {
    let mut characters = format.chars();
    let (letter, precision) = (characters.next().unwrap_or('G'), characters.as_str());
    if !letter.is_ascii_alphabetic() || !precision.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(custom::format(number, format, culture));
    }
    match precision.parse() {
        Ok(precision @ 0..=MAX_PRECISION) => standard(number, letter, Some(precision), culture),
        _ if precision.is_empty() => standard(number, letter, None, culture),
        _ => fail!("the precision in {} is above {MAX_PRECISION}", quoted(format)),
    }
}

fn standard(number: Number, letter: char, precision: Option<usize>, culture: &Culture) -> Result<String> {
    let exact = || Digits::of(number, Some(ALL_DIGITS));
    let exponent_letter = if letter.is_ascii_lowercase() { 'e' } else { 'E' };
    let (places, width) = (precision.unwrap_or(DEFAULT_PLACES), precision.unwrap_or(1).max(1));
    let plain = Marks::plain(culture);
    let grouped = Marks { group: &culture.group, ..plain };
    Ok(match (letter.to_ascii_uppercase(), number) {
        ('C', _) => {
            let marks = Marks { point: &culture.currency_point, group: &culture.currency_group, culture };
            marks.laid_out(exact(), precision.unwrap_or(culture.currency_digits), &culture.currency)
        }
        ('P', _) => grouped.laid_out(exact().shifted(2), places, &culture.percent),
        ('F', _) => plain.signed(&exact().rounded_to_places(places), places),
        ('N', _) => grouped.signed(&exact().rounded_to_places(places), places),
        ('E', _) => {
            let places = precision.unwrap_or(6);
            let (digits, exponent) = exact().rounded(places as isize + 1).with_exponent(1);
            plain.signed(&digits, places) + &exponent_text(exponent_letter, exponent, "+", 3, culture)
        }
        ('G', _) => general(number, precision.filter(|&count| count > 0), exponent_letter, culture),
        ('R', _) => general(number, None, exponent_letter, culture),
        ('D', Number::Integer(integer)) => format!("{}{}", sign(integer < 0, culture), exact().whole(width)),
        ('X', Number::Integer(integer)) if letter == 'x' => format!("{integer:0width$x}"),
        ('X', Number::Integer(integer)) => format!("{integer:0width$X}"),
        ('B', Number::Integer(integer)) => format!("{integer:0width$b}"),
        ('D' | 'X' | 'B', _) => fail!("the format '{letter}' is only for integers"),
        _ => fail!("'{letter}' is not a number format; the standard ones are C, D, E, F, G, N, P, R and X"),
    })
}

/// The more compact of fixed and scientific notation.
fn general(number: Number, precision: Option<usize>, exponent_letter: char, culture: &Culture) -> String {
    let marks = Marks::plain(culture);
    let digits = Digits::of(number, precision.map(|_| ALL_DIGITS));
    let count = match (precision, number) {
        (Some(count), _) => count,
        (None, Number::Float(_)) => FLOAT_DIGITS,
        (None, Number::Decimal(decimal)) => return marks.signed(&digits, decimal.scale() as usize),
        (None, Number::Integer(_)) => return marks.signed(&digits, 0),
    } as isize;
    let digits = digits.rounded(count);
    if (-3..=count).contains(&digits.scale) {
        return marks.signed(&digits, 0);
    }
    let (digits, exponent) = digits.with_exponent(1);
    marks.signed(&digits, 0) + &exponent_text(exponent_letter, exponent, "+", 2, culture)
}

pub(super) fn exponent_text(letter: char, exponent: isize, plus: &str, width: usize, culture: &Culture) -> String {
    let sign = if exponent < 0 { &culture.minus } else { plus };
    format!("{letter}{sign}{:0width$}", exponent.unsigned_abs())
}

fn sign(negative: bool, culture: &Culture) -> &str {
    if negative { &culture.minus } else { "" }
}

#[derive(Clone, Copy)]
struct Marks<'a> {
    point: &'a str,
    group: &'a str,
    culture: &'a Culture,
}

impl<'a> Marks<'a> {
    fn plain(culture: &'a Culture) -> Self {
        Self { point: &culture.point, group: "", culture }
    }

    fn unsigned(self, digits: &Digits, places: usize) -> String {
        let (whole, fraction) = (digits.whole(1), digits.fraction(places));
        let mut text = String::new();
        for (digit, remaining) in whole.chars().zip((0..whole.len()).rev()) {
            text.push(digit);
            if ends_group(remaining, &self.culture.group_sizes) {
                text.push_str(self.group);
            }
        }
        if !fraction.is_empty() {
            text.extend([self.point, &fraction]);
        }
        text
    }

    fn signed(self, digits: &Digits, places: usize) -> String {
        format!("{}{}", sign(digits.negative, self.culture), self.unsigned(digits, places))
    }

    fn laid_out(self, digits: Digits, places: usize, layouts: &[String; 2]) -> String {
        let digits = digits.rounded_to_places(places);
        layouts[usize::from(digits.negative)].replace('1', &self.unsigned(&digits, places))
    }
}
