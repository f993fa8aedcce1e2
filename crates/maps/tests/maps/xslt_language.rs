use crate::support::{Files, at_root, stylesheet, value_of};

const ORDERS: &str = "<all xmlns:q='urn:p'><o id='1' c='Zoë' n='10'/><o id='2' c='abe' n='9'>x<b>y</b></o>\
                      <!--note--><o id='3' c='Zoë' n='?'/><q:o id='4' c='Émile' n='2'/></all>";

#[track_caller]
fn check(declarations: &str, expected: &str) {
    assert_eq!(Files::of(declarations).text(ORDERS), expected, "{declarations}");
}

#[test]
fn expressions() {
    for (expression, expected) in [
        ("concat(count(//o), count(//p:o), count(//p:*), count(//*/namespace::*))", "31112"),
        ("concat((//@id)[last()], //o[@n > 9]/@id, //o[2], name(//*[@id = 4]))", "41xyq:o"),
        ("concat(//o[3]/preceding-sibling::o[1]/@id, //o[1]/following-sibling::*[@c = 'Zoë'][1]/@id)", "23"),
        ("concat(count(//b/preceding::node()), count(//o[2]/@id/following::*), count(//b/ancestor::*))", "232"),
        (
            "concat(//@id = //@n, //@id != //@id, //@id > //@n, //none = //none, //none = false())",
            "truetruetruefalsetrue",
        ),
        (
            "concat(1 div 0, ' ', 0 div 0, ' ', -0, ' ', 1000000 * 1000000 * 1000000 * 1000, ' ', 7 mod -4)",
            "Infinity NaN 0 1000000000000000000000 3",
        ),
        (
            "concat(substring('é😀cd', 2, 2), string-length('é😀'), substring('abc', 1.5, 0 div 0), round(-2.5))",
            "😀c2-2",
        ),
        (
            "concat(function-available('ms:node-set'), function-available('p:f'), element-available('x:if'))",
            "truefalsetrue",
        ),
        ("concat(system-property('x:version'), exsl:object-type(1), ms:node-set('a')/self::text())", "1numbera"),
    ] {
        check(&at_root(&value_of(expression)), expected);
    }
}

#[test]
fn the_best_rule_of_the_mode_wins() {
    check(
        "<x:template match='/'><x:apply-templates/>|<x:apply-templates select='//@n' mode='m'/></x:template>\
         <x:template match='all/o[2]'>second(<x:apply-templates/>)</x:template>\
         <x:template match='o'>early</x:template><x:template match='o'>o</x:template>\
         <x:template match='p:*'>p</x:template><x:template match='all//b | comment()'>!</x:template>\
         <x:template match='@*' mode='m' priority='1'><x:value-of select='position()'/></x:template>\
         <x:template match='@n' mode='m'>n</x:template>",
        "osecond(x!)!op|1234",
    );
}

#[test]
fn keys_group() {
    check(
        "<x:key name='by' match='o' use='@c'/><x:key name='by' match='p:o' use='\"abe\"'/><x:template match='/'>\
         <x:for-each select='//o[generate-id() = generate-id(key(\"by\", @c)[1])]'>\
         <g c='{@c}' ids='{sum(key(\"by\", current()/@c)/@id)}'/></x:for-each></x:template>",
        r#"<g c="Zoë" ids="4" /><g c="abe" ids="6" />"#,
    );
}

#[test]
fn sorting_is_stable_and_alphabetical() {
    for (sorts, expected) in [
        ("<x:sort select='@c'/>", "2413"),
        ("<x:sort select='@c' order='descending'/>", "1342"),
        ("<x:sort select='@n' data-type='number'/>", "3421"),
        ("<x:sort select='@c'/><x:sort select='position()' data-type='{\"number\"}' order='descending'/>", "2431"),
    ] {
        check(&at_root(&format!("<x:for-each select='*/*'>{sorts}<x:value-of select='@id'/></x:for-each>")), expected);
    }
}

#[test]
fn variables_and_parameters() {
    check(
        "<x:variable name='a' select='$b + 1'/><x:param name='b' select='count(//o)'/>\
         <x:template match='/'><x:variable name='a'><i>1</i><i><x:value-of select='$a'/></i></x:variable>\
         <x:call-template name='t'><x:with-param name='p' select='exsl:node-set($a)/i[2]'/></x:call-template>\
         <x:copy-of select='$a'/></x:template>\
         <x:template name='t'><x:param name='p'/><x:param name='q' select='$p * 2'/><x:param name='none'/>\
         <x:value-of select='concat($p, $q, $a, boolean($none))'/></x:template>",
        "484false<i>1</i><i>4</i>",
    );
}

#[test]
fn recursion_goes_thousands_deep() {
    let split = "<x:template name='t' match='/'><x:param name='s' select='string()'/><x:if test='$s'>.\
                 <x:call-template name='t'><x:with-param name='s' select='substring-after($s, \",\")'/></x:call-template>\
                 </x:if></x:template>";
    assert_eq!(
        Files::of(split).text(&format!("<a>{}</a>", "a field of some length,".repeat(10_000))),
        ".".repeat(10_000)
    );
}

#[test]
fn a_long_list_is_within_the_limits() {
    let map = "<x:template match='i'><x:param name='all' select='../@*'/><x:param name='text'>a hundred bytes or so</x:param>\
               </x:template><x:template match='i[last()]'><x:number/></x:template>";
    assert_eq!(Files::of(map).text(&format!("<a>{}</a>", "<i/>".repeat(80_000))), "80000");
}

#[test]
fn imports_give_way_and_includes_do_not() {
    let base = "<x:variable name='v' select='\"base\"'/><x:template match='o' priority='9'>[<x:value-of select='$v'/>]</x:template>";
    let part =
        "<x:template match='o'>(<x:apply-imports/><x:value-of select='document(\"codes.xml\")/c'/>)</x:template>";
    let files = Files::of(
        "<x:import href='../base%20one.xslt'/><x:include href='lib\\part.xslt'/><p:own>t</p:own>\
         <x:variable name='v' select='document(\"\")/*/p:own'/>",
    );
    let files = files.and("base one.xslt", stylesheet(base)).and("maps/lib/part.xslt", stylesheet(part));
    assert_eq!(files.and("maps/lib/codes.xml", "<c>NL</c>").text("<o/>"), "([t]NL)");
}

#[test]
fn a_literal_element_can_be_the_stylesheet() {
    let text = "<a x:version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform' n='{{{count(//o)}}}'/>";
    assert_eq!(Files(vec![("a.xslt", text.into())]).text(ORDERS), r#"<a n="{3}" />"#);
}

#[test]
fn numbering() {
    let content = "<d><c><s/><s/></c><c><s/></c></d>";
    for (attributes, expected) in [
        ("", "1 2 1 "),
        ("count='none' format='(1)'", "   "),
        ("level='any' count='none' format='a'", "0 0 0 "),
        ("level='any' format='(i)'", "(i) (ii) (iii) "),
        ("level='any' from='c' format='001'", "001 002 001 "),
        ("level='multiple' count='c|s' format='A-1.'", "A-1. A-2. B-1. "),
        ("value='(count(preceding::s) + 1) * 26' format='a'", "z az bz "),
        ("value='(count(preceding::s) + 1) * 999' grouping-separator='.' grouping-size='3'", "999 1.998 2.997 "),
    ] {
        let map = format!("<x:template match='s'><x:number {attributes}/><x:text> </x:text></x:template>");
        assert_eq!(Files::of(&map).text(content), expected, "{attributes}");
    }
}

#[test]
fn number_formats() {
    let format = "<x:decimal-format name='nl' decimal-separator=',' grouping-separator='.' NaN='-'/>";
    for (arguments, expected) in [
        ("1234567.891, '#,##0.00'", "1,234,567.89"),
        ("1.005, '0.00'", "1.01"),
        ("999.5, '#,###'", "1,000"),
        ("0.5, '#.##'", ".5"),
        ("0, '#'", "0"),
        ("-0.001, '0.0'", "0.0"),
        ("-7, '$000'", "-$007"),
        ("-7, '0.0;(0.0)'", "(7.0)"),
        ("0.256, '0.#%'", "25.6%"),
        ("1234.5, '#.##0,00 €', 'nl'", "1.234,50 €"),
        ("'', '0', 'nl'", "-"),
    ] {
        check(&(at_root(&value_of(&format!("format-number({arguments})"))) + format), expected);
    }
}

#[test]
fn white_space_is_stripped_where_the_map_says() {
    let map = "<x:strip-space elements='*'/><x:preserve-space elements='b'/>".to_owned()
        + &at_root("<x:copy-of select='.'/>");
    let kept = r#"<b> </b><c xml:space="preserve"> </c><d> e </d>"#;
    assert_eq!(Files::of(&map).text(&format!("<a> {kept} </a>")), format!("<a>{kept}</a>"));
}

#[test]
fn a_documents_own_dtd_gives_ids_defaults_and_entities() {
    let content = "<!DOCTYPE a SYSTEM 'absent.dtd' [<!-- it's > --><!ENTITY e 'é'><!NOTATION g SYSTEM 'g'>\
                   <!ENTITY logo SYSTEM 'logo.gif' NDATA g><!ATTLIST b k ID #REQUIRED u (kg | g) 'kg'>]>\
                   <a><b k='x'/><b k='y'>&e;</b></a>";
    let map = at_root(&value_of("concat(id('z y'), id('x')/@u, unparsed-entity-uri('logo'))"));
    assert_eq!(Files::of(&map).text(content), "ékglogo.gif");
}

#[test]
fn a_map_may_avoid_what_is_not_available() {
    check(
        &at_root(
            "<x:if test='function-available(\"p:f\")'><x:value-of select='p:f()'/></x:if>\
             <a x:extension-element-prefixes='p'><p:do><x:fallback>instead</x:fallback></p:do></a>",
        ),
        "<a>instead</a>",
    );
    check("<ms:script implements-prefix='p'>unused</ms:script>", "xy");
}

#[test]
fn text_is_sorted_in_the_language_that_is_named() {
    let sorted = |language: &str| {
        let each = format!("<x:for-each select='//w'><x:sort lang='{language}'/><x:value-of select='.'/></x:for-each>");
        Files::of(&at_root(&each))
            .run("<a><w>z</w><w>ä</w><w>b</w></a>")
            .map(|output| String::from_utf8(output.bytes).unwrap())
    };
    assert!(sorted("de").unwrap().ends_with("äbz") && sorted("sv-SE").unwrap().ends_with("bzä"));
    assert!(matches!(sorted("ja"), Err(maps::Error::Unsupported(_))));
}
