//! The types that Azure has and Millrace doesn't run. A definition that uses one is valid, but not runnable.

use icondata_lu as icons;

use super::Category::{Ai, BusinessToBusiness, Code, Connectors, Control, Http, Transforms};
use super::branches::{BODY, TOOLS};
use super::connection_fields::field;
use super::fields::output;
use super::{Category, ConnectionField, Entry, Holds, Role};

/// The fields that the connections of Azure's other providers have, beside secrets.
pub const OTHER_CONNECTION_FIELDS: &[ConnectionField] = &[
    field("/parameterValues/connectionString", "", Holds::ConnectionString(&[])),
    field("/parameterValues/fullyQualifiedNamespace", "", Holds::Host),
    field("/parameterValues/serverAddress", "", Holds::Host),
    field("/parameterValues/sshHostAddress", "", Holds::Host),
    field("/parameterValues/port", "", Holds::Port(0)),
    field("/parameterValues/portNumber", "", Holds::Port(0)),
    field("/parameterValues/enableSSL", "", Holds::Flag),
    field("/parameterValues/rootDirectory", "", Holds::Text),
    field("/parameterSetName", "", Holds::Text),
    field("/displayName", "", Holds::Text),
    field("/apiId", "", Holds::Text),
    field("/api/id", "", Holds::Text),
];

/// Every flag that Azure has. Which of them each of these types takes is not published.
const ANY_OPTION: &[&str] = &[
    "Asynchronous",
    "DisableAsyncPattern",
    "DisableAutomaticDecompression",
    "EnableSchemaValidation",
    "FailWhenIterationFailed",
    "FailWhenLimitsReached",
    "IncludeAuthorizationHeadersInOutputs",
    "PersistRequestContextForConcurrencyControl",
    "PreserveHttpContent",
    "Sequential",
    "SingleInstance",
    "SuppressWorkflowHeaders",
    "SuppressWorkflowHeadersOnResponse",
];

const fn known(type_name: &'static str, title: &'static str, category: Category, role: Role) -> Entry {
    Entry {
        help: "Millrace can't run this type.",
        outputs: const { &[output("/body", "The result")] },
        options: ANY_OPTION,
        summary: &["/inputs/serviceProviderConfiguration/operationId", "/inputs/map/name", "/inputs/content"],
        effect: matches!(category, Connectors | Http),
        runnable: false,
        ..Entry::new(type_name, title, category, role)
    }
}

const fn action(type_name: &'static str, title: &'static str, category: Category) -> Entry {
    known(type_name, title, category, Role::Operation)
}

const fn managed_trigger(type_name: &'static str, title: &'static str, role: Role) -> Entry {
    Entry { stateless: false, ..known(type_name, title, Connectors, role) }
}

pub(super) const TRIGGERS: &[Entry] = &[
    known("ServiceProvider", "Built-in connector", Connectors, Role::Polling),
    managed_trigger("ApiConnectionNotification", "Managed connector notification", Role::Webhook),
    managed_trigger("OpenApiConnection", "OpenAPI connector", Role::Polling),
    managed_trigger("OpenApiConnectionWebhook", "OpenAPI connector webhook", Role::Webhook),
    managed_trigger("OpenApiConnectionNotification", "OpenAPI connector notification", Role::Webhook),
    known("ApiManagement", "API Management", Http, Role::Polling),
    known("ApiApp", "API app", Http, Role::Polling),
    known("Manual", "Manual", Http, Role::Request),
    known("Batch", "Batch", Control, Role::Webhook),
    Entry { kind: Some("Agent"), icon: icons::LuBot, ..known("Request", "Agent conversation", Ai, Role::Request) },
];

pub(super) const ACTIONS: &[Entry] = &[
    action("ServiceProvider", "Built-in connector", Connectors),
    action("OpenApiConnection", "OpenAPI connector", Connectors),
    action("OpenApiConnectionWebhook", "OpenAPI connector webhook", Connectors),
    action("ApiApp", "API app", Http),
    action("Flow", "Call a flow", Http),
    Entry { effect: true, ..action("SendToBatch", "Send to batch", Control) },
    Entry { branches: &[BODY], ..known("Changeset", "Change set", Control, Role::Scope) },
    action("InvokeFunction", "Local .NET function", Code),
    action("CSharpScriptCode", "Run C#", Code),
    action("PowershellCode", "Run PowerShell", Code),
    Entry { kind: Some("DataMapper"), ..action("Xslt", "Data Mapper map", Transforms) },
    action("ArchiveZip", "ZIP archive", Transforms),
    action("IntegrationAccountArtifactLookup", "Look up an artifact", BusinessToBusiness),
    action("AS2Decode", "Decode AS2", BusinessToBusiness),
    action("AS2Encode", "Encode AS2", BusinessToBusiness),
    action("X12Decode", "Decode X12", BusinessToBusiness),
    action("X12Encode", "Encode X12", BusinessToBusiness),
    action("X12BatchEncode", "Encode an X12 batch", BusinessToBusiness),
    action("EdifactDecode", "Decode EDIFACT", BusinessToBusiness),
    action("EdifactEncode", "Encode EDIFACT", BusinessToBusiness),
    action("EdifactBatchEncode", "Encode an EDIFACT batch", BusinessToBusiness),
    action("RosettaNetDecode", "Decode RosettaNet", BusinessToBusiness),
    action("RosettaNetEncode", "Encode RosettaNet", BusinessToBusiness),
    action("RosettaNetWaitForResponse", "Wait for RosettaNet", BusinessToBusiness),
    action("SwiftDecode", "Decode SWIFT", BusinessToBusiness),
    action("SwiftEncode", "Encode SWIFT", BusinessToBusiness),
    action("SwiftMTDecode", "Decode SWIFT MT", BusinessToBusiness),
    action("SwiftMTEncode", "Encode SWIFT MT", BusinessToBusiness),
    Entry { icon: icons::LuBot, branches: &[TOOLS], ..known("Agent", "Agent", Ai, Role::Agent) },
    action("ParseDocument", "Parse a document", Ai),
    action("ParseDocumentWithMetadata", "Parse a document with metadata", Ai),
    action("ChunkText", "Chunk text", Ai),
    action("ChunkTextWithMetadata", "Chunk text with metadata", Ai),
];
