use engine::operation::Outcome;
use expr::Value;
use reqwest::Method;
use reqwest::header::CONTENT_LENGTH;

use super::Error;
use super::response::Response;
use super::session::Session;

/// Follows next links and joins whole pages until there are `wanted` items. A page that fails is the action's result.
pub async fn join(session: &Session<'_>, mut response: Response, wanted: usize) -> Result<Outcome, Error> {
    let mut items = Vec::new();
    let mut size = 0;
    for number in 1..=session.limits().pages {
        let body = response.content().ok().flatten().unwrap_or_default();
        match body.get("value").and_then(Value::as_array) {
            _ if !response.status.is_success() => return Ok(response.outcome()),
            Some(page) => items.extend_from_slice(page),
            None if number == 1 => return Ok(response.outcome()),
            None if response.body.is_empty() => {}
            None => return Err(response.invalid(&format!("gave no 'value' array on page {number}"))),
        }
        size += response.body.len();
        session.limits().check_size("sum of the pages", size)?;

        let link = ["nextLink", "@odata.nextLink"].iter().find_map(|name| body.get(name)?.as_str());
        let Some(link) = link.filter(|link| !link.is_empty() && items.len() < wanted) else {
            response.headers.remove(CONTENT_LENGTH);
            return Ok(Outcome::Done(response.reply(Some(Value::object([("value", items.into())])))));
        };
        if number < session.limits().pages {
            response = session.send(session.follow(Method::GET, response.resolve(link)?)).await?;
        }
    }
    let message = format!(
        "There are more than {} pages (Runtime.FlowRunRetryableActionJobCallback.MaximumPageCount in host.json).",
        session.limits().pages
    );
    Err(Error::fatal("PageCountLimitExceeded", message))
}
