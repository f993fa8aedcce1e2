//! The actions that apply a map or a schema.

use icondata_lu as icons;

use super::fields::{optional, output, required};
use super::{Category, Control, Entry, Field, Named, Provider, Role};

pub(super) const PROVIDER: Provider = Provider {
    summary: &[MAP.path, SCHEMA.path, CONTENT.path],
    actions: ACTIONS,
    ..Provider::new("Transforms", "Transforms", icons::LuFileCode)
};

/// The language of a map or a schema, as an action takes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Xslt,
    Liquid,
    Xsd,
    /// An XSD with BizTalk's flat-file annotations.
    FlatFile,
}

const CONTENT: Field = required("/inputs/content", "Content", Control::Any);
const MAP: Field =
    required("/inputs/map/name", "Map", Control::Text).help("A file of `Artifacts/Maps`.").naming(Named::Map);
const SCHEMA: Field = required("/inputs/schema/name", "Schema", Control::Text)
    .help("A file of `Artifacts/Schemas`.")
    .naming(Named::Schema);
const ROOT: Field = optional("/inputs/rootNodeQualifiedName", "Root element", Control::Text)
    .help("For a schema with several top-level elements.");

const fn transform(type_name: &'static str, title: &'static str, language: Language) -> Entry {
    Entry { language: Some(language), ..Entry::new(type_name, title, Category::Transforms, Role::Operation) }
}

macro_rules! liquid {
    ($kind:literal, $from:literal, $to:literal) => {
        Entry {
            kind: Some($kind),
            help: concat!("Makes ", $to, " from ", $from, " with a Liquid template, which reads it as `content`."),
            icon: icons::LuDroplet,
            fields: &[CONTENT, MAP],
            outputs: &[output("/body", concat!("The ", $to))],
            starter: concat!(
                r#"{"type":"Liquid","kind":""#,
                $kind,
                r#"","inputs":{"content":"@triggerBody()","map":{"source":"LogicApp","name":""}}}"#
            ),
            ..transform("Liquid", concat!("Liquid ", $from, " to ", $to), Language::Liquid)
        }
    };
}

const ACTIONS: &[Entry] = &[
    Entry {
        help: "Applies an XSLT 1.0 map to XML.",
        fields: &[
            CONTENT,
            MAP,
            optional("/inputs/xsltParameters", "Parameters", Control::Map).help("For the map's `xsl:param` elements."),
            optional("/inputs/transformOptions", "Options", Control::Text).help(
                "Any of `DisableByteOrderMark`, `GenerateTextOutput` and `ApplyXsltOutputAttributes`, with commas between.",
            ),
        ],
        outputs: &[output("/body", "The map's output")],
        starter: r#"{"type":"Xslt","inputs":{"content":"@triggerBody()","map":{"source":"LogicApp","name":""}}}"#,
        ..transform("Xslt", "Transform XML", Language::Xslt)
    },
    liquid!("JsonToJson", "JSON", "JSON"),
    liquid!("JsonToText", "JSON", "text"),
    liquid!("XmlToJson", "XML", "JSON"),
    liquid!("XmlToText", "XML", "text"),
    Entry {
        help: "Fails if XML doesn't match a schema.",
        icon: icons::LuFileCheck,
        fields: &[CONTENT, SCHEMA],
        starter: r#"{"type":"XmlValidation","inputs":{"content":"@triggerBody()","schema":{"source":"LogicApp","name":""}}}"#,
        ..transform("XmlValidation", "Validate XML", Language::Xsd)
    },
    Entry {
        help: "Reads XML as JSON, with the types and arrays that a schema gives it.",
        icon: icons::LuFileJson,
        fields: &[
            CONTENT,
            SCHEMA,
            ROOT,
            optional("/inputs/jsonWriterSettings/ignoreAttributes", "Leave out attributes", Control::Boolean),
            optional("/inputs/jsonWriterSettings/useFullyQualifiedNames", "Keep namespaces in names", Control::Boolean),
        ],
        outputs: &[output("/body/json", "What the root element holds")],
        starter: r#"{"type":"XmlParse","inputs":{"content":"@triggerBody()","schema":{"source":"LogicApp","name":""}}}"#,
        ..transform("XmlParse", "Parse XML", Language::Xsd)
    },
    Entry {
        help: "Writes JSON as the XML that a schema describes.",
        fields: &[
            CONTENT.help("What the root element holds, as Parse XML gives it."),
            SCHEMA,
            ROOT,
            optional("/inputs/dateTimeFormat", "Date format", Control::Text).help("A .NET date format."),
            optional("/inputs/xmlWriterSettings/indent", "Indent", Control::Boolean),
            optional("/inputs/xmlWriterSettings/omitXmlDeclaration", "Leave out the declaration", Control::Boolean),
        ],
        outputs: &[output("/body/xml", "The XML"), output("/body/validationEvents", "Where it departs from the schema")],
        starter: r#"{"type":"XmlCompose","inputs":{"content":"@triggerBody()","schema":{"source":"LogicApp","name":""}}}"#,
        takes_only_json: true,
        ..transform("XmlCompose", "Compose XML", Language::Xsd)
    },
    Entry {
        help: "Reads a delimited or positional file as XML, by a flat-file schema.",
        icon: icons::LuFileSpreadsheet,
        fields: &[CONTENT, SCHEMA],
        outputs: &[output("/body", "The XML")],
        starter: r#"{"type":"FlatFileDecoding","inputs":{"content":"@triggerBody()","schema":{"source":"LogicApp","name":""}}}"#,
        ..transform("FlatFileDecoding", "Decode flat file", Language::FlatFile)
    },
    Entry {
        help: "Writes XML as a delimited or positional file, by a flat-file schema.",
        icon: icons::LuFileSpreadsheet,
        fields: &[
            CONTENT,
            SCHEMA,
            optional(
                "/inputs/emptyNodeGenerationMode",
                "Empty nodes",
                Control::Choice(&["ForcedDisabled", "HonorSchemaNodeProperty", "ForcedEnabled"]),
            ),
        ],
        outputs: &[output("/body", "The file's text")],
        starter: r#"{"type":"FlatFileEncoding","inputs":{"content":"@triggerBody()","schema":{"source":"LogicApp","name":""}}}"#,
        ..transform("FlatFileEncoding", "Encode flat file", Language::FlatFile)
    },
];
