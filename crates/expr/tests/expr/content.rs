use expr::Value;
use expr::content::{BINARY, decode, encode, envelope, header_name, status_code, status_name};
use serde_json::json;

use crate::support::evaluate;

fn decoded(content_type: &str, bytes: &[u8]) -> Value {
    decode(Some(content_type), bytes).unwrap().unwrap()
}

fn encoded(body: serde_json::Value, explicit_type: Option<&str>) -> (String, Vec<u8>) {
    let encoded = encode(&(&body).into(), explicit_type).unwrap().unwrap();
    (encoded.content_type, encoded.bytes.into())
}

#[test]
fn a_body_is_read_by_its_type() {
    assert_eq!(decoded("Application/Problem+JSON", b"\xef\xbb\xbf[1]").to_json(), "[1]");
    assert_eq!(decoded("application/json", b"\xff\xfe7\0"), Value::Integer(7));
    assert_eq!(decoded("text/csv; charset=\"windows-1252\"", b"\x80"), "€".into());
    assert_eq!(decoded("application/xml", b"<a/>"), envelope("application/xml", b"<a/>"));
    assert_eq!(decode(None, b"x").unwrap(), Some(envelope(BINARY, b"x")));
    assert_eq!(decode(Some("application/json"), b"").unwrap(), None);
    assert!(decode(Some("application/json"), b"{'a': 1}").is_err());
}

#[test]
fn text_in_the_wrong_encoding_keeps_its_bytes() {
    assert_eq!(decoded("text/plain", b"caf\xe9"), envelope("text/plain", b"caf\xe9"));
}

#[test]
fn a_body_is_sent_by_its_kind_unless_a_type_is_given() {
    assert_eq!(encoded(json!("é"), None), ("text/plain; charset=utf-8".into(), "é".into()));
    assert_eq!(encoded(json!([2.0]), None), ("application/json; charset=utf-8".into(), "[2.0]".into()));
    assert_eq!(encoded(json!("é"), Some("text/csv; charset=iso-8859-1")).1, b"\xe9");
    assert_eq!(
        encoded(json!({"$content-type": "image/png", "$content": "AP8="}), None),
        ("image/png".into(), vec![0, 255])
    );
    assert!(encode(&"日".into(), Some("text/plain; charset=iso-8859-1")).is_err());
    assert_eq!(encode(&Value::Null, Some("text/plain")).unwrap(), None);
}

#[test]
fn a_form_is_built_and_read() {
    let fields = json!([{"key": "a", "value": "x&y z"}, {"key": "b", "value": 1}, {"key": "b", "value": 2}]);
    let (content_type, bytes) =
        encoded(json!({"$content-type": "application/x-www-form-urlencoded", "$formdata": fields}), None);
    assert_eq!(bytes, b"a=x%26y+z&b=1&b=2");
    let read = |expression| evaluate(expression, decoded(&content_type, &bytes)).map(|value| value.to_json());
    assert_eq!(read("triggerFormDataValue('a')").unwrap(), r#""x&y z""#);
    assert_eq!(read("triggerFormDataMultiValues('b')").unwrap(), r#"["1","2"]"#);
    assert!(read("triggerFormDataValue('b')").unwrap_err().contains("2 fields named 'b'"));
}

#[test]
fn a_multipart_body_is_built_and_read() {
    let file = envelope("image/png", b"\r\n--\0\xff\r\n");
    let parts = json!([
        {"headers": {"Content-Disposition": "form-data; name=\"note\""}, "body": {"n": 1}},
        {"headers": {"Content-Disposition": "form-data; name=file; filename=\"a;b é.png\""}, "body": file},
        {"headers": {"Content-Disposition": "form-data; name=blank"}},
    ]);
    let (content_type, bytes) = encoded(json!({"$content-type": "multipart/form-data", "$multipart": parts}), None);
    let read = |expression| evaluate(expression, decoded(&content_type, &bytes)).unwrap();
    assert_eq!(read("triggerMultipartBody(0).n"), Value::Integer(1));
    assert_eq!(read("triggerFormDataValue('file')"), file);
    assert_eq!(read("triggerFormDataValue('blank')"), "".into());

    let passed_on = encode(&read("triggerBody()"), Some("multipart/form-data")).unwrap().unwrap();
    assert_eq!(passed_on.content_type, content_type);
    assert!(decode(Some(&content_type), &bytes[..bytes.len() - 10]).is_err());
}

#[test]
fn a_part_header_cannot_add_another() {
    let parts = json!([{"headers": {"Content-Disposition": "form-data\r\nX: y"}, "body": "a"}]);
    assert!(encode(&(&json!({"$content-type": "multipart/form-data", "$multipart": parts})).into(), None).is_err());
}

#[test]
fn statuses_and_headers_are_spelled_as_in_dotnet() {
    assert_eq!([404, 429, 299].map(status_name), ["NotFound", "429", "299"]);
    assert_eq!(["ok", "TooManyRequests", "418", "Fine"].map(status_code), [Some(200), Some(429), Some(418), None]);
    assert_eq!(
        ["content-type", "etag", "x-ms-id"].map(header_name),
        ["Content-Type", "ETag", "x-ms-id"].map(expr::Text::from)
    );
}
