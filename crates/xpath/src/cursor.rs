//! The tokens of a path.

use crate::Error;

/// How many characters of a path an error quotes.
pub const QUOTED: usize = 40;

/// What is left to read, which never starts with white space.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn literal(&mut self) -> Option<&'a str> {
        let quote = self.0.chars().next().filter(|next| matches!(next, '\'' | '"'))?;
        let (text, rest) = self.0[1..].split_once(quote)?;
        self.0 = rest.trim_start();
        Some(text)
    }

    pub fn name(&mut self) -> Option<&'a str> {
        self.0.starts_with(is_name_start).then(|| self.take_while(is_name_part))
    }

    /// A name with its prefix, if it has one.
    pub fn qualified_name(&mut self) -> Option<&'a str> {
        let text = self.0;
        let mut length = self.name()?.len();
        if let Some(after) = text[length..].strip_prefix(':').filter(|after| after.starts_with(is_name_start)) {
            self.0 = after;
            length += 1 + self.name()?.len();
        }
        Some(&text[..length])
    }

    pub fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|next| !is_part(next)).unwrap_or(self.0.len()));
        self.0 = rest.trim_start();
        taken
    }

    pub fn take(&mut self, token: &str) -> bool {
        let splits_a_name = |rest: &&str| token.ends_with(is_name_start) && rest.starts_with(is_name_start);
        self.0.strip_prefix(token).filter(|rest| !splits_a_name(rest)).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Error> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let place = if self.0.is_empty() { "its end".to_owned() } else { format!("'{:.QUOTED$}'", self.0) };
        Error(format!("the path is not valid: {what} is expected at {place}"))
    }
}

/// Whether the text is an XML name without a prefix.
pub fn is_name(text: &str) -> bool {
    text.starts_with(is_name_start) && text.chars().all(is_name_part)
}

fn is_name_part(character: char) -> bool {
    is_name_start(character) || matches!(character, '0'..='9' | '-' | '.')
}

pub fn is_name_start(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_' || !character.is_ascii() && !character.is_whitespace()
}
