use std::collections::BTreeSet;

use app::widgets::json_tree::rows::{Content, Path, Row, rows};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const REPLY: &str =
    r#"{"statusCode":503,"headers":{"Retry-After":"5"},"body":{"price":1.50,"lines":["Bolt","Say \"hi\""]}}"#;

fn outline(json: &str, toggled: &[Path], search: &str) -> Vec<String> {
    let line = |Row { path, key, content }| {
        let value = match content {
            Content::Literal(text) | Content::Text(text) => text,
            Content::File { file, text } => format!("{} {} {text:?}", file.content_type, file.bytes.len()),
            Content::Branch { members, .. } => format!("({members})"),
        };
        format!("{}{key}={value}", " ".repeat(path.len()))
    };
    rows(json, &toggled.iter().cloned().collect(), search, 100).into_iter().map(line).collect()
}

#[test]
fn members_keep_their_order_and_spelling_and_headers_start_folded() {
    let expected =
        [" statusCode=503", " headers=(1)", " body=(2)", "  price=1.50", "  lines=(2)", "   0=Bolt", "   1=Say \"hi\""];
    assert_eq!(outline(REPLY, &[], ""), expected);
}

#[test]
fn toggling_reverses_the_default() {
    let expected = [" statusCode=503", " headers=(1)", "  Retry-After=5", " body=(2)"];
    assert_eq!(outline(REPLY, &[vec![1], vec![2]], ""), expected);
}

#[test]
fn a_search_unfolds_the_way_to_each_match() {
    assert_eq!(outline(REPLY, &[], "retry"), [" headers=(1)", "  Retry-After=5"]);
    assert_eq!(outline(REPLY, &[], "\"HI"), [" body=(2)", "  lines=(2)", "   1=Say \"hi\""]);
}

#[test]
fn an_envelope_shows_as_text_unless_it_is_binary() {
    let envelope = |content: &str| format!(r#"{{"$content-type":"a/b","$content":"{content}"}}"#);
    assert_eq!(outline(&envelope("PGEvPg=="), &[], ""), ["=a/b 4 Some(\"<a/>\")"]);
    assert_eq!(outline(&envelope("/wA="), &[], ""), ["=a/b 2 None"]);
}

#[test]
fn a_long_array_stops_at_the_limit() {
    let json = format!("[{}0]", "0,".repeat(10_000));
    assert_eq!(rows(&json, &BTreeSet::new(), "", 50).len(), 50);
}

fn envelope(content_type: &str, bytes: &[u8]) -> Value {
    json!({"$content-type": content_type, "$content": BASE64_STANDARD.encode(bytes)})
}

fn last_row(value: &Value, search: &str) -> Option<Content> {
    rows(&value.to_string(), &BTreeSet::new(), search, 100).pop().map(|row| row.content)
}

fn shown(value: &Value, search: &str) -> Option<String> {
    match last_row(value, search)? {
        Content::File { text, .. } => text,
        Content::Text(text) => Some(text),
        other => panic!("not a text: {other:?}"),
    }
}

#[test]
fn text_is_read_in_its_charset() {
    let cases: [(&str, &[u8], &str); 6] = [
        ("application/edifact; charset=ISO-8859-1", b"K\xf6ln", "Köln"),
        ("application/csv; charset=\"shift_jis\"", b"\x93\x8c\x8b\x9e", "東京"),
        ("application/octet-stream", b"\xff\xfeK\0\xf6\0", "Kö"),
        ("application/xml", b"<?xml version='1.0' encoding='latin1'?><a>\xf6</a>", "?>\n<a>ö</a>"),
        ("application/xml;charset=utf-8", "<?xml version='1.0' encoding='latin1'?><a>ö</a>".as_bytes(), "<a>ö</a>"),
        ("text/plain", b"K\xf6ln", "K\u{FFFD}ln"),
    ];
    for (content_type, bytes, expected) in cases {
        let text = shown(&envelope(content_type, bytes), "").unwrap();
        assert!(text.ends_with(expected), "{content_type}: {text}");
    }
}

#[test]
fn xml_is_indented_and_its_values_stay_as_written() {
    let xml = "<a x='1'>\n<b>&lt; &gt;</b><c></c><d> </d><!--e--><f><g><![CDATA[<h>]]></g></f></a>";
    let expected = "<a x='1'>\n  <b>&lt; &gt;</b>\n  <c></c>\n  <d> </d>\n  <!--e-->\n  <f>\n    <g><![CDATA[<h>]]></g>\n  </f>\n</a>";
    for value in [envelope("application/xml", xml.as_bytes()), json!(xml)] {
        assert_eq!(shown(&value, "").unwrap(), expected);
    }
    for not_indented in ["<a><b></a>".to_owned(), "<3 <a/><b/>".to_owned(), "<a>".repeat(2000) + &"</a>".repeat(2000)] {
        assert_eq!(shown(&json!(not_indented), "").unwrap(), not_indented);
    }
}

#[test]
fn a_search_looks_in_a_bodys_text_and_shows_the_lines_around_each_match() {
    let lines: String = (0..5000).map(|number| format!("<Sku>S-{number}</Sku>")).collect();
    let body = envelope("application/xml", format!("<Order>{lines}</Order>").as_bytes());
    let base64 = body["$content"].as_str().unwrap()[..12].to_owned();
    let excerpt = "…\n  <Sku>S-4997</Sku>\n  <Sku>S-4998</Sku>\n  <Sku>S-4999</Sku>\n</Order>";
    for value in [json!({"parts": [{"body": body}]}), body] {
        assert_eq!(shown(&value, "s-4999").unwrap(), excerpt);
        assert_eq!(last_row(&value, &base64), None);
    }
    let one_line = json!(format!("{}needle{}", "x".repeat(30_000), "y".repeat(30_000)));
    assert!(shown(&one_line, "NEEDLE").is_some_and(|text| text.contains("xneedley") && text.len() < 1000));

    let form = json!({"$content-type": "a/b", "$content": "YT1i", "$formdata": [{"key": "a", "value": "b"}]});
    assert_eq!(last_row(&form, "YT1i"), None);
}

#[test]
fn a_download_has_the_extension_of_its_content_type() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("application/xml; charset=utf-8", b"<a/>", "xml"),
        ("application/soap+xml", b"<a/>", "xml"),
        ("Application/PDF", b"%PDF\0", "pdf"),
        ("text/csv", b"a,b", "csv"),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", b"PK\0", "xlsx"),
        ("application/edi-x12", b"ISA*", "txt"),
        ("application/octet-stream", b"<a/>", "xml"),
        ("not a type", b"\0", "bin"),
    ];
    for (content_type, bytes, expected) in cases {
        let Some(Content::File { file, text }) = last_row(&envelope(content_type, bytes), "") else { panic!() };
        assert_eq!(file.extension(text.as_deref()), expected, "{content_type}");
    }
}

#[test]
fn a_text_body_downloads_in_its_charset_and_by_its_own_name() {
    let headers = json!({"content-type": "text/csv; charset=latin1", "Content-Disposition": "attachment; filename=\"May 1.csv\""});
    let Some(Content::File { file, .. }) = last_row(&json!({"headers": headers, "body": "Köln"}), "") else {
        panic!()
    };
    assert_eq!((&file.bytes[..], file.given_name().as_deref()), (&b"K\xf6ln"[..], Some("May 1.csv")));
}
