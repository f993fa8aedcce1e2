//! The types that are HTTP calls to an address in a connection.

use super::fields::{
    AUTHENTICATION, BODY, CALLBACK, FREQUENCY, HEADERS, HTTP_METHOD, INTERVAL, METHOD, QUERIES, REPLY, RETRY_POLICY,
    SCHEDULE, SPLIT_ON, START_TIME, TIME_ZONE, optional, required,
};
use super::{Category, Control, Entry, Field, Role};

const CONNECTION: Field = required("/inputs/host/connection/referenceName", "Connection", Control::Text)
    .help("One of `managedApiConnections`.");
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
        icon: "webhook",
        outputs: CALLBACK,
        stateless: false,
        starter: WEBHOOK_STARTER,
        ..call("ApiConnectionWebhook", title, Category::Connectors, role)
    }
}

pub(super) const TRIGGERS: &[Entry] = &[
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

pub(super) const ACTIONS: &[Entry] = &[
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
    Entry {
        help: "Calls the `triggerUrl` of a function connection, which you supply.",
        icon: "zap",
        fields: &[
            required("/inputs/function/connectionName", "Connection", Control::Text)
                .help("One of `functionConnections`."),
            optional("/inputs/method", "Method", METHOD).help("POST if left out."),
            QUERIES,
            HEADERS,
            BODY,
            AUTHENTICATION,
            RETRY_POLICY,
        ],
        starter: r#"{"type":"Function","inputs":{"function":{"connectionName":""},"method":"POST"}}"#,
        ..call("Function", "Call a function", Category::Http, Role::Operation)
    },
    Entry {
        help: "Calls the `baseUrl` of an API Management connection, which you supply.",
        icon: "network",
        fields: &[
            required("/inputs/apiManagement/connection", "Connection", Control::Text)
                .help("One of `apiManagementConnections`."),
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
    },
];
