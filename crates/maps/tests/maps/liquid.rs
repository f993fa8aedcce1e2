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
            "{{'straße' | Upcase}} {{'A' | Downcase}} {{'a' | upcase}} {{'the uK o-ring mcKay 1st a_b' | Capitalize}}",
            "STRAßE a a The UK O-Ring McKay 1st A_b",
        ),
        ("{{'b' | Append: ' | c, d' | Prepend: 1}}{{absent | Append: 'x'}}", "1b | c, d"),
        ("{{'(917)70' | Slice: 1, 3}} {{'abc' | Slice: -2}} [{{'abc' | Slice: 9}}]", "917 b []"),
        ("{{'abcdefg' | Truncate: 5}} {{'abc' | Truncate: 3}} {{'a b c' | TruncateWords: 2, '!'}}", "ab... abc a b!"),
        ("[{{' a ' | Strip}}{{' b ' | Lstrip}}{{' c ' | Rstrip}}] {{'a.b.' | Remove: '.'}}", "[ab  c] ab"),
        ("{{'<b>a</b>\r\nb' | StripHtml | NewlineToBr | StripNewlines}}", "a<br />b"),
        ("{{'<é&amp;' | Escape}}", "&lt;&#233;&amp;amp;"),
        ("{{'a b/é' | UrlEncode}} {{'a+%C3%A9' | UrlDecode}}", "a+b%2F%C3%A9 a é"),
        ("{{' ' | Default: 'a'}}{{absent | Default: 'b'}}{{0 | Default: 'c'}}", "ab0"),
        ("{{absent | Default: false}} {{absent | Default: 1 | Plus: 1}} {{'abc' | Split: '' | Size}}", "False 11 1"),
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
        ("{{2.5 | Round}} {{'1.236' | Round: 2}} {{absent | Round}} {{ -3 | Abs}}", "2 1.24 0 3"),
        ("{{3 | AtLeast: 5}} {{3 | AtMost: 5}} [{{absent | Plus: 1}}]", "5 3 []"),
    ]);
}

#[test]
fn list_filters() {
    check(&[
        ("{{content.lines | Map: 'name' | Sort | Join: ','}}", "Apple,pear,Quince"),
        ("{{content.lines | Sort: 'count' | Map: 'name' | Join}}", "Apple Quince pear"),
        (
            "{{content.lines | Map: 'count' | Uniq | Join: '+'}} {{content.lines[0] | Compact | Map: 'name'}}",
            "10+2 pear",
        ),
        ("{% assign a = 'a,,b' | Split: ',' %}{{a | First}}{{a | Last}} {{a | Slice: 1, 2}} {{a | Size}}", "ab b 2"),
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
        (
            "{% for o in (1..1) %}{% JSONArrayFor i in (1..2) %}{{forloop.length}}{% endJSONArrayFor %}{% endfor %}",
            "1,1",
        ),
    ]);
}

#[test]
fn xml_is_read_by_local_names_in_any_case() {
    let xml = Value::from_xml(
        &"<n:Order xmlns:n='urn:n'><Id k='v'>7</Id>\n<n:Line>a</n:Line><Line>b</Line></n:Order>".into(),
    )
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
    for step in ["assign a = a | Append: a", "assign a = a | Replace: '.', a", "assign l = (1..99999999999)"] {
        let template = format!(
            "{{% assign a = 'ab' %}}{{% assign l = (1..2) %}}{{% for i in (1..99) %}}{{% {step} %}}{{% endfor %}}"
        );
        assert!(matches!(render(&template, order()), Err(Error::TooLarge | Error::OutOfMemory)), "{step}");
    }
}

#[test]
fn the_filters_that_azure_lacks_change_nothing() {
    check(&[
        (
            "{{content.lines | Concat: content.lines | Uniq | Where: 'count', 2 | Reverse | Map: 'name'}}",
            "pearAppleQuince",
        ),
        (
            "{{1.5 | Ceil | Floor}} {{'<' | EscapeOnce | Base64Encode}} {{content.lines | Map: 'count' | SortNatural}}",
            "1.5 < 1022",
        ),
    ]);
}

#[test]
fn compact_uniq_and_sort_flatten() {
    let lists = Value::list([Value::list(["b".into(), Value::Bool(true)]), "b".into()]);
    let template = "{{content | Compact | Size}} {{content | Uniq}} {{content | Sort | Join}}";
    assert_eq!(render(template, lists).unwrap(), "3 bTrue b b True");
}

/// These results were computed by .NET 10. None is an error.
#[test]
fn regular_expressions_are_those_of_dotnet() {
    let mut wrong = Vec::new();
    for (text, pattern, replacement, expected) in [
        ("a<b>", r"\<|\>", "_", Some("a_b_")),
        ("ab", "(?<x>a)(b)", "$1|$2|${x}|$+", Some("b|a|a|a")),
        ("abc", "b", "[$`|$'|$_]", Some("a[a|c|abc]c")),
        ("a\u{a}", "a$", "x", Some("x\u{a}")),
        ("a\u{a}", r"a\Z", "x", Some("x\u{a}")),
        ("a\u{a}", r"a\z", "x", Some("a\u{a}")),
        ("a\u{a}b\u{a}", "(?m)$", "x", Some("ax\u{a}bx\u{a}x")),
        ("abcde", "[a-e-[bd]]", "x", Some("xbxdx")),
        ("a[&~]", "[[&&~~]", "x", Some("axxx]")),
        ("a]b", "[]a]", "x", Some("xxb")),
        ("a-z1", r"[\d-z]", "x", Some("axxx")),
        ("a:b", "[[:alpha:]]", "x", Some("a:b")),
        ("a{b}", "{b}", "x", Some("ax")),
        ("a{,2}", "a{,2}", "x", Some("x")),
        ("aaa", "a{2}", "x", Some("xa")),
        ("a b", r"\ ", "x", Some("axb")),
        (r#"a"'/#@%é€"#, r#"\"|\'|\/|\#|\@|\%|\€"#, "x", Some("axxxxxxéx")),
        ("ab", r"\h", "x", None),
        ("ab", r"\q", "x", None),
        ("aa b", r"(?'n'a)\k'n'", "x", Some("x b")),
        ("aabb", r"(?<n>a)\k<n>(b)\1", "x", Some("x")),
        ("abb", r"(?<n>a)(b)\1", "x", Some("x")),
        ("A\u{9}B", r"\x41\011\u0042", "x", Some("x")),
        ("a\u{1}\u{1b}\u{8}", r"\cA\e[\b]", "x", Some("ax")),
        ("aé", r"\p{IsBasicLatin}", "x", Some("xé")),
        ("aé", r"\P{IsBasicLatin}", "x", Some("ax")),
        ("aÉ", r"\p{Lu}", "x", Some("ax")),
        ("ab", "(?n)(a)(?<x>b)", "$1", Some("b")),
        ("ab", "a(?#c)b", "x", Some("x")),
        ("aB", "(?i)b", "x", Some("ax")),
        ("ab", "(?x) a  b # c", "x", Some("x")),
        ("a b", "(?x)a[ ]b", "x", Some("x")),
        ("abc", "x*", "-", Some("-a-b-c-")),
        ("abc", "b*", "-", Some("-a--c-")),
        ("a1", r"(?<=[a-z]+)\d", "x", Some("ax")),
        ("ab", "(a)|(b)", "<$1$2>", Some("<a><b>")),
        ("ab", "(a)", "$10", Some("$10b")),
        ("ab", "(?<x>a)|(?<x>b)", "[${x}]", Some("[a][b]")),
        ("a.b", r"[^\w\s]", "x", Some("axb")),
        (r"a\b", r"\\", r"\\", Some(r"a\\b")),
        ("a^", "[a^]", "x", Some("xx")),
        ("a+,-", "[+--]", "x", Some("axxx")),
        ("a", "*", "x", None),
        ("ab", "(?<2>a)(b)", "$2$1", Some("ab")),
        ("a😀", r"[\uD800-\uDFFF]", "", Some("a")),
        ("a😀é", r"[^\u0000-\u007F]", "", Some("a")),
        ("ab", "(a)?(?(1)b|c)", "x", Some("x")),
        ("a\u{0}", r"\0", "x", Some("ax")),
        ("a\u{b}b\u{c}", r"\v|\f", "x", Some("axbx")),
    ] {
        let content = Value::list([text, pattern, replacement].map(Value::from));
        let replaced = render("{{content[0] | Replace: content[1], content[2]}}", content);
        wrong.extend((replaced.as_deref().ok() != expected).then(|| format!("{pattern} gave {replaced:?}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_object_is_a_collection_of_its_members() {
    let inner = |number| Value::object([("v", Value::Integer(number))]);
    let none: [(&str, Value); 0] = [];
    let content = Value::object([("m", Value::object([("l", inner(1)), ("k", inner(2))])), ("e", Value::object(none))]);
    for (template, expected) in [
        ("{{content.m | Size}} {{content.m.size}} {{content.e.size}}", "2 2 0"),
        ("{% if content.e == empty and content.m != empty %}yes{% endif %}", "yes"),
        ("{% for x in content.m %}{{x.itemName}}{{x.v}}{{x.size}};{% endfor %}", "l11;k21;"),
        ("{% for x in content.m.k %}{{x[0]}}={{x[1]}} {{x.Key}}={{x.Value}} {{x | Plus: 1}}{% endfor %}", "v=2 v=2 3"),
        ("{{content.m | Compact | Size}}", "1"),
    ] {
        assert_eq!(render(template, content.clone()).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn json_is_left_open_wherever_it_is_cut_and_never_when_it_can_close() {
    let whole = r#"{"a": "{{ content.a }} ]}", /* ] */ 'b]': [{% for b in content.b %}{"c": "\"}"},{% endfor %}]}"#;
    for end in 1..whole.len() {
        let cut = &whole[..end];
        assert!(Template::compile("m", cut).is_err() || maps::liquid::leaves_json_open(cut), "{cut}");
    }
    assert!(maps::liquid::leaves_json_open("{% if a %}[1{% else %}[2{% endif %}"));
    for sound in [
        whole,
        "{% if a %}[1{% else %}[2{% endif %}]",
        "{% if a %}[{% endif %}1{% if a %}]{% endif %}",
        "[1{% case a %}{% when 1 %}]{% when 2 %},2]{% endcase %}",
        "[[[1{% for a in (1..3) %}]{% endfor %}",
        "[{% for a in b %}]{% break %}[{% endfor %}",
        "[1{{ ']' }}",
        "{% capture end %}]{% endcapture %}[1{{ end }}",
        r#"["{{ a | Append: '"' }}]"#,
        "[1] // [",
        "{{ content }}",
    ] {
        assert!(!maps::liquid::leaves_json_open(sound), "{sound}");
    }
}
