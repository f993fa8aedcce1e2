use std::sync::Arc;

use expr::content::envelope;
use expr::effort::Limit;
use expr::{Value, XmlDocument, trim_xml_cache};

use crate::support::evaluate;

fn orders(count: usize) -> String {
    format!("<orders>{}</orders>", String::from_iter((0..count).map(|id| format!("\n<order id='{id}'>é</order>"))))
}

/// Whether the next reader of this value finds its tree.
fn is_parsed(value: &Value) -> bool {
    XmlDocument::of(value).unwrap().unwrap().trees_size() > 0
}

fn count_orders(value: &Value) {
    assert!(matches!(evaluate("xpath(triggerBody(), 'count(//order)')", value.clone()), Ok(Value::Float(1.0..))));
}

/// One test, since the process has one cache.
#[test]
fn a_value_is_parsed_once_while_it_lives_and_its_tree_fits() {
    let text = orders(5000);
    let binary = envelope("application/xml", text.as_bytes());
    for body in [text.as_str().into(), binary.clone(), evaluate("json(triggerBody())", binary.clone()).unwrap()] {
        let convert = || evaluate("xml(triggerBody())", body.clone()).unwrap();
        let (Value::Object(first), Value::Object(second)) = (convert(), convert()) else { panic!("not XML") };
        assert!(Arc::ptr_eq(&first, &second));
        let last = || evaluate("xpath(xml(triggerBody()), 'string(//order[last()]/@id)')", body.clone());
        assert_eq!(last(), Ok("4999".into()));
        assert!(is_parsed(&convert()));
        assert_eq!(last(), Ok("4999".into()));
        assert_eq!(Limit::Brief.attempt(last), None, "a walk over a kept tree is still long work");
    }

    let relabelled = "setProperty(triggerBody(), '$content-type', 'text/xml;charset=iso-8859-1')";
    let first_text = format!("xpath({relabelled}, 'string(//order)')");
    assert_eq!(evaluate(&first_text, binary.clone()), Ok("Ã©".into()));

    let Value::Object(converted) = evaluate("xml(triggerBody())", text.as_str().into()).unwrap() else { panic!() };
    trim_xml_cache(64 << 20);
    assert_eq!(Arc::strong_count(&converted), 1, "the string that it was made from is gone");

    let [older, newer] = [(); 2].map(|()| envelope("application/xml", text.as_bytes()));
    trim_xml_cache(1 << 20);
    count_orders(&older);
    assert!(is_parsed(&older));
    count_orders(&newer);
    let too_large = envelope("application/xml", orders(20_000).as_bytes());
    count_orders(&too_large);
    assert_eq!([&older, &newer, &too_large].map(is_parsed), [false, true, false]);
}

#[test]
fn a_document_is_written_as_it_was_read() {
    for text in [
        r#"<?xml version="1.0" standalone="no"?><!--c--><!DOCTYPE a SYSTEM "a.dtd"[<!ATTLIST a d CDATA "x">]><a />"#,
        r#"<a b="=" xmlns:p="u" p:c="&quot;&#x9;" xmlns="v"><d></d><e /></a>"#,
        "<a>1<![CDATA[<]]><![CDATA[]]>2<b><![CDATA[]]></b><![CDATA[]]><!--c--><![CDATA[ ]]><?p d?></a>",
    ] {
        assert_eq!(evaluate("string(xml(triggerBody()))", text.into()), Ok(text.into()));
    }
}

#[test]
fn a_path_sees_cdata_as_text_and_the_defaults_of_the_doctype() {
    let text = "<!DOCTYPE a [<!ATTLIST a d CDATA 'x'>]><a>1<![CDATA[2]]> <![CDATA[3]]><b><![CDATA[]]></b></a>";
    let found = evaluate("xpath(xml(triggerBody()), '//text() | //@d')", text.into());
    assert_eq!(found, Ok(Value::array(["x".into(), "123".into()])));
}
