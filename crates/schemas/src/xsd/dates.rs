//! Dates and times that are written in a format of the user's.

use super::Family;

/// .NET's custom date formats, which the caller has. Each function takes a text and a format.
#[derive(Debug, Clone, Copy)]
pub struct DateFormats {
    /// Gives an `xs:dateTime`.
    pub read: fn(&str, &str) -> Option<String>,
    /// Takes an `xs:dateTime`.
    pub write: fn(&str, &str) -> Option<String>,
}

impl Family {
    pub fn is_temporal(self) -> bool {
        matches!(self, Self::DateTime | Self::Date | Self::Time)
    }
}

impl DateFormats {
    /// A formatted text as XML spells a value of its family.
    pub(crate) fn to_xml(self, text: &str, format: &str, family: Family) -> Option<String> {
        let moment = (self.read)(text, format)?;
        let (date, time) = moment.split_once('T')?;
        Some(match family {
            Family::Date => date.to_owned(),
            Family::Time => time.to_owned(),
            _ => moment,
        })
    }

    pub(crate) fn to_format(self, value: &str, format: &str, family: Family) -> Option<String> {
        const DATE_LENGTH: usize = "2000-01-01".len();
        let value = value.trim_ascii();
        match family {
            // A zone must not move a date to another day.
            Family::Date => (self.write)(&format!("{}T00:00:00", value.get(..DATE_LENGTH)?), format),
            Family::Time => (self.write)(&format!("2000-01-01T{value}"), format),
            _ => (self.write)(value, format),
        }
    }
}
