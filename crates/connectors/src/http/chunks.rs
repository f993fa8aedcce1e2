//! Azure's protocol for large messages: uploads as a series of PATCH requests, downloads as a series of ranges.

use bytes::BytesMut;
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, HeaderValue, IF_RANGE, RANGE};
use reqwest::{Method, StatusCode};

use super::Error;
use super::inputs::header_value;
use super::response::Response;
use super::session::Session;
use super::transport::Request;

const DEFAULT_CHUNK_SIZE: usize = 16 << 20;

/// `bytes 0-1023/10100`, or with `=` for the space, as Azure writes it. The total may be missing.
struct ByteRange {
    start: usize,
    /// One past the last byte.
    end: usize,
    total: Option<usize>,
}

impl ByteRange {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(|character: char| !character.is_ascii_digit());
        let (range, total) = text.split_once('/').unwrap_or((text, ""));
        let (first, last) = range.split_once('-')?;
        let end = last.parse::<usize>().ok()?.checked_add(1)?;
        Some(Self { start: first.parse().ok()?, end, total: total.parse().ok() })
    }

    /// The part of the whole that a 206 holds, if that is what it says it holds.
    fn of_part(response: &Response) -> Option<Self> {
        let range = Self::parse(response.header(CONTENT_RANGE)?)?;
        let is_sound = range.start < range.end && range.end - range.start == response.body.len();
        (response.status == StatusCode::PARTIAL_CONTENT && is_sound).then_some(range)
    }
}

/// Announces the body, then sends it in pieces. The reply is that to the last piece, or the first refusal.
pub async fn upload(session: &Session<'_>, mut request: Request) -> Result<Response, Error> {
    if request.body.is_empty() || !matches!(request.method, Method::POST | Method::PUT) {
        return session.send(request).await;
    }
    let body = std::mem::take(&mut request.body);
    let content_type = request.headers.get(CONTENT_TYPE).cloned();
    request.headers.insert("x-ms-transfer-mode", HeaderValue::from_static("chunked"));
    request.headers.insert("x-ms-content-length", body.len().into());
    let mut response = session.send(request).await?;
    if !response.status.is_success() {
        return Ok(response);
    }
    let no_location = "gave no Location to upload chunks to, so the body was not sent. Turn chunking off for it";
    let address = response.location()?.ok_or_else(|| response.invalid(no_location))?;

    let (mut sent, mut chunk_size) = (0, DEFAULT_CHUNK_SIZE);
    while sent < body.len() {
        let suggested = response.header("x-ms-chunk-size").and_then(|size| size.parse().ok()).filter(|&size| size > 0);
        chunk_size = suggested.unwrap_or(chunk_size).min(session.limits().content_size.max(1));
        let end = body.len().min(sent.saturating_add(chunk_size));
        let mut chunk = Request { body: body.slice(sent..end), ..session.follow(Method::PATCH, address.clone()) };
        let range = format!("bytes={sent}-{}/{}", end - 1, body.len());
        chunk.headers.insert(CONTENT_RANGE, header_value("Content-Range", &range)?);
        chunk.headers.extend(content_type.clone().map(|value| (CONTENT_TYPE, value)));
        response = session.send(chunk).await?;
        if !response.status.is_success() {
            break;
        }
        let received = response.header(RANGE).and_then(ByteRange::parse).map_or(end, |range| range.end.min(end));
        if received <= sent {
            return Err(response.invalid(&format!("took none of the chunk that starts at byte {sent}")));
        }
        sent = received;
    }
    Ok(response)
}

/// If `first` is the start of a longer body, fetches the rest and gives the whole as a 200.
pub async fn download(session: &Session<'_>, mut first: Response) -> Result<Response, Error> {
    let Some(ByteRange { start: 0, end: chunk_size, total: Some(total) }) = ByteRange::of_part(&first) else {
        return Ok(first);
    };
    session.limits().check_size("download", total)?;
    // With this, a server whose content changes meanwhile sends all of the new content and no mixture.
    let version = first.headers.get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/")).cloned();
    let mut body = BytesMut::from(std::mem::take(&mut first.body));
    while body.len() < total {
        let mut request = session.follow(Method::GET, first.url.clone());
        let range = format!("bytes={}-{}", body.len(), total.min(body.len() + chunk_size) - 1);
        request.headers.insert(RANGE, header_value("Range", &range)?);
        request.headers.extend(version.clone().map(|tag| (IF_RANGE, tag)));
        let part = session.send(request).await?;
        if part.status != StatusCode::PARTIAL_CONTENT {
            return Ok(part);
        }
        ByteRange::of_part(&part)
            .filter(|part| part.start == body.len() && part.end <= total && part.total == Some(total))
            .ok_or_else(|| part.invalid(&format!("answered the request for {range} with another range")))?;
        body.extend_from_slice(&part.body);
    }
    first.headers.remove(CONTENT_RANGE);
    first.headers.insert(CONTENT_LENGTH, body.len().into());
    Ok(Response { status: StatusCode::OK, body: body.freeze(), ..first })
}
