//! The filters that take a regular expression.

use fancy_regex::Regex;
use foldhash::HashMap;

use crate::{Error, Limits, Result};

const CAPACITY: usize = 64;

/// Those that have been compiled, as a loop uses the same few again and again.
#[derive(Default)]
pub struct Patterns(HashMap<String, Regex>);

impl Patterns {
    /// Only when replacing every match does `$1` in the replacement stand for a group.
    pub fn replace(
        &mut self,
        text: &str,
        pattern: &str,
        replacement: &str,
        all: bool,
        limits: Limits,
    ) -> Result<String> {
        if text.is_empty() || pattern.is_empty() {
            return Ok(text.to_owned());
        }
        let invalid = |error| Error::new(format!("the regular expression '{pattern:.40}' can't be used: {error}"));
        if !self.0.contains_key(pattern) {
            if self.0.len() >= CAPACITY {
                self.0.clear();
            }
            self.0.insert(pattern.to_owned(), Regex::new(pattern).map_err(invalid)?);
        }
        let (regex, mut replaced, mut copied) = (&self.0[pattern], String::new(), 0);
        for captures in regex.captures_iter(text).take(if all { usize::MAX } else { 1 }) {
            let captures = captures.map_err(invalid)?;
            let Some(found) = captures.get(0) else { continue };
            replaced.push_str(&text[copied..found.start()]);
            copied = found.end();
            let group = |name: &str| {
                let number = name.parse().ok().filter(|&number| number < captures.len());
                let number = number.or_else(|| regex.capture_names().position(|known| known == Some(name)))?;
                Some(captures.get(number).map_or("", |group| group.as_str()))
            };
            let mut rest = replacement;
            while let Some((before, after)) = rest.split_once('$').filter(|_| all) {
                let (piece, length) = substitution(after, group).unwrap_or(("$", 0));
                replaced.extend([before, piece]);
                limits.check_size(replaced.len())?;
                rest = &after[length..];
            }
            replaced.push_str(rest);
            limits.check_size(replaced.len())?;
            limits.check_time()?;
        }
        Ok(replaced + &text[copied..])
    }
}

/// What follows a `$` stands for in .NET, and its length.
fn substitution<'a>(after: &str, group: impl Fn(&str) -> Option<&'a str>) -> Option<(&'a str, usize)> {
    match after.as_bytes().first()? {
        b'$' => Some(("$", 1)),
        b'&' => Some((group("0")?, 1)),
        b'{' => after[1..].split_once('}').and_then(|(name, _)| Some((group(name)?, name.len() + 2))),
        _ => {
            let digits = after.find(|next: char| !next.is_ascii_digit()).unwrap_or(after.len());
            Some((group(&after[..digits])?, digits))
        }
    }
}
