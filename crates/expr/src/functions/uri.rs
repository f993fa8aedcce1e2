use url::{Position, Url};

use super::{Arguments, Function, plain};
use crate::Error;
use crate::error::{Result, quoted};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("uriScheme", |call| Ok(parse(call)?.scheme().into())),
    plain("uriHost", |call| Ok(parse(call)?.host_str().unwrap_or_default().into())),
    plain("uriPort", |call| Ok(parse(call)?.port_or_known_default().map_or(-1, i64::from).into())),
    plain("uriPath", |call| Ok(parse(call)?.path().into())),
    plain("uriQuery", |call| Ok(parse(call)?[Position::AfterPath..Position::AfterQuery].into())),
    plain("uriPathAndQuery", |call| Ok(parse(call)?[Position::BeforePath..Position::AfterQuery].into())),
];

fn parse(call: &Arguments) -> Result<Url> {
    let text = call.string(0)?;
    let mut uri =
        Url::parse(text).map_err(|error| Error::new(format!("{} is not an absolute URI: {error}", quoted(text))))?;
    if uri.path().is_empty() && uri.has_host() {
        uri.set_path("/");
    }
    Ok(uri)
}
