use crate::culture::Culture;

/// Rewrites a number as .NET reads it in a locale (group marks anywhere in the whole part, a sign at either end) into
/// the form that Rust reads. Absent if the text is not a number.
pub(crate) fn normalize(text: &str, culture: &Culture) -> Option<String> {
    let (sign, text) = split_sign(text.trim(), culture);
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, format!("e{}", exponent.parse::<i32>().ok()?)),
        None => (text, String::new()),
    };
    let (whole, fraction) = mantissa.split_once(culture.point.as_str()).unwrap_or((mantissa, ""));
    if whole.starts_with(|first: char| !first.is_ascii_digit()) {
        return None;
    }
    let mut whole = whole.replace(&culture.group, "");
    if culture.group.trim().is_empty() {
        // People type a plain space where the locale has one that doesn't break.
        whole.retain(|character| !character.is_whitespace());
    }
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    let is_number = digits.peek().is_some() && digits.all(|byte| byte.is_ascii_digit());
    let point = if fraction.is_empty() { "" } else { "." };
    is_number.then(|| format!("{sign}0{whole}{point}{fraction}{exponent}"))
}

fn split_sign<'a>(text: &'a str, culture: &Culture) -> (&'static str, &'a str) {
    let strip = |mark: &str| text.strip_prefix(mark).or_else(|| text.strip_suffix(mark).map(str::trim_end));
    match strip("-").or_else(|| strip(&culture.minus)) {
        Some(rest) => ("-", rest),
        None => ("", strip("+").unwrap_or(text)),
    }
}
