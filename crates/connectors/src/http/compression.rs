//! A reply's `Content-Encoding`.

use std::io::Read;

use bytes::Bytes;
use engine::Room;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderValue, TRANSFER_ENCODING};

use super::Error;
use super::headers::joined;
use super::limits::Limits;
use super::response::Response;
use super::room::BodyRoom;

pub const ACCEPTED: HeaderValue = HeaderValue::from_static("gzip, deflate");
/// How much is decompressed before other tasks get a turn.
const PIECE: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Coding {
    Gzip,
    Deflate,
    /// One that was not asked for. Its bytes are kept as they came.
    Other,
}

/// In the order that they were applied. Servers also put words here that name no compression, such as `UTF-8`.
fn codings(headers: &HeaderMap) -> Vec<Coding> {
    let coding = |name: &str| match name.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Some(Coding::Gzip),
        "deflate" => Some(Coding::Deflate),
        "br" | "zstd" | "compress" | "x-compress" => Some(Coding::Other),
        _ => None,
    };
    let lists = [joined(headers, &CONTENT_ENCODING, ","), joined(headers, &TRANSFER_ENCODING, ",")];
    lists.iter().flat_map(|list| list.split(',')).filter_map(coding).collect()
}

pub fn is_compressed(headers: &HeaderMap) -> bool {
    !codings(headers).is_empty()
}

pub async fn decompress(mut response: Response, limits: &Limits, room: &Room) -> Result<Response, Error> {
    let codings = codings(&response.headers);
    if !limits.decompresses || codings.is_empty() || codings.contains(&Coding::Other) || response.body.is_empty() {
        return Ok(response);
    }
    let (mut body, mut room) = (response.body.clone(), BodyRoom::new(room));
    for coding in codings.into_iter().rev() {
        let (mut rest, mut plain) = (&body[..], Vec::new());
        // A body may be several streams in a row, and padding.
        loop {
            let mut decoder = decoder(coding, &mut rest);
            loop {
                let length = match decoder.by_ref().take(PIECE).read_to_end(&mut plain) {
                    Ok(length) => length as u64,
                    Err(error) => {
                        let failure = response.invalid(&format!("sent a body that can't be decompressed: {error}"));
                        return response.with_unreadable_body(failure);
                    }
                };
                limits.check_size("reply", plain.len()).map_err(Error::in_doubt)?;
                room.make_for_length(plain.len()).await?;
                if length < PIECE {
                    break;
                }
                tokio::task::yield_now().await;
            }
            drop(decoder);
            if rest.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace()) {
                break;
            }
            tokio::task::yield_now().await;
        }
        body = Bytes::from(plain);
    }
    response.headers.remove(CONTENT_ENCODING);
    response.headers.remove(TRANSFER_ENCODING);
    response.headers.remove(CONTENT_LENGTH);
    Ok(Response { body, ..response })
}

/// It takes one stream off the front of `bytes`.
fn decoder<'a>(coding: Coding, bytes: &'a mut &[u8]) -> Box<dyn Read + Send + 'a> {
    match (coding, *bytes) {
        (Coding::Gzip, _) => Box::new(GzDecoder::new(bytes)),
        // `deflate` means zlib's format, whose header RFC 1950 gives, but many servers leave that wrapper out.
        (_, &[method, flags, ..]) if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 => {
            Box::new(ZlibDecoder::new(bytes))
        }
        _ => Box::new(DeflateDecoder::new(bytes)),
    }
}
