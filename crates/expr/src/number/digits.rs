use super::Number;

/// No float has more significant digits than this.
pub(super) const ALL_DIGITS: usize = 767;

/// A number as decimal digits: `0.digits × 10^scale`.
#[derive(Debug, Clone)]
pub(super) struct Digits {
    pub negative: bool,
    /// No zero comes first or last, so zero itself has none.
    digits: Vec<u8>,
    pub scale: isize,
    /// Only a float can be a negative zero.
    is_float: bool,
}

impl Digits {
    /// A float gives this many significant digits or, with `None`, the fewest that identify it.
    pub fn of(number: Number, float_digits: Option<usize>) -> Self {
        let text = match (number, float_digits) {
            (Number::Integer(number), _) => number.to_string(),
            (Number::Decimal(number), _) => number.to_string(),
            (Number::Float(number), None) => format!("{number:e}"),
            (Number::Float(number), Some(count)) => format!("{number:.*e}", count - 1),
        };
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let mut digits: Vec<u8> = unsigned.bytes().filter(u8::is_ascii_digit).collect();
        let leading_zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
        digits.drain(..leading_zeros);
        let whole = unsigned.find('.').unwrap_or(unsigned.len());
        let scale = whole as isize - leading_zeros as isize + exponent.parse::<isize>().unwrap_or(0);
        let is_float = matches!(number, Number::Float(_));
        Self { negative: mantissa.starts_with('-'), digits, scale, is_float }.trimmed()
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    /// Multiplies by a power of ten.
    pub fn shifted(mut self, places: isize) -> Self {
        self.scale += places;
        self.trimmed()
    }

    /// Rounds, halves away from zero, to a number of digits after the point.
    pub fn rounded_to_places(self, places: usize) -> Self {
        let count = self.scale + places as isize;
        self.rounded(count)
    }

    /// Rounds, halves away from zero, to a number of significant digits.
    pub fn rounded(mut self, count: isize) -> Self {
        let rounds_up =
            usize::try_from(count).is_ok_and(|count| self.digits.get(count).is_some_and(|&next| next >= b'5'));
        self.digits.truncate(count.max(0) as usize);
        if rounds_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.scale) = (vec![b'1'], self.scale + 1),
            }
        }
        self.trimmed()
    }

    fn trimmed(mut self) -> Self {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        if self.is_zero() {
            self.scale = 0;
            self.negative &= self.is_float;
        }
        self
    }

    /// Leaves `whole` digits before the point, and gives the exponent that makes up for it.
    pub fn with_exponent(self, whole: usize) -> (Self, isize) {
        let exponent = if self.is_zero() { 0 } else { self.scale - whole as isize };
        (self.shifted(-exponent), exponent)
    }

    /// The digits before the point, at least `minimum` of them.
    pub fn whole(&self, minimum: usize) -> String {
        (self.scale - self.scale.max(minimum as isize)..self.scale).map(|at| self.digit(at)).collect()
    }

    /// The digits after the point, at least `minimum` of them.
    pub fn fraction(&self, minimum: usize) -> String {
        (self.scale..(self.digits.len() as isize).max(self.scale + minimum as isize)).map(|at| self.digit(at)).collect()
    }

    fn digit(&self, at: isize) -> char {
        usize::try_from(at).ok().and_then(|at| self.digits.get(at)).map_or('0', |&digit| digit.into())
    }
}

/// Whether a group separator follows a digit that has `remaining` whole digits after it.
pub(super) fn ends_group(mut remaining: usize, sizes: &[usize]) -> bool {
    let Some((&repeating, leading)) = sizes.split_last() else { return false };
    for &size in leading {
        if remaining <= size {
            return remaining == size;
        }
        remaining -= size;
    }
    remaining > 0 && remaining.checked_rem(repeating) == Some(0)
}
