use maps::Error;

use crate::support::{Files, at_root, stylesheet, value_of};

fn error(declarations: &str) -> Error {
    Files::of(declarations).run("<a/>").expect_err(declarations)
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (declarations, expected) in [
        (at_root("\n<a>\n<x:value-of select='a['/></a>"), "expected at its end (maps/main.xslt, line 3)"),
        (at_root("\n<x:for-each select='1'/>"), "where nodes are needed (maps/main.xslt, line 2)"),
        (at_root("<x:value-of selct='a'/>"), "has no attribute 'selct'"),
        (
            at_root("<x:if test='1'><x:variable name='v'/></x:if><x:value-of select='$v'/>"),
            "no variable or parameter $v",
        ),
        (at_root(&value_of("n:a")), "the prefix 'n' is not declared"),
        (at_root(&value_of("key('k', 1)")), "no key named 'k'"),
        (at_root("<x:call-template name='t'/>"), "no template named 't'"),
        (at_root("<x:element name='{\"a b\"}'/>"), "'a b' is not a valid XML name"),
        (at_root("<a>b<x:attribute name='c'/></a>"), "before its children"),
        (at_root("<a b='{c'/>"), "has no partner"),
        (at_root(&value_of("$v")) + "<x:variable name='v' select='$v'/>", "$v depends on itself"),
        ("<x:param name='v'/><x:variable name='v'/>".into(), "'v' is declared twice"),
        ("<x:include href='main.xslt'/>".into(), "includes or imports itself"),
        ("<x:template match='..'/>".into(), "a pattern may have only"),
    ] {
        let error = error(&declarations);
        assert!(matches!(error, Error::Map(_)) && error.to_string().contains(expected), "{declarations}: {error}");
    }
}

#[test]
fn what_needs_more_than_xslt_1_says_so() {
    for (declarations, expected) in [
        (at_root("<x:for-each-group select='a' group-by='b'/>"), "x:for-each-group, which needs XSLT 2.0 or 3.0"),
        (at_root(&value_of("upper-case(.)")), "upper-case(), which needs XSLT 2.0 or 3.0"),
        (at_root("<x:value-of select='a' separator=','/>"), "'separator' on x:value-of"),
        (at_root(&value_of("p:Look(1)")), "p:Look(), which needs a .NET extension object"),
        (at_root(&value_of("p:Trim(.)")) + "<ms:script implements-prefix='p'/>", "p:Trim(), which is a .NET script"),
    ] {
        let error = error(&declarations);
        assert!(matches!(error, Error::Unsupported(_)) && error.to_string().contains(expected), "{error}");
    }
    let later =
        Files::of("<x:import href='later.xslt'/>").and("maps/later.xslt", stylesheet("").replace("'1.0'", "'2.0'"));
    assert_eq!(later.run("<a/>").unwrap_err().to_string(), "it is written in XSLT 2.0 (maps/later.xslt, line 1)");
}

#[test]
fn nothing_outside_the_library_is_read() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for href in [file, &format!("file://{file}"), "../../Cargo.toml", "..%2F..%2FCargo.toml", "C:\\a.xml"] {
        for declarations in [format!("<x:include href='{href}'/>"), at_root(&value_of(&format!("document('{href}')")))]
        {
            assert!(error(&declarations).to_string().contains("is outside Artifacts/Maps"), "{declarations}");
        }
    }
    let entity = Files::of("").run(&format!("<!DOCTYPE a [<!ENTITY e SYSTEM '{file}'>]><a>&e;</a>"));
    assert!(matches!(entity, Err(Error::Content(_))), "{entity:?}");
}

#[test]
fn a_recursion_with_no_end_is_an_error() {
    let sets =
        "<x:attribute-set name='s' use-attribute-sets='s'/>".to_owned() + &at_root("<a x:use-attribute-sets='s'/>");
    for declarations in [at_root("<x:apply-templates select='.'/>"), sets] {
        assert!(error(&declarations).to_string().contains("nested too deeply"), "{declarations}");
    }
}

#[test]
fn a_value_that_grows_with_no_end_is_an_error() {
    for argument in [
        "select='concat($s, $s)'/>",
        "select='concat($s, \"a little more each time\")'/>",
        "><a><x:copy-of select='$s'/><x:copy-of select='$s'/></a></x:with-param>",
    ] {
        let map = format!(
            "<x:template match='/' name='t'><x:param name='s' select='1'/>\
             <x:call-template name='t'><x:with-param name='s' {argument}</x:call-template></x:template>"
        );
        assert!(matches!(error(&map), Error::TooLarge | Error::OutOfMemory), "{argument}");
    }
}
