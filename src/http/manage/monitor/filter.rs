use api::Permission;
use api::filter::{DispositionFilter, Filter};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use store::{DispositionKind, RunFilter};
use wdl::Status;

use crate::http::{ApiError, ApiResult, Caller, Description, Input, Shared};

/// Parameters that aren't filters. Any other unknown one is refused, so that a typo can't pass for a match.
const NOT_FILTERS: [&str; 3] = ["$top", "$skiptoken", "api-version"];

/// The filter in a query string. For a viewer, `q` takes only a run's name or its end.
pub struct Filtered(pub RunFilter);

impl FromRequestParts<Shared> for Filtered {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let mut filter = Filter::default();
        for (name, value) in url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
            if !NOT_FILTERS.iter().any(|other| other.eq_ignore_ascii_case(&name)) {
                filter.set(&name, &value).map_err(|error| invalid(error.to_string()))?;
            }
        }
        let caller = Caller::from_request_parts(parts, server).await?;
        // What a search finds would give away the tracked values and errors that it looks through.
        let name = match caller.require(Permission::ReadPayloads) {
            Ok(()) => None,
            Err(refusal) => filter.q.take().map(|text| text.parse().map_err(|_| refusal)).transpose()?,
        };
        Ok(Self(RunFilter { name, ..run_filter(filter)? }))
    }
}

impl Input for Filtered {
    fn describe(description: &mut Description) {
        description.query_fields::<Filter>();
    }
}

/// The overview's filter, which has only a workflow and times.
pub struct Period(pub RunFilter);

impl FromRequestParts<Shared> for Period {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let Filtered(filter) = Filtered::from_request_parts(parts, server).await?;
        let RunFilter { workflow, since, until, .. } = filter.clone();
        if filter != (RunFilter { workflow, since, until, ..RunFilter::default() }) {
            return Err(invalid("The overview takes only the filters workflow, since and until."));
        }
        Ok(Self(filter))
    }
}

impl Input for Period {
    fn describe(description: &mut Description) {
        description.query("workflow", "Only this workflow");
        description.query("since", "A day ago unless given");
        description.query("until", "Now unless given");
    }
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::bad_request("InvalidFilter", message)
}

pub fn run_filter(filter: Filter) -> ApiResult<RunFilter> {
    if filter.version.is_some() && filter.workflow.is_none() {
        return Err(invalid("The filter 'version' needs 'workflow'."));
    }
    Ok(RunFilter {
        workflow: filter.workflow,
        version: filter.version,
        any_wait: filter.status.contains(&Status::Waiting),
        statuses: filter.status,
        disposition: filter.disposition.map(|disposition| match disposition {
            DispositionFilter::None => None,
            DispositionFilter::Resubmitted => Some(DispositionKind::Resubmitted),
            DispositionFilter::Dismissed => Some(DispositionKind::Dismissed),
        }),
        failed_action: filter.action,
        error_code: filter.code,
        waiting_for: filter.waiting_for,
        since: filter.since,
        until: filter.until,
        search: filter.q,
        name: None,
        tracking_id: None,
        attention: filter.attention,
        open: filter.open,
    })
}
