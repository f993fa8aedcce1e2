//! The providers whose calls are HTTP requests to an address in their connection.

use icondata_lu as icons;

use super::connection_fields::field;
use super::fields::{
    AUTHENTICATION, BODY, CALLBACK, FREQUENCY, HEADERS, HTTP_METHOD, INTERVAL, METHOD, QUERIES, REPLY, RETRY_POLICY,
    SCHEDULE, SPLIT_ON, START_TIME, TIME_ZONE, optional, required,
};
use super::{Authentication, Category, Control, Entry, Field, Holds, Named, Provider, Role};
use crate::connection::Section;

pub(super) const CONNECTOR: Provider = Provider {
    section: Some(Section::MANAGED),
    connection: &[field("/connectionRuntimeUrl", "Address", Holds::Url)
        .help("An endpoint that you supply. An action's path is added to it.")],
    authentications: &[NONE, HEADER, BASIC, OAUTH],
    summary: &[CONNECTION.path, PATH.path],
    triggers: TRIGGERS,
    actions: ACTIONS,
    ..Provider::new("ApiConnection", "Managed connector", icons::LuPlug)
};

pub(super) const FUNCTION: Provider = Provider {
    section: Some(Section::FUNCTIONS),
    connection: &[field("/triggerUrl", "Address", Holds::Url).help("The function's trigger URL.")],
    authentications: &[NONE, FUNCTION_KEY],
    summary: &["/inputs/function/connectionName"],
    actions: FUNCTION_ACTIONS,
    ..Provider::new("Function", "Function", icons::LuZap)
};

pub(super) const API_MANAGEMENT: Provider = Provider {
    section: Some(Section::API_MANAGEMENT),
    connection: &[
        field("/baseUrl", "Address", Holds::Url).help("An action's path is added to it."),
        field("/subscriptionKey", "Subscription key", Holds::Secret).help("Optional."),
    ],
    summary: &[HTTP_METHOD.path, "/inputs/pathTemplate/template"],
    actions: API_MANAGEMENT_ACTIONS,
    ..Provider::new("ApiManagement", "API Management", icons::LuNetwork)
};

const NONE: Authentication = Authentication { title: "None", type_name: "None", starter: "", fields: &[] };
const HEADER: Authentication = Authentication {
    title: "Authorization header",
    type_name: "Raw",
    starter: r#"{"type":"Raw","scheme":"Key"}"#,
    fields: &[
        field("/authentication/scheme", "Scheme", Holds::Text).help("Such as Key or Bearer."),
        field("/authentication/parameter", "Key", Holds::Secret),
    ],
};
const BASIC: Authentication = Authentication {
    title: "User name and password",
    type_name: "Basic",
    starter: r#"{"type":"Basic"}"#,
    fields: &[
        field("/authentication/username", "User name", Holds::Text),
        field("/authentication/password", "Password", Holds::Secret),
    ],
};
const OAUTH: Authentication = Authentication {
    title: "OAuth client credentials",
    type_name: "ActiveDirectoryOAuth",
    starter: r#"{"type":"ActiveDirectoryOAuth"}"#,
    fields: &[
        field("/authentication/authority", "Authority", Holds::Url).help("Microsoft Entra if left empty."),
        field("/authentication/tenant", "Tenant", Holds::Text),
        field("/authentication/audience", "Audience", Holds::Text),
        field("/authentication/clientId", "Client id", Holds::Text),
        field("/authentication/secret", "Client secret", Holds::Secret),
    ],
};
const FUNCTION_KEY: Authentication = Authentication {
    title: "Function key",
    type_name: "QueryString",
    starter: r#"{"type":"QueryString","name":"Code"}"#,
    fields: &[field("/authentication/value", "Key", Holds::Secret).help("Sent in the query string.")],
};

const CONNECTION: Field = required("/inputs/host/connection/referenceName", "Connection", Control::Text)
    .help("One of `managedApiConnections`.")
    .naming(Named::Connection);
const PATH: Field = required("/inputs/path", "Path", Control::Text).help("Added to the connection's address.");
const CALLBACK_BODY: Field = BODY.help("Pass on `listCallbackUrl()`, the address to call back.");
const WEBHOOK_STARTER: &str = r#"{"type":"ApiConnectionWebhook","inputs":{"host":{"connection":{"referenceName":""}},"path":"","body":{"NotificationUrl":"@listCallbackUrl()"}}}"#;

const fn call(type_name: &'static str, title: &'static str, category: Category, role: Role) -> Entry {
    Entry {
        outputs: REPLY,
        options: &["DisableAsyncPattern", "DisableAutomaticDecompression", "SuppressWorkflowHeaders"],
        effect: true,
        ..Entry::new(type_name, title, category, role)
    }
}

const fn webhook(title: &'static str, role: Role) -> Entry {
    Entry {
        icon: icons::LuWebhook,
        outputs: CALLBACK,
        stateless: false,
        starter: WEBHOOK_STARTER,
        ..call("ApiConnectionWebhook", title, Category::Connectors, role)
    }
}

const TRIGGERS: &[Entry] = &[
    Entry {
        help: "Calls the endpoint of a managed connection on a schedule, and starts a run when the reply is 200.",
        fields: &[
            CONNECTION,
            HTTP_METHOD,
            PATH,
            FREQUENCY,
            INTERVAL,
            START_TIME,
            TIME_ZONE,
            SCHEDULE,
            QUERIES,
            HEADERS,
            BODY,
            RETRY_POLICY,
            SPLIT_ON,
        ],
        options: &["DisableAutomaticDecompression", "SingleInstance", "SuppressWorkflowHeaders"],
        stateless: false,
        starter: r#"{"type":"ApiConnection","inputs":{"host":{"connection":{"referenceName":""}},"method":"GET","path":""},"recurrence":{"frequency":"Minute","interval":5}}"#,
        ..call("ApiConnection", "Poll a managed connector", Category::Connectors, Role::Polling)
    },
    Entry {
        help: "Subscribes at the endpoint of a managed connection, and starts a run for each call back.",
        fields: &[CONNECTION, PATH, QUERIES, HEADERS, CALLBACK_BODY, RETRY_POLICY, SPLIT_ON],
        options: &[
            "SingleInstance",
            "SuppressWorkflowHeaders",
            "SuppressWorkflowHeadersOnResponse",
            "IncludeAuthorizationHeadersInOutputs",
        ],
        ..webhook("When a managed connector calls", Role::Webhook)
    },
];

const ACTIONS: &[Entry] = &[
    Entry {
        help: "Calls the endpoint of a managed connection, which you supply.",
        fields: &[CONNECTION, HTTP_METHOD, PATH, QUERIES, HEADERS, BODY, RETRY_POLICY],
        starter: r#"{"type":"ApiConnection","inputs":{"host":{"connection":{"referenceName":""}},"method":"GET","path":""}}"#,
        ..call("ApiConnection", "Managed connector", Category::Connectors, Role::Operation)
    },
    Entry {
        help: "Subscribes at the endpoint of a managed connection, then waits until it calls back.",
        fields: &[CONNECTION, PATH, QUERIES, HEADERS, CALLBACK_BODY, RETRY_POLICY],
        options: &[
            "DisableAsyncPattern",
            "SuppressWorkflowHeaders",
            "SuppressWorkflowHeadersOnResponse",
            "IncludeAuthorizationHeadersInOutputs",
        ],
        ..webhook("Managed connector webhook", Role::Operation)
    },
];

const FUNCTION_ACTIONS: &[Entry] = &[Entry {
    help: "Calls the `triggerUrl` of a function connection, which you supply.",
    fields: &[
        required("/inputs/function/connectionName", "Connection", Control::Text)
            .help("One of `functionConnections`.")
            .naming(Named::Connection),
        optional("/inputs/method", "Method", METHOD).help("POST if left out."),
        QUERIES,
        HEADERS,
        BODY,
        AUTHENTICATION,
        RETRY_POLICY,
    ],
    starter: r#"{"type":"Function","inputs":{"function":{"connectionName":""},"method":"POST"}}"#,
    ..call("Function", "Call a function", Category::Http, Role::Operation)
}];

const API_MANAGEMENT_ACTIONS: &[Entry] = &[Entry {
    help: "Calls the `baseUrl` of an API Management connection, which you supply.",
    fields: &[
        required("/inputs/apiManagement/connection", "Connection", Control::Text)
            .help("One of `apiManagementConnections`.")
            .naming(Named::Connection),
        HTTP_METHOD,
        required("/inputs/pathTemplate/template", "Path", Control::Text).help("Such as `/orders/{id}`."),
        optional("/inputs/pathTemplate/parameters", "Path values", Control::Map),
        QUERIES,
        HEADERS,
        BODY,
        AUTHENTICATION,
        RETRY_POLICY,
    ],
    starter: r#"{"type":"ApiManagement","inputs":{"apiManagement":{"connection":""},"method":"GET","pathTemplate":{"template":""}}}"#,
    ..call("ApiManagement", "API Management", Category::Http, Role::Operation)
}];
