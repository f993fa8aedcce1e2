//! The actions that the engine does itself.

use icondata_lu as icons;

use super::branches;
use super::fields::{BODY, HEADERS, REPLY, RETRY_POLICY, optional, output, required};
use super::{Category, Control, Entry, Field, Role};
use crate::plan::{DataOperation, VariableChange};

const FROM: Field = required("/inputs/from", "From", Control::Any).help("An array.");
const VARIABLE: Field = required("/inputs/name", "Variable", Control::Variable);
const VALUE: Field = optional("/inputs/value", "Value", Control::Any);
const STEP: Field = optional("/inputs/value", "By", Control::Any).help("A number; 1 if left out.");
const BASE_TIME: Field = required("/inputs/baseTime", "Base time", Control::Timestamp);
const INTERVAL: Field = required("/inputs/interval", "Interval", Control::Integer);
const TIME_UNIT: Field = required(
    "/inputs/timeUnit",
    "Unit",
    Control::Choice(&["Second", "Minute", "Hour", "Day", "Week", "Month", "Year"]),
);

const fn data(type_name: &'static str, title: &'static str, operation: DataOperation) -> Entry {
    Entry { summary: &[FROM.path], ..Entry::new(type_name, title, Category::Data, Role::Data(operation)) }
}

const fn variable(type_name: &'static str, title: &'static str, change: VariableChange) -> Entry {
    Entry {
        fields: &[VARIABLE, VALUE],
        summary: &[VARIABLE.path],
        ..Entry::new(type_name, title, Category::Variables, Role::ChangeVariable(change))
    }
}

const fn time(kind: &'static str, title: &'static str) -> Entry {
    Entry {
        kind: Some(kind),
        outputs: const { &[output("/body", "The time, as text")] },
        ..Entry::new("Expression", title, Category::Time, Role::Data(DataOperation::Expression))
    }
}

pub(super) const ALL: &[Entry] = &[
    Entry {
        help: "Answers the request that started the run. It can't be inside a loop.",
        icon: icons::LuReply,
        fields: &[
            required("/inputs/statusCode", "Status code", Control::Integer).help("2xx, 4xx or 5xx."),
            HEADERS,
            BODY,
            optional("/inputs/schema", "Body schema", Control::Schema).help("For callers to read; never enforced."),
        ],
        options: &["Asynchronous", "SuppressWorkflowHeaders", "SuppressWorkflowHeadersOnResponse"],
        summary: &["/inputs/statusCode"],
        starter: r#"{"type":"Response","kind":"Http","inputs":{"statusCode":200}}"#,
        ..Entry::new("Response", "Response", Category::Http, Role::Response)
    },
    Entry {
        help: "Takes one of two branches.",
        fields: &[required("/expression", "Condition", Control::Condition)],
        summary: &["/expression"],
        branches: &[branches::THEN, branches::ELSE],
        starter: r#"{"type":"If","expression":{"and":[{"equals":["",""]}]},"actions":{},"else":{"actions":{}}}"#,
        ..Entry::new("If", "Condition", Category::Control, Role::If)
    },
    Entry {
        help: "Takes the branch whose case equals a value, or else the default.",
        icon: icons::LuSplit,
        fields: &[
            required("/expression", "On", Control::Text).help("An expression that gives a string or an integer."),
            optional("/cases", "Cases", Control::Cases).help("Strings match by exact letter case."),
        ],
        summary: &["/expression"],
        branches: &[branches::CASES, branches::DEFAULT],
        starter: r#"{"type":"Switch","expression":"","cases":{"Case":{"case":"","actions":{}}},"default":{"actions":{}}}"#,
        ..Entry::new("Switch", "Switch", Category::Control, Role::Switch)
    },
    Entry {
        help: "Runs its actions for each item of an array, 20 at a time unless set otherwise.",
        icon: icons::LuRepeat,
        fields: &[required("/foreach", "Items", Control::Any).help("An array.")],
        options: &["Sequential"],
        summary: &["/foreach"],
        branches: &[branches::BODY],
        starter: r#"{"type":"Foreach","foreach":"@triggerBody()","actions":{}}"#,
        ..Entry::new("Foreach", "For each", Category::Control, Role::Foreach)
    },
    Entry {
        help: "Runs its actions again and again, until a condition holds or a limit is reached.",
        icon: icons::LuRefreshCw,
        fields: &[
            required("/expression", "Until", Control::Condition).help("Tested after each pass."),
            optional("/limit/count", "Most passes", Control::Integer).help("60 if left out."),
            optional("/limit/timeout", "Time limit", Control::Duration).help("Checked between passes."),
        ],
        options: &["FailWhenLimitsReached", "FailWhenIterationFailed"],
        summary: &["/expression"],
        branches: &[branches::BODY],
        starter: r#"{"type":"Until","expression":"@equals(true, true)","limit":{"count":60,"timeout":"PT1H"},"actions":{}}"#,
        ..Entry::new("Until", "Until", Category::Control, Role::Until)
    },
    Entry {
        help: "Groups actions under one status, so that a later action can catch their failure.",
        icon: icons::LuBox,
        branches: &[branches::BODY],
        starter: r#"{"type":"Scope","actions":{}}"#,
        ..Entry::new("Scope", "Scope", Category::Control, Role::Scope)
    },
    Entry {
        help: "Ends the run with a status. It can't be inside a loop.",
        icon: icons::LuOctagonX,
        fields: &[
            required("/inputs/runStatus", "Status", Control::Choice(&["Failed", "Cancelled", "Succeeded"])),
            optional("/inputs/runError/code", "Error code", Control::Text).help("Only with Failed."),
            optional("/inputs/runError/message", "Error message", Control::Multiline).help("Only with Failed."),
        ],
        summary: &["/inputs/runStatus"],
        starter: r#"{"type":"Terminate","inputs":{"runStatus":"Failed"}}"#,
        ..Entry::new("Terminate", "Terminate", Category::Control, Role::Terminate)
    },
    Entry {
        help: "Starts another workflow and waits for its response. A stateless workflow doesn't wait for a stateful one: it gets 202 and no body.",
        icon: icons::LuWorkflow,
        fields: &[required("/inputs/host/workflow/id", "Workflow", Control::Workflow), HEADERS, BODY, RETRY_POLICY],
        outputs: REPLY,
        options: &["DisableAsyncPattern", "SuppressWorkflowHeaders"],
        effect: true,
        summary: &["/inputs/host/workflow/id"],
        starter: r#"{"type":"Workflow","inputs":{"host":{"workflow":{"id":""}}}}"#,
        ..Entry::new("Workflow", "Call a workflow", Category::Control, Role::Workflow)
    },
    Entry {
        help: "Builds a value for later actions to read.",
        fields: &[required("/inputs", "Value", Control::Any)],
        outputs: &[output("", "The value")],
        summary: &["/inputs"],
        starter: r#"{"type":"Compose","inputs":""}"#,
        ..Entry::new("Compose", "Compose", Category::Data, Role::Compose)
    },
    Entry {
        help: "Reads JSON, and fails if it doesn't match a schema.",
        icon: icons::LuFileJson,
        fields: &[
            required("/inputs/content", "Content", Control::Any).help("JSON, or text that holds it."),
            optional("/inputs/schema", "Schema", Control::Schema),
        ],
        outputs: &[output("/body", "The parsed value")],
        summary: &["/inputs/content"],
        starter: r#"{"type":"ParseJson","inputs":{"content":"@triggerBody()","schema":{}}}"#,
        ..data("ParseJson", "Parse JSON", DataOperation::ParseJson)
    },
    Entry {
        help: "Keeps the items of an array for which a condition holds.",
        icon: icons::LuFunnel,
        fields: &[FROM, required("/inputs/where", "Where", Control::Any).help("An expression that tests `item()`.")],
        outputs: &[output("/body", "The items that were kept")],
        starter: r#"{"type":"Query","inputs":{"from":"@triggerBody()","where":"@not(equals(item(), null))"}}"#,
        ..data("Query", "Filter array", DataOperation::Query)
    },
    Entry {
        help: "Makes a new value from each item of an array.",
        icon: icons::LuListChecks,
        fields: &[FROM, required("/inputs/select", "Map", Control::Any).help("Evaluated for each `item()`.")],
        outputs: &[output("/body", "The new items")],
        starter: r#"{"type":"Select","inputs":{"from":"@triggerBody()","select":"@item()"}}"#,
        ..data("Select", "Select", DataOperation::Select)
    },
    Entry {
        help: "Joins the items of an array into one string.",
        icon: icons::LuMerge,
        fields: &[FROM, required("/inputs/joinWith", "Join with", Control::Any)],
        outputs: &[output("/body", "The joined text")],
        starter: r#"{"type":"Join","inputs":{"from":"@triggerBody()","joinWith":","}}"#,
        ..data("Join", "Join", DataOperation::Join)
    },
    Entry {
        help: "Writes an array as a CSV or HTML table.",
        icon: icons::LuTable,
        fields: &[
            FROM,
            required("/inputs/format", "Format", Control::Choice(&["CSV", "HTML"])),
            optional("/inputs/columns", "Columns", Control::Columns).help("If left out, every key of the rows."),
        ],
        outputs: &[output("/body", "The table, as text")],
        starter: r#"{"type":"Table","inputs":{"from":"@triggerBody()","format":"CSV"}}"#,
        ..data("Table", "Create table", DataOperation::Table)
    },
    Entry {
        help: "Declares variables for the whole run. It must be at the top level.",
        fields: &[required("/inputs/variables", "Variables", Control::Variables)],
        summary: &["/inputs/variables/0/name"],
        starter: r#"{"type":"InitializeVariable","inputs":{"variables":[{"name":"","type":"string"}]}}"#,
        ..Entry::new("InitializeVariable", "Initialize variables", Category::Variables, Role::InitializeVariables)
    },
    Entry {
        help: "Gives a variable a new value, which can't be computed from the old one.",
        icon: icons::LuPencilLine,
        starter: r#"{"type":"SetVariable","inputs":{"name":"","value":""}}"#,
        ..variable("SetVariable", "Set variable", VariableChange::Set)
    },
    Entry {
        help: "Adds to an integer or float variable.",
        icon: icons::LuPlus,
        fields: &[VARIABLE, STEP],
        starter: r#"{"type":"IncrementVariable","inputs":{"name":"","value":1}}"#,
        ..variable("IncrementVariable", "Increment variable", VariableChange::Increment)
    },
    Entry {
        help: "Subtracts from an integer or float variable.",
        icon: icons::LuMinus,
        fields: &[VARIABLE, STEP],
        starter: r#"{"type":"DecrementVariable","inputs":{"name":"","value":1}}"#,
        ..variable("DecrementVariable", "Decrement variable", VariableChange::Decrement)
    },
    Entry {
        help: "Adds an item to the end of an array variable.",
        icon: icons::LuListPlus,
        starter: r#"{"type":"AppendToArrayVariable","inputs":{"name":"","value":""}}"#,
        ..variable("AppendToArrayVariable", "Append to array variable", VariableChange::AppendToArray)
    },
    Entry {
        help: "Adds text to the end of a string variable.",
        icon: icons::LuTextCursorInput,
        starter: r#"{"type":"AppendToStringVariable","inputs":{"name":"","value":""}}"#,
        ..variable("AppendToStringVariable", "Append to string variable", VariableChange::AppendToString)
    },
    Entry {
        help: "Waits for a length of time, or until a moment.",
        icon: icons::LuHourglass,
        fields: &[
            optional("/inputs/interval/count", "Count", Control::Integer),
            optional(
                "/inputs/interval/unit",
                "Unit",
                Control::Choice(&["Second", "Minute", "Hour", "Day", "Week", "Month"]),
            ),
            optional("/inputs/until/timestamp", "Until", Control::Timestamp).help("In place of a count and a unit."),
        ],
        stateless: false,
        summary: &["/inputs/interval/count", "/inputs/interval/unit", "/inputs/until/timestamp"],
        starter: r#"{"type":"Wait","inputs":{"interval":{"count":1,"unit":"Minute"}}}"#,
        ..Entry::new("Wait", "Delay", Category::Time, Role::Wait)
    },
    Entry {
        help: "Gives the time now, in UTC.",
        starter: r#"{"type":"Expression","kind":"CurrentTime","inputs":{}}"#,
        ..time("CurrentTime", "Current time")
    },
    Entry {
        help: "Gives the time some while from now.",
        icon: icons::LuCalendarPlus,
        fields: &[INTERVAL, TIME_UNIT],
        starter: r#"{"type":"Expression","kind":"GetFutureTime","inputs":{"interval":1,"timeUnit":"Day"}}"#,
        ..time("GetFutureTime", "Get future time")
    },
    Entry {
        help: "Gives the time some while ago.",
        icon: icons::LuCalendarMinus,
        fields: &[INTERVAL, TIME_UNIT],
        starter: r#"{"type":"Expression","kind":"GetPastTime","inputs":{"interval":1,"timeUnit":"Day"}}"#,
        ..time("GetPastTime", "Get past time")
    },
    Entry {
        help: "Moves a time forward.",
        icon: icons::LuCalendarPlus,
        fields: &[BASE_TIME, INTERVAL, TIME_UNIT],
        starter: r#"{"type":"Expression","kind":"AddToTime","inputs":{"baseTime":"@utcNow()","interval":1,"timeUnit":"Day"}}"#,
        ..time("AddToTime", "Add to time")
    },
    Entry {
        help: "Moves a time back.",
        icon: icons::LuCalendarMinus,
        fields: &[BASE_TIME, INTERVAL, TIME_UNIT],
        starter: r#"{"type":"Expression","kind":"SubtractFromTime","inputs":{"baseTime":"@utcNow()","interval":1,"timeUnit":"Day"}}"#,
        ..time("SubtractFromTime", "Subtract from time")
    },
    Entry {
        help: "Gives what the clocks of another zone show at a time.",
        icon: icons::LuEarth,
        fields: &[
            BASE_TIME,
            required("/inputs/sourceTimeZone", "From zone", Control::TimeZone),
            required("/inputs/destinationTimeZone", "To zone", Control::TimeZone),
            optional("/inputs/formatString", "Format", Control::Text).help("A .NET date format."),
        ],
        starter: r#"{"type":"Expression","kind":"ConvertTimeZone","inputs":{"baseTime":"@utcNow()","sourceTimeZone":"UTC","destinationTimeZone":"UTC"}}"#,
        ..time("ConvertTimeZone", "Convert time zone")
    },
];
