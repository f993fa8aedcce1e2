//! `format-number()`.

use super::numerals::{grouped, padded};
use crate::{Result, fail};

/// .NET rounds a number's first 15 digits, so 1.005 gives 1.01 although the nearest double is below it.
const SIGNIFICANT_DIGITS: usize = 15;

/// An `xsl:decimal-format`.
#[derive(Debug)]
pub struct Symbols {
    pub point: char,
    pub group: char,
    pub minus: char,
    pub percent: char,
    pub per_mille: char,
    pub zero: char,
    pub digit: char,
    pub separator: char,
    pub infinity: String,
    pub not_a_number: String,
}

impl Default for Symbols {
    fn default() -> Self {
        let (infinity, not_a_number) = ("Infinity".to_owned(), "NaN".to_owned());
        let [point, group, minus, percent, per_mille, zero, digit, separator] =
            ['.', ',', '-', '%', '‰', '0', '#', ';'];
        Self { point, group, minus, percent, per_mille, zero, digit, separator, infinity, not_a_number }
    }
}

/// The half of a pattern for positive or for negative numbers.
#[derive(Default)]
struct Picture {
    prefix: String,
    suffix: String,
    has_digits: bool,
    has_point: bool,
    least_whole: usize,
    least_fraction: usize,
    most_fraction: usize,
    /// The digits since the last grouping separator.
    group: Option<usize>,
    /// The places that a percent or per-mille sign moves the point.
    shift: i32,
}

impl Symbols {
    pub fn format(&self, number: f64, pattern: &str) -> Result<String> {
        let pictures = self.pictures(pattern);
        let picture = &pictures[0];
        if !picture.has_digits || pictures.len() > 2 {
            fail!("'{pattern:.40}' is not a pattern for format-number(), such as '#,##0.00'");
        }
        if number.is_nan() {
            return Ok(self.not_a_number.clone());
        }
        let (whole, fraction) = digits(number.abs(), picture.shift, picture.most_fraction);
        let is_negative = number < 0.0 && (number.is_infinite() || !whole.is_empty() || !fraction.is_empty());
        let figure = if number.is_infinite() { self.infinity.clone() } else { self.figure(&whole, &fraction, picture) };
        // A second half that looks like the first would lose the sign.
        Ok(match pictures.get(1).filter(|it| (&it.prefix, &it.suffix) != (&picture.prefix, &picture.suffix)) {
            Some(negative) if is_negative => format!("{}{figure}{}", negative.prefix, negative.suffix),
            None if is_negative => format!("{}{}{figure}{}", self.minus, picture.prefix, picture.suffix),
            _ => format!("{}{figure}{}", picture.prefix, picture.suffix),
        })
    }

    fn figure(&self, whole: &str, fraction: &str, picture: &Picture) -> String {
        let fraction = fraction.to_owned() + &"0".repeat(picture.least_fraction.saturating_sub(fraction.len()));
        let whole = padded(whole, picture.least_whole.max(usize::from(fraction.is_empty())));
        let mut text = grouped(&whole, self.zero, &self.group.to_string(), picture.group.unwrap_or(0));
        if !fraction.is_empty() {
            text.push(self.point);
        }
        text + &grouped(&fraction, self.zero, "", 0)
    }

    fn pictures(&self, pattern: &str) -> Vec<Picture> {
        let (mut pictures, mut picture, mut is_quoted) = (Vec::new(), Picture::default(), false);
        let mut characters = pattern.chars().peekable();
        while let Some(character) = characters.next() {
            let is_special = !is_quoted && picture.suffix.is_empty();
            match character {
                _ if is_special && (character == self.digit || character == self.zero) => {
                    picture.add_digit(character == self.zero);
                }
                _ if is_special && character == self.group => picture.group = Some(0),
                _ if is_special && character == self.point => picture.has_point = true,
                _ if !is_quoted && character == self.separator => pictures.push(std::mem::take(&mut picture)),
                '\'' if characters.next_if_eq(&'\'').is_none() => is_quoted = !is_quoted,
                _ => {
                    if !is_quoted && (character == self.percent || character == self.per_mille) {
                        picture.shift = if character == self.percent { 2 } else { 3 };
                    }
                    if picture.has_digits { &mut picture.suffix } else { &mut picture.prefix }.push(character);
                }
            }
        }
        pictures.push(picture);
        pictures
    }
}

impl Picture {
    fn add_digit(&mut self, is_required: bool) {
        self.has_digits = true;
        if self.has_point {
            self.most_fraction += 1;
            self.least_fraction = if is_required { self.most_fraction } else { self.least_fraction };
        } else {
            self.least_whole += usize::from(is_required || self.least_whole > 0);
            self.group = self.group.map(|digits| digits + 1);
        }
    }
}

/// Before and after the point, with no zeros at either end. A half is rounded away from zero.
fn digits(number: f64, shift: i32, places: usize) -> (String, String) {
    let scientific = format!("{number:.*e}", SIGNIFICANT_DIGITS - 1).replace('.', "");
    let Some((Ok(mut significand), Ok(exponent))) =
        scientific.split_once('e').map(|(digits, exponent)| (digits.parse::<u64>(), exponent.parse::<i32>()))
    else {
        return Default::default();
    };
    // How many of the significand's digits are after the point.
    let mut scale = i64::from(SIGNIFICANT_DIGITS as i32 - 1 - exponent - shift);
    if scale > places as i64 {
        let unit = 10u64.saturating_pow((scale - places as i64) as u32);
        (significand, scale) = ((significand + unit / 2) / unit, places as i64);
    }
    let all = padded(&significand.to_string(), scale.max(0) as usize) + &"0".repeat((-scale).max(0) as usize);
    let (whole, fraction) = all.split_at(all.len() - scale.max(0) as usize);
    (whole.trim_start_matches('0').to_owned(), fraction.trim_end_matches('0').to_owned())
}
