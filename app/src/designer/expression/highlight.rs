//! Colouring text: the expressions in a template, and the JSON around them. All of the user's text is escaped.

use std::ops::Range;

use wdl::syntax::{self, TokenKind};

/// Whether a field's text is JSON with templates in its strings, rather than one template.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[', '"'])
}

/// What is between the quotes of each JSON string. One that isn't closed ends with its line.
pub fn json_strings(text: &str) -> Vec<Range<usize>> {
    let (mut strings, mut start, mut is_escaped) = (Vec::new(), None, false);
    for (index, byte) in text.bytes().enumerate() {
        match (start, byte) {
            (None, b'"') => start = Some(index + 1),
            (Some(from), b'"' | b'\n') if !is_escaped || byte == b'\n' => {
                strings.push(from..index);
                start = None;
            }
            _ => {}
        }
        is_escaped = start.is_some() && byte == b'\\' && !is_escaped;
    }
    strings.extend(start.map(|from| from..text.len()));
    strings
}

/// HTML for JSON, however unfinished.
pub fn json(text: &str) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for string in json_strings(text) {
        let (start, end) = (string.start - 1, string.end + usize::from(text[string.end..].starts_with('"')));
        let class = if text[end..].trim_start().starts_with(':') { "key" } else { "string" };
        let (before, inside) = (plain(&text[done..start]), template(&text[string.clone()]));
        html.extend([&before, "<span class=\"", class, "\">\"", &inside, &text[string.end..end], "</span>"]);
        done = end;
    }
    html + &plain(&text[done..])
}

/// HTML for a template, however unfinished.
pub fn template(text: &str) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for span in syntax::expression_spans(text) {
        let (open, end) =
            if text[..span.start].ends_with('{') { ("@{", text.len().min(span.end + 1)) } else { ("@", span.end) };
        let (before, inside) = (plain(&text[done..span.start - open.len()]), expression(&text[span.clone()]));
        html.extend([&before, "<mark>", open, &inside, &text[span.end..end], "</mark>"]);
        done = end;
    }
    html + &plain(&text[done..])
}

fn expression(text: &str) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for token in syntax::tokenize(text) {
        let class = match token.kind {
            TokenKind::Name => "function",
            TokenKind::String | TokenKind::UnclosedString | TokenKind::Number | TokenKind::Keyword => "literal",
            TokenKind::Property | TokenKind::Punctuation(_) => continue,
        };
        let (before, inside) = (plain(&text[done..token.span.start]), plain(&text[token.span.clone()]));
        html.extend([&before, "<span class=\"", class, "\">", &inside, "</span>"]);
        done = token.span.end;
    }
    html + &plain(&text[done..])
}

pub fn plain(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
