use schemas::{ComposeOptions, Dtd, ParseOptions, ReaderSettings, Schema, WriterSettings};
use serde_json::{Value, json};

use crate::support::*;

fn orders() -> Schema {
    let body = format!(
        r#"<xs:element name="Order"><xs:complexType><xs:sequence>
          <xs:element name="Due" type="xs:date" nillable="true" {OPTIONAL}/>
          <xs:element name="Note" type="xs:string" {MANY}/>
          <xs:element name="Lines" {OPTIONAL}><xs:complexType><xs:sequence>
            <xs:element name="Line" {MANY}><xs:complexType><xs:sequence>
              <xs:element name="Count" type="xs:int"/>
              <xs:element name="Price" {OPTIONAL}><xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">
                <xs:attribute name="Currency"/></xs:extension></xs:simpleContent></xs:complexType></xs:element>
            </xs:sequence></xs:complexType></xs:element>
          </xs:sequence></xs:complexType></xs:element>
          <xs:element name="Extra" {OPTIONAL}/>
        </xs:sequence><xs:attribute name="Rush" type="xs:boolean"/></xs:complexType></xs:element>
        <xs:element name="Text" type="xs:string"/>"#
    );
    compile(&[("order.xsd", &xsd(r#"targetNamespace="urn:o" elementFormDefault="qualified""#, &body))]).unwrap()
}

fn parse(xml: &str, options: &ParseOptions) -> Value {
    orders().to_json(&xml.into(), options).unwrap_or_else(|error| error.to_string().into())
}

fn compose(content: &Value) -> String {
    let writer = WriterSettings { omits_declaration: true, ..WriterSettings::default() };
    let composed = orders().from_json(content, &ComposeOptions { writer, ..ComposeOptions::default() });
    composed.map_or_else(|error| error.to_string(), |composed| composed.xml.text)
}

const ORDER: &str = r#"<Order xmlns="urn:o" Rush="true"><Note>007</Note><Lines><Line><Count>2</Count><Price Currency="EUR">1.5</Price></Line></Lines></Order>"#;

#[test]
fn the_schema_shapes_the_json_both_ways() {
    let content = json!({
        ":Attribute:Rush": true,
        "Note": ["007"],
        "Lines": [{"Count": 2, "Price": {":Attribute:Currency": "EUR", "#text": 1.5}}],
    });
    assert_eq!(parse(ORDER, &ParseOptions::default()), content);
    assert_eq!(compose(&content), ORDER);

    for content in [
        json!({"Due": null, "Lines": []}),
        json!({"Extra": {":Attribute:a": "1", "free": ["x", {"deep": "y"}]}}),
        json!({"Lines": [{"Count": 1, "Price": {"#text": "12345678901234567890.123"}}]}),
    ] {
        assert_eq!(parse(&compose(&content), &ParseOptions::default()), content);
    }
}

#[test]
fn parsing_has_settings() {
    let bare = ParseOptions { ignores_attributes: true, ..ParseOptions::default() };
    assert_eq!(parse(ORDER, &bare), json!({"Note": ["007"], "Lines": [{"Count": 2, "Price": 1.5}]}));
    let qualified = parse(ORDER, &ParseOptions { qualifies_names: true, ..ParseOptions::default() });
    assert_eq!(qualified["urn:o:Lines"][0]["urn:o:Count"], 2);
    assert_eq!(compose(&qualified), ORDER);
    let other_root = ParseOptions { root: Some("urn:o:Text".to_owned()), ..ParseOptions::default() };
    assert_eq!(
        parse(ORDER, &other_root),
        "the root is 'Order' in the namespace 'urn:o', not 'Text' in the namespace 'urn:o'"
    );
    assert!(
        parse(&ORDER.replace(">2<", ">two<"), &bare).to_string().contains("in 'Count', 'two' is not a valid xs:int")
    );
}

#[test]
fn only_entities_in_the_document_are_expanded_and_only_on_request() {
    let with = |dtd, declarations: &str| {
        let options = ParseOptions { reader: ReaderSettings { dtd, normalizes: true }, ..ParseOptions::default() };
        orders().to_json(&format!("<!DOCTYPE Text [{declarations}]><Text xmlns='urn:o'>&e;</Text>").into(), &options)
    };
    assert_eq!(with(Dtd::Parse, "<!ENTITY e 'x'>").unwrap(), "x");
    assert!(with(Dtd::Prohibit, "<!ENTITY e 'x'>").is_err());
    assert!(with(Dtd::Parse, "<!ENTITY e SYSTEM 'Cargo.toml'>").is_err());
    let doubling: String = (0..40).map(|level| format!("<!ENTITY e{level} '&e{0};&e{0};'>", level + 1)).collect();
    assert!(with(Dtd::Parse, &format!("<!ENTITY e40 'ha'>{doubling}<!ENTITY e '&e0;'>")).is_err());
}

#[test]
fn composing_orders_elements_and_drops_nothing() {
    let loose = json!({"Lines": {"Line": {"Price": 1e21, "Count": 2.0}}, "Note": "a<b", "Extra": null});
    assert_eq!(
        compose(&loose),
        r#"<Order xmlns="urn:o"><Note>a&lt;b</Note><Lines><Line><Count>2</Count><Price>1000000000000000000000</Price></Line></Lines></Order>"#
    );
    for (content, error) in [
        (
            json!({"Lines": [{"Cnt": 1}]}),
            "at /Order/Lines/Line, the schema has no place for 'Cnt'; it has room for 'Count' or 'Price'",
        ),
        (
            json!({"Due": ["2024-01-01", "2024-01-02"]}),
            "at /Order, the schema has no room for 'Due' here, or for so many",
        ),
        (json!({":Attribute:Slow": 1}), "at /Order, the schema has no attribute 'Slow'"),
        (json!({"Extra": {"a><b": 1}}), "at /Order/Extra/a><b, 'a><b' can't be written as an XML name"),
        (json!({"Note": "\u{1}"}), "at /Order/Note, XML can't hold the character U+0001"),
    ] {
        assert_eq!(compose(&content), error);
    }
}

#[test]
fn composing_has_settings_and_reports_violations() {
    let writer = WriterSettings {
        indent: Some("  ".to_owned()),
        new_line: "\n".to_owned(),
        encoding: encoding_rs::WINDOWS_1252,
        ..WriterSettings::default()
    };
    let options = ComposeOptions { root: None, dates: Some(("ddMMyyyy".to_owned(), DATES)), writer };
    let composed = orders().from_json(&json!({"Due": "31052024", "Note": "éŁ", "Lines": [{}]}), &options).unwrap();
    assert_eq!(
        composed.xml.text,
        "<?xml version=\"1.0\" encoding=\"windows-1252\"?>\n<Order xmlns=\"urn:o\">\n  <Due>2024-05-31</Due>\n  \
         <Note>é&#x141;</Note>\n  <Lines>\n    <Line />\n  </Lines>\n</Order>"
    );
    let violations: Vec<_> = composed.violations.iter().map(ToString::to_string).collect();
    assert_eq!(violations, ["at line 6, column 5, 'Line' ends where the schema expects 'Count'"]);
}

#[test]
fn a_derived_type_survives_the_round_trip() {
    let schema = schema(
        r#"<xs:element name="r" type="Base"/><xs:complexType name="Base"/>
        <xs:complexType name="More"><xs:complexContent><xs:extension base="Base">
          <xs:sequence><xs:element name="n" type="xs:int"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>"#,
    );
    let content = json!({":Attribute:xsi:type": "More", "n": 1});
    let xml = schema.from_json(&content, &ComposeOptions::default()).unwrap().xml.text;
    assert_eq!(schema.to_json(&xml.as_str().into(), &ParseOptions::default()).unwrap(), content);
}
