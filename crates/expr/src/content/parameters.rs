//! The parameters in a header's value, such as `; charset=utf-8`.

/// A parameter of the first value in a list. Servers leave out quotes that the grammar asks for, so none are needed.
pub fn parameter<'a>(value: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = split_unquoted(split_unquoted(value, ',').0, ';').1;
    loop {
        let pair;
        (pair, rest) = split_unquoted(rest?, ';');
        if let Some((_, value)) = pair.split_once('=').filter(|(own, _)| own.trim().eq_ignore_ascii_case(name)) {
            return Some(value.trim().trim_matches('"'));
        }
    }
}

/// The text before the first separator that is outside quotes, and the text after it.
pub fn split_unquoted(text: &str, separator: char) -> (&str, Option<&str>) {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_separator = |character| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && is_quoted && !is_escaped;
        character == separator && !is_quoted
    };
    text.split_once(is_separator).map_or((text, None), |(before, after)| (before, Some(after)))
}
