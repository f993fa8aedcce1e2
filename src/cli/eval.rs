use anyhow::Result;
use engine::{Configuration, Settings};
use expr::{Context, Value};
use jiff::Timestamp;

use super::input::BodyArgs;
use super::output;
use crate::project;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  millrace eval \"addDays(utcNow(), 7, 'D')\"
  millrace eval \"Order @{triggerBody()?['id']}\" --body order.json")]
pub struct Args {
    /// An expression, with or without its @, or text with @{...} in it
    #[arg(allow_hyphen_values = true)]
    expression: String,

    #[command(flatten)]
    body: BodyArgs,

    /// Accepted as on the other commands: the value is always printed as JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let text = args.expression;
    let is_template = text.starts_with('@') || text.contains("@{") && wdl::syntax::parse(&text).is_err();
    let template = if is_template { text } else { format!("@ {text}") };
    let scope = Scope {
        trigger_outputs: args.body.trigger_outputs()?.into(),
        settings: Settings::new(Configuration::default(), &project::environment()),
    };
    output::print([expr::evaluate(&template.into(), &scope)?.to_json()])
}

struct Scope {
    trigger_outputs: Value,
    settings: Settings,
}

impl Context for Scope {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn trigger(&self) -> Option<Value> {
        Some(Value::object([("outputs", self.trigger_outputs.clone())]))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        Some(self.trigger_outputs.clone())
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.settings.app_setting(name).map(Value::from)
    }
}
