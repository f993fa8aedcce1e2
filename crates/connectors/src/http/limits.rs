use std::time::Duration;

use engine::connector::{Call, Purpose};
use wdl::plan::Kind;

use super::{Error, configured};

const LARGEST_TRANSFER: usize = 1 << 30;

/// What `host.json` and the action allow one call.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub content_size: usize,
    pages: usize,
    /// It is a stateful workflow's action, whose `transferMode` is `Chunked`.
    pub is_chunked: bool,
    pub decompresses: bool,
    /// `content_size` has been raised to that of a chunked transfer.
    is_raised: bool,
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
        let mode = configured(call, "contentTransfer", "transferMode");
        Ok(Self {
            timeout,
            content_size: settings.max_content_size,
            pages: call.host.max_page_count as usize,
            is_chunked: mode.is_some_and(|mode| mode.to_text().eq_ignore_ascii_case("chunked"))
                && call.purpose == Purpose::Action
                && call.origin.kind == Kind::Stateful,
            decompresses: !call.settings.has_option("DisableAutomaticDecompression"),
            is_raised: false,
            group,
        })
    }

    /// The limits on the whole of a body that can travel in parts.
    pub fn of_transfer(self) -> Self {
        if !self.is_chunked || self.content_size >= LARGEST_TRANSFER {
            return self;
        }
        Self { content_size: LARGEST_TRANSFER, is_raised: true, ..self }
    }

    pub fn check_size(&self, what: &str, size: usize) -> Result<(), Error> {
        if size <= self.content_size {
            return Ok(());
        }
        let Self { content_size, group, .. } = self;
        let source = match self.is_raised {
            true => "that of a chunked transfer".to_owned(),
            false => format!("Runtime.Backend.{group}.MaxContentSize in host.json"),
        };
        Err(Error::fatal(
            "ContentTooLarge",
            format!("The {what} is over the limit of {content_size} bytes ({source})."),
        ))
    }

    pub fn check_pages(&self, count: usize) -> Result<(), Error> {
        if count <= self.pages {
            return Ok(());
        }
        let message = format!(
            "There are more than {} pages (Runtime.FlowRunRetryableActionJobCallback.MaximumPageCount in host.json).",
            self.pages
        );
        Err(Error::fatal("PageCountLimitExceeded", message))
    }

    pub fn timed_out(&self, origin: &str, error: fn(&'static str, String) -> Error) -> Error {
        let Self { timeout, group, .. } = self;
        let message = format!(
            "{origin} did not finish answering within {timeout:?} (the action's requestOptions.timeout, or \
             Runtime.Backend.{group}.RequestTimeout in host.json)."
        );
        error("RequestTimedOut", message)
    }
}
