//! The letter case of header names on the wire, which a `HeaderMap` drops.
//!
//! hyper keeps spellings in a message's extension whose type is private: it makes one as it reads a head, and obeys one
//! as it writes a head. So both conversions here pass a head through hyper, in memory.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;

use expr::{Text, content};
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use hyper::http::Extensions;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;

const REQUEST_LINE: &str = "GET / HTTP/1.1\r\n";
/// Workflows can compute their headers' names, so there is no end to the lists. A full cache starts afresh.
const CACHED_LISTS: usize = 64;

/// How the headers of a message that has arrived were spelled.
#[derive(Default)]
pub struct Spellings(HashMap<HeaderName, Text>);

impl Spellings {
    /// The message must have been read with `preserve_header_case`. One with only standard headers costs nothing more.
    pub fn of(headers: &HeaderMap, extensions: Extensions) -> Self {
        let custom = headers.keys().filter(|name| content::standard_header_name(name.as_str()).is_none());
        let mut custom = custom.peekable();
        if custom.peek().is_none() {
            return Self::default();
        }
        let mut response = Response::new(String::new());
        response.headers_mut().extend(custom.map(|name| (name.clone(), HeaderValue::from_static(""))));
        *response.extensions_mut() = extensions;
        let (_, written) = exchange(&[REQUEST_LINE, "\r\n"].concat(), 0, response);
        let written = String::from_utf8_lossy(&written);
        let names = written.lines().skip(1).filter_map(|line| Some(line.split_once(':')?.0));
        Self(names.filter_map(|name| Some((name.parse().ok()?, name.into()))).collect())
    }

    /// A standard header has its usual capitals, as on Azure, and any other those that it came with.
    pub fn name(&self, name: &HeaderName) -> Text {
        let spelled =
            content::standard_header_name(name.as_str()).map(Text::from).or_else(|| self.0.get(name).cloned());
        spelled.unwrap_or_else(|| name.as_str().into())
    }
}

/// The extensions with which hyper sends these valid names as they are spelled.
pub fn spelled_as<'a>(names: impl IntoIterator<Item = &'a str>) -> Extensions {
    thread_local!(static CACHE: RefCell<HashMap<String, Extensions>> = RefCell::default());
    let (mut head, mut count) = (String::with_capacity(256), 0);
    head.push_str(REQUEST_LINE);
    for name in names {
        head.extend([name, ":\r\n"]);
        count += 1;
    }
    if count == 0 {
        return Extensions::new();
    }
    head.push_str("\r\n");
    CACHE.with_borrow_mut(|cache| {
        if cache.len() >= CACHED_LISTS && !cache.contains_key(&head) {
            cache.clear();
        }
        cache.entry(head).or_insert_with_key(|head| exchange(head, count, Response::default()).0).clone()
    })
}

/// Has hyper read a request and write a response. Gives the extensions of the first and the bytes of the second.
fn exchange(request: &str, header_count: usize, response: Response<String>) -> (Extensions, Vec<u8>) {
    let (response, extensions, mut written) = (Cell::new(response), Cell::default(), Vec::new());
    let service = service_fn(|request: Request<Incoming>| {
        extensions.set(request.into_parts().0.extensions);
        std::future::ready(Ok::<_, Infallible>(response.take()))
    });
    // Nothing here waits, so one poll ends it.
    http1::Builder::new()
        .preserve_header_case(true)
        .max_headers(header_count)
        .auto_date_header(false)
        .half_close(true)
        .keep_alive(false)
        .serve_connection(TokioIo::new(tokio::io::join(request.as_bytes(), &mut written)), service)
        .now_or_never();
    (extensions.take(), written)
}
