//! Short ways to write schemas.

use schemas::{Content, DateFormats, Error, FlatFile, FlatFileOptions, Schema, SchemaFile};

pub const LINES: &str = r#"child_delimiter_type="hex" child_delimiter="0xD 0xA" child_order="postfix""#;
pub const COMMAS: &str = r#"child_delimiter_type="char" child_delimiter=",""#;
pub const POSITIONAL: &str = r#"structure="positional""#;
pub const MANY: &str = r#"minOccurs="0" maxOccurs="unbounded""#;
pub const OPTIONAL: &str = r#"minOccurs="0""#;

/// Knows one format: `ddMMyyyy`.
pub const DATES: DateFormats = DateFormats {
    read: |text, _| {
        let is_date = text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
        is_date.then(|| format!("{}-{}-{}T00:00:00", &text[4..], &text[2..4], &text[..2]))
    },
    write: |text, _| Some([text.get(8..10)?, text.get(5..7)?, text.get(..4)?].concat()),
};

pub fn xsd(attributes: &str, body: &str) -> String {
    let prefixes = r#"xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003""#;
    format!("<xs:schema {prefixes} {attributes}>{body}</xs:schema>")
}

/// Compiles the first of some named files.
pub fn compile(files: &[(&str, &str)]) -> Result<Schema, Error> {
    let files: Vec<_> =
        files.iter().map(|(name, text)| SchemaFile { name: name.to_string(), text: text.to_string() }).collect();
    Schema::compile(files[0].clone(), |_, location| Ok(files.iter().find(|file| file.name == location).cloned()))
}

pub fn schema(body: &str) -> Schema {
    compile(&[("test.xsd", &xsd("", body))]).unwrap()
}

pub fn note(kind: &str, attributes: &str) -> String {
    format!("<xs:annotation><xs:appinfo><b:{kind} {attributes}/></xs:appinfo></xs:annotation>")
}

pub fn record(name: &str, occurs: &str, info: &str, children: &[String]) -> String {
    let content = format!("<xs:complexType><xs:sequence>{}</xs:sequence></xs:complexType>", children.concat());
    format!(r#"<xs:element name="{name}" {occurs}>{}{content}</xs:element>"#, note("recordInfo", info))
}

pub fn field(name: &str, attributes: &str, info: &str) -> String {
    let kind = if attributes.contains("type=") { "" } else { r#"type="xs:string""# };
    format!(r#"<xs:element name="{name}" {kind} {attributes}>{}</xs:element>"#, note("fieldInfo", info))
}

/// Plain fields, from names with spaces between.
pub fn fields(names: &str) -> Vec<String> {
    names.split(' ').map(|name| field(name, "", "")).collect()
}

pub fn tagged(tag: &str) -> String {
    format!(r#"{COMMAS} tag_name="{tag}""#)
}

pub fn flat_xsd(info: &str, root: &str) -> String {
    xsd("", &(note("schemaInfo", &format!(r#"standard="Flat File" {info}"#)) + root))
}

pub fn try_flat(info: &str, root: &str) -> Result<FlatFile, Error> {
    FlatFile::new(&compile(&[("test.xsd", &flat_xsd(info, root))])?, DATES)
}

pub fn flat(info: &str, root: &str) -> FlatFile {
    try_flat(info, root).unwrap()
}

/// A file `F` of these records, a line each.
pub fn lines(records: &[String]) -> FlatFile {
    flat("", &record("F", "", LINES, records))
}

/// The XML, or the error.
pub fn decode(file: &FlatFile, text: &str) -> String {
    file.decode(Content::Text(text)).unwrap_or_else(|error| error.to_string())
}

/// The file, or the error.
pub fn encode(file: &FlatFile, xml: &str) -> String {
    file.encode(&xml.into(), FlatFileOptions::default()).map_or_else(|error| error.to_string(), |file| file.text)
}

#[track_caller]
pub fn round_trip(file: &FlatFile, text: &str, xml: &str) {
    assert_eq!(decode(file, text), xml);
    assert_eq!(encode(file, xml), text);
}
