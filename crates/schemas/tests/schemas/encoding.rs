use schemas::FlatFileOptions;

use crate::support::*;

#[test]
fn empty_data_keeps_or_loses_its_delimiters_as_the_record_says() {
    let xml = "<R><a/><b/><c>x</c><d/><e/></R>";
    for (preserves, suppresses, text) in
        [(true, false, "T,,,x,,"), (false, true, "T,x"), (true, true, "T,,,x"), (false, false, "T,x,,")]
    {
        let flags =
            format!(r#"preserve_delimiter_for_empty_data="{preserves}" suppress_trailing_delimiters="{suppresses}""#);
        let file = flat("", &record("R", "", &format!("{} {flags}", tagged("T")), &fields("a b c d e")));
        assert_eq!(encode(&file, xml), text);
        if preserves {
            assert_eq!(decode(&file, text), xml.replace("/>", " />"));
        }
    }
}

#[test]
fn what_is_missing_keeps_its_place() {
    let part = record("P", OPTIONAL, r#"child_delimiter="|""#, &fields("x y"));
    let parts = [field("a", OPTIONAL, ""), part, field("b", r#"default="7""#, ""), field("c", "", "")];
    let file = flat("", &record("R", "", COMMAS, &parts));
    assert_eq!(encode(&file, "<R/>"), ",,7,");
    assert_eq!(decode(&file, ",,7,"), "<R><a /><b>7</b><c /></R>");

    let strict = FlatFileOptions { generates_empty_nodes: Some(false), ..FlatFileOptions::default() };
    let error = file.encode(&"<R/>".into(), strict).unwrap_err();
    assert_eq!(error.to_string(), "at line 1, column 1, expected the field 'c', but 'R' lacks it");
}

#[test]
fn nothing_is_dropped_or_cut_silently() {
    let file = flat(
        r#"codepage="1252""#,
        &record(
            "F",
            "",
            LINES,
            &[
                record("R", "", COMMAS, &fields("a b")),
                record("P", OPTIONAL, &format!(r#"{POSITIONAL} tag_name="P""#), &[field("c", "", r#"pos_length="2""#)]),
            ],
        ),
    );
    for (xml, error) in [
        ("<G/>", "at line 1, column 1, the root is 'G', not 'F'"),
        ("<F/>", "at line 1, column 1, expected the record 'R', but 'F' lacks it"),
        ("<F><R/>\n <R/></F>", "at line 2, column 2, the record 'F' has no place for the element 'R' here"),
        ("<F><R><b/><a/></R></F>", "the record 'R' has no place for the element 'a' here"),
        ("<F><R id='1'/></F>", "the record 'R' has no place for the attribute 'id'"),
        ("<F><R>hi</R></F>", "the record 'R' has no place for the text 'hi'"),
        ("<F><R><a><i/></a></R></F>", "the field 'a' has no place for the element 'i'"),
        ("<F><R><a>1,2</a></R></F>", "'1,2' has the delimiter ',', and no wrap or escape character protects it"),
        ("<F><R><a>1\n2</a></R></F>", "'1\\n2' has a line end, and no wrap or escape character protects it"),
        ("<F><R><a>Łódź</a></R></F>", "in the field 'a', 'Łódź' has 'Ł', which windows-1252 lacks"),
        ("<F><R/><P><c>Pxy</c></P></F>", "in the field 'c', 'Pxy' takes 3 positions, and there are only 2"),
        ("<F><R/><P><c>Qx</c></P></F>", "in the record 'P', the fields have 'Q' where the tag 'P' belongs"),
    ] {
        let found = encode(&file, xml);
        assert!(found.ends_with(error), "{xml}: {found}");
    }
}

#[test]
fn values_are_padded_and_cased() {
    let code =
        field("code", "", r#"min_length_with_pad="4" justification="right" pad_char_type="hex" pad_char="0x2A""#);
    let file = flat(r#"case="upper""#, &record("R", "", COMMAS, &[code]));
    assert_eq!(encode(&file, "<R><code>ab</code></R>"), "**AB");
    assert_eq!(encode(&file, "<R><code>abcde</code></R>"), "ABCDE");
    assert_eq!(decode(&file, "**AB"), "<R><code>AB</code></R>");
}

#[test]
fn line_ends_in_the_xml_are_kept_on_request() {
    let file = flat("", &record("R", "", COMMAS, &fields("a b")));
    let xml = "<R>\r\n<a>1&amp;\r\n2</a><b><![CDATA[3\r\n4]]></b></R>";
    assert_eq!(encode(&file, xml), "1&\n2,3\n4");
    let raw = FlatFileOptions { normalizes: false, ..FlatFileOptions::default() };
    assert_eq!(file.encode(&xml.into(), raw).unwrap().text, "1&\r\n2,3\r\n4");
}
