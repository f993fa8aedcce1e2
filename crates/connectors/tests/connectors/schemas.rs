use std::sync::Arc;

use engine::{Artifact, ArtifactKind};
use expr::{Value, content};
use serde_json::{Value as Json, json};

use crate::support::{Case, message, outputs};

const PEOPLE: &str = r#"<?xml version="1.0" encoding="utf-16"?>
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003">
  <xs:include schemaLocation="..\Common\Person%20Row.xsd"/>
  <xs:annotation><xs:appinfo><b:schemaInfo standard="Flat File" codepage="1252"/></xs:appinfo></xs:annotation>
  <xs:element name="People">
    <xs:annotation><xs:appinfo>
      <b:recordInfo child_delimiter_type="hex" child_delimiter="0xD 0xA" child_order="postfix"/>
    </xs:appinfo></xs:annotation>
    <xs:complexType><xs:sequence><xs:element ref="Person" maxOccurs="unbounded"/></xs:sequence></xs:complexType>
  </xs:element>
</xs:schema>"#;
const PERSON: &str = r#"
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003">
  <xs:element name="Person">
    <xs:annotation><xs:appinfo><b:recordInfo child_delimiter=";"/></xs:appinfo></xs:annotation>
    <xs:complexType><xs:sequence>
      <xs:element name="Name" type="xs:string"/>
      <xs:element name="Seen" type="xs:dateTime">
        <xs:annotation><xs:appinfo><b:fieldInfo datetime_format="d.M.yyyy HHmm"/></xs:appinfo></xs:annotation>
      </xs:element>
    </xs:sequence></xs:complexType>
  </xs:element>
</xs:schema>"#;
const FILE: &[u8] = b"Jos\xe9;1.5.2024 0930\r\n";
const XML: &str = "<People><Person><Name>José</Name><Seen>2024-05-01T09:30:00</Seen></Person></People>";

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn case(type_name: &str, content: impl Into<Json>) -> Case {
    let schemas = [
        Artifact::new(ArtifactKind::Schema, "In/People.xsd", utf_16(PEOPLE)),
        Artifact::new(ArtifactKind::Schema, "Common/Person Row.xsd", PERSON),
    ];
    Case::new(type_name, json!({"content": content.into(), "schema": {"name": "In/People.xsd"}}))
        .with(|call| call.artifacts = Arc::new(schemas.into_iter().collect()))
}

fn binary(content_type: &str, bytes: &[u8]) -> Json {
    Json::from(&content::envelope(content_type, bytes))
}

fn bytes(envelope: &Json) -> Vec<u8> {
    content::bytes_of(&Value::from(envelope)).unwrap().into_owned()
}

#[tokio::test]
async fn a_flat_file_keeps_its_code_page_and_date_format() {
    for content in [binary("text/csv", FILE), json!("José;1.5.2024 0930")] {
        let decoded = case("FlatFileDecoding", content).succeeds().await;
        assert_eq!(decoded["body"], binary("application/xml; charset=utf-8", XML.as_bytes()));
    }
    let encoded = case("FlatFileEncoding", XML).succeeds().await;
    assert_eq!(encoded["body"], binary("text/plain; charset=windows-1252", FILE));
}

#[tokio::test]
async fn flat_file_failures_name_their_cause() {
    assert_eq!(
        case("FlatFileDecoding", "Ann;31.2.2024 0930").fails("FlatFileDecodingFailed").await,
        "The file can't be decoded with the schema 'In/People.xsd': at line 1, column 5, expected the field 'Seen' of \
         the record 'Person' in the format 'd.M.yyyy HHmm', but found '31.2.2024 0930'."
    );
    case("FlatFileDecoding", json!({"a": 1})).fails("InvalidRequestInputs").await;
    let other = case("FlatFileDecoding", "x").input("schema", json!({"name": "Common/Person Row"}));
    assert!(other.fails("InvalidSchema").await.contains("not a flat-file schema"));
    let large = case("FlatFileDecoding", "a;\n".repeat(30_000)).app_setting("TRANSFORM_OUTPUT_LIMIT_MB", "1");
    large.fails("TransformOutputTooLarge").await;

    let partial = |mode: &str| {
        case("FlatFileEncoding", "<People><Person/></People>").input("emptyNodeGenerationMode", mode.into())
    };
    assert_eq!(bytes(&partial("HonorSchemaNodeProperty").succeeds().await["body"]), b";\r\n");
    assert!(partial("ForcedDisabled").fails("FlatFileEncodingFailed").await.contains("expected the field 'Name'"));
    assert!(partial("Off").fails("InvalidRequestInputs").await.contains("ForcedDisabled, HonorSchemaNodeProperty"));
}

#[tokio::test]
async fn validation_lists_what_is_wrong() {
    case("XmlValidation", binary(content::BINARY, &utf_16(XML))).succeeds().await;
    let reply = case("XmlValidation", "<People><Person/>\n<Person/></People>").done().await;
    assert_eq!(
        message(&reply, "XmlValidationFailed"),
        "The XML is not valid by the schema 'In/People.xsd': at line 1, column 9, 'Person' ends where the schema \
         expects 'Name'. The action's outputs list more."
    );
    assert_eq!(outputs(&reply)["body"]["validationEvents"][1]["exception"]["lineNumber"], 2);
    assert!(case("XmlValidation", "<People>").fails("XmlValidationFailed").await.contains("can't be read as XML"));
}

#[tokio::test]
async fn xml_is_parsed_and_composed() {
    let people = json!({"Person": [{"Name": "José", "Seen": "2024-05-01T09:30:00"}]});
    assert_eq!(case("XmlParse", XML).succeeds().await["body"], json!({"json": people}));
    let with_dtd = case("XmlParse", format!("<!DOCTYPE People>{XML}"));
    with_dtd.input("xmlReaderSettings", json!({"dtdProcessing": "Prohibit"})).fails("XmlParseFailed").await;

    let composed =
        case("XmlCompose", people).input("xmlWriterSettings", json!({"encoding": "utf-16"})).succeeds().await;
    assert_eq!(bytes(&composed["body"]["xml"]), utf_16(&format!(r#"<?xml version="1.0" encoding="utf-16"?>{XML}"#)));
    assert_eq!(composed["body"]["validationEvents"], json!([]));

    let composed = case("XmlCompose", json!({"Seen": "01/05/24"}))
        .input("rootNodeQualifiedName", json!("Person"))
        .input("dateTimeFormat", json!("dd/MM/yy"))
        .input("xmlWriterSettings", json!({"omitXmlDeclaration": "True", "indent": true}))
        .succeeds()
        .await;
    assert_eq!(bytes(&composed["body"]["xml"]), b"<Person>\r\n  <Seen>2024-05-01T00:00:00</Seen>\r\n</Person>");
    assert_eq!(composed["body"]["validationEvents"][0]["severity"], "Error");
}

#[tokio::test]
async fn a_long_number_is_composed_with_all_its_digits() {
    let content = expr::Value::parse(r#"{"Person": {"Name": 0.1234567890123456789}}"#).unwrap();
    let inputs = expr::Value::object([("content", content), ("schema", (&json!({"name": "In/People.xsd"})).into())]);
    let composed = case("XmlCompose", Json::Null).with(|call| call.inputs = inputs).succeeds().await;
    assert!(String::from_utf8(bytes(&composed["body"]["xml"])).unwrap().contains("<Name>0.1234567890123456789</Name>"));
}
