//! The functions that .NET has in `urn:schemas-microsoft-com:xslt`, beside `node-set()`.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use xpath::{Axis, Kind, Node, Object, XML_NAMESPACE};

use super::Run;
use super::sort::collator;
use crate::xslt::model::Microsoft;
use crate::{Error, Result, fail};

/// .NET completes a value that has no year with this one, which is a leap year.
const SOME_YEAR: i16 = 1904;

impl Run<'_> {
    pub(super) fn call_microsoft(&self, function: Microsoft, arguments: &[Object], current: &Node) -> Result<Object> {
        let text = |index: usize| arguments.get(index).cloned().map(Object::text).unwrap_or_default();
        let first = text(0);
        Ok(match function {
            Microsoft::FormatDate => {
                let instant = Moment::read(&first).and_then(|moment| Offset::UTC.to_timestamp(moment.utc).ok());
                let written = instant.map(|instant| (self.request.format_date)(instant, &text(1), &text(2)));
                written.transpose().map_err(Error::new)?.unwrap_or_default().into()
            }
            Microsoft::Utc => Moment::read(&first).map(|moment| moment.sortable()).unwrap_or_default().into(),
            Microsoft::Number => Object::Number(match (&arguments[0], first.trim_ascii()) {
                (Object::Number(_) | Object::Boolean(_), _) => arguments[0].number(),
                (_, "INF") => f64::INFINITY,
                (_, "-INF") => f64::NEG_INFINITY,
                (_, digits) => digits.parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(f64::NAN),
            }),
            Microsoft::StringCompare => {
                let mut collator = collator(&text(2))?;
                match &*text(3) {
                    "" => {}
                    "i" => collator.ignores_case = true,
                    "u" => collator.is_upper_first = true,
                    options => fail!("string-compare() takes the option 'i' or 'u', not '{options:.40}'"),
                }
                Object::Number((collator.key(&first).cmp(&collator.key(&text(1))) as i8).into())
            }
            Microsoft::LocalName => qualified_name(&first).unwrap_or_default().1.to_owned().into(),
            Microsoft::NamespaceUri => match qualified_name(&first) {
                Some(("xml", _)) => XML_NAMESPACE.to_owned().into(),
                name => {
                    let is_wanted = |node: &Node| name.is_some_and(|(prefix, _)| node.name().local == prefix);
                    let mut in_scope = current.along(Axis::AncestorOrSelf).filter(|it| it.kind() == Kind::Element);
                    let declared = in_scope.next().and_then(|element| element.along(Axis::Namespace).find(is_wanted));
                    Object::Text(declared.map(|node| node.text()).unwrap_or_default())
                }
            },
        })
    }
}

/// The prefix and the local part.
fn qualified_name(text: &str) -> Option<(&str, &str)> {
    let is_valid = text.splitn(2, ':').all(|part| xpath::is_name(part) && !part.contains(':'));
    is_valid.then(|| text.split_once(':').unwrap_or(("", text)))
}

/// A value of any of XML Schema's types for dates and times.
struct Moment {
    utc: DateTime,
    /// Whether it has a year, a month, a day and a time.
    has: [bool; 4],
}

impl Moment {
    fn read(text: &str) -> Option<Self> {
        let (local, offset) = split_zone(text.trim_ascii())?;
        let (date, time) = local.split_once('T').unwrap_or(if local.contains(':') { ("", local) } else { (local, "") });
        let [year, month, day] = match Vec::from_iter(date.split('-'))[..] {
            [""] if !time.is_empty() => ["", "", ""],
            [year, month, day] if !year.is_empty() && !month.is_empty() && !day.is_empty() => [year, month, day],
            _ if local.contains('T') => return None,
            [year] if !year.is_empty() => [year, "", ""],
            [year, month] if !year.is_empty() && !month.is_empty() => [year, month, ""],
            ["", "", month] | ["", "", month, "", ""] if !month.is_empty() => ["", month, ""],
            ["", "", month, day] if !day.is_empty() => ["", month, day],
            _ => return None,
        };
        let part = |text: &str, width, usual| if text.is_empty() { Some(usual) } else { digits(text, width) };
        let day_of = Date::new(part(year, 4, SOME_YEAR)?, part(month, 2, 1)? as i8, part(day, 2, 1)? as i8).ok()?;
        let has_seconds = time.len() >= 8 && time.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        let clock = if local == date { Time::midnight() } else { time.parse().ok().filter(|_| has_seconds)? };
        let utc = Offset::UTC.to_datetime(offset.to_timestamp(day_of.to_datetime(clock)).ok()?);
        (utc.year() >= 1).then(|| Self { utc, has: [year, month, day, time].map(|part| !part.is_empty()) })
    }

    /// What `utc()` gives, with hyphens for the parts of the date that are missing.
    fn sortable(&self) -> String {
        let part = |index: usize, number: i16, width| {
            if self.has[index] { format!("{number:0width$}") } else { "-".repeat(width) }
        };
        let (month, day) = (self.utc.month().into(), self.utc.day().into());
        let time = if self.has[3] { self.utc.time() } else { Time::midnight() };
        format!("{}-{}-{}T{time:.3}", part(0, self.utc.year(), 4), part(1, month, 2), part(2, day, 2))
    }
}

fn split_zone(text: &str) -> Option<(&str, Offset)> {
    match text.as_bytes() {
        [.., b'Z'] => Some((&text[..text.len() - 1], Offset::UTC)),
        [.., sign @ (b'+' | b'-'), _, _, b':', _, _] => {
            let (local, zone) = text.split_at(text.len() - 6);
            let minutes = i32::from(digits(&zone[1..3], 2)? * 60 + digits(&zone[4..], 2)?);
            Some((local, Offset::from_seconds(minutes * if *sign == b'-' { -60 } else { 60 }).ok()?))
        }
        _ => Some((text, Offset::UTC)),
    }
}

fn digits(text: &str, width: usize) -> Option<i16> {
    text.parse().ok().filter(|_| text.len() == width && text.bytes().all(|byte| byte.is_ascii_digit()))
}
