use maps::Error;
use maps::liquid::{Decimal, Formats, Template, Value};

use crate::support::limits;

/// Dates and currencies are the connector's, and are tested with it.
struct NoFormats;

impl Formats for NoFormats {
    fn now(&self) -> String {
        unreachable!()
    }

    fn date(&self, _: &str, _: &str) -> Result<Option<String>, String> {
        unreachable!()
    }

    fn currency(&self, _: Decimal, _: &str) -> Result<String, String> {
        unreachable!()
    }
}

fn order() -> Value {
    let line = |name: &str, count| Value::object([("name", name.into()), ("count", Value::Integer(count))]);
    Value::object([
        ("lines", Value::list([line("pear", 10), line("Apple", 2), line("Quince", 2)])),
        ("ship to", "Zoë".into()),
        ("price", Value::number("0.1")),
        ("none", Value::list([])),
    ])
}

fn render(template: &str, content: Value) -> Result<String, Error> {
    Template::compile("a.liquid", template)?.render(content, &NoFormats, limits())
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (template, expected) in cases {
        assert_eq!(render(template, order()).as_deref(), Ok(*expected), "{template}");
    }
}

#[test]
fn paths() {
    check(&[
        (
            "{{content.lines[1].name}} {{content['ship to']}} {{content.lines.size}} {{content.lines.last.count}}",
            "Apple Zoë 3 2",
        ),
        ("[{{content.absent.deeper}}{{content.Price}}{{content}}{{content.lines[9]}}]", "[]"),
        ("{% assign k = 'price' %}{{content[k]}} {{true}} {{1.50}} {{(1..3)}}", "0.1 true 1.5 123"),
    ]);
}

#[test]
fn text_filters() {
    check(&[
        (
            "{{'straße' | Upcase}} {{'A' | Downcase}} {{'a' | upcase}} {{'the uK o-ring USA' | Capitalize}}",
            "STRAßE a a The Uk O-Ring USA",
        ),
        ("{{'b' | Append: ' | c, d' | Prepend: 1}}{{absent | Append: 'x'}}", "1b | c, d"),
        ("{{'(917)70' | Slice: 1, 3}} {{'abc' | Slice: -2}} [{{'abc' | Slice: 9}}]", "917 b []"),
        ("{{'abcdefg' | Truncate: 5}} {{'abc' | Truncate: 3}} {{'a b c' | TruncateWords: 2, '!'}}", "ab... abc a b!"),
        ("[{{' a ' | Strip}}{{' b ' | Lstrip}}{{' c ' | Rstrip}}] {{'a.b.' | Remove: '.'}}", "[ab  c] ab"),
        ("{{'<b>a</b>\r\nb' | StripHtml | NewlineToBr | StripNewlines}}", "a<br />b"),
        ("{{'<é&amp;' | Escape}} {{'<&amp;' | EscapeOnce}}", "&lt;&#233;&amp;amp; &lt;&amp;"),
        (
            "{{'a b/é' | UrlEncode}} {{'a+%C3%A9' | UrlDecode}} {{'é' | Base64Encode}} {{'w6k=' | Base64Decode}}",
            "a+b%2F%C3%A9 a é w6k= é",
        ),
        ("{{' ' | Default: 'a'}}{{absent | Default: 'b'}}{{0 | Default: 'c'}}", "ab0"),
    ]);
}

#[test]
fn replace_takes_a_regular_expression() {
    check(&[
        (
            r"{{'a.b' | Replace: '.', '-'}} {{'a.b' | Replace: '\.', '-'}} {{'aa' | ReplaceFirst: 'a', '$0'}}",
            "--- a-b $0a",
        ),
        (
            r"{{'2024-05' | Replace: '(?<y>\d+)-(\d+)', '${y}x$$$9$&'}} {{'ab' | Replace: '(a)(?=b)', '$1x'}}",
            "2024x$$92024-05 axb",
        ),
        (r#"{{'a"b\c' | Replace: '\\', '\\' | Replace: '"', '\"'}} {{'{a}' | Replace: '{', '('}}"#, r#"a\"b\\c (a}"#),
    ]);
}

#[test]
fn number_filters() {
    check(&[
        (
            "{{content.price | Plus: 10 | Minus: 10}} {{7 | DividedBy: 2}} {{7 | DividedBy: 2.0}} {{ -7 | Modulo: 4}}",
            "0.1 3 3.5 -3",
        ),
        ("{{'4' | Plus: 1}} {{'4' | Times: 2}} {{'4' | Times: 1.0 | Plus: 1}} {{'4' | Minus: 1}}", "41 44 5 3"),
        ("{{2.5 | Round}} {{'1.236' | Round: 2}} {{1.2 | Ceil}} {{ -1.2 | Floor}} {{ -3 | Abs}}", "2 1.24 2 -2 3"),
        ("{{3 | AtLeast: 5}} {{3 | AtMost: 5}} [{{absent | Plus: 1}}]", "5 3 []"),
    ]);
}

#[test]
fn list_filters() {
    check(&[
        ("{{content.lines | Map: 'name' | Sort | Join: ','}}", "Apple,pear,Quince"),
        ("{{content.lines | Sort: 'count' | Map: 'name' | Reverse | Join}}", "pear Quince Apple"),
        ("{{content.lines | Where: 'count', 2 | Size}} {{content.lines | Map: 'count' | Uniq | Join: '+'}}", "2 10+2"),
        (
            "{% assign a = 'a,,b' | Split: ',' %}{{a | First}}{{a | Last}} {{a | Concat: a | Slice: 1, 2}} {{a | Size}}",
            "ab ba 2",
        ),
        ("{{content.lines | Map: 'absent' | Compact | Size}}", "0"),
    ]);
}

#[test]
fn conditions() {
    for (condition, expected) in [
        ("content.none", true),
        ("content.absent", false),
        ("content.none == empty and '' == blank and content.absent == nil", true),
        ("1 == '1' and '1' == 1 and 1.0 == 1 and 1 <> 2", true),
        ("10 > '9' and '10' < 9 and 'a' < 'B'", true),
        ("content.absent < 1 or content.absent >= 1", false),
        ("false and false or true", false),
        ("true or false and false", true),
        ("'a or b' contains ' or ' and (1..3) contains 2", true),
        ("'abc' startswith 'ab' and 'abc' endsWith 'bc' and content haskey 'price' and content hasvalue 'Zoë'", true),
        ("content.lines.size>=3", true),
    ] {
        let template = format!("{{% if {condition} %}}true{{% else %}}false{{% endif %}}");
        check(&[(&template, &expected.to_string())]);
    }
}

#[test]
fn tags() {
    check(&[
        ("{% unless true %}a{% elsif false %}b{% elseif true %}c{% else %}d{% endunless %}", "c"),
        (
            "{% for i in (1..4) %}{% case i %} {% when 1, 2 or 3 %}a{% when 2 %}b{% else %}c{% endcase %}{% endfor %}",
            "aabac",
        ),
        (
            "{% for i in (1..9) reversed limit: 3 offset:1 %}{{i}}{% endfor %}{% for i in (1..9) offset: continue %}{{i}}{% endfor %}",
            "43256789",
        ),
        (
            "{% for i in (1..3) %}{{forloop.index}}{{forloop.rindex0}}{% unless forloop.last %},{% endunless %}{% endfor %}",
            "12,21,30",
        ),
        (
            "{% for i in (1..9) %}{% if i == 2 %}{% continue %}{% elsif i == 4 %}{% break %}{% endif %}{% assign last = i %}{{i}}{% endfor %}{{last}}{{i}}",
            "133",
        ),
        ("{% for i in content.none %}a{% else %}none{% endfor %}", "none"),
        (
            "{% for l in content.lines %}{% cycle 'a', 'b' %}{% ifchanged %}{{l.count}}{% endifchanged %}{% endfor %}",
            "a10b2a",
        ),
        (
            "{% capture c %}a{{1}}{% endcapture %}{{c | Upcase}}{% increment n %}{% increment n %}{% decrement m %}",
            "A101-1",
        ),
        ("{% raw %}{{ {% a{% endraw %}{% comment %}{% if %}{% endcomment %}", "{{ {% a"),
        ("a\n  {%- if true -%}\r\n\n b {{- 1 -}}  c{% endif %}", "a\n\n b1c"),
        (
            "{% tablerow i in (1..3) cols: 2 %}{{i}}{% endtablerow %}",
            "<tr class=\"row1\">\n<td class=\"col1\">1</td><td class=\"col2\">2</td></tr>\n<tr class=\"row2\"><td class=\"col1\">3</td></tr>\n",
        ),
    ]);
}

#[test]
fn json_array_for_puts_commas_between_items() {
    check(&[
        ("[{% JSONArrayFor i in (1..2) %}\r\n  {{i}}\r\n{% endJSONArrayFor %}]", "[\r\n  1,\r\n\r\n  2\r\n]"),
        (
            "[{% JSONArrayFor i in (1..4) %} {% if i > 2 %}{% continue %}{% endif %}{{i}}{% endJSONArrayFor %}]",
            "[ 1, 2  ]",
        ),
    ]);
}

#[test]
fn xml_is_read_by_local_names_in_any_case() {
    let xml = Value::from_xml("<n:Order xmlns:n='urn:n'><Id k='v'>7</Id>\n<n:Line>a</n:Line><Line>b</Line></n:Order>")
        .unwrap();
    let template = "{{content.order.id}}{{content.line}} {% for it in content %}{{it}}{% endfor %} \
                    {% JSONArrayFor it in content.Order where Line %}{{it}}{% endJSONArrayFor %}";
    assert_eq!(render(template, xml).unwrap(), "7a 7ab a,b");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (template, expected) in [
        ("\n{% for a in b %}\n", "'for' has no 'endfor' (a.liquid, line 2)"),
        ("{% if a %}\n{% endfor %}", "'endfor' doesn't belong to a tag that is open (a.liquid, line 2)"),
        ("{% if a %}\n\n{% elsif a = b %}{% endif %}", "'=' is not an operator (a.liquid, line 3)"),
        ("{{ a }", "a '{{' has no '}}'"),
        ("{% for a %}{% endfor %}", "for item in collection"),
        ("{% include 'a' %}", "no other files"),
        ("\n{{ 1 | DividedBy: 0 }}", "the filter DividedBy failed: the divisor is zero (a.liquid, line 2)"),
        ("{{ 9223372036854775807 | Plus: 1 }}", "too large"),
        ("{{ content | Upcase }}", "this is an object"),
        ("{{ 'a' | Replace: '(', '' }}", "regular expression '('"),
        (&"{% if a %}".repeat(5000), "nested more than 80 deep"),
    ] {
        let error = render(template, order()).expect_err(template).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_value_that_grows_with_no_end_is_an_error() {
    for step in [
        "assign a = a | Append: a",
        "assign a = a | Replace: '.', a",
        "assign l = l | Concat: l",
        "assign l = (1..99999999999)",
    ] {
        let template = format!(
            "{{% assign a = 'ab' %}}{{% assign l = (1..2) %}}{{% for i in (1..99) %}}{{% {step} %}}{{% endfor %}}"
        );
        assert!(matches!(render(&template, order()), Err(Error::TooLarge | Error::OutOfMemory)), "{step}");
    }
}
