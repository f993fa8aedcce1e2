use serde_json::json;
use wdl::syntax::{self, MAX_DEPTH, TokenKind};
use wdl::{Part, Template};

#[test]
fn expressions_parse_to_their_plain_form() {
    let cases = [
        (" concat (\n'it''s' ,\t+8 )", "concat('it''s', 8)"),
        ("f(NULL, True, -73, 2., .5, 2.5E2, 1e-7)", "f(null, true, -73, 2.0, 0.5, 250.0, 1e-7)"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("body('a')?.x.1.null.$é-y?[0][f()]", "body('a')?['x']['1']['null']['$é-y']?[0][f()]"),
        ("[1, []][0]", "[1, []][0]"),
    ];
    for (text, plain) in cases {
        assert_eq!(syntax::parse(text).unwrap().to_string(), plain);
    }
}

#[test]
fn an_error_points_at_its_cause() {
    let cases = [
        ("", "", "the expression ends"),
        ("f('a',)", ")", "expected a value"),
        ("f('é' 'b')", "'b'", "expected ',' or ')'"),
        ("f('a)", "'a)", "no closing quote"),
        ("f(\"a\")", "\"a\"", "single quotes"),
        ("toLower", "toLower", "expected '('"),
        ("f() + 3", "+", "the end of the expression"),
        ("'a'.b", ".", "the end of the expression"),
        ("f()?x", "x", "after '?'"),
        ("f().[0]", "[", "a property name"),
        ("f()[0", "", "expected ']'"),
        ("3e", "3e", "not a number"),
        ("1e999", "1e999", "not a number"),
        ("9223372036854775808", "9223372036854775808", "64-bit"),
    ];
    for (text, at, words) in cases {
        let error = syntax::parse(text).unwrap_err();
        assert_eq!(&text[error.span.clone()], at, "{text}");
        assert!(error.message.contains(words), "{text}: {error}");
    }
}

#[test]
fn calls_and_chains_of_accesses_share_one_depth_limit() {
    let nested = |calls: usize, accesses: usize| {
        format!("{}g(){}{}", "f(".repeat(calls), ")".repeat(calls), ".a".repeat(accesses))
    };
    for (calls, accesses) in [(MAX_DEPTH - 1, 0), (0, MAX_DEPTH - 1), (99, MAX_DEPTH - 100)] {
        assert!(syntax::parse(&nested(calls, accesses)).is_ok());
        assert!(syntax::parse(&nested(calls, accesses + 1)).unwrap_err().message.contains("nested"));
    }
    for text in ["f(".repeat(100_000), "[".repeat(100_000), "f()[".repeat(100_000), nested(0, 100_000)] {
        assert!(syntax::parse(&text).unwrap_err().message.contains("nested"));
    }
}

#[test]
fn half_typed_text_is_still_tokenized() {
    use TokenKind::{Keyword, Name, Number, Property, Punctuation, UnclosedString};
    let text = "if(true, 1.5).na 'op";
    let tokens: Vec<_> = syntax::tokenize(text).into_iter().map(|token| (token.kind, &text[token.span])).collect();
    let words: Vec<_> = tokens.into_iter().filter(|(kind, _)| !matches!(kind, Punctuation(_))).collect();
    assert_eq!(words, [(Name, "if"), (Keyword, "true"), (Number, "1.5"), (Property, "na"), (UnclosedString, "'op")]);
}

#[test]
fn expression_spans_cover_just_the_expressions() {
    let cases: [(&str, &[&str]); 6] = [
        ("@f('@{x}')", &["f('@{x}')"]),
        ("é @{f('}')} @@{no} @{ g() }", &["f('}')", " g() "]),
        ("@@{a} @{b}", &[]),
        ("a@b", &[]),
        ("@", &[]),
        ("half @{f(", &["f("]),
    ];
    for (template, expected) in cases {
        let found: Vec<_> = syntax::expression_spans(template).into_iter().map(|span| &template[span]).collect();
        assert_eq!(found, expected);
    }
}

#[test]
fn escapes_are_resolved_in_values_and_keys() {
    let template = Template::parse(&json!({"@@odata.id": ["@@x @{y}", "a @@{b}", "a@@b", "@", 1]})).unwrap();
    assert_eq!(template.constant(), Some(json!({"@odata.id": ["@x @{y}", "a @{b}", "a@@b", "@", 1]})));
}

#[test]
fn only_a_bare_expression_keeps_its_type() {
    assert!(matches!(Template::parse(&json!("@f()")), Ok(Template::Expression(source)) if source.text == "f()"));
    let Ok(Template::Interpolation(parts)) = Template::parse(&json!("x@@{ @{f()}")) else { panic!("not text") };
    assert!(matches!(&parts[..], [Part::Text(text), Part::Expression(_)] if text == "x@{ "));
    assert!(matches!(Template::parse(&json!("@{f()}")), Ok(Template::Interpolation(_))));
}

#[test]
fn a_template_error_says_where_it_is() {
    let error = Template::parse(&json!({"a/b": [0, "x @{'é'"]})).unwrap_err();
    assert_eq!(error.pointer, "/a~1b/1");
    assert_eq!(error.to_string(), "The expression \"'é'\" can't be read at character 4: '@{' has no closing '}'.");
}
