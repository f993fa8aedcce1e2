//! Editing maps and schemas as text, and trying them on samples.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Reply, Sendable, TOKEN, respond, sequence, workflow};

const ORDER: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="Order"><xs:complexType><xs:sequence>
    <xs:element name="Count" type="xs:int" maxOccurs="unbounded"/>
  </xs:sequence></xs:complexType></xs:element>
</xs:schema>"#;

fn stylesheet(body: &str) -> String {
    let open = r#"<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">"#;
    format!("{open}\n<xsl:output method=\"text\"/>\n{body}\n</xsl:stylesheet>\n")
}

async fn upload(server: &Millrace, file: &str, bytes: impl Into<Vec<u8>>) {
    let reply = server.manage(Method::PUT, file).body(bytes.into()).reply().await;
    assert!(reply.status < 300, "{}", reply.text);
}

async fn download(server: &Millrace, file: &str) -> Vec<u8> {
    let address = format!("{}{}{}", server.base, path::BASE, path::artifact_content(file));
    server.http.get(address).bearer_auth(TOKEN).send().await.unwrap().bytes().await.unwrap().into()
}

async fn save(server: &Millrace, file: &str, read: &Value, text: &str) -> Reply {
    let request = server.manage(Method::PUT, &path::artifact_text(file)).json(&json!({"text": text}));
    request.header("if-match", read["etag"].to_string()).reply().await
}

async fn attempt(server: &Millrace, file: &str, test: Value) -> Value {
    server.post(&path::test_artifact(file), &test).await.expect(200).json()
}

#[tokio::test]
async fn an_edit_keeps_the_encoding_the_byte_order_mark_and_the_line_ends() {
    type Encode = fn(&str) -> Vec<u8>;
    let server = Millrace::start().await;
    let encodings: [(&str, Encode); 5] = [
        ("utf-8", |text| text.into()),
        ("utf-8", |text| format!("\u{feff}{text}").into()),
        ("utf-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("utf-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("ISO-8859-1", |text| text.chars().map(|letter| letter as u8).collect()),
    ];
    let file = path::artifact("maps", "orders/Size.xslt");
    for ((label, encode), end) in encodings.into_iter().flat_map(|it| ["\n", "\r\n", "\r"].map(|end| (it, end))) {
        let body = stylesheet("<xsl:template match=\"/\">Größe</xsl:template>");
        let text = format!("<?xml version=\"1.0\" encoding=\"{label}\"?>\n{body}");
        upload(&server, &file, encode(&text.replace('\n', end))).await;
        let read = server.get(&path::artifact_text(&file)).await;
        assert_eq!(read["text"], text);
        let edited = text.replace("Größe", "Maß\nhöhe");
        let tried = attempt(&server, &file, json!({"type": "Xslt", "text": edited, "content": "<a/>"})).await;
        assert_eq!(tried["output"], "Maß\nhöhe", "{label} {end:?}: {tried}");
        save(&server, &file, &read, &edited).await.expect(200);
        assert_eq!(download(&server, &file).await, encode(&edited.replace('\n', end)), "{label} {end:?}");
    }

    let read = server.get(&path::artifact_text(&file)).await;
    let refused = save(&server, &file, &read, &read["text"].as_str().unwrap().replace("höhe", "高")).await;
    assert!(refused.expect_error(400, "InvalidArtifact").contains("(orders/Size.xslt, line 5)"));
}

#[tokio::test]
async fn mixed_line_ends_stay_with_their_lines_and_a_liquid_map_stays_utf8() {
    let (server, file) = (Millrace::start().await, "/maps/Mixed.liquid");
    let declaration = r#"<?xml version="1.0" encoding="ISO-8859-1"?>"#;
    upload(&server, file, format!("{declaration}\r\none\ntwo\r\nthree\nfour\r\nlast é")).await;
    let read = server.get(&path::artifact_text(file)).await;
    save(&server, file, &read, &format!("{declaration}\nnew\none\ntwo\n3\nfour\nlast é")).await.expect(200);
    let expected = format!("{declaration}\r\nnew\r\none\ntwo\r\n3\nfour\r\nlast é");
    assert_eq!(String::from_utf8(download(&server, file).await).unwrap(), expected);
}

#[tokio::test]
async fn in_an_editable_project_a_save_changes_only_the_edited_bytes_of_the_file() {
    let (server, file) = (Millrace::stopped().flags(&["--project", "project", "--editable"]), "/maps/note.liquid");
    server.write("project/Artifacts/Maps/Note.liquid", "\u{feff}one\r\ntwo");
    let server = server.launched().await;
    let read = server.get(&path::artifact_text(file)).await;
    save(&server, file, &read, "one\n2\nthree").await.expect(200);
    let written = std::fs::read_to_string(server.path("project/Artifacts/Maps/Note.liquid")).unwrap();
    assert_eq!(written, "\u{feff}one\r\n2\r\nthree");
}

#[tokio::test]
async fn a_save_is_refused_once_the_file_has_changed() {
    let (server, file) = (Millrace::start().await, "/maps/Note.liquid");
    let create = || server.manage(Method::PUT, &path::artifact_text(file)).header("if-none-match", "*");
    create().json(&json!({"text": "first"})).reply().await.expect(201);
    create().json(&json!({"text": "again"})).reply().await.expect_error(412, "PreconditionFailed");
    let read = server.get(&path::artifact_text(file)).await;
    save(&server, file, &read, "theirs").await.expect(200);
    save(&server, file, &read, "mine").await.expect_error(412, "PreconditionFailed");
    let now = server.get(&path::artifact_text(file)).await;
    assert!(now["text"] == "theirs" && now["revision"] != read["revision"]);
}

#[tokio::test]
async fn a_file_that_is_no_text_is_not_mangled() {
    let server = Millrace::start().await;
    upload(&server, "/maps/Latin.txt", b"Gr\xf6\xdfe").await;
    let refused = server.manage(Method::GET, "/maps/Latin.txt/text").reply().await;
    assert!(refused.expect_error(409, "NotText").contains("not valid UTF-8"));
}

#[tokio::test]
async fn a_sample_gives_what_a_run_gives_and_changes_nothing() {
    let (server, file) = (Millrace::start().await, "/maps/Main.xslt");
    let shared = "<xsl:template name=\"greet\">Hello <xsl:value-of select=\"/a\"/></xsl:template>";
    upload(&server, "/maps/Shared.xslt", stylesheet(shared)).await;
    let main = stylesheet(
        "<xsl:include href=\"Shared.xslt\"/><xsl:param name=\"end\"/>\n<xsl:template match=\"/\">\
         <xsl:call-template name=\"greet\"/><xsl:value-of select=\"$end\"/></xsl:template>",
    );
    upload(&server, file, main.clone()).await;
    let inputs = json!({"content": "@triggerBody().xml", "map": {"name": "Main"}, "xsltParameters": {"end": "!"}});
    let actions = sequence([("Map", json!({"type": "Xslt", "inputs": inputs})), ("Reply", respond("@body('Map')"))]);
    server.publish("w", &workflow(actions)).await;
    let test = |text: Option<String>, content: &str| json!({"type": "xslt", "text": text, "content": content, "inputs": {"xsltParameters": {"end": "!"}}});

    let ran = server.invoke("w", &json!({"xml": "<a>Zoë</a>"})).await.text;
    assert_eq!(ran.trim_start_matches('\u{feff}'), "Hello Zoë!");
    assert_eq!(attempt(&server, file, test(None, "<a>Zoë</a>")).await["output"], "Hello Zoë!");
    let run = server.invoke("w", &json!({"xml": "<a>"})).await.run();
    server.ended("w", &run).await;
    assert_eq!(
        attempt(&server, file, test(None, "<a>")).await["failure"],
        server.action("w", &run, "Map").await["error"]
    );

    let broken = attempt(&server, file, test(Some(main.replace("$end", "$end +")), "<a/>")).await;
    assert!(broken["failure"]["message"].as_str().unwrap().contains("(Main.xslt, line 4)"), "{broken}");
    assert_eq!(download(&server, file).await, main.as_bytes());
    assert_eq!(server.get("/workflows/w").await["version"], "1");
}

#[tokio::test]
async fn every_action_that_takes_a_map_or_a_schema_can_be_tried() {
    let server = Millrace::start().await;
    let (flat, liquid) = (include_str!("../../examples/Artifacts/Schemas/Invoices.xsd"), r#"{"n": {{ content.n }}}"#);
    let invoice = r#"<i:Invoices xmlns:i="urn:example:invoices"><Invoice><Number>7</Number><Customer>Ada</Customer><Amount>1.50</Amount></Invoice></i:Invoices>"#;
    let bytes = json!({"$content-type": "application/octet-stream", "$content": "NztBZGE7MS41MA0K"});
    let cases = [
        ("/maps/a.liquid", "Liquid", Some("JsonToJson"), liquid, json!(r#"{"n": 2}"#), "{\n  \"n\": 2\n}"),
        ("/maps/a.liquid", "Liquid", Some("JsonToText"), liquid, json!({"n": 2}), r#"{"n": 2}"#),
        ("/maps/a.liquid", "Liquid", Some("XmlToJson"), liquid, json!("<n>2</n>"), "\"n\": 2"),
        ("/maps/a.liquid", "Liquid", Some("XmlToText"), liquid, json!("<n>2</n>"), r#"{"n": 2}"#),
        ("/schemas/a.xsd", "XmlParse", None, ORDER, json!("<Order><Count>3</Count></Order>"), "\"Count\": ["),
        ("/schemas/a.xsd", "XmlCompose", None, ORDER, json!({"Count": [3]}), "<Order><Count>3</Count></Order>"),
        ("/schemas/a.xsd", "FlatFileDecoding", None, flat, bytes, "<Customer>Ada</Customer>"),
        ("/schemas/a.xsd", "FlatFileEncoding", None, flat, json!(invoice), "7;\"Ada\";1.50\r\n"),
    ];
    for (file, type_name, kind, text, content, part) in cases {
        let tried =
            attempt(&server, file, json!({"type": type_name, "kind": kind, "text": text, "content": content})).await;
        assert!(tried["output"].as_str().is_some_and(|output| output.contains(part)), "{type_name} {kind:?}: {tried}");
    }

    let validate = |xml: &str| json!({"type": "XmlValidation", "text": ORDER, "content": xml});
    let valid = attempt(&server, "/schemas/a.xsd", validate("<Order><Count>3</Count></Order>")).await;
    assert_eq!(valid, json!({"isCut": false, "violations": []}));
    let invalid = validate("<Order>\n<Count>x</Count>\n<Count>y</Count></Order>");
    let invalid = attempt(&server, "/schemas/a.xsd", invalid).await;
    assert_eq!(invalid["failure"]["code"], "XmlValidationFailed");
    assert!(invalid["violations"][1].as_str().unwrap().starts_with("Line 3, column 1: "), "{invalid}");

    for type_name in ["Http", "Xslt"] {
        let refused = server.post("/schemas/a.xsd/test", &json!({"type": type_name, "text": "", "content": ""})).await;
        assert!(refused.expect_error(400, "InvalidRequestContent").contains("XmlValidation"));
    }
    assert_eq!(server.get(path::ARTIFACTS).await["value"], json!([]));
}

#[tokio::test]
async fn a_sample_has_the_limits_of_a_run() {
    let server = Millrace::stopped().variable("TRANSFORM_OUTPUT_LIMIT_MB", Some("1"));
    let server = server.variable("TRANSFORM_TIME_LIMIT_SECONDS", Some("2")).launched().await;
    let render = async |text: String| {
        attempt(&server, "/maps/a.liquid", json!({"type": "Liquid", "kind": "JsonToText", "text": text, "content": {}}))
            .await
    };
    let repeat = |times: u32, body: &str| format!("{{% for i in (1..{times}) %}}{body}{{% endfor %}}");
    let long = render(repeat(300, &"é".repeat(500))).await;
    assert!(long["isCut"] == true && long["output"].as_str().unwrap().len() == 256 << 10);
    assert_eq!(render(repeat(2000, &"x".repeat(1000))).await["failure"]["code"], "TransformOutputTooLarge");
    let endless = (0..4).fold("{% assign x = i %}".to_owned(), |inner, _| repeat(1000, &inner));
    assert_eq!(render(endless).await["failure"]["code"], "TransformTimedOut");
}
