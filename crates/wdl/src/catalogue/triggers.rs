//! The triggers that the engine serves itself.

use icondata_lu as icons;

use super::fields::{FREQUENCY, INTERVAL, METHOD, SCHEDULE, SPLIT_ON, START_TIME, TIME_ZONE, optional, output};
use super::{Category, Control, Entry, Role};

pub(super) const ALL: &[Entry] = &[
    Entry {
        help: "Starts a run for each HTTP request to the workflow's address.",
        icon: icons::LuInbox,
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
        summary: &["/inputs/method", "/inputs/relativePath"],
        starter: r#"{"type":"Request","kind":"Http"}"#,
        ..Entry::new("Request", "When a request is received", Category::Http, Role::Request)
    },
    Entry {
        help: "Starts a run on a schedule. Occurrences missed while Millrace was down are dropped.",
        icon: icons::LuCalendarClock,
        fields: &[FREQUENCY, INTERVAL, START_TIME, TIME_ZONE, SCHEDULE],
        options: &["SingleInstance"],
        stateless: false,
        summary: &[INTERVAL.path, FREQUENCY.path],
        starter: r#"{"type":"Recurrence","recurrence":{"frequency":"Hour","interval":1}}"#,
        ..Entry::new("Recurrence", "Recurrence", Category::Time, Role::Recurrence)
    },
    Entry {
        help: "Starts a run for each window of time, and makes up for those that were missed.",
        icon: icons::LuTimer,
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
];
