//! Seeded properties: no argument or text makes evaluation panic, and what is written can be read back.

use expr::{Value, content};
use fastrand::Rng;
use serde_json::json;

use crate::support::evaluate;

const DATE_FORMAT: &str = "y yyyy M MMM MMMM d ddd dddd h H m s f FFFFFFF t tt K z zzz g / : . ' \" \\ % T Z é 😀";
const DATE: &str = "0 1 12 31 99 2024 9999 99999999999 - / . : , T Z + PM GMT Jul Tuesday 年 é \u{a0}";
const NUMBER_FORMAT: &str = "0 # . , % ‰ ; E E+0 e-00 ' \" \\ C D N G X P 9 99 é";
const NUMBER: &str = "0 1 9 99999999999999999999 . , - + e E \u{a0} é";
const XML: &str =
    "<a> </a> <b/> <b xmlns='u' xmlns:p='v' p:c='=' /> > é &amp; &#x0; <![CDATA[ ]]> <!-- --> <?p ?> _x0020_ _";
const PATH: &str = "/ // . .. @ * a i ( ) [ ] 1 0 - | = < div and , ' :: text() last() substring( sum( ancestor:: \
                    preceding:: namespace:: following-sibling:: preceding-sibling:: é";

/// A few of the fragments, which spaces separate, in any order.
fn text(rng: &mut Rng, fragments: &str) -> Value {
    let fragments: Vec<&str> = fragments.split(' ').chain([" "]).collect();
    (0..rng.usize(..9)).map(|_| fragments[rng.usize(..fragments.len())]).collect::<String>().into()
}

fn number(rng: &mut Rng) -> Value {
    match rng.u8(..4) {
        0 => rng.choice([0, 1, -1, 2, i64::MAX, i64::MIN, i32::MAX.into()]).unwrap().into(),
        1 => rng.choice([0.0, -0.0, 0.5, 9.995, 1e28, f64::MAX, f64::MIN_POSITIVE, 5e-324]).unwrap().into(),
        2 => (rng.i64(..) >> rng.u8(..64)).into(),
        _ => ((rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30))).into(),
    }
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    const WORDS: [&str; 9] = [
        "",
        "0001-01-01",
        "9999-12-31T23:59:59.9999999",
        "Month",
        "Tonga Standard Time",
        "UTC",
        "fi-FI",
        "a😀b",
        "data:,%",
    ];
    match rng.u8(..if depth == 0 { 7 } else { 9 }) {
        0 => rng.choice([Value::Null, true.into(), content::envelope("text/xml", b"<a>\xff")]).unwrap(),
        1 | 2 => number(rng),
        3..=5 => rng.choice(WORDS).unwrap().into(),
        6 => {
            let fragments = rng.choice([DATE, DATE_FORMAT, NUMBER, XML]).unwrap();
            text(rng, fragments)
        }
        7 => Value::array((0..rng.u8(..4)).map(|_| value(rng, depth - 1))),
        _ => Value::object(
            (0..rng.u8(..3))
                .map(|_| (rng.choice(["a", "A", "@b", "#text", "?xml", ""]).unwrap(), value(rng, depth - 1))),
        ),
    }
}

/// Evaluates with `$0`, `$1` and so on standing for the arguments. Any result must survive being stored.
fn call(expression: &str, arguments: Vec<Value>) -> Option<Value> {
    let expression = (0..arguments.len()).fold(expression.to_owned(), |text, index| {
        text.replace(&format!("${index}"), &format!("triggerBody()[{index}]"))
    });
    let result = evaluate(&expression, arguments.into()).ok()?;
    assert_eq!(Value::parse(&result.to_json()).unwrap(), result, "{expression}");
    Some(result)
}

#[test]
fn no_function_panics_on_any_arguments() {
    let rng = &mut Rng::with_seed(1);
    for function in wdl::catalogue::FUNCTIONS {
        for _ in 0..400 {
            let count = rng.usize(function.min_arguments..=function.max_arguments.unwrap_or(3));
            let names: Vec<String> = (0..count).map(|index| format!("${index}")).collect();
            call(&format!("{}({})", function.name, names.join(", ")), (0..count).map(|_| value(rng, 2)).collect());
        }
    }
}

#[test]
fn no_text_makes_a_parser_or_a_format_panic() {
    let rng = &mut Rng::with_seed(2);
    let cases = [
        ("formatDateTime('2024-03-09T15:04:05Z', $0, 'fi-FI')", DATE_FORMAT),
        ("parseDateTime(formatDateTime('2024-03-09', $0), 'en-US', $0)", DATE_FORMAT),
        ("formatTimeSpan('-1.02:03:04.5', $0)", DATE_FORMAT),
        ("formatTimeSpan($0, 'c')", DATE),
        ("parseDateTime($0, 'fi-FI')", DATE),
        ("ticks($0)", DATE),
        ("formatNumber($1, $0, 'hi-IN')", NUMBER_FORMAT),
        ("string(div(mul(decimal($0), $1), decimal($0)))", NUMBER),
        ("int($0)", NUMBER),
        ("json(xml(concat('<r>', $0, '</r>')))", XML),
        ("decodeXmlValue(decodeXmlName($0))", XML),
        ("xpath($2, $0)", PATH),
    ];
    let document = content::envelope("text/xml", include_bytes!("sample.xml"));
    for (expression, fragments) in cases {
        let results =
            (0..3000).filter_map(|_| call(expression, vec![text(rng, fragments), number(rng), document.clone()]));
        assert!(results.count() > 0, "no input got through {expression}");
    }
}

#[test]
fn what_is_encoded_decodes_to_the_same() {
    let rng = &mut Rng::with_seed(3);
    let round_trips = [
        "base64ToString(base64($0))",
        "decodeUriComponent(uriComponent($0))",
        "decodeXmlName(encodeXmlName($0))",
        "decodeXmlValue(encodeXmlValue($0))",
        "json(xml(setProperty(json('{}'), 'a', setProperty(json('{}'), '@b', $0)))).a['@b']",
    ];
    for _ in 0..500 {
        let original = text(rng, XML);
        for expression in round_trips {
            assert_eq!(call(expression, vec![original.clone()]).as_ref(), Some(&original), "{expression}");
        }
        let float = Value::from(f64::from_bits(rng.u64(..0x7ff << 52)));
        assert_eq!(call("float(string($0))", vec![float.clone()]), Some(float));
    }
}

#[test]
fn a_damaged_multipart_body_is_refused_or_read() {
    let rng = &mut Rng::with_seed(4);
    let body =
        json!({"$content-type": "multipart/form-data; boundary=b", "$multipart": [{"body": "x"}, {"body": [1]}, {}]});
    let whole = content::encode(&(&body).into(), None).unwrap().unwrap();
    let read = (0..3000).filter(|_| {
        let damaged: Vec<u8> = whole.bytes.iter().copied().filter(|_| rng.u8(..30) > 0).collect();
        content::decode(Some(&whole.content_type), &damaged).is_ok()
    });
    assert!((1..3000).contains(&read.count()));
}
