//! The one reader of JSON from outside. It takes what Json.NET takes, as Azure does: single quotes, bare keys, comments,
//! trailing commas, missing values and control characters in strings. Unlike Json.NET, it refuses a document that is cut short.

use std::borrow::Cow;

use foldhash::HashSet;

use super::limits::{MAX_DOCUMENT_DEPTH, MAX_DOCUMENT_PARTS};
use super::{Object, Text, Value};

/// Past this many distinct keys, a document is using them as data and sharing them gains nothing.
const SHARED_KEYS: usize = 1024;
/// A document's first keys are not worth a table: most documents have few.
const UNSHARED_KEYS: usize = 16;

/// What is wrong with a document, and where. It never quotes the document.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(Box<str>);

type Result<T = Value> = std::result::Result<T, JsonError>;

impl Value {
    /// Reads a document from outside, leaving room for the levels that a run's records add around it.
    pub fn parse(text: &str) -> Result {
        let text = text.trim_start_matches('\u{feff}');
        let (keys, members) = (Keys::default(), Vec::with_capacity(16));
        let mut parser = Parser { text, at: 0, keys, members, values_left: MAX_DOCUMENT_PARTS };
        let value = parser.value(MAX_DOCUMENT_DEPTH)?;
        if parser.next_token()?.is_some() { Err(parser.expected("the end")) } else { Ok(value) }
    }
}

/// The keys met so far, so that the rows of an array share theirs.
#[derive(Default)]
pub(super) struct Keys {
    met: usize,
    shared: HashSet<Text>,
}

impl Keys {
    pub(super) fn share(&mut self, key: &str) -> Text {
        if let Some(shared) = self.shared.get(key) {
            return shared.clone();
        }
        let key = Text::from(key);
        self.met += 1;
        if self.met > UNSHARED_KEYS && self.shared.len() < SHARED_KEYS {
            self.shared.insert(key.clone());
        }
        key
    }
}

struct Parser<'t> {
    text: &'t str,
    /// Always at the start of a character.
    at: usize,
    keys: Keys,
    /// The members of the objects that are open, so that each is allocated once, at its final size.
    members: Vec<(Text, Value)>,
    values_left: usize,
}

impl<'t> Parser<'t> {
    /// `levels` is how many more arrays and objects may open.
    fn value(&mut self, levels: usize) -> Result {
        if self.values_left == 0 {
            return Err(self.error(&format!("it has more than {MAX_DOCUMENT_PARTS} values")));
        }
        self.values_left -= 1;
        match self.next_token()? {
            Some(quote @ (b'"' | b'\'')) => Ok((*self.string(quote)?).into()),
            Some(b'0'..=b'9' | b'-' | b'.') => self.number(),
            Some(b'{' | b'[') if levels == 0 => Err(self.error(&format!("nested more than {MAX_DOCUMENT_DEPTH} deep"))),
            Some(b'{') => self.object(levels - 1),
            Some(b'[') => self.array(levels - 1),
            // A missing value is Json.NET's `undefined`.
            Some(b',') => Ok(Value::Null),
            _ => self.word(),
        }
    }

    fn array(&mut self, levels: usize) -> Result {
        let mut elements = Vec::new();
        self.at += 1;
        while self.next_token()? != Some(b']') {
            elements.push(self.value(levels)?);
            self.separator(b']')?;
        }
        self.at += 1;
        Ok(elements.into())
    }

    fn object(&mut self, levels: usize) -> Result {
        let first = self.members.len();
        self.at += 1;
        loop {
            let key = match self.next_token()? {
                Some(b'}') => break,
                Some(quote @ (b'"' | b'\'')) => self.string(quote)?,
                _ => self.bare_key()?.into(),
            };
            let key = self.keys.share(&key);
            if self.next_token()? != Some(b':') {
                return Err(self.expected("':'"));
            }
            self.at += 1;
            let value = self.value(levels)?;
            self.members.push((key, value));
            self.separator(b'}')?;
        }
        self.at += 1;
        Ok(self.members.drain(first..).collect::<Object>().into())
    }

    /// Passes the comma after an item, unless its array or object closes.
    #[inline]
    fn separator(&mut self, closer: u8) -> Result<()> {
        match self.next_token()? {
            Some(b',') => self.at += 1,
            Some(byte) if byte == closer => {}
            _ => return Err(self.expected(if closer == b']' { "',' or ']'" } else { "',' or '}'" })),
        }
        Ok(())
    }

    fn bare_key(&mut self) -> Result<&'t str> {
        let rest = self.rest();
        let length = rest.find(|next: char| !next.is_alphanumeric() && !matches!(next, '_' | '$'));
        let key = &rest[..length.unwrap_or(rest.len())];
        self.at += key.len();
        if key.is_empty() { Err(self.expected("a key")) } else { Ok(key) }
    }

    fn word(&mut self) -> Result {
        let (length, value) = match self.rest().as_bytes() {
            [b't', b'r', b'u', b'e', ..] => (4, true.into()),
            [b'f', b'a', b'l', b's', b'e', ..] => (5, false.into()),
            [b'n', b'u', b'l', b'l', ..] => (4, Value::Null),
            rest if rest.starts_with(b"undefined") => (9, Value::Null),
            // No value is an infinite number. These are the strings that Json.NET writes for one.
            _ => match ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| self.rest().starts_with(word)) {
                Some(word) => (word.len(), word.into()),
                None => return Err(self.expected("a value")),
            },
        };
        self.at += length;
        Ok(value)
    }

    fn number(&mut self) -> Result {
        let rest = self.rest();
        let is_part = |byte: u8| byte.is_ascii_hexdigit() || matches!(byte, b'-' | b'+' | b'.' | b'x' | b'X');
        let written = &rest[..rest.bytes().position(|byte| !is_part(byte)).unwrap_or(rest.len())];
        let in_radix = |digits, radix| u64::from_str_radix(digits, radix).ok().map(Value::from_unsigned);
        let number = match written.as_bytes() {
            b"-" => return self.word(),
            [b'0', b'x' | b'X', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => in_radix(&written[2..], 16),
            [b'0', b'0'..=b'9', ..] => in_radix(written, 8),
            _ => Value::number(written),
        };
        let number = number.ok_or_else(|| self.error("a number is malformed or out of range"))?;
        self.at += written.len();
        Ok(number)
    }

    #[inline]
    fn string(&mut self, quote: u8) -> Result<Cow<'t, str>> {
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let Some(length) = memchr::memchr2(quote, b'\\', rest.as_bytes()) else {
                self.at = self.text.len();
                return Err(self.expected("a closing quote"));
            };
            self.at += length + 1;
            let (plain, is_closed) = (&rest[..length], rest.as_bytes()[length] == quote);
            if is_closed {
                return Ok(if unescaped.is_empty() { plain.into() } else { (unescaped + plain).into() });
            }
            unescaped.push_str(plain);
            unescaped.push(self.escape()?);
        }
    }

    /// The character that the text after a backslash stands for. Half of a surrogate pair is U+FFFD.
    fn escape(&mut self) -> Result<char> {
        let rest = self.rest();
        let unit = |text: &str| {
            let digits = text.strip_prefix('u')?.get(..4).filter(|digits| !digits.starts_with('+'))?;
            u16::from_str_radix(digits, 16).ok()
        };
        let (length, character) = match rest.as_bytes().first() {
            Some(b'b') => (1, '\u{8}'),
            Some(b'f') => (1, '\u{c}'),
            Some(b'n') => (1, '\n'),
            Some(b'r') => (1, '\r'),
            Some(b't') => (1, '\t'),
            Some(&itself @ (b'"' | b'\'' | b'\\' | b'/')) => (1, itself.into()),
            _ => {
                let first = unit(rest).ok_or_else(|| self.expected("a valid escape"))?;
                let second = std::iter::once_with(|| unit(rest[5..].strip_prefix('\\')?)).flatten();
                let decoded = char::decode_utf16([first].into_iter().chain(second)).next().and_then(|it| it.ok());
                let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
                (if character.len_utf16() == 2 { 11 } else { 5 }, character)
            }
        };
        self.at += length;
        Ok(character)
    }

    /// Goes past white space and comments, and gives the byte that follows them.
    #[inline]
    fn next_token(&mut self) -> Result<Option<u8>> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                Some(b'/' | ..b' ' | 0x80..) if self.skip_comment_or_rare_space()? => {}
                byte => return Ok(byte.copied()),
            }
        }
    }

    #[cold]
    fn skip_comment_or_rare_space(&mut self) -> Result<bool> {
        let rest = self.rest();
        let after = if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/").ok_or_else(|| self.error("a comment is not closed"))?.1
        } else if rest.starts_with("//") {
            rest.split_once(['\r', '\n']).unwrap_or_default().1
        } else {
            rest.trim_start_matches(|next: char| next.is_whitespace() || next == '\0')
        };
        self.at += rest.len() - after.len();
        Ok(after.len() < rest.len())
    }

    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    #[cold]
    fn expected(&self, wanted: &str) -> JsonError {
        self.error(&format!("expected {wanted}{}", if self.rest().is_empty() { ", but it ends" } else { "" }))
    }

    #[cold]
    fn error(&self, problem: &str) -> JsonError {
        let before = &self.text[..self.at];
        let line = 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count();
        let column = 1 + before.rsplit('\n').next().unwrap_or_default().chars().count();
        JsonError(format!("{problem} at line {line} column {column}").into())
    }
}
