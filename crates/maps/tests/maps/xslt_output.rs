use crate::support::{Files, at_root};

#[track_caller]
fn check(declarations: &str, body: &str, expected: &str) {
    let content = "<q:a xmlns:q='urn:q' xmlns='urn:d' q:k='1'><b xmlns=''>&lt;é</b><!--c--><?d e?></q:a>";
    assert_eq!(Files::of(&(at_root(body) + declarations)).text(content), expected, "{body}");
}

#[test]
fn copies_keep_their_namespaces() {
    let whole = r#"<q:a xmlns:q="urn:q" xmlns="urn:d" q:k="1"><b xmlns="">&lt;é</b><!--c--><?d e?></q:a>"#;
    check("", "<x:copy-of select='.'/>", whole);
    let identity =
        "<x:template match='@*|node()'><x:copy><x:apply-templates select='@*|node()'/></x:copy></x:template>";
    check(identity, "<x:apply-templates/>", whole);
    check(
        "",
        "<r xmlns='urn:r'><x:copy-of select='//b'/></r>",
        r#"<r xmlns="urn:r"><b xmlns="" xmlns:q="urn:q">&lt;é</b></r>"#,
    );
}

#[test]
fn names_get_the_declarations_that_they_need() {
    check(
        "",
        "<x:element name='p:{local-name(*)}'><x:attribute name='p:b' namespace='urn:other'>1</x:attribute>\
         <x:attribute name='c' namespace='urn:p'>2</x:attribute></x:element>",
        r#"<p:a xmlns:p="urn:p" xmlns:xp_0="urn:other" xp_0:b="1" p:c="2" />"#,
    );
    check(
        "<x:namespace-alias stylesheet-prefix='p' result-prefix='x'/>",
        "<p:if/>",
        r#"<x:if xmlns:x="http://www.w3.org/1999/XSL/Transform" />"#,
    );
}

#[test]
fn a_later_attribute_replaces_an_earlier() {
    check(
        "<x:attribute-set name='s' use-attribute-sets='t'><x:attribute name='b'>s</x:attribute></x:attribute-set>\
         <x:attribute-set name='t'><x:attribute name='a'>t</x:attribute><x:attribute name='b'/></x:attribute-set>",
        "<e x:use-attribute-sets='s' c='own'><x:attribute name='c'>\"&#10;</x:attribute></e>",
        r#"<e a="t" b="s" c="&quot;&#xA;" />"#,
    );
}

#[test]
fn text_stays_text_unless_the_map_says_otherwise() {
    check(
        "",
        "<a><x:value-of select='//b' disable-output-escaping='yes'/><x:value-of select='//b'/></a>",
        "<a><é&lt;é</a>",
    );
    check("", "<x:comment>a---b-</x:comment>", "<!--a- - -b- -->");
    check("", "<x:processing-instruction name='a'>?></x:processing-instruction>", "<?a ? >?>");
    check("<x:output cdata-section-elements='a'/>", "<a>]]&gt;</a>", "<a><![CDATA[]]]]><![CDATA[>]]></a>");
}

#[test]
fn an_element_that_was_given_empty_text_has_an_end_tag() {
    check("", "<a/><b><x:value-of select='none'/></b>", "<a /><b></b>");
}

#[test]
fn indenting_leaves_text_alone() {
    check(
        "<x:output indent='yes' omit-xml-declaration='yes' doctype-system='a.dtd'/>",
        "<a><b><c/></b><d>e<f><g/></f></d></a>",
        "<!DOCTYPE a SYSTEM \"a.dtd\">\n<a>\n  <b>\n    <c />\n  </b>\n  <d>e<f><g /></f></d>\n</a>",
    );
}

#[test]
fn html_and_text() {
    check(
        "<x:output indent='no'/>",
        "<html><head><script>a &lt; b</script></head><br/><p/><a href='é?a&amp;b' checked='checked'/></html>",
        "<html><head><META http-equiv=\"Content-Type\" content=\"text/html; charset=utf-8\"><script>a < b</script></head>\
         <br><p></p><a href=\"%C3%A9?a&amp;b\" checked></a></html>",
    );
    check("<x:output method='text'/>", "<a k='v'><x:copy-of select='.'/><x:text>&#13;&#10;</x:text></a>", "<é\r\n");
}

#[test]
fn what_an_encoding_lacks_is_a_reference_or_an_error() {
    let run = |output: &str| Files::of(&format!("<x:output {output}/>")).run("<a>é€</a>").map(|output| output.bytes);
    assert_eq!(run("encoding='ISO-8859-1'").unwrap(), b"<?xml version=\"1.0\" encoding=\"iso-8859-1\"?>\xe9&#x20AC;");
    assert_eq!(run("encoding='windows-1252' method='text'").unwrap(), b"\xe9\x80");
    assert!(run("encoding='us-ascii' method='text'").unwrap_err().to_string().contains("'é', which us-ascii"));
}
