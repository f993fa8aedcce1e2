//! Message bodies: from bytes to values and back, by content type.

mod charset;
mod files;
mod multipart;
mod names;
mod parameters;

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
pub(crate) use charset::encoding_named;
pub use charset::{charset, decode_text, encode_text};
use encoding_rs::UTF_8;
pub(crate) use files::original_of_text;
pub use files::{decode_file, encode_appended, encode_file, encode_message, undecoded};
pub(crate) use multipart::field_value;
pub use names::{header_name, standard_header_name, status_code, status_name};
pub use parameters::{parameter, split_unquoted};
use percent_encoding::percent_decode;
use url::form_urlencoded;

use crate::{Object, Value};

pub const BINARY: &str = "application/octet-stream";
const JSON: &str = "application/json; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";
const FORM: &str = "application/x-www-form-urlencoded";

const TYPE_KEY: &str = "$content-type";
pub(crate) const CONTENT_KEY: &str = "$content";
pub(crate) const FORM_KEY: &str = "$formdata";
pub(crate) const PARTS_KEY: &str = "$multipart";

#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    #[error("it is not valid JSON: {0}")]
    Json(#[from] crate::value::JsonError),
    #[error("it is not valid base64: {0}")]
    Base64(#[from] base64::DecodeError),
    #[error("it is not valid {0} text")]
    Undecodable(&'static str),
    #[error("it has characters that {0} can't express")]
    Unencodable(String),
    #[error("its charset '{0}' is not known")]
    UnknownCharset(String),
    #[error("it is not a valid multipart body: {0}")]
    Multipart(&'static str),
}

/// A body that is ready to be sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Encoded {
    pub content_type: String,
    pub bytes: Bytes,
}

/// Binary data as the language holds it: `{"$content-type": ..., "$content": base64}`.
#[derive(Debug, Clone, Copy)]
pub struct Envelope<'a> {
    pub content_type: &'a str,
    pub base64: &'a str,
}

impl<'a> Envelope<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let object = value.as_object()?;
        let (content_type, base64) = (object.get_exact(TYPE_KEY)?.as_str()?, object.get_exact(CONTENT_KEY)?.as_str()?);
        Some(Self { content_type, base64 })
    }

    pub fn bytes(self) -> Result<Vec<u8>, ContentError> {
        decode_base64(self.base64)
    }
}

pub fn envelope(content_type: &str, bytes: &[u8]) -> Value {
    envelope_object(content_type, bytes).into()
}

fn envelope_object(content_type: &str, bytes: &[u8]) -> Object {
    [(TYPE_KEY.into(), content_type.into()), (CONTENT_KEY.into(), BASE64_STANDARD.encode(bytes).into())]
        .into_iter()
        .collect()
}

/// An envelope's bytes, or any other value's text as UTF-8.
pub fn bytes_of(value: &Value) -> Result<Cow<'_, [u8]>, ContentError> {
    if let Some(envelope) = Envelope::of(value) {
        return envelope.bytes().map(Cow::Owned);
    }
    Ok(match value.to_text() {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    })
}

/// As .NET reads base64: white space is skipped, padding is required, and spare bits may be anything.
pub(crate) fn decode_base64(text: &str) -> Result<Vec<u8>, ContentError> {
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    Ok(LENIENT.decode(text.split_ascii_whitespace().collect::<String>())?)
}

pub fn is_json(content_type: &str) -> bool {
    let essence = essence(content_type);
    essence == "application/json" || essence.ends_with("+json")
}

/// The type and subtype, in lower case.
pub(crate) fn essence(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// About the most memory that a body of this length takes on its way to the store: its bytes, their base64 and its copy.
pub fn least_footprint(length: usize) -> usize {
    length.saturating_mul(4)
}

/// The same for a body that is at hand. JSON of many small values takes far more than its length.
pub fn footprint(content_type: &str, bytes: &[u8]) -> usize {
    /// Of a value with its key, or of an array or object.
    const PART_BYTES: usize = 64;
    /// A shorter body takes little, whatever it holds.
    const SCANNED_FROM: usize = 16 << 10;
    let scanned = if bytes.len() >= SCANNED_FROM && is_json(content_type) { bytes } else { &[] };
    let (mut parts, mut is_quoted, mut rest) = (0, false, scanned.iter());
    while let Some(byte) = rest.next() {
        match byte {
            b'\\' => _ = rest.next(),
            b'"' => is_quoted = !is_quoted,
            b',' | b'[' | b'{' if !is_quoted => parts += 1,
            // Single quotes and comments can hold a lone double quote, so from here on nothing counts as quoted.
            b'\'' | b'/' if !is_quoted => parts += rest.by_ref().filter(|byte| b",[{".contains(byte)).count(),
            _ => {}
        }
    }
    // A parser gives up at its limit.
    least_footprint(bytes.len()).max(2 * bytes.len() + parts.min(crate::value::MAX_DOCUMENT_PARTS) * PART_BYTES)
}

/// The value of a body that has arrived. An empty body has none.
pub fn decode(content_type: Option<&str>, bytes: &[u8]) -> Result<Option<Value>, ContentError> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let content_type = content_type.filter(|text| !text.trim().is_empty()).unwrap_or(BINARY);
    if essence(content_type) == "multipart/form-data" {
        let parts = multipart::decode(content_type, bytes)?;
        return Ok(Some(envelope_with(content_type, bytes, PARTS_KEY, parts)));
    }
    Ok(Some(files::keep_body(decode_single(content_type, bytes)?, content_type, bytes)))
}

fn decode_single(content_type: &str, bytes: &[u8]) -> Result<Value, ContentError> {
    if is_json(content_type) {
        return Ok(Value::parse(&decode_text(content_type, bytes)?)?);
    }
    Ok(match essence(content_type).as_str() {
        FORM => envelope_with(content_type, bytes, FORM_KEY, decode_form(content_type, bytes)?),
        // Text that isn't in the encoding it claims stays binary, so that no byte of it is lost.
        text if text.starts_with("text/") => match decode_text(content_type, bytes) {
            Err(ContentError::Undecodable(_)) => envelope(content_type, bytes),
            text => (*text?).into(),
        },
        _ => envelope(content_type, bytes),
    })
}

fn envelope_with(content_type: &str, bytes: &[u8], key: &str, value: Value) -> Value {
    let mut object = envelope_object(content_type, bytes);
    object.insert(key, value);
    object.into()
}

/// The bytes to send for a body; none for null. `explicit_type` is the `Content-Type` that the workflow set.
pub fn encode(body: &Value, explicit_type: Option<&str>) -> Result<Option<Encoded>, ContentError> {
    if let Some(bytes) = body.file_bytes() {
        return files::send_file(body, bytes, explicit_type).map(Some);
    }
    let (own_type, bytes) = match (body, Envelope::of(body)) {
        (Value::Null, _) => return Ok(None),
        (Value::String(text), _) => (TEXT, encode_text(text.to_string(), explicit_type)?),
        (_, Some(envelope)) => (envelope.content_type, encode_envelope(envelope, explicit_type)?),
        _ => match (typed_list(body, PARTS_KEY), typed_list(body, FORM_KEY)) {
            (Some((own_type, parts)), _) => {
                return multipart::encode(explicit_type.unwrap_or(own_type), parts).map(Some);
            }
            (_, Some((own_type, fields))) => (own_type, encode_form(fields, explicit_type.unwrap_or(own_type))?),
            _ => (JSON, encode_text(body.to_json(), explicit_type)?),
        },
    };
    let content_type = match explicit_type {
        Some(explicit) if !drops_boundary(explicit, own_type) => explicit,
        _ => own_type,
    };
    Ok(Some(Encoded { content_type: content_type.to_owned(), bytes: bytes.into() }))
}

/// A multipart body that is passed on can't be read without the boundary that it came with.
fn drops_boundary(explicit_type: &str, own_type: &str) -> bool {
    parameter(own_type, "boundary").is_some()
        && essence(explicit_type) == essence(own_type)
        && parameter(explicit_type, "boundary").is_none()
}

/// The content type and the entries of `{"$content-type": ..., key: [...]}`.
fn typed_list<'a>(body: &'a Value, key: &str) -> Option<(&'a str, &'a [Value])> {
    let object = body.as_object()?;
    Some((object.get_exact(TYPE_KEY)?.as_str()?, object.get_exact(key)?.as_array()?))
}

fn encode_form(fields: &[Value], content_type: &str) -> Result<Vec<u8>, ContentError> {
    let pair = |field: &Value| {
        let escaped = |name| {
            let text = field.get(name).map(Value::to_text).unwrap_or_default().into_owned();
            encode_text(text, Some(content_type))
                .map(|bytes| form_urlencoded::byte_serialize(&bytes).collect::<String>())
        };
        Ok(escaped("key")? + "=" + &escaped("value")?)
    };
    Ok(fields.iter().map(pair).collect::<Result<Vec<_>, ContentError>>()?.join("&").into_bytes())
}

fn decode_form(content_type: &str, bytes: &[u8]) -> Result<Value, ContentError> {
    let encoding = charset(content_type)?.unwrap_or(UTF_8);
    let text = |escaped: Option<&[u8]>| {
        let spaced: Vec<_> =
            escaped.unwrap_or_default().iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
        Value::from(&*encoding.decode_without_bom_handling(&Cow::from(percent_decode(&spaced))).0)
    };
    Ok(Value::array(bytes.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()).map(|pair| {
        let mut halves = pair.splitn(2, |&byte| byte == b'=');
        Value::object([("key", text(halves.next())), ("value", text(halves.next()))])
    })))
}

/// An envelope's bytes. Those of UTF-8 text, such as `xml()` gives, are converted to the charset that they are sent as.
fn encode_envelope(envelope: Envelope, explicit_type: Option<&str>) -> Result<Vec<u8>, ContentError> {
    let bytes = envelope.bytes()?;
    if explicit_type.is_none() || !matches!(charset(envelope.content_type), Ok(Some(own)) if own == UTF_8) {
        return Ok(bytes);
    }
    String::from_utf8(bytes).map_or_else(|other| Ok(other.into_bytes()), |text| encode_text(text, explicit_type))
}
