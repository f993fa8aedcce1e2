//! Values as people are shown them.

use std::ops::Range;

use super::{Payload, Secrecy, Source, Span};
use crate::Value;
use crate::content::{self, CONTENT_KEY, Envelope};

/// What stands for a hidden field.
pub const MASK: &str = "*sanitized*";
/// The start of what stands for a setting's text.
const STAND_IN: &str = "@{appsetting('";

/// What someone is shown of app settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    Names,
    Values,
}

impl Payload {
    /// None if all of it is hidden.
    pub fn shown(&self, sight: Sight) -> Option<Value> {
        (!self.is_hidden()).then(|| self.secrecy.masked(&self.value, sight))
    }
}

impl Secrecy {
    /// `value`, whose secrecy this is, with a stand-in for each secret.
    pub fn masked(&self, value: &Value, sight: Sight) -> Value {
        match (self, value) {
            (Self::Clear, _) => value.clone(),
            (Self::Hidden, _) => MASK.into(),
            _ if sight == Sight::Values && !self.has_hidden() => value.clone(),
            (Self::Setting(source), _) => stand_in(source).into(),
            (Self::Spans(spans), Value::String(text)) => {
                String::from_utf8_lossy(&replaced(text.as_bytes(), spans)).into_owned().into()
            }
            (Self::Parts(_), Value::Array(_) | Value::Object(_)) => match self.within_envelope(value) {
                Some((content_type, bytes, spans)) if sight == Sight::Names => {
                    content::envelope(content_type, &replaced(&bytes, &spans))
                }
                _ => {
                    let mut masked = self.children(value).map(|(child, secrecy)| secrecy.masked(child, sight));
                    value.with_children(|_| masked.next()).unwrap_or_else(|| value.clone())
                }
            },
            _ => self.flattened().masked(value, sight),
        }
    }

    /// For binary content with settings' text in it: its type, its bytes, and where in those the text is.
    pub(super) fn within_envelope<'a>(&self, value: &'a Value) -> Option<(&'a str, Vec<u8>, Vec<Span>)> {
        let Self::Parts(parts) = self else { return None };
        let (envelope, Self::Spans(spans)) = (Envelope::of(value)?, self.member(CONTENT_KEY)) else { return None };
        // Breaks in the base64 would shift its bytes, and other members may have secrets of their own.
        if parts.len() > 1 || value.children().count() > 2 || envelope.base64.contains(char::is_whitespace) {
            return None;
        }
        let bytes = envelope.bytes().ok()?;
        let decoded = |Range { start, end }: &Range<usize>| (start * 3).div_ceil(4)..(end * 3 / 4).min(bytes.len());
        let spans = spans.iter().map(|span| Span { bytes: decoded(&span.bytes), source: span.source.clone() });
        let spans = spans.collect();
        Some((envelope.content_type, bytes, spans))
    }
}

pub(super) fn has_stand_in(value: &Value) -> bool {
    if Envelope::of(value).is_none() && matches!(value, Value::Array(_) | Value::Object(_)) {
        return value.children().any(has_stand_in);
    }
    let text = value.to_text();
    text.contains(MASK) || text.contains(STAND_IN)
}

/// What stands for a setting's text: the expression that reads it. A hidden text has no name.
fn stand_in(source: &Source) -> String {
    if source.is_empty() {
        return MASK.to_owned();
    }
    source.split(", ").map(|name| format!("{STAND_IN}{name}')}}")).collect()
}

pub(super) fn replaced(text: &[u8], spans: &[Span]) -> Vec<u8> {
    let stand_ins = spans.iter().map(|span| stand_in(&span.source)).chain([String::new()]);
    between(text, spans).zip(stand_ins).flat_map(|(clear, stand_in)| [clear, stand_in.as_bytes()].concat()).collect()
}

/// The text before each span, and after the last.
pub(super) fn between<'a>(text: &'a [u8], spans: &'a [Span]) -> impl Iterator<Item = &'a [u8]> {
    let starts = [0].into_iter().chain(spans.iter().map(|span| span.bytes.end));
    let ends = spans.iter().map(|span| span.bytes.start).chain([text.len()]);
    starts.zip(ends).map(|(start, end)| text.get(start..end).unwrap_or_default())
}
