//! The one way in which the language turns a value into text.

use std::borrow::Cow;

use super::stub::STUB_TEXT;
use super::{Value, check_text_size};
use crate::content::Envelope;
use crate::error::Result;
use crate::number::float_text;

impl Value {
    /// What `string()` gives: nothing for null, `True`, JSON for arrays and objects, and an envelope's bytes as UTF-8.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Bool(flag) => if *flag { "True" } else { "False" }.into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Float(number) => float_text(*number).into(),
            Self::Decimal(number) => number.to_string().into(),
            Self::Numeral(digits) => Cow::Borrowed(digits),
            Self::String(text) => Cow::Borrowed(text),
            Self::Stub(_) => STUB_TEXT.into(),
            Self::Array(_) | Self::Object(_) => match Envelope::of(self).and_then(|envelope| envelope.bytes().ok()) {
                Some(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
                None => self.to_json().into(),
            },
        }
    }

    /// [`Self::to_text`] for a value that an expression may have blown up.
    pub(crate) fn to_bounded_text(&self) -> Result<Cow<'_, str>> {
        self.check_limits().map(|()| self.to_text())
    }

    pub(crate) fn append_to(&self, buffer: &mut String) -> Result<()> {
        let text = self.to_bounded_text()?;
        check_text_size(buffer.len() + text.len())?;
        buffer.push_str(&text);
        Ok(())
    }

    /// The text of each value, with a separator between them.
    pub(crate) fn join(values: &[Self], separator: &str) -> Result<Self> {
        let mut joined = String::with_capacity(64);
        for (position, value) in values.iter().enumerate() {
            if position > 0 {
                joined.push_str(separator);
            }
            value.append_to(&mut joined)?;
        }
        Ok(joined.into())
    }
}
