//! Base64, data URIs, percent-encoding and XML's escapes.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::conversion::parse_json;
use super::{Arguments, Function, plain};
use crate::content::{self, BINARY, Envelope, decode_base64, envelope};
use crate::error::{Result, fail, quoted};
use crate::{Value, xml};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) const FUNCTIONS: &[Function] = &[
    plain("base64", |call| Ok(BASE64_STANDARD.encode(bytes(call)?).into())),
    plain("base64ToString", |call| Ok(text(&decode_base64(call.string(0)?)?))),
    plain("base64ToJson", |call| parse_json(&String::from_utf8_lossy(&decode_base64(call.string(0)?)?))),
    plain("base64ToBinary", |call| Ok(envelope(BINARY, &decode_base64(call.string(0)?)?))),
    plain("binary", |call| Ok(envelope(BINARY, &required_bytes(call)?))),
    plain("dataUri", data_uri),
    plain("dataUriToString", |call| DataUri::parse(call.string(0)?)?.text()),
    plain("dataUriToBinary", |call| Ok(DataUri::parse(call.string(0)?)?.binary())),
    plain("decodeDataUri", decode_data_uri),
    plain("uriComponent", uri_component),
    plain("uriComponentToString", |call| Ok(text(&percent_decoded(call.string(0)?)))),
    plain("uriComponentToBinary", |call| Ok(envelope(BINARY, &percent_decoded(call.string(0)?)))),
    plain("encodeXmlName", |call| Ok(xml::encode_name(call.string(0)?).into())),
    plain("decodeXmlName", |call| Ok((*xml::decode_name(call.string(0)?)).into())),
    plain("encodeXmlValue", |call| Ok(xpath::markup::escape_text(&call.value(0).to_bounded_text()?).into())),
    plain("decodeXmlValue", |call| Ok((*xml::decode_text(call.string(0)?)).into())),
];

fn bytes<'a>(call: &Arguments<'a>) -> Result<Cow<'a, [u8]>> {
    call.value(0).check_limits()?;
    if let Some(bytes) = call.value(0).file_bytes() {
        return Ok(Cow::Borrowed(&bytes[..]));
    }
    Ok(content::bytes_of(call.value(0))?)
}

fn required_bytes<'a>(call: &Arguments<'a>) -> Result<Cow<'a, [u8]>> {
    if call.value(0).is_null() { Err(call.wrong(0, "a value")) } else { bytes(call) }
}

fn text(bytes: &[u8]) -> Value {
    (*String::from_utf8_lossy(bytes)).into()
}

/// Azure's designer writes calls with several arguments, whose text is joined.
fn uri_component(call: &Arguments) -> Result {
    let value = if let [single] = call.values { single.clone() } else { Value::join(call.values, "")? };
    value.check_limits()?;
    Ok(percent_encode(&content::bytes_of(&value)?, RESERVED).to_string().into())
}

fn percent_decoded(text: &str) -> Vec<u8> {
    percent_decode_str(&text.replace('+', " ")).collect()
}

fn data_uri(call: &Arguments) -> Result {
    let media_type = match (call.value(0), Envelope::of(call.value(0))) {
        (_, Some(envelope)) => envelope.content_type,
        (Value::String(_), _) => "text/plain;charset=utf-8",
        _ => "application/json;charset=utf-8",
    };
    Ok(format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(required_bytes(call)?)).into())
}

fn decode_data_uri(call: &Arguments) -> Result {
    let uri = DataUri::parse(call.string(0)?)?;
    if content::essence(uri.media_type).starts_with("text/") { uri.text() } else { Ok(uri.binary()) }
}

struct DataUri<'a> {
    media_type: &'a str,
    bytes: Vec<u8>,
}

impl<'a> DataUri<'a> {
    fn parse(uri: &'a str) -> Result<Self> {
        let after_scheme = uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data"));
        let Some((head, payload)) = after_scheme.and_then(|(_, rest)| rest.split_once(',')) else {
            fail!("{} is not a data URI", quoted(uri));
        };
        let (before, last) = head.rsplit_once(';').unwrap_or(("", head));
        let (media_type, bytes) = if last.trim().eq_ignore_ascii_case("base64") {
            (before, decode_base64(&percent_decode_str(payload).decode_utf8_lossy())?)
        } else {
            (head, percent_decoded(payload))
        };
        Ok(Self { media_type: if media_type.is_empty() { "text/plain" } else { media_type }, bytes })
    }

    fn text(&self) -> Result {
        Ok((*content::charset(self.media_type)?.unwrap_or(encoding_rs::UTF_8).decode(&self.bytes).0).into())
    }

    fn binary(&self) -> Value {
        envelope(self.media_type, &self.bytes)
    }
}
