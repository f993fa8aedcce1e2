//! The Http and HttpWebhook triggers and actions.

use icondata_lu as icons;

use super::fields::{
    AUTHENTICATION, BODY, CALLBACK, FREQUENCY, HEADERS, HTTP_METHOD, INTERVAL, METHOD, QUERIES, REPLY, RETRY_POLICY,
    SCHEDULE, SPLIT_ON, START_TIME, TIME_ZONE, optional, required,
};
use super::{Category, Control, Entry, Field, Provider, Role};

pub(super) const PROVIDER: Provider = Provider {
    summary: &[HTTP_METHOD.path, URI.path],
    triggers: TRIGGERS,
    actions: ACTIONS,
    ..Provider::new("Http", "HTTP", icons::LuGlobe)
};

const URI: Field = required("/inputs/uri", "URI", Control::Text);
const COOKIE: Field = optional("/inputs/cookie", "Cookie", Control::Text);
const SUBSCRIPTION: &[Field] = &[
    required("/inputs/subscribe/method", "Subscribe method", METHOD),
    required("/inputs/subscribe/uri", "Subscribe URI", Control::Text),
    optional("/inputs/subscribe/headers", "Subscribe headers", Control::Map),
    optional("/inputs/subscribe/body", "Subscribe body", Control::Any)
        .help("Pass on `listCallbackUrl()`, the address to call back."),
    optional("/inputs/subscribe/authentication", "Subscribe authentication", Control::Authentication),
    optional("/inputs/subscribe/retryPolicy", "Subscribe retry policy", Control::RetryPolicy),
    optional("/inputs/unsubscribe/method", "Unsubscribe method", METHOD),
    optional("/inputs/unsubscribe/uri", "Unsubscribe URI", Control::Text),
    optional("/inputs/unsubscribe/headers", "Unsubscribe headers", Control::Map),
    optional("/inputs/unsubscribe/body", "Unsubscribe body", Control::Any),
    optional("/inputs/unsubscribe/authentication", "Unsubscribe authentication", Control::Authentication),
    optional("/inputs/unsubscribe/retryPolicy", "Unsubscribe retry policy", Control::RetryPolicy),
];

const TRIGGERS: &[Entry] = &[
    Entry {
        help: "Calls an address on a schedule, and starts a run when the reply is 200.",
        fields: &[
            HTTP_METHOD,
            URI,
            FREQUENCY,
            INTERVAL,
            START_TIME,
            TIME_ZONE,
            SCHEDULE,
            QUERIES,
            HEADERS,
            BODY,
            COOKIE,
            AUTHENTICATION,
            RETRY_POLICY,
            SPLIT_ON,
        ],
        outputs: REPLY,
        options: &["DisableAutomaticDecompression", "SingleInstance", "SuppressWorkflowHeaders"],
        effect: true,
        starter: r#"{"type":"Http","inputs":{"method":"GET","uri":""},"recurrence":{"frequency":"Minute","interval":5}}"#,
        ..Entry::new("Http", "Poll an address", Category::Http, Role::Polling)
    },
    Entry {
        help: "Subscribes to a service while the workflow is enabled, and starts a run for each call back.",
        icon: icons::LuWebhook,
        fields: SUBSCRIPTION,
        outputs: CALLBACK,
        options: &[
            "SingleInstance",
            "SuppressWorkflowHeaders",
            "SuppressWorkflowHeadersOnResponse",
            "IncludeAuthorizationHeadersInOutputs",
        ],
        effect: true,
        starter: r#"{"type":"HttpWebhook","inputs":{"subscribe":{"method":"POST","uri":"","body":{"callbackUrl":"@listCallbackUrl()"}},"unsubscribe":{}}}"#,
        ..Entry::new("HttpWebhook", "When a webhook is called", Category::Http, Role::Webhook)
    },
];

const ACTIONS: &[Entry] = &[
    Entry {
        help: "Calls an address. A reply of 400 or above fails; a 202 with a `Location` is polled until it ends.",
        fields: &[HTTP_METHOD, URI, QUERIES, HEADERS, BODY, COOKIE, AUTHENTICATION, RETRY_POLICY],
        outputs: REPLY,
        options: &["DisableAsyncPattern", "DisableAutomaticDecompression", "SuppressWorkflowHeaders"],
        effect: true,
        starter: r#"{"type":"Http","inputs":{"method":"GET","uri":""}}"#,
        ..Entry::new("Http", "HTTP", Category::Http, Role::Operation)
    },
    Entry {
        help: "Subscribes to a service, then waits until it calls back.",
        icon: icons::LuWebhook,
        fields: SUBSCRIPTION,
        outputs: CALLBACK,
        options: &[
            "SuppressWorkflowHeaders",
            "SuppressWorkflowHeadersOnResponse",
            "IncludeAuthorizationHeadersInOutputs",
        ],
        effect: true,
        stateless: false,
        starter: r#"{"type":"HttpWebhook","inputs":{"subscribe":{"method":"POST","uri":"","body":{"callbackUrl":"@listCallbackUrl()"}},"unsubscribe":{}}}"#,
        ..Entry::new("HttpWebhook", "HTTP webhook", Category::Http, Role::Operation)
    },
];
