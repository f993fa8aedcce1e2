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
    assert_eq!(decoded("application/json", b"{'a': 1,}").to_json(), r#"{"a":1}"#);
    assert!(decode(Some("application/json"), b"{\"a\": 1").is_err());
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

#[test]
fn an_unknown_charset_is_an_error_however_it_is_written() {
    let form = Value::from(&serde_json::json!({"$content-type": "x/y", "$formdata": [{"key": "a", "value": "ü"}]}));
    for content_type in [
        "text/plain; charset=ibm850",
        "application/json;CHARSET = \"ibm850\"",
        "text/xml; action=http://a/b; note=\"x;charset=utf-8,\"; charset=ibm850;",
        "application/x-www-form-urlencoded; charset=ibm850",
    ] {
        let known = "its charset 'ibm850' is not known";
        assert_eq!(decode(Some(content_type), b"1").unwrap_err().to_string(), known);
        for body in ["ü".into(), Value::array(["ü".into()]), form.clone(), envelope("text/xml;charset=utf-8", b"<a/>")]
        {
            assert_eq!(encode(&body, Some(content_type)).unwrap_err().to_string(), known);
        }
        assert_eq!(encode(&envelope(BINARY, b"\x81"), Some(content_type)).unwrap().unwrap().bytes, b"\x81"[..]);
    }
    let declared = expr::decode_xml("text/xml", b"<?xml version='1.0' encoding='ibm850'?><a/>");
    assert!(declared.unwrap_err().to_string().contains("ibm850"));
}

#[test]
fn what_is_sent_is_in_the_charset_of_its_label() {
    let sent = |body: Value, charset| {
        encode(&body, Some(&format!("text/plain; charset={charset}")))
            .ok()
            .map(|encoded| encoded.unwrap().bytes.to_vec())
    };
    assert_eq!(sent("ü".into(), "us-ascii"), None);
    assert_eq!(sent("€".into(), "iso-8859-1"), None);
    assert_eq!(sent("€".into(), "windows-1252"), Some(vec![0x80]));
    assert_eq!(sent(envelope("text/xml;charset=utf-8", "ü".as_bytes()), "iso-8859-1"), Some(vec![0xfc]));

    let form = decode(Some("application/x-www-form-urlencoded; charset=iso-8859-1"), b"a+b=%FC").unwrap().unwrap();
    let fields = form.get("$formdata").unwrap().clone();
    assert_eq!(fields.to_json(), r#"[{"key":"a b","value":"ü"}]"#);
    let form = Value::object([("$content-type", "x/y".into()), ("$formdata", fields)]);
    assert_eq!(sent(form, "iso-8859-1"), Some(b"a+b=%FC".to_vec()));
}

#[test]
fn a_quote_in_a_comment_or_in_single_quotes_hides_no_values_from_the_footprint() {
    let footprint = |start: &str| {
        expr::content::footprint("application/json", format!("[{start}{}]", "1,".repeat(20_000)).as_bytes())
    };
    assert!(footprint("'\"',") >= footprint("") && footprint("/*\"*/") >= footprint(""));
}
