use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use schemas::{ComposeOptions, Content, Error, FlatFileOptions, ParseOptions, stoppable};

use crate::support::{COMMAS, MANY, fields, lines, record, schema};

#[test]
fn every_operation_heeds_its_flag() {
    let (file, xsd) = (lines(&[record("R", MANY, COMMAS, &fields("A"))]), schema(r#"<xs:element name="A"/>"#));
    let operations: [&dyn Fn() -> Result<(), Error>; 5] = [
        &|| file.decode(Content::Text("1\r\n")).map(drop),
        &|| file.encode(&"<F><R><A>1</A></R></F>".into(), FlatFileOptions::default()).map(drop),
        &|| xsd.validate(&"<A/>".into()).map(drop),
        &|| xsd.to_json(&"<A/>".into(), &ParseOptions::default()).map(drop),
        &|| xsd.from_json(&"text".into(), &ComposeOptions::default()).map(drop),
    ];
    for operation in operations {
        let stopped = stoppable(Arc::new(AtomicBool::new(true)), operation).unwrap_err();
        assert!(stopped.to_string().ends_with("it was stopped"), "{stopped}");
        assert_eq!(operation(), Ok(()));
    }
}
