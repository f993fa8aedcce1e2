//! Seeded random schemas and documents.

use fastrand::Rng;
use schemas::{Content, FlatFile, FlatFileOptions, ParseOptions};

use crate::support::*;

const DELIMITERS: [&str; 3] = [",", "|", "::"];
const PLAIN: &str = "abzé€7&<'";
const SPECIAL: &str = "ab,|:\"\\\r\n é";

/// Makes XML for a part of the schema.
type Maker = Box<dyn Fn(&mut Rng) -> String>;

fn value(name: String, alphabet: &'static str, longest: usize) -> Maker {
    Box::new(move |rng| {
        let characters: Vec<_> = alphabet.chars().collect();
        let text: String = (0..rng.usize(..=longest)).map(|_| characters[rng.usize(..characters.len())]).collect();
        // Padding at the end of a value doesn't come back, and neither do line ends at the end of a file.
        match text.trim_end().replace('&', "&amp;").replace('<', "&lt;").replace('\r', "&#xD;") {
            text if text.is_empty() => format!("<{name} />"),
            text => format!("<{name}>{text}</{name}>"),
        }
    })
}

fn random_record(rng: &mut Rng, name: String, occurs: &str, tag: &str, depth: usize) -> (String, Maker) {
    let is_positional = depth == 0 && rng.u8(..3) == 0;
    let escapes = rng.bool();
    let (mut parts, mut makers) = (Vec::new(), Vec::new());
    for index in 0..rng.usize(1..5) {
        let part = format!("{name}_{index}");
        let (schema, maker) = if is_positional {
            let (length, offset) = (rng.usize(1..6), if index == 0 { tag.len() } else { rng.usize(..3) });
            let side = if rng.bool() { "left" } else { "right" };
            let info = format!(r#"pos_length="{length}" pos_offset="{offset}" justification="{side}" pad_char="_""#);
            (field(&part, "", &info), value(part, PLAIN, length))
        } else if depth + 1 < DELIMITERS.len() && rng.u8(..4) == 0 {
            random_record(rng, part, "", "", depth + 1)
        } else {
            let wraps = rng.bool();
            let info = if wraps { r#"wrap_char="&quot;""# } else { "" };
            (field(&part, "", info), value(part, if wraps || escapes { SPECIAL } else { PLAIN }, 6))
        };
        parts.push(schema);
        makers.push(maker);
    }
    let order = ["prefix", "infix", "postfix"][rng.usize(..3)];
    let escape = if escapes { r#"escape_char="\""# } else { "" };
    let delimited = format!(r#"child_delimiter="{}" child_order="{order}" {escape}"#, DELIMITERS[depth]);
    let info = format!(r#"{} tag_name="{tag}""#, if is_positional { POSITIONAL } else { &delimited });
    let schema = record(&name, occurs, &info, &parts);
    (
        schema,
        Box::new(move |rng| format!("<{name}>{}</{name}>", makers.iter().map(|make| make(rng)).collect::<String>())),
    )
}

fn random_file(rng: &mut Rng) -> (String, FlatFile, Maker) {
    let (mut records, mut makers) = (Vec::new(), Vec::new());
    for (index, tag) in ["HD", "IT", "NO", "TR"].into_iter().enumerate().take(rng.usize(1..5)) {
        let (occurs, counts) =
            [("", 1..=1), (OPTIONAL, 0..=1), (MANY, 0..=4)][rng.usize(..if index == 0 { 1 } else { 3 })].clone();
        let (schema, maker) = random_record(rng, tag.to_owned(), occurs, tag, 0);
        records.push(schema);
        makers.push((maker, counts));
    }
    let root = record("F", "", &LINES.replace("postfix", if rng.bool() { "infix" } else { "postfix" }), &records);
    let maker = move |rng: &mut Rng| {
        let repeated =
            |(make, counts): &(Maker, _)| (0..rng.usize(Clone::clone(counts))).map(|_| make(rng)).collect::<String>();
        format!("<F>{}</F>", makers.iter().map(repeated).collect::<String>())
    };
    (flat_xsd("", &root), flat("", &root), Box::new(maker))
}

fn damaged(rng: &mut Rng, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..=bytes.len());
        let end = (at + rng.usize(..6)).min(bytes.len());
        let noise = b",|:\"\\\r\n 09<>/\x1a\xc3\xa9";
        bytes.splice(at..end, (0..rng.usize(..3)).map(|_| noise[rng.usize(..noise.len())]));
    }
    bytes
}

#[test]
fn what_is_encoded_decodes_to_the_same() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (_, file, make) = random_file(rng);
        for _ in 0..5 {
            let xml = make(rng);
            let text = file.encode(&xml.as_str().into(), FlatFileOptions::default()).unwrap().text;
            assert_eq!(decode(&file, &text), xml, "seed {seed}: {text:?}");
        }
    }
}

#[test]
fn damaged_input_gives_valid_xml_or_an_error_with_a_place() {
    let (mut read, mut refused) = (0, 0);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (source, file, make) = random_file(rng);
        let schema = compile(&[("test.xsd", &source)]).unwrap();
        let xml = make(rng);
        let text = encode(&file, &xml);
        for round in 0..20 {
            let bytes = if round == 0 { (0..50).map(|_| rng.u8(..)).collect() } else { damaged(rng, &text) };
            match file.decode(Content::Bytes(&bytes, None)) {
                Ok(xml) => {
                    assert_eq!(schema.validate(&xml.as_str().into()).unwrap(), [], "seed {seed}");
                    read += 1;
                }
                Err(error) => {
                    assert!(error.to_string().starts_with("at line "), "seed {seed}: {error}");
                    refused += 1;
                }
            }
            // These only have to return.
            let damaged_xml = String::from_utf8_lossy(&damaged(rng, &xml)).into_owned();
            _ = file.encode(&damaged_xml.as_str().into(), FlatFileOptions::default());
            _ = schema.to_json(&damaged_xml.as_str().into(), &ParseOptions::default());
        }
        if let Ok(schema) = compile(&[("test.xsd", &String::from_utf8_lossy(&damaged(rng, &source)))]) {
            _ = FlatFile::new(&schema, DATES).map(|file| (decode(&file, &text), encode(&file, &xml)));
        }
    }
    assert!(read > 100 && refused > 100, "{read} were read and {refused} refused");
}
