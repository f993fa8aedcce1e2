use std::sync::Arc;
use std::time::Duration;

use engine::{Artifact, ArtifactKind, Artifacts};
use expr::Value;
use expr::content::{self, Envelope};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use crate::support::Case;

fn with_maps(case: Case, maps: &[(&str, &[u8])]) -> Case {
    let artifacts = maps.iter().map(|(name, bytes)| Artifact::new(ArtifactKind::Map, *name, bytes.to_vec()));
    case.with(|call| call.artifacts = Arc::new(Artifacts::from_iter(artifacts)))
}

fn stylesheet(declarations: &str) -> Vec<u8> {
    let start = "<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>";
    format!("{start}{declarations}</xsl:stylesheet>").into_bytes()
}

fn xslt(declarations: &str) -> Case {
    let case = Case::new("Xslt", json!({"content": "<a>é</a>", "map": {"source": "LogicApp", "name": "Map.xslt"}}));
    with_maps(case, &[("Map.xslt", &stylesheet(declarations))])
}

fn liquid(kind: &str, template: &str, content: Json) -> Case {
    let case = Case::new("Liquid", json!({"content": content, "map": {"name": "map.liquid"}}));
    with_maps(case, &[("map.liquid", template.as_bytes())]).with(|call| {
        Arc::make_mut(&mut call.settings).entry =
            wdl::catalogue::ACTIONS.iter().find(|entry| entry.name().eq_ignore_ascii_case(kind))
    })
}

fn binary(content_type: &str, bytes: &[u8]) -> Json {
    Json::from(&content::envelope(content_type, bytes))
}

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

async fn written(case: &Case) -> (String, Vec<u8>) {
    let body = Value::from(&case.succeeds().await["body"]);
    let envelope = Envelope::of(&body).unwrap();
    (envelope.content_type.to_owned(), envelope.bytes().unwrap())
}

#[tokio::test]
async fn xslt_reads_content_and_maps_as_they_were_saved() {
    let text =
        stylesheet("<xsl:output method='text'/><xsl:template match='/'>ü<xsl:value-of select='.'/></xsl:template>");
    let case = with_maps(xslt(""), &[("Map.xslt", &utf_16(str::from_utf8(&text).unwrap()))]);
    for content in [
        json!("\u{feff}\r\n<?xml version='1.0' encoding='utf-16'?><a>é</a>"),
        binary("application/octet-stream", &utf_16("<a>é</a>")),
        binary("application/xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>"),
    ] {
        let output = written(&case.clone().input("content", content)).await;
        assert_eq!(output, ("text/plain;charset=utf-8".into(), "üé".into()));
    }
}

#[tokio::test]
async fn xslt_takes_parameters_and_options() {
    let case = xslt(
        "<xsl:param name='a'/><xsl:param name='b' select='2'/><xsl:param name='c'/>\
         <xsl:template match='/'><xsl:value-of select='concat($a, $b, $c)'/></xsl:template>",
    );
    let case = case.input("xsltParameters", json!({"a": "'<", "b": null, "c": true, "unused": 1}));
    let xml = r#"<?xml version="1.0" encoding="utf-8"?>'&lt;2true"#;
    assert_eq!(written(&case).await, ("application/xml;charset=utf-8".into(), xml.into()));
    let text = case.input("transformOptions", json!("ApplyXsltOutputAttributes, GenerateTextOutput"));
    assert_eq!(written(&text).await, ("text/plain;charset=utf-8".into(), "'<2true".into()));

    let wide = xslt("<xsl:output method='text' encoding='UTF-16'/>");
    assert_eq!(written(&wide).await.1, utf_16("é"));
    assert_eq!(written(&wide.input("transformOptions", json!("DisableByteOrderMark"))).await.1, utf_16("é")[2..]);
}

#[tokio::test]
async fn a_map_is_named_in_either_form_and_follows_what_it_includes() {
    let main = stylesheet("<xsl:output method='text'/><xsl:include href='lib/part.xslt'/>");
    let case = Case::new("Xslt", json!({"content": "<a/>", "integrationAccount": {"map": {"name": "order"}}}));
    for word in ["one", "two"] {
        let part = stylesheet(&format!("<xsl:template match='/'>{word}</xsl:template>"));
        let case = with_maps(case.clone(), &[("Order.xslt", &main), ("lib/part.xslt", &part)]);
        assert_eq!(written(&case).await.1, word.as_bytes());
    }
    assert_eq!(case.fails("MapNotFound").await, "There is no map 'order' in Artifacts/Maps.");
}

#[tokio::test]
async fn each_kind_of_failure_has_its_code() {
    let stop = "<xsl:template match='a'><xsl:message terminate='yes'>No <xsl:value-of select='.'/></xsl:message></xsl:template>";
    for (case, code, reason) in [
        (xslt("").input("map", json!({"name": ""})), "InvalidRequestInputs", "'map.name'"),
        (xslt("").input("content", json!({"a": 1})), "InvalidRequestInputs", "must be XML"),
        (xslt("").input("content", json!("<a>")), "InvalidRequestContent", "not valid XML"),
        (xslt("\n<xsl:template/>"), "InvalidMap", "(Map.xslt, line 2)"),
        (xslt("<xsl:function name='f'/>"), "MapNotSupported", "XSLT 2.0 or 3.0"),
        (xslt(stop), "MapFailed", "'No é'"),
        (liquid("JsonToText", "{% if a %}", json!({})), "InvalidMap", "'endif'"),
        (liquid("JsonToJson", "{\n\"a\": {{content}}}", json!("b")), "MapFailed", "not valid JSON"),
        (liquid("JsonToJson", "1", json!("{\"a\":")), "InvalidRequestContent", "not valid JSON"),
    ] {
        let message = case.fails(code).await;
        assert!(message.contains(reason), "{message}");
    }
}

#[tokio::test]
async fn liquid_has_four_kinds() {
    let (object, xml) = (json!({"order": {"id": 7}}), json!("<order><id>7</id></order>"));
    let file = binary("application/octet-stream", &utf_16(&object.to_string()));
    let template = "\u{feff}{'id': {{content.order.id}},}";
    for (from, content) in [("Json", &object), ("json", &json!(object.to_string())), ("Json", &file), ("Xml", &xml)] {
        for (to, expected) in [("Json", json!({"id": 7})), ("Text", json!("{'id': 7,}"))] {
            let outputs = liquid(&format!("{from}To{to}"), template, content.clone()).succeeds().await;
            assert_eq!(outputs, json!({"body": expected}));
        }
    }
}

#[tokio::test]
async fn liquid_has_dotnet_formats_and_azures_null() {
    let content = json!({"at": "2024-02-29T13:05:00Z", "price": 1234.5, "none": null});
    let template = "{{content.at | Date: 'd MMM yyyy, HH:mm'}}|{{'soon' | Date: 'yyyy'}}|{{'now' | Date: 'yyyy' | Size}}|\
                    {{content.price | Currency}}|{% if content.none == '' %}blank{% endif %}";
    let outputs = liquid("JsonToText", template, content).succeeds().await;
    assert_eq!(outputs["body"], "29 Feb 2024, 13:05|soon|4|$1,234.50|blank");
}

#[tokio::test]
async fn liquid_checks_its_output_against_a_schema() {
    let case = liquid("JsonToJson", "[{{content}}]", json!(1));
    case.clone().input("transformedContentSchema", json!({"items": {"type": "integer"}})).succeeds().await;
    let wrong = case.input("transformedContentSchema", json!({"items": {"type": "string"}}));
    assert!(wrong.fails("ValidationFailed").await.contains("at /0"));
}

/// Each would take years, doing `step` all the while.
fn endless(step: &str) -> [Case; 2] {
    let call = "<xsl:call-template name='t'><xsl:with-param name='n' select='$n + 1'/></xsl:call-template>";
    let halves = format!(
        "<xsl:template name='t' match='/'><xsl:param name='n' select='0'/><xsl:if test='$n != 60'>{step}{call}{call}</xsl:if></xsl:template>"
    );
    let loops = ["{% for i in (1..999) %}".repeat(6), step.into(), "{% endfor %}".repeat(6)].concat();
    [xslt(&halves), liquid("JsonToText", &loops, json!({}))]
}

#[tokio::test]
async fn the_limits_are_named() {
    for case in endless("") {
        let message = case.app_setting("TRANSFORM_TIME_LIMIT_SECONDS", "1").fails("TransformTimedOut").await;
        assert!(message.contains("1 s (app setting TRANSFORM_TIME_LIMIT_SECONDS)"), "{message}");
    }
    for case in endless(&"x".repeat(1000)) {
        let message = case.app_setting("TRANSFORM_OUTPUT_LIMIT_MB", "1").fails("TransformOutputTooLarge").await;
        assert!(message.contains("1 MB (app setting TRANSFORM_OUTPUT_LIMIT_MB)"), "{message}");
    }
}

#[tokio::test]
async fn an_abandoned_transform_gives_up_its_place() {
    let places = std::thread::available_parallelism().unwrap().get() * 2;
    for case in endless("") {
        for _ in 0..=places {
            assert!(timeout(Duration::from_millis(20), case.outcome()).await.is_err());
        }
        let next = case.input("map", json!({"name": "absent"}));
        timeout(Duration::from_secs(50), next.fails("MapNotFound")).await.expect("a free place");
    }
}

/// These results were computed by .NET 10.
#[tokio::test]
async fn xslt_has_the_functions_of_dotnet() {
    let case = |call: &str| {
        let start = "<xsl:template match='/*' xmlns:ms='urn:schemas-microsoft-com:xslt'>";
        xslt(&format!("<xsl:output method='text'/>{start}<xsl:value-of select=\"{call}\"/></xsl:template>"))
            .input("content", json!("<a xmlns='urn:d' xmlns:q='urn:q'/>"))
    };
    for (call, expected) in [
        ("ms:format-date('2027-01-02','yyyyMMdd')", "20270102"),
        ("ms:format-date('2027-01-02T23:30:00-02:00','dd MMMM yyyy HH:mm','de-DE')", "03 Januar 2027 01:30"),
        ("ms:format-date('2027-01-02T13:04:05Z')", "1/2/2027 1:04:05 PM"),
        ("ms:format-time('2027-01-02T13:04:05Z')", "1/2/2027 1:04:05 PM"),
        ("ms:format-time('2027-01-02T13:04:05.25','hh:mm:ss.fff tt')", "01:04:05.250 PM"),
        ("ms:format-time('13:04:05+01:00','HH:mm')", "12:04"),
        ("ms:format-date('2027-01','d MMM yy')", "1 Jan 27"),
        ("ms:format-date('2027','yyyy-MM-dd')", "2027-01-01"),
        ("ms:format-date('--03-04','yyyy-MM-dd')", "1904-03-04"),
        ("ms:format-date('01/02/2027','yyyy')", ""),
        ("ms:format-date('2027-02-30','yyyy')", ""),
        ("ms:format-date(' 2027-01-02 ','yyyy')", "2027"),
        ("ms:format-date('2027-01-02T13:04','yyyy')", ""),
        ("ms:format-date('2027-01-02T13:04:05Z','yyyyK')", "2027Z"),
        ("ms:format-date('2027-01-02','D','en-GB')", "Saturday, 2 January 2027"),
        ("ms:format-date('','yyyy')", ""),
        ("ms:utc('2027-01-02T23:30:00.1239-02:00')", "2027-01-03T01:30:00.123"),
        ("ms:utc('2027-01-02')", "2027-01-02T00:00:00.000"),
        ("ms:utc('2027-01-02+02:00')", "2027-01-01T00:00:00.000"),
        ("ms:utc('2027-01-02-02:00')", "2027-01-02T00:00:00.000"),
        ("ms:utc('13:04:05Z')", "----------T13:04:05.000"),
        ("ms:utc('2027-03')", "2027-03---T00:00:00.000"),
        ("ms:utc('2027')", "2027------T00:00:00.000"),
        ("ms:utc('--03-04')", "-----03-04T00:00:00.000"),
        ("ms:utc('---04')", "--------04T00:00:00.000"),
        ("ms:utc('--03')", "-----03---T00:00:00.000"),
        ("ms:utc('2027-01-02T24:00:00')", ""),
        ("ms:utc('no')", ""),
        ("ms:number('1.5e3')", "1500"),
        ("ms:number(' -INF ')", "-Infinity"),
        ("ms:number('+2')", "2"),
        ("ms:number('inf')", "NaN"),
        ("ms:number('1,5')", "NaN"),
        ("ms:number(true())", "1"),
        ("ms:string-compare('a','B')", "-1"),
        ("ms:string-compare('a','A')", "-1"),
        ("ms:string-compare('a','A','en-US','u')", "1"),
        ("ms:string-compare('a','A','','i')", "0"),
        ("ms:string-compare('ä','z','sv-SE')", "1"),
        ("ms:local-name('q:b')", "b"),
        ("ms:local-name('b')", "b"),
        ("ms:local-name('a b')", ""),
        ("ms:namespace-uri('q:b')", "urn:q"),
        ("ms:namespace-uri('b')", "urn:d"),
        ("ms:namespace-uri('xml:b')", "http://www.w3.org/XML/1998/namespace"),
        ("ms:namespace-uri('z:b')", ""),
    ] {
        assert_eq!(String::from_utf8(written(&case(call)).await.1).unwrap(), expected, "{call}");
    }
    assert!(
        case("ms:format-date('2027', 'd', 'xx-YY')").fails("MapFailed").await.contains("'xx-YY' is not a known locale")
    );
    assert!(case("ms:type-local-name()").fails("MapNotSupported").await.contains("ms:type-local-name()"));
}

#[tokio::test]
async fn liquid_output_with_a_missing_value_is_json() {
    let case = liquid("JsonToJson", r#"{"weight": {{content.weight}}, "all": [,1]}"#, json!({"weight": null}));
    assert_eq!(case.succeeds().await["body"], json!({"weight": null, "all": [null, 1]}));
}
