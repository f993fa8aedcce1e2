use schemas::Schema;

use crate::support::*;

/// Every message, or the error.
fn problems(schema: &Schema, xml: &str) -> String {
    let xml = xml.replacen("XSI", r#"xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance""#, 1);
    match schema.validate(&xml.as_str().into()) {
        Ok(violations) => violations.into_iter().map(|it| it.message).collect::<Vec<_>>().join("; "),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn check(schema: &Schema, cases: &[(&str, &str)]) {
    for (xml, expected) in cases {
        assert_eq!(problems(schema, xml), *expected, "{xml}");
    }
}

fn root(content: &str) -> String {
    format!(r#"<xs:element name="r"><xs:complexType>{content}</xs:complexType></xs:element>"#)
}

#[test]
fn content_models_say_what_was_expected() {
    let schema = schema(&format!(
        r#"{}<xs:group name="outer"><xs:sequence><xs:group ref="later" maxOccurs="2"/></xs:sequence></xs:group>
        <xs:group name="later"><xs:choice><xs:element name="c"/><xs:element name="d"/></xs:choice></xs:group>"#,
        root(
            r#"<xs:sequence><xs:element name="a"/><xs:element name="b" minOccurs="0"/><xs:group ref="outer"/></xs:sequence>"#
        )
    ));
    check(
        &schema,
        &[
            ("<r><a/><d/><c/></r>", ""),
            ("<r><a/></r>", "'r' ends where the schema expects 'b', 'c' or 'd'"),
            ("<r><b/></r>", "'r' has the element 'b' where the schema expects 'a'"),
            ("<r><a/><c/><c/><c/></r>", "'r' has the element 'c' where the schema expects nothing more"),
            ("<r>hi<a/><c/></r>", "'r' may not have the text 'hi'"),
            (
                "<r><a xmlns='u'/></r>",
                "'r' has the element 'a' in the namespace 'u' where the schema expects 'a' in no namespace",
            ),
            ("<q/>", "the root is 'q' in no namespace, but the schema has 'r' in no namespace"),
        ],
    );
    let violation = &schema.validate(&"<r>\r\n  <x/></r>".into()).unwrap()[0];
    assert_eq!((violation.line, violation.column), (2, 3));
}

#[test]
fn all_and_wildcards() {
    check(
        &schema(&root(r#"<xs:all><xs:element name="a"/><xs:element name="b"/></xs:all>"#)),
        &[("<r><b/><a/></r>", ""), ("<r><b/><b/></r>", "'r' has the element 'b' where the schema expects 'a'")],
    );
    let open = root(
        r###"<xs:sequence><xs:any processContents="lax"/></xs:sequence><xs:anyAttribute namespace="##other" processContents="skip"/>"###,
    );
    check(
        &schema(&(open + r#"<xs:element name="n" type="xs:int"/>"#)),
        &[
            ("<r xml:lang='en'><free>x</free></r>", ""),
            ("<r><free><n>x</n></free></r>", "in 'n', 'x' is not a valid xs:int"),
            ("<r a='1'><n>1</n></r>", "'r' may not have the attribute 'a'"),
        ],
    );
}

#[test]
fn values_are_checked_against_types_and_facets() {
    let restriction =
        |base: &str, facets: &str| format!(r#"<xs:restriction base="xs:{base}">{facets}</xs:restriction>"#);
    let cases: &[(String, &[&str], &[&str])] = &[
        (restriction("int", ""), &[" 7 ", "-1"], &["", "1.0", "3000000000"]),
        (restriction("boolean", ""), &["true", "0"], &["True"]),
        (
            restriction("date", r#"<xs:minInclusive value="2020-01-01"/>"#),
            &["2024-02-29"],
            &["2023-02-29", "2019-12-31"],
        ),
        (restriction("dateTime", ""), &["1999-05-31T13:20:00.000-05:00"], &["1999-05-31"]),
        (restriction("anyURI", ""), &["a b"], &[]),
        (
            restriction(
                "decimal",
                r#"<xs:totalDigits value="3"/><xs:fractionDigits value="1"/><xs:maxExclusive value="500"/>"#,
            ),
            &["0012.50", "5.", ".5"],
            &["1.25", "123.4", "500", "1e2", "."],
        ),
        (
            restriction("string", r#"<xs:pattern value="\d+"/><xs:pattern value="^[A-Z]$"/>"#),
            &["12", "Q"],
            &["1Q", " 1"],
        ),
        (restriction("string", r#"<xs:minLength value="1"/><xs:maxLength value="2"/>"#), &["éé"], &["", "abc"]),
        (restriction("token", r#"<xs:enumeration value="a b"/>"#), &[" a  b"], &["a"]),
        (restriction("int", r#"<xs:enumeration value="1"/>"#), &["+01"], &["2"]),
        (restriction("base64Binary", r#"<xs:length value="2"/>"#), &["AAA="], &["AAAA", "A"]),
        (r#"<xs:list itemType="xs:int"/>"#.to_owned(), &["1 2", ""], &["1 x"]),
        (r#"<xs:union memberTypes="xs:int xs:date"/>"#.to_owned(), &["1", "2024-01-01"], &["x"]),
    ];
    for (simple, good, bad) in cases {
        let schema = schema(&format!(r#"<xs:element name="v"><xs:simpleType>{simple}</xs:simpleType></xs:element>"#));
        for value in good.iter().chain(*bad) {
            let found = problems(&schema, &format!("<v>{value}</v>"));
            assert_eq!(found.is_empty(), good.contains(value), "{simple} on {value:?}: {found}");
        }
    }
}

#[test]
fn attributes_defaults_and_nil() {
    let content = r#"<xs:sequence><xs:element name="n" type="xs:int" default="1" nillable="true"/></xs:sequence>
        <xs:attribute name="id" type="xs:int" use="required"/><xs:attribute name="v" fixed="2"/>"#;
    check(
        &schema(&root(content)),
        &[
            ("<r id='1' v='2'><n/></r>", ""),
            ("<r XSI id='1'><n xsi:nil='true'/></r>", ""),
            ("<r XSI id='1'><n xsi:nil='true'>1</n></r>", "'n' is nil, but not empty"),
            (
                "<r v='3'><n/></r>",
                "in the attribute 'v' of 'r', '3' is not the fixed value '2'; 'r' lacks the attribute 'id'",
            ),
        ],
    );
}

#[test]
fn types_are_derived_and_elements_substituted() {
    let types = r#"
        <xs:complexType name="Base" abstract="true"><xs:choice><xs:element name="a"/><xs:element name="b"/></xs:choice></xs:complexType>
        <xs:complexType name="More"><xs:complexContent><xs:extension base="Base">
          <xs:sequence><xs:element name="c" type="Small"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>
        <xs:complexType name="Sum"><xs:simpleContent><xs:extension base="xs:int"><xs:attribute name="unit"/></xs:extension></xs:simpleContent></xs:complexType>
        <xs:complexType name="Small"><xs:simpleContent><xs:restriction base="Sum"><xs:maxInclusive value="9"/></xs:restriction></xs:simpleContent></xs:complexType>
        <xs:element name="head" type="Base"/><xs:element name="sub" type="More" substitutionGroup="head"/>"#;
    check(
        &schema(&(root(r#"<xs:sequence><xs:element ref="head"/></xs:sequence>"#) + types)),
        &[
            ("<r><sub><b/><c unit='m'>9</c></sub></r>", ""),
            ("<r XSI><head xsi:type='More'><a/><c>10</c></head></r>", "in 'c', '10' is more than 9"),
            ("<r><sub><c>1</c></sub></r>", "'sub' has the element 'c' where the schema expects 'a' or 'b'"),
            ("<r><head><a/></head></r>", "the type of 'head' is abstract, so xsi:type has to name another"),
            (
                "<r XSI><head xsi:type='Sum'/></r>",
                "the xsi:type 'Sum' is not a type that is derived from that of 'head'",
            ),
        ],
    );
}

#[test]
fn keys_and_ids_are_unique_and_can_be_referred_to() {
    let content = format!(
        r#"<xs:choice {MANY}><xs:element name="use" type="xs:int"/><xs:element name="see" type="xs:IDREF"/>
        <xs:element name="def"><xs:complexType><xs:attribute name="n" type="xs:int"/><xs:attribute name="id" type="xs:ID"/></xs:complexType></xs:element></xs:choice>"#
    );
    let constraints = r#"</xs:complexType><xs:key name="Defs"><xs:selector xpath=".//def"/><xs:field xpath="@n"/></xs:key>
        <xs:keyref name="Uses" refer="Defs"><xs:selector xpath="use"/><xs:field xpath="."/></xs:keyref></xs:element>"#;
    let open = root(&content);
    check(
        &schema(&(open.strip_suffix("</xs:complexType></xs:element>").unwrap().to_owned() + constraints)),
        &[
            ("<r><use>01</use><see>a</see><def n='1' id='a'/></r>", ""),
            ("<r><def n='1'/><def n='1'/></r>", "'1' is repeated, which 'Defs' forbids"),
            ("<r><def/></r>", "'def' must have one value for each field of 'Defs'"),
            ("<r><use>2</use></r>", "'2' is not a value of the key 'Defs', as 'Uses' needs"),
            ("<r><see>a</see></r>", "no element has the ID 'a'"),
        ],
    );
}

#[test]
fn imports_and_includes_come_from_the_caller() {
    let main = xsd(
        r#"targetNamespace="urn:a" xmlns="urn:a" xmlns:o="urn:b" elementFormDefault="qualified""#,
        &format!(
            r#"<xs:include schemaLocation="bare.xsd"/><xs:import namespace="urn:b" schemaLocation="other.xsd"/>{}"#,
            root(r#"<xs:sequence><xs:element name="n" type="Even"/><xs:element ref="o:m"/></xs:sequence>"#)
        ),
    );
    let bare = xsd(
        "",
        r#"<xs:simpleType name="Even"><xs:restriction base="Digit"><xs:pattern value="[02468]"/></xs:restriction></xs:simpleType>
        <xs:simpleType name="Digit"><xs:restriction base="xs:int"/></xs:simpleType>"#,
    );
    let other = xsd(r#"targetNamespace="urn:b""#, r#"<xs:import schemaLocation="main.xsd"/><xs:element name="m"/>"#);
    let files = [("main.xsd", &*main), ("bare.xsd", &*bare), ("other.xsd", &*other)];
    check(
        &compile(&files).unwrap(),
        &[
            ("<r xmlns='urn:a'><n>2</n><m xmlns='urn:b'/></r>", ""),
            ("<r xmlns='urn:a'><n>3</n><m xmlns='urn:b'/></r>", "in 'n', '3' doesn't match the pattern '[02468]'"),
        ],
    );
    let error = |files| compile(files).err().unwrap().to_string();
    assert!(error(&files[..1]).ends_with("the included schema 'bare.xsd' is missing"));
    assert!(error(&files[..2]).ends_with("is not declared; it may be in 'other.xsd', which is imported but missing"));
}

#[test]
fn a_schema_that_never_ends_is_refused() {
    let error = |body: &str| compile(&[("test.xsd", &xsd("", body))]).err().unwrap().to_string();
    assert!(error(r#"<xs:simpleType name="t"><xs:restriction base="t"/></xs:simpleType>"#).contains("contains itself"));
    let group = |name: usize, inner: usize| {
        format!(
            r#"<xs:group name="g{name}"><xs:sequence><xs:group ref="g{inner}"/><xs:group ref="g{inner}"/></xs:sequence></xs:group>"#
        )
    };
    let user = root(r#"<xs:group ref="g0"/>"#);
    assert!(error(&(group(0, 0) + &user)).contains("contains itself"));
    let doubling: String = (0..40).map(|level| group(level, level + 1)).collect();
    assert!(
        error(&format!(r#"{doubling}<xs:group name="g40"><xs:sequence/></xs:group>{user}"#)).contains("written out")
    );
}

#[test]
fn documents_are_limited_in_depth_and_declare_no_entities() {
    let schema = schema(&root(r#"<xs:sequence><xs:element ref="r" minOccurs="0"/></xs:sequence>"#));
    let nested = |depth: usize| problems(&schema, &("<r>".repeat(depth) + &"</r>".repeat(depth)));
    assert_eq!(nested(100), "");
    assert!(nested(10_000).contains("depth"), "{}", nested(10_000));
    assert_eq!(problems(&schema, "\n<?xml version='1.0'?><!DOCTYPE r SYSTEM 'r.dtd'><r/>"), "");
    assert!(problems(&schema, "<!DOCTYPE r [<!ENTITY e 'x'>]><r>&e;</r>").contains("can't be read as XML"));
    assert!(problems(&schema, "<r><r></r>").contains("can't be read as XML"));
}

#[test]
fn a_block_keeps_derived_types_and_substitutes_out() {
    let blocking = |of_type: &str, of_element: &str| {
        let types = format!(
            r#"<xs:complexType name="Base" block="{of_type}"/>
            <xs:complexType name="More"><xs:complexContent><xs:extension base="Base"/></xs:complexContent></xs:complexType>
            <xs:element name="head" type="Base" block="{of_element}"/><xs:element name="sub" type="More" substitutionGroup="head"/>"#
        );
        schema(&(root(r#"<xs:sequence><xs:element ref="head"/></xs:sequence>"#) + &types))
    };
    let (typed, substituted) = ("<r XSI><head xsi:type='More'/></r>", "<r><sub/></r>");
    let (no_type, no_substitute) = (
        "the schema blocks the xsi:type 'More' for 'head'",
        "'r' has the element 'sub' where the schema expects 'head'",
    );
    check(&blocking("restriction", "restriction"), &[(typed, ""), (substituted, "")]);
    check(&blocking("", "substitution"), &[(typed, ""), (substituted, no_substitute)]);
    check(&blocking("extension", ""), &[(typed, no_type), (substituted, no_substitute)]);
    check(&blocking("", "#all"), &[(typed, no_type), (substituted, no_substitute)]);
}
