//! Finds delimiters in a file whose line ends may not be the schema's.

use crate::text::line_break;

const LINE_BREAKS: [char; 2] = ['\r', '\n'];
/// What DOS and some mainframe transfers put at the end of a file.
const END_OF_FILE: char = '\x1a';

/// Never empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Delimiter(pub String);

#[derive(Clone, Copy)]
pub(super) struct Input<'t> {
    pub text: &'t str,
    /// Where the last line that isn't blank ends.
    pub end: usize,
    /// Whether any line end will do where a delimiter has one.
    pub is_lenient: bool,
    /// Whether a record's last field takes in delimiters that come after it.
    pub takes_surplus: bool,
}

impl Delimiter {
    pub fn ends_line(&self) -> bool {
        self.0.ends_with(LINE_BREAKS)
    }

    /// Whether it is nothing but line ends, so that the end of the file will do for it.
    pub fn is_blank(&self) -> bool {
        self.0.trim_matches(LINE_BREAKS).is_empty()
    }
}

/// Each line end in a text, with its offset.
pub(super) fn line_breaks(text: &str) -> impl Iterator<Item = (usize, &'static str)> {
    let starts = text.match_indices(LINE_BREAKS).filter(|&(at, found)| found == "\r" || !text[..at].ends_with('\r'));
    starts.map(|(at, _)| (at, line_break(&text[at..])))
}

impl<'t> Input<'t> {
    pub fn new(text: &'t str, is_lenient: bool) -> Self {
        let data_end = text.trim_end_matches(['\r', '\n', ' ', '\t', END_OF_FILE]).len();
        let padding = text[data_end..].find(['\r', '\n', END_OF_FILE]);
        Self { text, end: padding.map_or(text.len(), |padding| data_end + padding), is_lenient, takes_surplus: false }
    }

    /// The length of the delimiter, if it is at this offset.
    pub fn length_of(&self, delimiter: &Delimiter, at: usize) -> Option<usize> {
        let (mut wanted, mut next) = (delimiter.0.as_str(), at);
        while let Some(character) = wanted.chars().next() {
            let (rest, wanted_break) = (&self.text[next..], line_break(wanted));
            if self.is_lenient && !wanted_break.is_empty() && !line_break(rest).is_empty() {
                (wanted, next) = (&wanted[wanted_break.len()..], next + line_break(rest).len());
            } else if rest.starts_with(character) {
                (wanted, next) = (&wanted[character.len_utf8()..], next + character.len_utf8());
            } else if next > at && next >= self.end && wanted.trim_matches(LINE_BREAKS).is_empty() {
                break;
            } else {
                return None;
            }
        }
        Some(next - at)
    }

    /// The same, unless what is there is the start of a longer one of `stops`.
    pub fn longest(&self, delimiter: &Delimiter, stops: &[Delimiter], at: usize) -> Option<usize> {
        let length = self.length_of(delimiter, at)?;
        let is_longer = |stop: &Delimiter| stop != delimiter && self.length_of(stop, at) > Some(length);
        (!stops.iter().any(is_longer)).then_some(length)
    }

    pub fn is_stop(&self, stops: &[Delimiter], at: usize) -> bool {
        let Some(&byte) = self.text.as_bytes().get(at).filter(|_| at < self.end) else { return true };
        let may_start = |stop: &Delimiter| stop.0.as_bytes()[0] == byte || matches!(byte, b'\r' | b'\n');
        stops.iter().any(|stop| may_start(stop) && self.length_of(stop, at).is_some())
    }
}
