//! Content that keeps its bytes on the way from one file to another, though expressions see text or JSON.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};

use super::{
    BINARY, ContentError, Encoded, Envelope, TYPE_KEY, bytes_of, charset, decode, decode_single, decode_text, encode,
    encode_text, envelope, is_json,
};
use crate::Value;
use crate::value::Original;

/// The value of a file. What isn't what its type says is binary content, and so can still be copied or put aside.
pub fn decode_file(content_type: &str, bytes: Vec<u8>) -> Value {
    let value = match decode_single(content_type, &bytes) {
        Ok(value) if !bytes.is_empty() || value.as_str().is_some() => value,
        _ => return envelope(content_type, &bytes),
    };
    let is_exact = match &value {
        Value::Object(_) if !is_json(content_type) => true,
        // JSON that looks like binary content would be written as that.
        Value::Object(_) | Value::Array(_) => value.get(TYPE_KEY).is_none() && value.is_spelled(&bytes),
        _ => value.to_text().as_bytes() == bytes,
    };
    match value {
        _ if is_exact => value,
        Value::String(_) | Value::Array(_) | Value::Object(_) => decoded_from(value, bytes.into(), true),
        _ => envelope(content_type, &bytes),
    }
}

/// A body that is saved is saved as it came, unless it needs its content type's charset to be read.
pub(super) fn keep_body(body: Value, content_type: &str, bytes: &[u8]) -> Value {
    let is_marked = Encoding::for_bom(bytes).is_some();
    let is_utf_8 = || matches!(charset(content_type), Ok(named) if named.is_none_or(|named| named == UTF_8));
    let is_kept = match &body {
        Value::String(_) => is_marked && !is_json(content_type),
        Value::Array(_) | Value::Object(_) => {
            Envelope::of(&body).is_none() && !body.is_spelled(bytes) && (is_marked || is_utf_8())
        }
        _ => false,
    };
    if is_kept { decoded_from(body, Bytes::copy_from_slice(bytes), false) } else { body }
}

fn decoded_from(value: Value, bytes: Bytes, is_file: bool) -> Value {
    value.with_original(Some(Arc::new(Original { bytes, is_file })))
}

/// What `text`, which is all of `value`, must carry to give the same bytes.
pub(crate) fn original_of_text(value: &Value, text: &str) -> Option<Arc<Original>> {
    value.original().cloned().or_else(|| {
        let binary = Envelope::of(value).filter(|_| text.contains(char::REPLACEMENT_CHARACTER))?;
        Some(Arc::new(Original { bytes: binary.bytes().ok()?.into(), is_file: true }))
    })
}

/// The bytes behind a text that was made of binary content, and doesn't show all of it.
pub fn undecoded(value: &Value) -> Option<&Bytes> {
    value.file_bytes().filter(|_| value.as_str().is_some_and(|text| text.contains(char::REPLACEMENT_CHARACTER)))
}

/// As [`encode`], but JSON whose bytes its receiver couldn't keep, such as a file of `1.10`, goes as binary content.
pub fn encode_message(body: &Value, explicit_type: Option<&str>) -> Result<Option<Encoded>, ContentError> {
    let is_lost = |Encoded { content_type, bytes }: &Encoded| {
        let received = decode(Some(content_type), bytes).ok().flatten();
        received.is_some_and(|received| !encode_file(&received).is_ok_and(|kept| *kept == **bytes))
    };
    let mut encoded = encode(body, explicit_type)?;
    if explicit_type.is_none()
        && Envelope::of(body).is_some()
        && let Some(message) = encoded.as_mut().filter(|message| is_json(&message.content_type) && is_lost(message))
    {
        message.content_type = BINARY.to_owned();
    }
    Ok(encoded)
}

/// The bytes of a file that is to hold this value.
pub fn encode_file(value: &Value) -> Result<Cow<'_, [u8]>, ContentError> {
    value.original().map_or_else(|| bytes_of(value), |original| Ok(Cow::Borrowed(&original.bytes[..])))
}

/// The bytes that add a value to a file which begins with `head`. Text takes the file's encoding, and no second mark.
pub fn encode_appended<'a>(value: &'a Value, head: &[u8]) -> Result<Cow<'a, [u8]>, ContentError> {
    let text = match value.file_bytes() {
        Some(bytes) => match decode_text("", bytes) {
            Ok(text) if !head.is_empty() => text,
            _ => return Ok(Cow::Borrowed(&bytes[..])),
        },
        None if Envelope::of(value).is_some() => return bytes_of(value),
        None => value.to_text(),
    };
    Ok(encode_text(text.into_owned(), Some(&labelled("text/plain", head)))?.into())
}

/// A file's bytes as the body that `value` was read as. Only another charset in `explicit_type` changes them.
pub(super) fn send_file(value: &Value, bytes: &Bytes, explicit_type: Option<&str>) -> Result<Encoded, ContentError> {
    if undecoded(value).is_some() && decode_text("", bytes).is_err() {
        return Ok(Encoded { content_type: explicit_type.unwrap_or(BINARY).to_owned(), bytes: bytes.clone() });
    }
    let own_type = labelled(if value.as_str().is_some() { "text/plain" } else { "application/json" }, bytes);
    let bytes = match explicit_type.map(charset).transpose()?.flatten() {
        Some(wanted) if wanted != encoding_of(bytes) => {
            encode_text(decode_text("", bytes)?.into_owned(), explicit_type)?.into()
        }
        _ => bytes.clone(),
    };
    Ok(Encoded { content_type: explicit_type.map_or(own_type, str::to_owned), bytes })
}

fn encoding_of(file: &[u8]) -> &'static Encoding {
    Encoding::for_bom(file).map_or(UTF_8, |(encoding, _)| encoding)
}

fn labelled(media_type: &str, file: &[u8]) -> String {
    format!("{media_type}; charset={}", encoding_of(file).name().to_ascii_lowercase())
}
