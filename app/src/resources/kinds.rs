//! The kinds of connection that have a form, and what each form asks for.

use api::connection::Section;

pub struct Kind {
    pub title: &'static str,
    pub connector: &'static str,
    pub section: Section,
    pub starter: &'static str,
    /// The first says where the connection leads.
    pub inputs: &'static [Input],
    /// The types of `authentication` to choose from.
    pub authentications: &'static [Authentication],
}

pub struct Authentication {
    pub title: &'static str,
    pub type_name: &'static str,
    pub starter: &'static str,
    pub inputs: &'static [Input],
}

pub struct Input {
    /// A JSON pointer into the entry.
    pub path: &'static str,
    pub label: &'static str,
    pub help: &'static str,
    pub is_secret: bool,
}

const fn plain(path: &'static str, label: &'static str, help: &'static str) -> Input {
    Input { path, label, help, is_secret: false }
}

const fn secret(path: &'static str, label: &'static str, help: &'static str) -> Input {
    Input { is_secret: true, ..plain(path, label, help) }
}

pub const NONE: Authentication = Authentication { title: "None", type_name: "None", starter: "", inputs: &[] };
const HEADER: Authentication = Authentication {
    title: "Authorization header",
    type_name: "Raw",
    starter: r#"{"type":"Raw","scheme":"Key"}"#,
    inputs: &[
        plain("/authentication/scheme", "Scheme", "Such as Key or Bearer."),
        secret("/authentication/parameter", "Key", ""),
    ],
};
const BASIC: Authentication = Authentication {
    title: "User name and password",
    type_name: "Basic",
    starter: r#"{"type":"Basic"}"#,
    inputs: &[plain("/authentication/username", "User name", ""), secret("/authentication/password", "Password", "")],
};
const OAUTH: Authentication = Authentication {
    title: "OAuth client credentials",
    type_name: "ActiveDirectoryOAuth",
    starter: r#"{"type":"ActiveDirectoryOAuth"}"#,
    inputs: &[
        plain("/authentication/authority", "Authority", "Microsoft Entra if left empty."),
        plain("/authentication/tenant", "Tenant", ""),
        plain("/authentication/audience", "Audience", ""),
        plain("/authentication/clientId", "Client id", ""),
        secret("/authentication/secret", "Client secret", ""),
    ],
};
const FUNCTION_KEY: Authentication = Authentication {
    title: "Function key",
    type_name: "QueryString",
    starter: r#"{"type":"QueryString","name":"Code"}"#,
    inputs: &[secret("/authentication/value", "Key", "Sent in the query string.")],
};

const CONNECTION_STRING: &str = "/parameterValues/connectionString";

pub static KINDS: [Kind; 6] = [
    Kind {
        title: "File system",
        connector: "filesystem",
        section: Section::PROVIDERS,
        starter: r#"{"serviceProvider":{"id":"/serviceProviders/FileSystem"}}"#,
        inputs: &[plain("/parameterValues/mountPath", "Root folder", "On the server. No path can leave it.")],
        authentications: &[],
    },
    Kind {
        title: "Service Bus",
        connector: "servicebus",
        section: Section::PROVIDERS,
        starter: r#"{"serviceProvider":{"id":"/serviceProviders/serviceBus"},"parameterValues":{"connectionString":"builtin"}}"#,
        inputs: &[plain(CONNECTION_STRING, "Connection string", "Write builtin for Millrace's own queues.")],
        authentications: &[],
    },
    Kind {
        title: "RabbitMQ",
        connector: "rabbitmq",
        section: Section::PROVIDERS,
        starter: r#"{"serviceProvider":{"id":"/serviceProviders/rabbitmq"}}"#,
        inputs: &[secret(CONNECTION_STRING, "Connection string", "Such as amqp://user:password@host:5672/")],
        authentications: &[],
    },
    Kind {
        title: "Managed connector",
        connector: "ApiConnection",
        section: Section::MANAGED,
        starter: "{}",
        inputs: &[plain(
            "/connectionRuntimeUrl",
            "Address",
            "An endpoint that you supply. An action's path is added to it.",
        )],
        authentications: &[NONE, HEADER, BASIC, OAUTH],
    },
    Kind {
        title: "Function",
        connector: "Function",
        section: Section::FUNCTIONS,
        starter: "{}",
        inputs: &[plain("/triggerUrl", "Address", "The function's trigger URL.")],
        authentications: &[NONE, FUNCTION_KEY],
    },
    Kind {
        title: "API Management",
        connector: "ApiManagement",
        section: Section::API_MANAGEMENT,
        starter: "{}",
        inputs: &[
            plain("/baseUrl", "Address", "An action's path is added to it."),
            secret("/subscriptionKey", "Subscription key", "Optional."),
        ],
        authentications: &[],
    },
];

pub fn find(connector: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.connector == connector)
}
