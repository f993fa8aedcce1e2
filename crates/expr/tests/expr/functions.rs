//! What the shared cases leave open, and what errors say.

use expr::{Compiled, Value, content, time};
use serde_json::json;
use wdl::Template;

use crate::support::{Request, evaluate};

#[track_caller]
fn check(expression: &str, expected_json: &str) {
    assert_eq!(evaluate(expression, Value::Null).map(|value| value.to_json()).as_deref(), Ok(expected_json));
}

#[track_caller]
fn check_error(expression: &str, expected: &str) {
    let error = evaluate(expression, Value::Null).unwrap_err();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn an_error_names_the_expression_the_function_and_the_fault() {
    assert_eq!(
        evaluate("add(1, int('x'))", Value::Null).unwrap_err(),
        "The expression \"add(1, int('x'))\" failed in int(): 'x' is not an integer."
    );
    check_error("add(1, '2')", "in add(): argument 2 must be a number, not String");
    check_error("if(1, 2, 3)", "in if(): argument 1 must be a boolean, not Integer");
    check_error("substring('a')", "substring(text, start, length?) can't be called with 1 argument");
    check_error("json('{\"a\": 1}').b", "there is no property 'b'; the object has 'a'");
    check_error("item()", "only inside a Foreach");
}

#[test]
fn an_error_quotes_only_the_start_of_a_value() {
    let long = Value::from("secret ".repeat(1000));
    for function in ["int", "bool", "json", "xml", "ticks", "uriHost", "dataUriToString", "guid", "appsetting"] {
        let error = evaluate(&format!("{function}(triggerBody())"), long.clone()).unwrap_err();
        assert!(error.len() < 300, "{error}");
    }
}

#[test]
fn an_unknown_function_fails_only_where_it_is_reached() {
    check("if(true, 1, nothing())", "1");
    check_error("if(false, 1, nothing())", "there is no function 'nothing'");
}

#[test]
fn a_template_without_expressions_is_built_once() {
    let compiled = Compiled::new(&Template::parse(&json!({"a": [1, "@@x", "@2"]})).unwrap(), None);
    assert_eq!(compiled.constant().unwrap().to_json(), r#"{"a":[1,"@x",2]}"#);
    let result = compiled.evaluate(&Request(None)).unwrap();
    assert!(std::ptr::eq(result.as_object().unwrap(), compiled.constant().unwrap().as_object().unwrap()));
}

#[test]
fn a_key_with_slashes_is_a_path_when_no_such_key_exists() {
    check(r#"json('{"body": {"value": {"a/b": 1}}}')?['body/value/a/b']"#, "1");
    check(r#"json('{"a": {"b": 1}, "a/b": 2}')['a/b']"#, "2");
    check(r#"json('{"a": 1}')?['a/b']"#, "null");
}

#[test]
fn json_reads_what_json_net_reads() {
    check(
        "json('{a: ''x'', \"b\": [1, 2.0,], /* c */ \"d\": \"two\nlines\"}')",
        r#"{"a":"x","b":[1,2.0],"d":"two\nlines"}"#,
    );
    check_error("json('[1 2]')", "not valid JSON");
    check_error("json('')", "not valid JSON");
    assert!(evaluate("json(triggerBody())", "[".repeat(100_000).into()).is_err());
}

#[test]
fn numbers_lose_no_digits_silently() {
    check("int('9007199254740993.0')", "9007199254740993");
    check("json('18446744073709551615')", "18446744073709551615");
    check("createArray(decimal('7.50'))", "[7.5]");
    check("decimal('1234567890.1234567891')", "1234567890.1234567891");
    check("string(decimal(json('1234567890.1234567891')))", r#""1234567890.1234567891""#);
    check("string(add(json('18446744073709551615'), 1))", r#""18446744073709551616""#);
    check("equals(json('0.10000000000000001'), 0.1)", "true");
    check(&format!("equals(json('{0}1'), json('{0}2'))", "7".repeat(38)), "false");
    check_error("div(1.5, 0)", "the divisor is zero");
    check_error("pow(10, 400)", "not a finite number");
    check_error("int(1e19)", "not an integer");
}

#[test]
fn a_tie_rounds_away_from_zero() {
    check("formatNumber(2.5, 'N0')", r#""3""#);
    check("formatNumber(-0.125, 'F2')", r#""-0.13""#);
}

#[test]
fn several_values_are_joined_before_they_are_percent_encoded() {
    check("encodeURIComponent('flows/', 7, '/runs')", r#""flows%2F7%2Fruns""#);
}

#[test]
fn occurrences_may_overlap() {
    check("nthIndexOf('aaaa', 'AA', 2)", "1");
    check("nthIndexOf('éééé', 'ÉÉ', -2)", "1");
    check_error("nthIndexOf('a', 'a', 0)", "count from 1");
}

#[test]
fn a_date_without_a_year_is_in_the_present_one() {
    check("formatDateTime('July 4')", r#""2025-07-04T00:00:00.0000000""#);
    check("formatDateTime('9:30 PM')", r#""2025-06-15T21:30:00.0000000""#);
}

#[test]
fn a_locale_falls_back_to_its_language_and_an_unknown_language_is_refused() {
    check("formatDateTime('2024-03-09', 'MMMM', 'DE-zz')", r#""März""#);
    check_error("formatDateTime('2024-03-09', 'MMMM', 'xx-US')", "not a known locale");
}

#[test]
fn every_locale_and_zone_in_the_tables_can_be_used() {
    let names = |table: &'static str| table.lines().map(|line| line.split('\t').next().unwrap());
    for locale in names(include_str!("../../data/cultures.tsv")) {
        let text = evaluate(&format!("formatDateTime('2024-03-09', 'F', '{locale}')"), Value::Null).unwrap();
        assert!(text.to_text().contains("2024"), "{locale}: {text:?}");
    }
    assert!(names(include_str!("../../data/zones.tsv")).all(|zone| time::zone(&zone.to_lowercase()).is_some()));
    assert!(time::zone("Europe/Oslo").is_some() && time::zone("Mid-Atlantic Standard Time").is_some());
}

#[test]
fn timestamps_for_the_engine_are_in_utc() {
    let read = |text| time::parse_timestamp(text).unwrap();
    assert_eq!(time::format_timestamp(read("2024-01-31 10:00")), "2024-01-31T10:00:00.0000000Z");
    assert_eq!(time::add(read("2024-01-31T10:00:00+02:00"), 1, "month"), Ok(read("2024-02-29T08:00:00Z")));
    assert!(time::add(read("2024-01-31"), i64::MAX, "Second").is_err());
}

#[test]
fn a_result_may_not_grow_past_the_limits() {
    let megabyte = Value::from("x".repeat(1 << 20));
    let error = evaluate("replace(triggerBody(), 'x', triggerBody())", megabyte.clone()).unwrap_err();
    assert!(error.contains("longer than"), "{error}");
    let doubled = (0..80).fold(megabyte, |value, _| Value::array([value.clone(), value]));
    for expression in ["string(triggerBody())", "base64(triggerBody())", "createArray(triggerBody())"] {
        assert!(evaluate(expression, doubled.clone()).unwrap_err().contains("larger than"));
    }
    check_error(&format!("{}1{}", "array(".repeat(120), ")".repeat(120)), "nested more than");
}

#[test]
fn the_content_of_a_chunked_transfer_can_be_passed_on_but_not_multiplied() {
    let content = Value::object([("$content-type", "a/b".into()), ("$content", "AAAA".repeat(60 << 20).into())]);
    assert!(evaluate("triggerBody()", content.clone()).is_ok());
    for expression in ["createArray(triggerBody(), triggerBody())", "base64(triggerBody())", "string(triggerBody())"] {
        assert!(evaluate(expression, content.clone()).err().unwrap().contains("larger than"), "{expression}");
    }
}

#[test]
fn xml_loads_no_external_entity() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let document = format!(r#"<!DOCTYPE a [<!ENTITY e SYSTEM "file://{manifest}">]><a>&e;</a>"#);
    let result = evaluate("string(xml(triggerBody()))", document.into());
    assert!(!format!("{result:?}").contains("[package]"), "{result:?}");
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let bytes = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>";
    let text = evaluate("json(xml(triggerBody())).a", content::envelope(content::BINARY, bytes));
    assert_eq!(text, Ok("é".into()));
}

#[test]
fn data_stays_text_in_xml() {
    check(r##"xpath(xml(json('{"a": {"#cdata-section": "]]><b/>"}}')), 'count(//b)')"##, "0.0");
    check(r##"xpath(xml(json('{"a": {"#comment": "--><b/><!--"}}')), 'count(//b)')"##, "0.0");
    check_error(r##"xml(json('{"a": {"?p": "?><b/><?p"}}'))"##, "can't hold '?>'");
}

#[test]
fn a_path_that_is_nested_too_deeply_is_refused() {
    check_error(&format!("xpath(xml('<a/>'), '{}1')", "(".repeat(5000)), "nested more than");
}
