//! What handlers take from a request.

use std::convert::Infallible;

use api::odata::Filter;
use api::{List, path};
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{ApiError, ApiResult, BodyLimit, Caller, Description, Input, Server, Shared, header, origin};

pub const MANAGEMENT_BODY_LIMIT: BodyLimit = BodyLimit::fixed(100 << 20);
const DEFAULT_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// The caller that [`guard::require_caller`](super::guard::require_caller) let in.
impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        parts.extensions.get().cloned().ok_or_else(|| ApiError::internal("it has no caller"))
    }
}

/// The start of each address that is handed out: `--public-url`, or else how the caller reached this server.
#[derive(Clone)]
pub struct Base(pub String);

impl Base {
    pub fn of(server: &Server, headers: &HeaderMap) -> Self {
        let scheme = if header(headers, "x-forwarded-proto") == Some("https") { "https" } else { "http" };
        Self(match (&server.public_url, origin::host(headers)) {
            (Some(url), _) => url.origin().ascii_serialization(),
            (None, Some(host)) => format!("{scheme}://{host}"),
            (None, None) => server.url.clone(),
        })
    }
}

impl FromRequestParts<Shared> for Base {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Result<Self, Infallible> {
        Ok(Self::of(server, &parts.headers))
    }
}

/// A JSON file as the text that was sent, whatever its `Content-Type` says.
pub struct TextBody(pub String);

impl FromRequest<Shared> for TextBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Shared) -> ApiResult<Self> {
        let bytes = server.callers.read_body(request.into_body(), MANAGEMENT_BODY_LIMIT).await?;
        wdl::decode(&bytes).map(Self).map_err(|problem| ApiError::invalid_content(problem.message))
    }
}

impl Input for TextBody {
    fn describe(description: &mut Description) {
        JsonBody::<JsonObject>::describe(description);
    }
}

/// A JSON body, whatever its `Content-Type` says. No body counts as `{}`.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Shared> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Shared) -> ApiResult<Self> {
        let TextBody(text) = TextBody::from_request(request, server).await?;
        serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text })
            .map(Self)
            .map_err(|error| ApiError::invalid_content(format!("The body is not valid: {error}.")))
    }
}

impl<T: JsonSchema> Input for JsonBody<T> {
    fn describe(description: &mut Description) {
        let content = description.json::<T>();
        description.body(content);
    }
}

// Any JSON is taken, so that the handler can say what an object must have.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct JsonObject(#[schemars(with = "Map<String, Value>")] pub Value);

/// The prefix that the management API was called at.
#[derive(Clone, Copy)]
pub struct Prefix(pub &'static str);

/// `$top` and `$skiptoken`, and how to link to the next page.
pub struct Paging<const FILTERS: bool = false> {
    pub top: usize,
    filter: Filter,
    token: Option<String>,
    /// This request's address, less its `$skiptoken`.
    address: String,
}

/// [`Paging`] with Azure's `$filter`.
pub type FilteredPaging = Paging<true>;

/// `$top`, for a list that has no further pages.
pub struct Top(pub usize);

#[derive(Deserialize)]
struct PagingQuery {
    #[serde(rename = "$top")]
    top: Option<std::num::NonZeroUsize>,
    #[serde(rename = "$filter", default)]
    filter: String,
    #[serde(rename = "$skiptoken", alias = "$skipToken")]
    token: Option<String>,
}

impl<const FILTERS: bool> FromRequestParts<Shared> for Paging<FILTERS> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let Query(query) = Query::<PagingQuery>::try_from_uri(&parts.uri)
            .map_err(|rejection| ApiError::bad_request("InvalidQuery", rejection.body_text()))?;
        let prefix = parts.extensions.get::<Prefix>().map_or(path::BASE, |prefix| prefix.0);
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let kept: String = pairs
            .filter(|(name, _)| !name.eq_ignore_ascii_case("$skiptoken"))
            .map(|(name, value)| format!("{}={}&", path::escape(&name), path::escape(&value)))
            .collect();
        Ok(Self {
            top: query.top.map_or(DEFAULT_PAGE, |top| top.get().min(LARGEST_PAGE)),
            filter: query.filter.parse().map_err(|error| ApiError::bad_request("InvalidFilter", format!("{error}")))?,
            token: query.token,
            address: format!("{}{prefix}{}?{kept}", Base::of(server, &parts.headers).0, parts.uri.path()),
        })
    }
}

impl FromRequestParts<Shared> for Top {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        Ok(Self(<Paging>::from_request_parts(parts, server).await?.top))
    }
}

impl Input for Top {
    fn describe(description: &mut Description) {
        description.query("$top", "The size of a page: 100 unless given, and at most 1000");
    }
}

impl<const FILTERS: bool> Input for Paging<FILTERS> {
    fn describe(description: &mut Description) {
        Top::describe(description);
        description.query("$skiptoken", "Where a page starts, as in the nextLink of the one before");
        if FILTERS {
            description.query("$filter", "Such as status eq 'Failed' and startTime ge 2025-01-31T08:00:00Z");
        }
    }
}

impl FilteredPaging {
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// The filter's latest start time, as the store's exclusive bound.
    pub fn before(&self) -> Option<Timestamp> {
        self.filter.until.map(|until| until.checked_add(SignedDuration::from_micros(1)).unwrap_or(until))
    }
}

impl<const FILTERS: bool> Paging<FILTERS> {
    pub fn token<T: std::str::FromStr>(&self) -> ApiResult<Option<T>> {
        let invalid = |_| ApiError::bad_request("InvalidSkipToken", "The $skiptoken is not one that this list gave.");
        self.token.as_deref().map(str::parse).transpose().map_err(invalid)
    }

    /// A page out of up to `top + 1` items, where the extra one only shows that there are more. `token_after` names
    /// the place that follows an item.
    pub fn page<T>(&self, mut items: Vec<T>, token_after: impl FnOnce(&T) -> String) -> List<T> {
        let more = items.len() > self.top;
        items.truncate(self.top);
        let link = |last| format!("{}$skiptoken={}", self.address, path::escape(&token_after(last)));
        List { next_link: items.last().filter(|_| more).map(link), value: items }
    }

    /// A page of a list that is all in memory. Only the items on the page are presented.
    pub fn slice<S, T>(&self, all: impl IntoIterator<Item = S>, present: impl FnMut(S) -> T) -> ApiResult<List<T>> {
        self.skipped(all.into_iter().skip(self.skip()?).take(self.top + 1).map(present).collect())
    }

    /// How many items come before the page, in a list whose token counts them.
    pub fn skip(&self) -> ApiResult<usize> {
        Ok(self.token()?.unwrap_or(0))
    }

    /// A page out of up to `top + 1` items that follow the skipped ones.
    pub fn skipped<T>(&self, items: Vec<T>) -> ApiResult<List<T>> {
        let skip = self.skip()?;
        Ok(self.page(items, |_| (skip + self.top).to_string()))
    }
}
