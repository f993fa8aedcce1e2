//! No schema and no file makes decoding or encoding panic, and what is decoded is well-formed XML.
//! An input is lines of annotations, which go into one shape of schema, and then the file.

#![no_main]

use schemas::{Content, DateFormats, FlatFile, FlatFileOptions, Schema, SchemaFile};

const NO_DATES: DateFormats = DateFormats { read: |_, _| None, write: |_, _| None };

fn note(kind: &str, attributes: &str) -> String {
    format!("<annotation><appinfo><b:{kind} {attributes}/></appinfo></annotation>")
}

fn record(name: &str, occurs: &str, info: &str, children: &str) -> String {
    let content = format!("<complexType><sequence>{children}</sequence></complexType>");
    format!("<element name='{name}' {occurs}>{}{content}</element>", note("recordInfo", info))
}

fn field(name: &str, occurs: &str, info: &str) -> String {
    format!("<element name='{name}' type='string' {occurs}>{}</element>", note("fieldInfo", info))
}

fn layout([whole, file, head, line, part, fixed, free, occurs]: [&str; 8]) -> Option<FlatFile> {
    let head = record("Head", "minOccurs='0'", head, &(field("A", "", fixed) + &field("B", "", fixed)));
    let part = record("Part", occurs, part, &(field("E", "", free) + &field("F", occurs, "")));
    let line = record("Line", "maxOccurs='unbounded'", line, &(field("C", "", free) + &field("D", "", "") + &part));
    let text = format!(
        "<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:b='http://schemas.microsoft.com/BizTalk/2003'>{}{}</schema>",
        note("schemaInfo", &format!("standard='Flat File' {whole}")),
        record("File", "", file, &(head + &line)),
    );
    let schema = Schema::compile(SchemaFile { name: "fuzz.xsd".into(), text }, |_, _| Ok(None)).ok()?;
    FlatFile::new(&schema, NO_DATES).ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut lines = bytes.splitn(9, |byte| *byte == b'\n');
    let notes = std::array::from_fn(|_| lines.next().and_then(|line| str::from_utf8(line).ok()).unwrap_or_default());
    let (Some(layout), Some(file)) = (layout(notes), lines.next()) else { return };
    if let Ok(xml) = layout.decode(Content::Bytes(file, None))
        && let Err(error) = layout.encode(&xml.into(), FlatFileOptions::default())
    {
        assert!(!error.to_string().contains("can't be read as XML"), "{error}");
    }
});
