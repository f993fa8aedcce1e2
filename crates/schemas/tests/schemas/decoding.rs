use schemas::{Content, FlatFile};

use crate::support::*;

fn pairs() -> FlatFile {
    lines(&[record("R", r#"maxOccurs="unbounded""#, COMMAS, &fields("a b"))])
}

fn columns(info: &str) -> FlatFile {
    let columns = [field("a", "", r#"pos_length="3""#), field("b", "", r#"pos_length="3""#)];
    flat(info, &record("F", "", LINES, &[record("R", MANY, POSITIONAL, &columns)]))
}

const TWO_PAIRS: &str = "<F><R><a>1</a><b>2</b></R><R><a>3</a><b>4</b></R></F>";

#[test]
fn a_file_as_partners_send_it_reads_like_a_clean_one() {
    for (file, first, second) in [(pairs(), "1,2", "3,4"), (columns(""), "1  2  ", "3  4  ")] {
        for start in ["", "\u{feff}"] {
            for between in ["\r\n", "\n", "\r"] {
                for end in ["\r\n", "\n", "", "\r\n\r\n\r\n", "\n  \n\t\n", "\r\n\x1a"] {
                    let text = format!("{start}{first}{between}{second}{end}");
                    assert_eq!(decode(&file, &text), TWO_PAIRS, "{text:?}");
                    assert_eq!(file.decode(Content::Bytes(text.as_bytes(), None)).unwrap(), TWO_PAIRS, "{text:?}");
                }
            }
        }
    }
}

#[test]
fn other_line_delimiters_are_as_lenient() {
    let rows = [record("R", MANY, COMMAS, &fields("a b"))];
    let with = |info: &str| flat("", &record("F", "", &format!(r#"child_delimiter_type="hex" {info}"#), &rows));
    assert_eq!(decode(&with(r#"child_delimiter="0xA""#), "1,2\r\n3,4\r\n"), TWO_PAIRS);
    assert_eq!(decode(&with(r#"child_delimiter="0x7E 0x0D 0x0A" child_order="postfix""#), "1,2~\n3,4~"), TWO_PAIRS);
    assert_eq!(decode(&flat("", &record("R", "", COMMAS, &fields("a b"))), "1,2\r\n"), "<R><a>1</a><b>2</b></R>");
}

#[test]
fn mixed_line_ends_are_read_when_only_one_way_fits() {
    assert_eq!(decode(&pairs(), "1,2\n3,4\r\n"), TWO_PAIRS);
    assert_eq!(decode(&pairs(), "1,two\nlines\r\n"), "<F><R><a>1</a><b>two\nlines</b></R></F>");
    assert_eq!(
        decode(&lines(&[record("R", MANY, COMMAS, &fields("a"))]), "x\r\ny\nz\r\n"),
        "at line 2, column 2, the line end is not the kind that the other lines have, and could either end the record \
         'R' or be part of it"
    );
}

#[test]
fn an_error_gives_the_line_the_column_and_the_record() {
    for (text, error) in [
        (
            "1,2\r\n3\r\n5,6",
            "at line 2, column 2, expected the field 'b' of the record 'R', but found the end of the line",
        ),
        ("1,2,3\n4", "at line 2, column 2, expected the field 'b' of the record 'R', but found the end of the file"),
        ("1,2\n\n3,4\n", "at line 2, column 1, expected the field 'b' of the record 'R', but found a blank line"),
        ("", "at line 1, column 1, expected the record 'R', but found the end of the file"),
        ("é,\0", "at line 1, column 3, the field 'b' of the record 'R' has the character U+0000, which XML can't hold"),
    ] {
        assert_eq!(decode(&pairs(), text), error);
    }
    assert_eq!(
        decode(&columns(""), "aaabbb\naaab\naaabbb"),
        "at line 2, column 5, expected more of the field 'b' of the record 'R', but found the end of the line"
    );
    assert_eq!(
        decode(&columns(""), "aaabbbc"),
        "at line 1, column 7, expected the delimiter that ends the record 'R', but found 'c'"
    );
    assert_eq!(
        decode(&lines(&[record("R", "", COMMAS, &fields("a"))]), "1\n2\n"),
        "at line 2, column 1, expected the file to end with the record 'F', but found '2'"
    );
}

#[test]
fn tags_tell_records_apart() {
    let file = lines(&[
        record("Head", "", &tagged("H"), &fields("id")),
        record("Note", OPTIONAL, &tagged("N"), &fields("text")),
        record("Item", MANY, &tagged("D"), &fields("sku")),
        record("Tail", "", &tagged("T"), &fields("count")),
    ]);
    round_trip(
        &file,
        "H,7\r\nD,a\r\nD,b\r\nT,2\r\n",
        "<F><Head><id>7</id></Head><Item><sku>a</sku></Item><Item><sku>b</sku></Item><Tail><count>2</count></Tail></F>",
    );
    assert_eq!(
        decode(&file, "H,7\nD,a\nX,b\nT,2\n"),
        "at line 3, column 1, expected the record 'Item' (tag 'D') or the record 'Tail' (tag 'T'), but found 'X,b'"
    );
    assert_eq!(
        decode(&file, "H,7\nD,a"),
        "at line 2, column 4, expected the record 'Tail' (tag 'T'), but found the end of the file"
    );
}

#[test]
fn details_without_a_tag_leave_the_trailer_alone() {
    let details = record("R", MANY, COMMAS, &fields("a b"));
    let tagged_trailer = lines(&[details.clone(), record("Tail", OPTIONAL, &tagged("T"), &fields("n"))]);
    round_trip(&tagged_trailer, "Tom,1\r\nT,1\r\n", "<F><R><a>Tom</a><b>1</b></R><Tail><n>1</n></Tail></F>");
    let plain_trailer = lines(&[details, record("Tail", "", COMMAS, &fields("m n"))]);
    round_trip(&plain_trailer, "x,1\r\ny,2\r\n", "<F><R><a>x</a><b>1</b></R><Tail><m>y</m><n>2</n></Tail></F>");
}

#[test]
fn groups_of_lines_nest_and_repeat() {
    let order = [record("Head", "", &tagged("H"), &fields("id")), record("Line", MANY, COMMAS, &fields("a b"))];
    round_trip(
        &lines(&[record("Order", MANY, &LINES.replace("postfix", "infix"), &order)]),
        "H,1\r\nx,y\r\nH,2\r\nH,3\r\nz,\r\n",
        "<F><Order><Head><id>1</id></Head><Line><a>x</a><b>y</b></Line></Order><Order><Head><id>2</id></Head></Order>\
         <Order><Head><id>3</id></Head><Line><a>z</a><b /></Line></Order></F>",
    );
    round_trip(
        &lines(&[format!("<xs:sequence {MANY}>{}</xs:sequence>", order.concat())]),
        "H,1\r\nx,y\r\nH,2\r\n",
        "<F><Head><id>1</id></Head><Line><a>x</a><b>y</b></Line><Head><id>2</id></Head></F>",
    );
}

#[test]
fn a_choice_prefers_the_longer_tag() {
    let kind = |name, tag: &str| record(name, "", &format!(r#"tag_name="{tag}""#), &fields("v"));
    let choice =
        format!("<xs:choice {MANY}>{}</xs:choice>", [kind("Any", ""), kind("A", "A"), kind("AB", "AB")].concat());
    round_trip(&lines(&[choice]), "AB1\r\nZ\r\nA2\r\n", "<F><AB><v>1</v></AB><Any><v>Z</v></Any><A><v>2</v></A></F>");
}

#[test]
fn attributes_stand_where_their_sequence_numbers_say() {
    let attribute =
        format!(r#"<xs:attribute name="sku">{}</xs:attribute>"#, note("fieldInfo", r#"sequence_number="2""#));
    let parts = [field("name", "", r#"sequence_number="1""#), field("due", OPTIONAL, r#"sequence_number="3""#)];
    let item = record("item", MANY, r#"child_delimiter="|" child_order="infix" tag_name="IT""#, &parts);
    let item = item.replace("</xs:complexType>", &format!("{attribute}</xs:complexType>"));
    let file = flat("", &record("items", "", &tagged("ALL"), &[item]));
    let saw = r#"<item sku="&quot;7"><name>Saw &amp; nail</name><due>May</due></item>"#;
    round_trip(&file, "ALL,ITSaw & nail|\"7|May", &format!("<items>{saw}</items>"));
    assert_eq!(decode(&file, "ALL,ITAxe|8"), r#"<items><item sku="8"><name>Axe</name></item></items>"#);
}

#[test]
fn wrap_and_escape_characters_protect_delimiters() {
    let wrapped = [field("a", "", r#"wrap_char_type="default""#), field("b", "", "")];
    let with = |info: &str| {
        let row = record("R", MANY, &format!("{COMMAS} {info}"), &wrapped);
        flat(r#"wrap_char_type="char" default_wrap_char="&quot;""#, &record("F", "", LINES, &[row]))
    };
    round_trip(&with(""), "\"x,\r\n\"\"y\"\" \",z\r\n", "<F><R><a>x,&#xD;\n\"y\" </a><b>z</b></R></F>");
    round_trip(&with(r#"escape_char="\""#), "\"\\\"\",1\\,2\\\\\r\n", r#"<F><R><a>"</a><b>1,2\</b></R></F>"#);
    assert_eq!(decode(&with(""), "1,2\n \"3\" ,4"), TWO_PAIRS);
    assert_eq!(
        decode(&with(""), "1,2\n\"3,4\n5,6"),
        "at line 2, column 1, the field 'a' of the record 'R' opens with a wrap character that nothing closes"
    );
    assert_eq!(
        decode(&with(""), "\"1\"x,2"),
        "at line 1, column 4, expected a delimiter after the field 'a' of the record 'R', but found 'x,2'"
    );
}

#[test]
fn a_repeating_delimiter_stands_between_the_repeats_of_a_field() {
    let parts = [field("id", "", ""), field("tel", MANY, ""), field("city", "", "")];
    let file = flat("", &record("R", "", &format!(r#"{COMMAS} repeating_delimiter="~""#), &parts));
    round_trip(&file, "1,a~b,Oslo", "<R><id>1</id><tel>a</tel><tel>b</tel><city>Oslo</city></R>");
    let file = flat("", &record("R", "", COMMAS, &parts));
    round_trip(&file, "1,a,b,Oslo", "<R><id>1</id><tel>a</tel><tel>b</tel><city>Oslo</city></R>");
}

#[test]
fn a_short_line_never_shifts_its_columns() {
    let file = flat("", &record("R", "", COMMAS, &[field("a", "", ""), field("b", OPTIONAL, ""), field("c", "", "")]));
    assert_eq!(
        decode(&file, "1,3"),
        "at line 1, column 4, expected the field 'c' of the record 'R', but found the end of the file"
    );
}

#[test]
fn positional_records_have_offsets_padding_tags_and_parts() {
    let amount = field("sum", r#"type="xs:int""#, r#"pos_length="4" justification="right" pad_char="0""#);
    let place = record("At", r#"minOccurs="2" maxOccurs="2""#, POSITIONAL, &[field("x", "", r#"pos_length="1""#)]);
    let parts =
        [field("id", "", r#"pos_length="2""#), field("name", "", r#"pos_offset="2" pos_length="4""#), amount, place];
    round_trip(
        &lines(&[record("R", MANY, &format!(r#"{POSITIONAL} tag_name="PO" tag_offset="2""#), &parts)]),
        "01POZoë 0000ab\r\n",
        "<F><R><id>01</id><name>Zoë</name><sum>0</sum><At><x>a</x></At><At><x>b</x></At></R></F>",
    );
    let bare = record("F", "", POSITIONAL, &[record("R", MANY, POSITIONAL, &[field("a", "", r#"pos_length="2""#)])]);
    assert_eq!(decode(&flat("", &bare), "1122\r\n"), "<F><R><a>11</a></R><R><a>22</a></R></F>");
}

#[test]
fn the_schema_may_allow_short_records_count_bytes_and_suppress_empty_nodes() {
    let early = r#"allow_early_termination="true""#;
    assert_eq!(decode(&columns(early), "1  2\n3\n"), "<F><R><a>1</a><b>2</b></R><R><a>3</a><b /></R></F>");
    assert_eq!(decode(&columns(r#"suppress_empty_nodes="true""#), "      \n   2  \n"), "<F><R><b>2</b></R></F>");
    let bytes = columns(r#"count_positions_by_byte="true" codepage="65001""#);
    round_trip(&bytes, "é b  \r\n", "<F><R><a>é</a><b>b</b></R></F>");
    assert!(decode(&bytes, "abécd").contains("the field 'a' of the record 'R' ends in the middle of a character"));
}

#[test]
fn bytes_are_in_the_code_page_unless_they_say_otherwise() {
    let file = columns(r#"codepage="1252""#);
    let xml = "<F><R><a>é</a><b>€</b></R></F>";
    assert_eq!(file.decode(Content::Bytes(b"\xe9  \x80  ", None)).unwrap(), xml);
    assert_eq!(file.decode(Content::Bytes("\u{feff}é  €  ".as_bytes(), None)).unwrap(), xml);
    assert_eq!(file.decode(Content::Bytes("é  €  ".as_bytes(), Some(encoding_rs::UTF_8))).unwrap(), xml);
    let error = pairs().decode(Content::Bytes(b"1,2\r\nJos\xe9,4", None)).unwrap_err();
    assert_eq!(error.to_string(), "at line 2, column 4, the bytes are not UTF-8 text");
}

#[test]
fn dates_are_converted() {
    let file = flat("", &record("R", "", COMMAS, &[field("on", r#"type="xs:date""#, r#"datetime_format="ddMMyyyy""#)]));
    round_trip(&file, "31052024", "<R><on>2024-05-31</on></R>");
    assert_eq!(
        decode(&file, "May"),
        "at line 1, column 1, expected the field 'on' of the record 'R' in the format 'ddMMyyyy', but found 'May'"
    );
}

#[test]
fn a_schema_names_its_root_and_namespace() {
    let roots = record("Other", "", COMMAS, &fields("z")) + &record("R", "", COMMAS, &fields("a"));
    let text = flat_xsd(r#"root_reference="R""#, &roots).replacen(" >", r#" targetNamespace="urn:r">"#, 1);
    let text = format!("\u{feff}<?xml version=\"1.0\" encoding=\"utf-16\"?>\r\n{text}");
    let file = FlatFile::new(&compile(&[("r.xsd", &text)]).unwrap(), DATES).unwrap();
    round_trip(&file, "1", r#"<R xmlns="urn:r"><a xmlns="">1</a></R>"#);
}

#[test]
fn a_schema_that_describes_no_flat_file_is_refused() {
    let error = |info, root: String| try_flat(info, &root).err().unwrap().to_string();
    let row = || record("R", "", COMMAS, &fields("a"));
    assert_eq!(error(r#"codepage="37""#, row()), "the code page 37 is not supported");
    assert_eq!(
        error("", record("F", "", POSITIONAL, &[record("R", "", r#"structure="delimited""#, &[])])),
        "in 'R', a delimited record can't be inside a positional one"
    );
    assert_eq!(error("", record("R", "", r#"child_order="after""#, &[])), "in 'R', child_order can't be 'after'");
    assert!(error("", record("R", "", "", &[r#"<xs:element ref="R"/>"#.to_owned()])).contains("contains itself"));
    assert!(FlatFile::new(&schema(&row()), DATES).err().unwrap().to_string().contains("not a flat-file schema"));
}

#[test]
fn a_hundred_thousand_records_fit_the_budget_of_steps() {
    let xml = decode(&pairs(), &"1,2\n".repeat(100_000));
    assert_eq!(xml, format!("<F>{}</F>", "<R><a>1</a><b>2</b></R>".repeat(100_000)));
}

#[test]
fn work_that_is_out_of_proportion_to_the_file_is_stopped() {
    let endless = record("F", "", "", &[record("R", r#"minOccurs="4000000000" maxOccurs="unbounded""#, "", &[])]);
    assert!(decode(&flat("", &endless), "x").contains("the schema allows too many readings"));
}

#[test]
fn a_surplus_delimiter_belongs_to_the_last_field() {
    assert_eq!(
        decode(&pairs(), "1,late, sorry\n3,4,\n"),
        "<F><R><a>1</a><b>late, sorry</b></R><R><a>3</a><b>4,</b></R></F>"
    );
    let message = flat("", &record("R", "", &tagged("MSG"), &fields("id note")));
    assert_eq!(decode(&message, "MSG,41,late, sorry"), "<R><id>41</id><note>late, sorry</note></R>");
    assert!(decode(&message, "MSG,41,a\nMSG,42,b").starts_with("at line"));
    let inner = [record("N", "", r#"child_delimiter="^""#, &fields("x y")), field("z", "", "")];
    assert_eq!(
        decode(&flat("", &record("R", "", COMMAS, &inner)), "1^2^3,4"),
        "<R><N><x>1</x><y>2^3</y></N><z>4</z></R>"
    );

    let by_length = lines(&[record("S", MANY, COMMAS, &fields("a b")), record("L", MANY, COMMAS, &fields("a b c"))]);
    assert_eq!(decode(&by_length, "1,2\n3,4,5\n"), "<F><S><a>1</a><b>2</b></S><L><a>3</a><b>4</b><c>5</c></L></F>");
}
