use schemas::{Dtd, ParseOptions, ReaderSettings};
use xpath::{Document, ReadOptions};

use crate::support::schema;

/// A document that a map or an expression has read.
fn read(text: &str, drops_blanks: bool) -> Document {
    let document = Document::from(text);
    document.tree(ReadOptions { drops_blanks, ..ReadOptions::default() }).unwrap();
    document
}

#[test]
fn a_schema_uses_the_tree_that_another_reader_left() {
    let schema = schema(r#"<xs:element name="r"/>"#);
    for document in [read("<r>\n<a/></r>", false), read("<r><a/></r>", true)] {
        let size = document.trees_size();
        assert_eq!(schema.validate(&document), Ok(vec![]));
        assert_eq!(document.trees_size(), size);
    }
}

#[test]
fn a_tree_that_another_reader_left_changes_none_of_a_schemas_rules() {
    let schema = schema(r#"<xs:element name="r"/>"#);
    let parse = |document: Document, dtd, normalizes| {
        let options = ParseOptions { reader: ReaderSettings { dtd, normalizes }, ..ParseOptions::default() };
        schema.to_json(&document, &options).map_err(|error| error.to_string())
    };
    assert_eq!(parse(read("<r> </r>", true), Dtd::Ignore, true).unwrap(), " ");
    assert_eq!(parse(read("<r>a\r\nb</r>", false), Dtd::Ignore, false).unwrap(), "a\r\nb");
    for (text, dtd, reason) in [
        ("<!DOCTYPE r><r/>".to_owned(), Dtd::Prohibit, "DOCTYPE"),
        ("<!DOCTYPE r [<!ENTITY e 'x'>]><r>&e;</r>".to_owned(), Dtd::Ignore, "can't be read as XML"),
        ("<r>".repeat(101) + &"</r>".repeat(101), Dtd::Parse, "depth"),
    ] {
        let error = parse(read(&text, false), dtd, true).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}
