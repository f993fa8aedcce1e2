//! Multipart bodies, as `[{headers, body}]`.

use memchr::memmem;
use uuid::Uuid;

use super::{BINARY, ContentError, Encoded, decode_single, envelope, header_name, parameter};
use crate::Value;

const MAX_PART_HEADERS: usize = 64;

pub(super) fn decode(content_type: &str, bytes: &[u8]) -> Result<Value, ContentError> {
    let boundary = parameter(content_type, "boundary").ok_or(ContentError::Multipart("its type names no boundary"))?;
    let delimiter = format!("--{boundary}");
    let mut parts = Vec::new();
    let mut part_start = None;
    for at in memmem::find_iter(bytes, &delimiter).filter(|&at| at == 0 || bytes[at - 1] == b'\n') {
        let after = &bytes[at + delimiter.len()..];
        let is_last = after.starts_with(b"--");
        let padding = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        if !is_last && after.get(padding) != Some(&b'\n') {
            continue;
        }
        if let Some(start) = part_start {
            parts.push(decode_part(&bytes[start..at])?);
        }
        if is_last {
            return Ok(parts.into());
        }
        part_start = Some(at + delimiter.len() + padding + 1);
    }
    Err(ContentError::Multipart("its closing boundary is missing"))
}

/// `bytes` ends with the line break that belongs to the next boundary.
fn decode_part(bytes: &[u8]) -> Result<Value, ContentError> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_PART_HEADERS];
    let Ok(httparse::Status::Complete((body_start, headers))) = httparse::parse_headers(bytes, &mut headers) else {
        return Err(ContentError::Multipart("the headers of a part can't be read"));
    };
    let header =
        |header: &httparse::Header| (header_name(header.name), (*String::from_utf8_lossy(header.value)).into());
    let headers = Value::object(headers.iter().map(header));
    let body = &bytes[body_start..];
    let body = body.strip_suffix(b"\r\n").or_else(|| body.strip_suffix(b"\n")).unwrap_or(body);
    let content_type = headers.get("Content-Type").and_then(Value::as_str).unwrap_or(BINARY);
    // An uploaded file that isn't what its type says is no reason to refuse the form.
    let body = decode_single(content_type, body).unwrap_or_else(|_| envelope(content_type, body));
    Ok(Value::object([("headers", headers), ("body", body)]))
}

/// What a part holds, if it is the form field with this name. A field that is not a file is text.
pub(crate) fn field_value(part: &Value, name: &str) -> Option<Value> {
    let (headers, body) = (part.get("headers")?, part.get("body")?);
    let disposition = headers.get("Content-Disposition")?.as_str()?;
    let is_file = headers.get("Content-Type").is_some() || parameter(disposition, "filename").is_some();
    (parameter(disposition, "name")? == name).then(|| if is_file { body.clone() } else { (*body.to_text()).into() })
}

pub(super) fn encode(content_type: &str, parts: &[Value]) -> Result<Encoded, ContentError> {
    let (content_type, boundary) = match parameter(content_type, "boundary") {
        Some(boundary) => (content_type.to_owned(), boundary.to_owned()),
        None => {
            let boundary = Uuid::new_v4().to_string();
            (format!("{content_type}; boundary={boundary}"), boundary)
        }
    };
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend_from_slice(format!("--{boundary}\r\n").as_bytes());
        encode_part(part, &mut bytes)?;
    }
    bytes.extend_from_slice(format!("--{boundary}--\r\n").as_bytes());
    Ok(Encoded { content_type, bytes: bytes.into() })
}

fn encode_part(part: &Value, bytes: &mut Vec<u8>) -> Result<(), ContentError> {
    let headers = part.get("headers").and_then(Value::as_object);
    let explicit_type = headers.and_then(|headers| headers.get("Content-Type")?.as_str());
    let body = super::encode(part.get("body").unwrap_or(&Value::Null), explicit_type)?;
    let others = headers.iter().flat_map(|headers| headers.iter());
    for (name, value) in others.filter(|(name, _)| !name.eq_ignore_ascii_case("Content-Type")) {
        write_header(name, &value.to_text(), bytes)?;
    }
    if let Some(content_type) = body.as_ref().map(|body| body.content_type.as_str()).or(explicit_type) {
        write_header("Content-Type", content_type, bytes)?;
    }
    bytes.extend_from_slice(b"\r\n");
    bytes.extend_from_slice(body.as_ref().map_or(&[], |body| &body.bytes));
    bytes.extend_from_slice(b"\r\n");
    Ok(())
}

fn write_header(name: &str, value: &str, bytes: &mut Vec<u8>) -> Result<(), ContentError> {
    let line = format!("{name}: {value}");
    if line.contains(['\r', '\n']) {
        return Err(ContentError::Multipart("a header of a part holds a line break"));
    }
    bytes.extend_from_slice(line.as_bytes());
    bytes.extend_from_slice(b"\r\n");
    Ok(())
}
