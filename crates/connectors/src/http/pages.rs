//! Pagination: joins the pages of a list, and fails rather than give part of it as the whole.

use std::collections::HashSet;

use engine::connector::Outcome;
use expr::{Text, Value, content};
use hyper::header::{CONTENT_LENGTH, LINK};
use hyper::{Method, StatusCode};

use super::Error;
use super::headers::joined;
use super::response::Response;
use super::session::Session;

const NEXT_LINKS: [&str; 4] = ["nextLink", "@odata.nextLink", "odata.nextLink", "@nextLink"];
/// How the names end by which other schemes point to the next page, in lower case and without punctuation.
#[rustfmt::skip]
const POINTERS: &[&str] = &[
    "next", "nextlink", "nextpage", "nexturl", "nexturi", "nextoffset", "nexttoken", "pagetoken", "skiptoken", "cursor",
    "marker", "scrollid",
];
/// The same for the number of all items, and of all pages.
#[rustfmt::skip]
const TOTALS: &[&str] = &[
    "total", "totalcount", "totalitems", "totalrecords", "totalresults", "totalsize", "totalelements", "totalhits",
    "odatacount",
];
const PAGE_COUNTS: &[&str] = &["pages", "pagecount", "lastpage"];
/// Within the names of flags that are true while there is more.
const MORE_FLAGS: &[&str] = &["hasmore", "hasnext", "morerecords", "truncated"];
/// The names of flags that are true on the last page.
const LAST_FLAGS: &[&str] = &["islast", "islastpage", "last", "lastpage", "done"];

/// Where a page has its items.
enum Shape {
    Array,
    Member(Text),
}

/// Follows next links and joins whole pages until there are `wanted` items. A page that fails is the action's result.
pub async fn join(session: &Session<'_>, mut response: Response, wanted: usize) -> Result<Outcome, Error> {
    let first = match session.decode(&response, Response::content).await {
        Ok(Some(body)) if response.status.is_success() => body,
        Ok(None) if response.status.is_success() && next_link(&response, &Value::Null).is_some() => {
            return Err(unfollowable(&response, "has a next link and no list"));
        }
        _ => return Ok(session.outcome(&response).await),
    };
    let shape = Shape::of(&response, &first);
    let shape =
        shape.ok_or_else(|| unfollowable(&response, "is neither an array nor an object with a 'value' array"))?;
    let (mut body, mut items, mut size) = (first, Vec::new(), 0);
    let mut visited = HashSet::from([response.url.clone()]);
    for number in 1.. {
        match shape.items(&body) {
            Some(page) => items.extend_from_slice(page),
            None if response.body.is_empty() => {}
            None => return Err(unfollowable(&response, &format!("for page {number} lacks the first page's list"))),
        }
        size += response.body.len();
        session.limits().check_size("sum of the pages", size)?;
        if items.len() >= wanted {
            break;
        }
        let Some(link) = next_link(&response, &body) else {
            let unlinked_count = (number == 1 && !response.headers.contains_key(LINK)).then_some(items.len());
            match sign_of_more(&response, &body, unlinked_count) {
                Some(name) => return Err(unfollowable(&response, &format!("tells of more items by '{name}'"))),
                None => break,
            }
        };
        let address = response.resolve(&link)?;
        if !visited.insert(address.clone()) {
            return Err(unfollowable(&response, &format!("for page {number} links back to a page that was read")));
        }
        session.limits().check_pages(number + 1)?;
        response = session.send(session.follow(Method::GET, address)).await?;
        if matches!(response.status, StatusCode::ACCEPTED | StatusCode::NOT_MODIFIED) {
            return Err(unfollowable(
                &response,
                &format!("for page {} has the status {}", number + 1, response.status),
            ));
        }
        body = match session.decode(&response, Response::content).await {
            Ok(body) if response.status.is_success() => body.unwrap_or_default(),
            _ => return Ok(session.outcome(&response).await),
        };
    }
    response.headers.remove(CONTENT_LENGTH);
    Ok(Outcome::Done(response.reply(Some(shape.holding(items)))))
}

impl Shape {
    /// An array under another name is taken as the list only where it is all there is, or the reply has links.
    fn of(response: &Response, body: &Value) -> Option<Self> {
        let Some(members) = body.as_object() else { return body.as_array().map(|_| Self::Array) };
        if body.get("value").and_then(Value::as_array).is_some() {
            return Some(Self::Member("value".into()));
        }
        let mut arrays = members.iter().filter(|(_, value)| value.as_array().is_some());
        let (name, _) = arrays.next().filter(|_| arrays.next().is_none())?;
        let has_links = response.headers.contains_key(LINK) || NEXT_LINKS.iter().any(|name| body.get(name).is_some());
        (has_links || members.len() == 1).then(|| Self::Member(name.clone()))
    }

    fn items<'a>(&self, body: &'a Value) -> Option<&'a [Value]> {
        match self {
            Self::Array => body.as_array(),
            Self::Member(name) => body.get(name)?.as_array(),
        }
    }

    fn holding(self, items: Vec<Value>) -> Value {
        match self {
            Self::Array => items.into(),
            Self::Member(name) => Value::object([(name, items.into())]),
        }
    }
}

fn next_link(response: &Response, body: &Value) -> Option<String> {
    let in_body = NEXT_LINKS.iter().find_map(|name| body.get(name)?.as_str().filter(|link| !link.is_empty()));
    let is_next = |link: &&Value| link.get("rel").and_then(Value::as_str) == Some("next");
    let in_body = in_body.or_else(|| body.get("links")?.as_array()?.iter().find(is_next)?.get("href")?.as_str());
    in_body.map(str::to_owned).or_else(|| next_in_header(&joined(&response.headers, &LINK, ",")).map(str::to_owned))
}

/// The target of `rel="next"` among the links of RFC 8288.
fn next_in_header(mut links: &str) -> Option<&str> {
    loop {
        let (target, rest) = links.split_once('<')?.1.split_once('>')?;
        let relations = content::parameter(rest, "rel").unwrap_or_default();
        if relations.trim_matches('\'').split_whitespace().any(|relation| relation.eq_ignore_ascii_case("next")) {
            return Some(target.trim());
        }
        links = content::split_unquoted(rest, ',').1?;
    }
}

/// The name of a header or a member by which a server that gives no link says that the list goes on. Totals count
/// only for a lone page, with `unlinked_count` items, since a server that links its pages ends them by that.
fn sign_of_more(response: &Response, body: &Value, unlinked_count: Option<usize>) -> Option<Text> {
    let headers = response.headers_value();
    // Some servers put their paging in a header, as JSON.
    let in_headers: Vec<_> = headers.members().filter_map(|(_, text)| Value::parse(text.as_str()?).ok()).collect();
    let mut fields: Vec<_> = [body, &headers].into_iter().chain(&in_headers).flat_map(Value::members).collect();
    for _ in 0..2 {
        fields.extend(fields.clone().into_iter().flat_map(|(_, value)| value.members()));
    }
    let letters = |name: &str| name.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_alphabetic(), "");
    let is_flag = |name: &str| MORE_FLAGS.iter().any(|flag| name.contains(flag));
    let says_last = |name: &str, value: &Value| match value.as_bool() {
        Some(true) => LAST_FLAGS.contains(&name),
        Some(false) => is_flag(name),
        None => false,
    };
    if fields.iter().any(|(name, value)| says_last(&letters(name), value)) {
        return None;
    }
    let tells_of_more = |name: &str, value: &Value| {
        let is_among = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let exceeds = |value: &Value, count: usize| value.to_whole_number().is_some_and(|total| total > count as i64);
        let text = value.as_str().unwrap_or_default();
        match name {
            _ if name.starts_with("prev") => false,
            _ if LAST_FLAGS.contains(&name) && *value == false.into() => true,
            _ if is_among(TOTALS) || name == "count" => unlinked_count.is_some_and(|count| exceeds(value, count)),
            _ if is_among(PAGE_COUNTS) => unlinked_count.is_some() && exceeds(value, 1),
            "contentrange" if !text.starts_with("bytes") => {
                let total = text.rsplit_once('/').map(|(_, total)| Value::from(total));
                total.zip(unlinked_count).is_some_and(|(total, count)| exceeds(&total, count))
            }
            "link" => !text.contains('<') && letters(text).contains("relnext"),
            "offset" => !text.is_empty() && value.to_whole_number().is_none(),
            _ => (is_among(POINTERS) || name.contains("continuation") || is_flag(name)) && is_set(value),
        }
    };
    fields.into_iter().find(|(name, value)| tells_of_more(&letters(name), value)).map(|(name, _)| name.clone())
}

fn is_set(value: &Value) -> bool {
    !["", "0", "false", "null", "{}", "[]"].iter().any(|unset| value.to_text().eq_ignore_ascii_case(unset))
}

fn unfollowable(response: &Response, fault: &str) -> Error {
    let what_it_did = format!(
        "gave a list that pagination can't follow: the reply {fault}. Pagination follows 'nextLink', \
         '@odata.nextLink' and a Link header. Turn it off, or fetch the pages in an Until loop"
    );
    response.explaining(response.invalid(&what_it_did))
}
