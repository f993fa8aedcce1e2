use std::time::Duration;

use engine::operation::{Call, Purpose};

use super::{Error, configured};

/// What `host.json` and the action allow one call.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub content_size: usize,
    pub pages: usize,
    /// The group of settings in `host.json` that applies.
    group: &'static str,
}

impl Limits {
    pub fn of(call: &Call) -> Result<Self, Error> {
        let (group, settings) = match call.purpose {
            Purpose::Action | Purpose::Poll | Purpose::Listen => ("HttpOperation", &call.host.http),
            Purpose::Subscribe | Purpose::Unsubscribe => ("HttpWebhookOperation", &call.host.webhook),
        };
        let timeout = match configured(call, "requestOptions", "timeout") {
            Some(text) => wdl::duration::iso8601(&text.to_text()).ok_or_else(|| {
                Error::invalid_inputs("'requestOptions.timeout' must be an ISO 8601 duration, such as PT30S.")
            })?,
            None => settings.request_timeout,
        };
        Ok(Self { timeout, content_size: settings.max_content_size, pages: call.host.max_page_count as usize, group })
    }

    pub fn check_size(&self, what: &str, size: usize) -> Result<(), Error> {
        if size <= self.content_size {
            return Ok(());
        }
        let Self { content_size, group, .. } = self;
        let message = format!(
            "The {what} is over the limit of {content_size} bytes (Runtime.Backend.{group}.MaxContentSize in host.json)."
        );
        Err(Error::fatal("ContentTooLarge", message))
    }

    pub fn timed_out(&self, origin: &str) -> Error {
        let Self { timeout, group, .. } = self;
        let message = format!(
            "{origin} did not finish answering within {timeout:?} (the action's requestOptions.timeout, or \
             Runtime.Backend.{group}.RequestTimeout in host.json)."
        );
        Error::retryable("RequestTimedOut", message)
    }
}
