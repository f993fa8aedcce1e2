//! Splits a template into text, outputs and tags.

use crate::{Result, fail};

pub enum Token<'a> {
    Text(&'a str),
    /// What is between `{{` and `}}`.
    Output(&'a str),
    /// Its name, and the rest of what is between `{%` and `%}`.
    Tag(&'a str, &'a str),
}

pub struct Tokens<'a> {
    rest: &'a str,
    /// Where the last token began.
    pub line: u32,
    next_line: u32,
}

const BLANKS: [char; 2] = [' ', '\t'];

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, next_line: 1 }
    }

    /// Unlike Shopify's, a hyphen takes only blanks from before it, and either blanks or one line end from after it.
    pub fn take(&mut self) -> Result<Option<Token<'a>>> {
        self.line = self.next_line;
        let rest = self.rest;
        let opens = |start: &usize| matches!(rest.as_bytes().get(start + 1), Some(b'{' | b'%'));
        let start = rest.match_indices('{').map(|(start, _)| start).find(opens).unwrap_or(rest.len());
        if start > 0 || rest.is_empty() {
            return Ok((start > 0).then(|| Token::Text(self.text(start))));
        }
        let (opening, closing) = (&rest[..2], if rest.starts_with("{{") { "}}" } else { "%}" });
        let Some((inner, after)) = rest[2..].split_once(closing) else { fail!("a '{opening}' has no '{closing}'") };
        let trimmed =
            || after.strip_prefix("\r\n").or(after.strip_prefix('\n')).unwrap_or(after.trim_start_matches(BLANKS));
        self.advance(rest.len() - if inner.ends_with('-') { trimmed() } else { after }.len());
        let inner = inner.strip_prefix('-').unwrap_or(inner);
        let inner = inner.strip_suffix('-').unwrap_or(inner).trim();
        if closing == "}}" {
            return Ok(Some(Token::Output(inner)));
        }
        let (name, markup) = inner.split_at(inner.find(|next: char| !next.is_alphanumeric()).unwrap_or(inner.len()));
        Ok(Some(Token::Tag(name, markup.trim())))
    }

    /// All that comes before the tag that ends this one, whatever it looks like.
    pub fn verbatim(&mut self, tag: &str) -> Result<&'a str> {
        let (rest, end) = (self.rest, format!("end{tag}"));
        let is_end = |start: &usize| rest[start + 2..].trim_start_matches('-').trim_start().starts_with(&end);
        let Some(start) = rest.match_indices("{%").map(|(start, _)| start).find(is_end) else {
            fail!("'{tag}' has no '{end}'");
        };
        let text = self.text(start);
        self.take().map(|_| text)
    }

    fn text(&mut self, length: usize) -> &'a str {
        let text = self.advance(length);
        if self.rest.as_bytes().get(2) == Some(&b'-') { text.trim_end_matches(BLANKS) } else { text }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.next_line += taken.matches('\n').count() as u32;
        self.rest = rest;
        taken
    }
}
