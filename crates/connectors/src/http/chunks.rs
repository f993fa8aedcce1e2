//! Azure's protocol for large messages: uploads as a series of PATCH requests, downloads as a series of ranges.

use bytes::BytesMut;
use engine::connector::Call;
use hyper::header::{
    ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, HeaderValue, IF_RANGE,
    LAST_MODIFIED, RANGE,
};
use hyper::{Method, StatusCode};

use super::inputs::header_value;
use super::response::Response;
use super::session::Session;
use super::transport::Request;
use super::{Error, compression};

const DEFAULT_CHUNK_SIZE: usize = 16 << 20;
/// Azure documents this as the size above which connectors need chunks.
const LARGEST_WHOLE_UPLOAD: usize = 30 << 20;
const CHUNK_SIZE: &str = "x-ms-chunk-size";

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

/// Azure's designer marks every action `Chunked`, though few servers know the protocol, so the mark alone isn't enough.
pub fn is_upload(session: &Session, call: &Call, request: &Request) -> bool {
    let limits = session.limits();
    limits.is_chunked
        && call.settings.body_reads_an_action
        && matches!(request.method, Method::POST | Method::PUT)
        && request.body.len() > LARGEST_WHOLE_UPLOAD.min(limits.content_size)
}

/// Announces the body, then sends it in pieces. The reply is that to the last piece, or the first refusal.
pub async fn upload(session: &Session<'_>, mut request: Request) -> Result<Response, Error> {
    session.limits().of_transfer().check_size("request's body", request.body.len())?;
    let body = std::mem::take(&mut request.body);
    let content_type = request.headers.get(CONTENT_TYPE).cloned();
    request.headers.insert("x-ms-transfer-mode", HeaderValue::from_static("chunked"));
    request.headers.insert("x-ms-content-length", body.len().into());
    let mut response = session.send(request).await?;
    if !response.status.is_success() {
        return Ok(response);
    }
    let no_location = "gave no Location to upload chunks to, so the body was not sent. Turn chunking off for it";
    // A server that doesn't know the protocol may name a record that it has made of the empty request.
    let is_ready = response.status != StatusCode::CREATED || response.headers.contains_key(CHUNK_SIZE);
    let address = response.location()?.filter(|_| is_ready).ok_or_else(|| response.invalid(no_location))?;

    let (mut sent, mut chunk_size) = (0, DEFAULT_CHUNK_SIZE);
    while sent < body.len() {
        let suggested = response.header(CHUNK_SIZE).and_then(|size| size.parse().ok()).filter(|&size| size > 0);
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
    let limits = session.limits().of_transfer();
    limits.check_size("download", total)?;
    // With this, a server whose content changes meanwhile sends all of the new content and no mixture.
    let version = first.headers.get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/"));
    let version = version.or(first.headers.get(LAST_MODIFIED)).cloned();
    let encoding = first.headers.get(CONTENT_ENCODING).cloned();
    let mut body = BytesMut::from(std::mem::take(&mut first.body));
    while body.len() < total {
        let mut request = session.follow(Method::GET, first.url.clone());
        let range = format!("bytes={}-{}", body.len(), total.min(body.len() + chunk_size) - 1);
        request.headers.insert(RANGE, header_value("Range", &range)?);
        request.headers.extend(version.clone().map(|tag| (IF_RANGE, tag)));
        request.headers.extend(encoding.clone().map(|encoding| (ACCEPT_ENCODING, encoding)));
        let part = session.send(request).await?;
        if part.status != StatusCode::PARTIAL_CONTENT {
            return Ok(part);
        }
        ByteRange::of_part(&part)
            .filter(|part| part.start == body.len() && part.end <= total && part.total == Some(total))
            .filter(|_| {
                [CONTENT_ENCODING, ETAG, LAST_MODIFIED]
                    .iter()
                    .all(|name| part.headers.get(name).is_none_or(|own| Some(own) == first.headers.get(name)))
            })
            .filter(|_| compression::is_compressed(&part.headers) == compression::is_compressed(&first.headers))
            .ok_or_else(|| {
                part.invalid(&format!("answered the request for {range} with another range, or of other content"))
            })?;
        body.extend_from_slice(&part.body);
    }
    first.headers.remove(CONTENT_RANGE);
    first.headers.insert(CONTENT_LENGTH, body.len().into());
    compression::decompress(Response { status: StatusCode::OK, body: body.freeze(), ..first }, &limits, session.room())
        .await
}

/// Refuses some of a body's bytes in place of all. Ranges of other things, such as a list's items, are the server's affair.
pub fn check_whole(response: &Response) -> Result<(), Error> {
    let Some(range) = response.header(CONTENT_RANGE).filter(|range| range.starts_with("bytes")) else { return Ok(()) };
    let is_whole = ByteRange::of_part(response).is_some_and(|part| part.start == 0 && part.total == Some(part.end));
    if response.status == StatusCode::PARTIAL_CONTENT && !is_whole {
        return Err(response.invalid(&format!("sent only a part ({range}), and the rest can't be asked for")));
    }
    Ok(())
}
