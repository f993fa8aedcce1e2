use serde_json::json;
use wdl::json::MAX_DEPTH;
use wdl::{Json, Position};

const FILE: &str = "\u{feff}// head\r\n{\r\n\t\"a\": 1.50, // about a\r\n\t/* b */ \"b\" : [ 1E2 , \"\\u00e9\" ],\r\n\t\"c\": {},\r\n}\r\n";

fn edited(text: &str, edit: impl FnOnce(&mut Json)) -> String {
    let original = Json::parse(text).unwrap();
    let mut json = original.clone();
    edit(&mut json);
    assert_eq!(original.to_string(), text, "a clone was changed too");
    json.to_string()
}

#[test]
fn a_file_prints_back_byte_for_byte() {
    let json = Json::parse(FILE).unwrap();
    assert_eq!(json.to_string(), FILE);
    assert_eq!(json.to_value(), json!({"a": 1.5, "b": [100.0, "é"], "c": {}}));
}

#[test]
fn an_edit_changes_only_its_own_bytes() {
    assert_eq!(edited(FILE, |json| json.set("/b/1", "x").unwrap()), FILE.replace("\\u00e9", "x"));
    assert_eq!(edited(FILE, |json| json.rename_key("/b", "d/\"").unwrap()), FILE.replace("\"b\"", r#""d/\"""#));
    assert_eq!(edited(FILE, |json| drop(json.remove("/a"))), FILE.replace("\r\n\t\"a\": 1.50, // about a", ""));
}

#[test]
fn new_values_take_the_layout_around_them() {
    let nested = FILE.replace("{}", "{\r\n\t\t\"x\": {\r\n\t\t\t\"y\": [\r\n\t\t\t\t1\r\n\t\t\t]\r\n\t\t}\r\n\t}");
    assert_eq!(edited(FILE, |json| json.set("/c/x/y", json!([1])).unwrap()), nested);
    assert_eq!(edited(&nested, |json| drop(json.remove("/c/x"))), FILE);
    assert_eq!(edited("[1, 2]", |json| json.insert("/0", json!(0)).unwrap()), "[0, 1, 2]");
    assert_eq!(
        edited(r#"{"a":1,"c":3}"#, |json| json.insert_after("/b", "a", json!([2])).unwrap()),
        r#"{"a":1,"b":[2],"c":3}"#
    );
}

#[test]
fn a_moved_value_is_indented_anew_and_keeps_its_spelling() {
    let moved = edited("{\n  \"a\": {\n    \"n\": 1.0 // one\n  },\n  \"b\": {}\n}", |json| {
        let value = json.remove("/a").unwrap();
        json.set("/b/a", value).unwrap();
    });
    assert_eq!(moved, "{\n  \"b\": {\n    \"a\": {\n      \"n\": 1.0 // one\n    }\n  }\n}");
}

#[test]
fn a_line_comment_never_swallows_what_follows() {
    assert_eq!(edited("[1, // one\n 2]", |json| drop(json.remove("/1"))), "[1 // one\n]");
    assert_eq!(edited("[1 // one\n]", |json| json.set("/-", json!(2)).unwrap()), "[1, // one\n2\n]");
}

#[test]
fn the_last_of_repeated_keys_counts_and_the_hidden_one_never_comes_back() {
    let text = r#"{"a":1,"b":2,"a":3}"#;
    let json = Json::parse(text).unwrap();
    assert_eq!(json.to_value(), json!({"a": 3, "b": 2}));
    assert_eq!(json.members().map(|(key, value)| format!("{key}{value}")).collect::<Vec<_>>(), ["b2", "a3"]);
    assert_eq!(json.position("/a"), Position { line: 1, column: 14 });
    assert_eq!(edited(text, |json| drop(json.remove("/a"))), r#"{"b":2}"#);
    assert_eq!(edited(text, |json| json.rename_key("/a", "c").unwrap()), r#"{"b":2,"c":3}"#);
}

#[test]
fn a_pointer_that_leads_nowhere_changes_nothing() {
    let unchanged = edited(FILE, |json| {
        assert!(json.set("/a/x", "no").is_err());
        assert!(json.set("/b/3", "no").is_err());
        assert!(json.rename_key("/b/0", "no").is_err());
        assert!(json.remove("/gone").is_none());
    });
    assert_eq!(unchanged, FILE);
}

#[test]
fn positions_count_characters_and_fall_back_to_the_nearest_ancestor() {
    let json = Json::parse(FILE).unwrap();
    let at = |pointer| [json.position(pointer).line, json.position(pointer).column];
    assert_eq!([at(""), at("/b"), at("/b/1"), at("/c/gone/deeper")], [[2, 1], [4, 10], [4, 24], [5, 2]]);
    assert_eq!(Json::parse(r#"["éé", 1]"#).unwrap().position("/1").column, 8);
}

#[test]
fn broken_text_is_refused_with_its_place() {
    for (text, line, column) in [("", 1, 1), ("{\n \"é\": 1 \"b\": 2}", 2, 8), ("[1e999]", 1, 2), ("{'a': 1}", 1, 2)] {
        assert_eq!(Json::parse(text).unwrap_err().position, Some(Position { line, column }), "{text}");
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Json::parse(&nested(MAX_DEPTH)).is_ok());
    assert!(Json::parse(&nested(MAX_DEPTH + 1)).unwrap_err().message.contains("nested"));
    assert!(Json::parse(&nested(100_000)).is_err());
    assert!(Json::parse(&"{\"a\":".repeat(100_000)).is_err());
}

#[test]
fn files_are_decoded_by_their_byte_order_mark() {
    let utf16: Vec<u8> = "\u{feff}\"é\"".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(wdl::decode(&utf16).unwrap(), "\"é\"");
    assert_eq!(wdl::decode("\u{feff}\"é\"".as_bytes()).unwrap(), "\"é\"");
    assert_eq!(wdl::decode(b"\"\xe9\"").unwrap_err().code, "InvalidEncoding");
}

#[test]
fn an_update_touches_only_what_differs() {
    let updated = |text: &str, wanted: serde_json::Value| edited(text, |json| json.update("", &wanted.into()).unwrap());
    assert_eq!(updated(FILE, json!({"c": {}, "b": [100, "é"], "a": 1.5})), FILE);
    assert_eq!(updated(FILE, json!({"z": 1.5, "b": [100, "é"], "c": {}})), FILE.replace("\"a\"", "\"z\""));
    assert_eq!(updated("[1.0, 2.0, 3.0]", json!([1, 7, 2, 3])), "[1.0, 7, 2.0, 3.0]");
    assert_eq!(updated("[1.0, 2.0, 3.0]", json!([2, 3])), "[2.0, 3.0]");
    assert_eq!(updated("[9007199254740993]", json!([9007199254740992_u64])), "[9007199254740992]");
    assert_eq!(updated("{\n\t\"b\": 1\n}", json!({"a": [0], "b": 1})), "{\n\t\"a\": [\n\t\t0\n\t],\n\t\"b\": 1\n}");
    assert_eq!(updated("{}\n", json!({"a": 1})), "{\n  \"a\": 1\n}\n");
}

#[test]
fn an_update_gives_the_wanted_value_whatever_the_two_are() {
    fn value(random: &mut fastrand::Rng, depth: u8) -> serde_json::Value {
        match random.u8(..if depth == 0 { 1 } else { 4 }) {
            0 => random.choice([json!(null), json!(1), json!("a"), json!(true)]).unwrap(),
            1 => (0..random.u8(..4)).map(|_| value(random, depth - 1)).collect(),
            _ => (0..random.u8(..5))
                .map(|_| (random.choice(["a", "b", "c", "/", "0"]).unwrap(), value(random, depth - 1)))
                .collect(),
        }
    }
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (old, wanted) = (value(&mut random, 3), value(&mut random, 3));
        let text = edited(&format!("{old:#}"), |json| json.update("", &(&wanted).into()).unwrap());
        assert_eq!(Json::parse(&text).unwrap().to_value(), wanted, "seed {seed}");
    }
}
