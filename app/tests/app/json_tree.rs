use std::collections::BTreeSet;

use app::widgets::json_tree::rows::{Content, Path, Row, rows};

const REPLY: &str =
    r#"{"statusCode":503,"headers":{"Retry-After":"5"},"body":{"price":1.50,"lines":["Bolt","Say \"hi\""]}}"#;

fn outline(json: &str, toggled: &[Path], search: &str) -> Vec<String> {
    let line = |Row { path, key, content }| {
        let value = match content {
            Content::Literal(text) | Content::Text(text) => text,
            Content::File { content_type, bytes, text } => format!("{content_type} {} {text:?}", bytes.len()),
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
