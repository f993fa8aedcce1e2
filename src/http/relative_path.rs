//! A Request trigger's `relativePath`, such as `customers/{id}/orders/{number}.{format}`.

use percent_encoding::percent_decode_str;

pub fn parameter_names(pattern: &str) -> Vec<String> {
    pattern.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.to_owned())).collect()
}

/// The decoded value of each parameter, or None if the path doesn't fit. Fixed text may be in any letter case.
pub fn capture<'a>(pattern: &'a str, path: &str) -> Option<Vec<(&'a str, String)>> {
    let mut segments = path.trim_matches('/').split('/');
    let mut values = Vec::new();
    for wanted in pattern.trim_matches('/').split('/') {
        capture_segment(wanted, &percent_decode_str(segments.next()?).decode_utf8().ok()?, &mut values)?;
    }
    segments.next().is_none().then_some(values)
}

/// Works from the end, so that `{name}.{format}` splits `a.b.json` at its last dot.
fn capture_segment<'a>(mut pattern: &'a str, mut text: &str, values: &mut Vec<(&'a str, String)>) -> Option<()> {
    let first = values.len();
    while let Some((before, rest)) = pattern.rsplit_once('{') {
        let (name, after) = rest.split_once('}')?;
        let (head, tail) = text.split_at_checked(text.len().checked_sub(after.len())?)?;
        let start = match before.rsplit_once('}') {
            Some((_, between)) => head.to_ascii_lowercase().rfind(&between.to_ascii_lowercase())? + between.len(),
            None => before.len(),
        };
        let (remaining, value) = head.split_at_checked(start)?;
        if value.is_empty() || !tail.eq_ignore_ascii_case(after) {
            return None;
        }
        values.insert(first, (name, value.to_owned()));
        (pattern, text) = (before, remaining);
    }
    text.eq_ignore_ascii_case(pattern).then_some(())
}
