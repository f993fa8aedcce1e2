use anyhow::{Context, Result, ensure};
use api::filter::Filter;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Failed or timed out, and neither resubmitted nor dismissed
    #[arg(long)]
    attention: bool,
    /// Running or waiting
    #[arg(long)]
    open: bool,
    /// The workflow's name
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// The version that the run began on; needs --workflow
    #[arg(long, value_name = "NUMBER", requires = "workflow")]
    of_version: Option<u32>,
    /// One or more, joined by commas; Waiting matches any run that waits for something
    #[arg(long)]
    status: Option<String>,
    /// None, Resubmitted or Dismissed
    #[arg(long)]
    disposition: Option<String>,
    /// The action that failed the run
    #[arg(long, value_name = "NAME")]
    action: Option<String>,
    /// The code of that failure
    #[arg(long)]
    code: Option<String>,
    /// Started at or after a time (2025-01-31T08:00Z), or so long ago (90m, 2d)
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Started before a time, or so long ago
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
    /// A run's name or its last six letters, or part of its tracking id, a tracked property, its error or its wait
    #[arg(long, short = 'q', value_name = "TEXT")]
    search: Option<String>,
}

impl FilterArgs {
    pub fn filter(self) -> Result<Filter> {
        let Self { attention, open, of_version: version, since, until, .. } = self;
        let mut filter = Filter { attention, open, version, since, until, ..Filter::default() };
        let texts = [
            ("workflow", self.workflow),
            ("status", self.status),
            ("disposition", self.disposition),
            ("action", self.action),
            ("code", self.code),
            ("q", self.search),
        ];
        for (name, text) in texts {
            let Some(text) = text else { continue };
            // An unset shell variable would otherwise widen a bulk operation.
            ensure!(!text.trim().is_empty(), "the filter '{name}' is empty");
            filter.set(name, &text)?;
        }
        Ok(filter)
    }
}

fn time(text: &str) -> Result<Timestamp> {
    let ago = || {
        let span: Span = text.parse().ok()?;
        Some(Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span.abs()).ok()?.timestamp())
    };
    text.parse().ok().or_else(ago).context("expected a time such as 2025-01-31T08:00Z, or a length such as 90m or 2d")
}
