//! Replies that bend or break HTTP's rules, and compressed ones.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::mock::raw;
use crate::support::{Case, http, message, outputs};

const TEXT: &str = "Content-Type: text/plain\r\n";

fn all_of(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    all_of(GzEncoder::new(bytes, Compression::fast()))
}

fn ok(headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

fn encoded(coding: &str, body: &[u8]) -> Vec<u8> {
    ok(&format!("{TEXT}Content-Encoding: {coding}\r\n"), body)
}

fn binary(content_type: &str, bytes: &[u8]) -> Value {
    json!({"$content-type": content_type, "$content": BASE64_STANDARD.encode(bytes)})
}

async fn answered_with(reply: impl Into<Vec<u8>>) -> Case {
    http(json!({"method": "POST", "uri": raw(reply).await.0}))
}

#[tokio::test]
async fn heads_that_other_clients_read_are_read() {
    let many: String = (0..900).map(|number| format!("X-Tag-{number}: {number}\r\n")).collect();
    for (headers, name, value) in [
        ("X-Note: one\r\n two\r\n", "X-Note", "one two"),
        ("X-Note : one\r\n", "X-Note", "one"),
        ("no colon\r\nX-Note: one\n", "X-Note", "one"),
        (&many, "X-Tag-899", "899"),
    ] {
        assert_eq!(answered_with(ok(headers, b"")).await.succeeds().await["headers"][name], value);
    }
}

#[tokio::test]
async fn every_form_of_gzip_and_deflate_is_decompressed_whole() {
    let long = "ab".repeat(1 << 18);
    let (text, zlib) = (long.as_bytes(), all_of(ZlibEncoder::new(long.as_bytes(), Compression::fast())));
    for (coding, body) in [
        ("GZIP", gzip(text)),
        ("x-gzip", [gzip(&text[..5]), gzip(&text[5..])].concat()),
        ("deflate", all_of(DeflateEncoder::new(text, Compression::fast()))),
        ("gzip", [gzip(text), vec![0; 9]].concat()),
        ("deflate", [&text[..5], &text[5..]].map(|part| all_of(ZlibEncoder::new(part, Compression::fast()))).concat()),
        ("deflate, gzip", gzip(&zlib)),
        ("deflate", zlib),
        ("UTF-8", text.to_vec()),
    ] {
        assert!(answered_with(encoded(coding, &body)).await.succeeds().await["body"] == long, "{coding}");
    }
    assert_eq!(answered_with(encoded("gzip", b"")).await.succeeds().await.get("body"), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_comes_before_the_whole_body_has_gone_is_read() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let uri = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut caller, _)) = listener.accept().await {
            caller.read_exact(&mut [0; 4096]).await.unwrap();
            caller.write_all(&ok(TEXT, b"enough")).await.unwrap();
        }
    });
    let case = http(json!({"method": "POST", "uri": uri, "body": ".".repeat(6 << 20)}));
    for _ in 0..30 {
        assert_eq!(case.succeeds().await["body"], "enough");
    }
}

#[tokio::test]
async fn a_body_that_stays_compressed_is_binary_and_keeps_its_header() {
    let kept = answered_with(encoded("gzip", &gzip(b"abc"))).await.option("DisableAutomaticDecompression");
    for (case, coding, body) in
        [(kept, "gzip", gzip(b"abc")), (answered_with(encoded("br", b"abc")).await, "br", b"abc".into())]
    {
        let outputs = case.succeeds().await;
        assert_eq!(outputs["headers"]["Content-Encoding"], coding);
        assert_eq!(outputs["body"], binary("text/plain", &body));
    }
}

#[tokio::test]
async fn what_the_server_has_answered_is_never_retried() {
    let (packed, deflated) = (gzip(b"some text"), all_of(DeflateEncoder::new(&b"some text"[..], Compression::fast())));
    for (reply, status) in [
        (b"Thank you\r\n\r\n".to_vec(), None),
        (b"HTTP/1.1 200 OK\r\nContent-Le".to_vec(), None),
        (ok("Content-Length: 7\r\n", b"a"), None),
        (ok(&"X-Tag: 1\r\n".repeat(1001), b""), None),
        (b"HTTP/1.1 201 Created\r\nContent-Length: 9\r\n\r\nhalf".to_vec(), Some(201)),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n".to_vec(), Some(200)),
        (encoded("gzip", b"not compressed"), Some(200)),
        (encoded("gzip", &packed[..packed.len() - 4]), Some(200)),
        (encoded("deflate", &deflated[..4]), Some(200)),
    ] {
        let reply = answered_with(reply).await.done().await;
        message(&reply, "InvalidProtocolResponse");
        assert!(reply.in_doubt);
        assert_eq!(reply.outputs.is_some().then(|| outputs(&reply)["statusCode"].clone()), status.map(Value::from));
    }
}

#[tokio::test]
async fn no_answer_is_retried_and_an_error_status_decides_without_its_body() {
    let (reply, _) = answered_with("").await.retryable().await;
    assert!(!message(&reply, "ConnectionFailed").is_empty() && reply.in_doubt);
    let cut = |status| format!("HTTP/1.1 {status} No\r\nContent-Length: 9\r\n\r\nhalf");
    assert_eq!(&*answered_with(cut(503)).await.retryable().await.0.code, "ServiceUnavailable");
    assert_eq!(&*answered_with(cut(409)).await.done().await.code, "Conflict");
}

#[tokio::test]
async fn a_reply_in_an_unknown_charset_fails_and_keeps_its_bytes() {
    let content_type = "text/plain; charset=ibm850";
    let reply = answered_with(ok(&format!("Content-Type: {content_type}\r\n"), b"M\x81ller")).await.done().await;
    assert!(message(&reply, &reply.error.as_ref().unwrap().code).contains("'ibm850' is not known"));
    assert_eq!(outputs(&reply)["body"], binary(content_type, b"M\x81ller"));
}

#[tokio::test]
async fn an_answer_that_stalls_is_not_retried() {
    for start in ["HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let case = http(json!({"method": "POST", "uri": format!("http://{}", listener.local_addr().unwrap())}));
        let case = case.configured(json!({"requestOptions": {"timeout": "PT2S"}}));
        let stall = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.readable().await.unwrap();
            stream.write_all(start.as_bytes()).await.unwrap();
            stream
        };
        tokio::join!(case.fails("RequestTimedOut"), stall);
    }
}
