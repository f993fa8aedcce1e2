//! The triggers that need no connection.

use super::fields::{
    AUTHENTICATION, BODY, CALLBACK, COOKIE, FREQUENCY, HEADERS, HTTP_METHOD, INTERVAL, METHOD, QUERIES, REPLY,
    RETRY_POLICY, SCHEDULE, SPLIT_ON, START_TIME, SUBSCRIPTION, TIME_ZONE, URI, optional, output,
};
use super::{Category, Control, Entry, Role};

pub(super) const ALL: &[Entry] = &[
    Entry {
        help: "Starts a run for each HTTP request to the workflow's address.",
        icon: "inbox",
        fields: &[
            optional("/inputs/method", "Method", METHOD).help("If given, other methods are refused."),
            optional("/inputs/relativePath", "Relative path", Control::Text)
                .help("Added to the address, as in `orders/{id}`. Needs a method."),
            optional("/inputs/schema", "Body schema", Control::Schema)
                .help("Enforced only with the option `EnableSchemaValidation`."),
            SPLIT_ON,
        ],
        outputs: &[
            output("/body", "The request's body"),
            output("/headers", "The request's headers"),
            output("/queries", "The query string's values"),
            output("/relativePathParameters", "The values in the relative path"),
        ],
        options: &[
            "EnableSchemaValidation",
            "IncludeAuthorizationHeadersInOutputs",
            "SuppressWorkflowHeadersOnResponse",
            "SingleInstance",
        ],
        starter: r#"{"type":"Request","kind":"Http"}"#,
        ..Entry::new("Request", "When a request is received", Category::Http, Role::Request)
    },
    Entry {
        help: "Starts a run on a schedule. Occurrences missed while Millrace was down are dropped.",
        icon: "calendar-clock",
        fields: &[FREQUENCY, INTERVAL, START_TIME, TIME_ZONE, SCHEDULE],
        options: &["SingleInstance"],
        stateless: false,
        starter: r#"{"type":"Recurrence","recurrence":{"frequency":"Hour","interval":1}}"#,
        ..Entry::new("Recurrence", "Recurrence", Category::Time, Role::Recurrence)
    },
    Entry {
        help: "Starts a run for each window of time, and makes up for those that were missed.",
        icon: "timer",
        fields: &[
            FREQUENCY,
            INTERVAL,
            START_TIME,
            TIME_ZONE,
            optional("/inputs/delay", "Delay", Control::Duration).help("How long after a window ends its run starts."),
        ],
        outputs: &[output("/windowStartTime", "When the window began"), output("/windowEndTime", "When it ended")],
        options: &["SingleInstance"],
        stateless: false,
        starter: r#"{"type":"SlidingWindow","recurrence":{"frequency":"Hour","interval":1}}"#,
        ..Entry::new("SlidingWindow", "Sliding window", Category::Time, Role::SlidingWindow)
    },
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
        icon: "webhook",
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
