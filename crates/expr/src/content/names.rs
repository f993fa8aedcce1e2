//! How .NET spells HTTP statuses and headers.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::Text;

#[rustfmt::skip]
const STATUSES: &[(u16, &str)] = &[
    (100, "Continue"), (101, "SwitchingProtocols"), (102, "Processing"), (103, "EarlyHints"), (200, "OK"),
    (201, "Created"), (202, "Accepted"), (203, "NonAuthoritativeInformation"), (204, "NoContent"),
    (205, "ResetContent"), (206, "PartialContent"), (207, "MultiStatus"), (208, "AlreadyReported"), (226, "IMUsed"),
    (300, "MultipleChoices"), (301, "MovedPermanently"), (302, "Found"), (303, "SeeOther"), (304, "NotModified"),
    (305, "UseProxy"), (307, "TemporaryRedirect"), (308, "PermanentRedirect"), (400, "BadRequest"),
    (401, "Unauthorized"), (402, "PaymentRequired"), (403, "Forbidden"), (404, "NotFound"), (405, "MethodNotAllowed"),
    (406, "NotAcceptable"), (407, "ProxyAuthenticationRequired"), (408, "RequestTimeout"), (409, "Conflict"),
    (410, "Gone"), (411, "LengthRequired"), (412, "PreconditionFailed"), (413, "RequestEntityTooLarge"),
    (414, "RequestUriTooLong"), (415, "UnsupportedMediaType"), (416, "RequestedRangeNotSatisfiable"),
    (417, "ExpectationFailed"), (421, "MisdirectedRequest"), (422, "UnprocessableEntity"), (423, "Locked"),
    (424, "FailedDependency"), (426, "UpgradeRequired"), (428, "PreconditionRequired"), (429, "TooManyRequests"),
    (431, "RequestHeaderFieldsTooLarge"), (451, "UnavailableForLegalReasons"), (500, "InternalServerError"),
    (501, "NotImplemented"), (502, "BadGateway"), (503, "ServiceUnavailable"), (504, "GatewayTimeout"),
    (505, "HttpVersionNotSupported"), (506, "VariantAlsoNegotiates"), (507, "InsufficientStorage"),
    (508, "LoopDetected"), (510, "NotExtended"), (511, "NetworkAuthenticationRequired"),
];

#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "Accept-Ranges", "Access-Control-Allow-Origin",
    "Age", "Allow", "Authorization", "Cache-Control", "Connection", "Content-Disposition", "Content-Encoding",
    "Content-ID", "Content-Language", "Content-Length", "Content-Location", "Content-MD5", "Content-Range",
    "Content-Security-Policy", "Content-Transfer-Encoding", "Content-Type", "Cookie", "Date", "ETag", "Expect",
    "Expires", "Forwarded", "From", "Host", "Idempotency-Key", "If-Match", "If-Modified-Since", "If-None-Match",
    "If-Range", "If-Unmodified-Since", "Keep-Alive", "Last-Modified", "Link", "Location", "Max-Forwards", "Origin",
    "Pragma", "Proxy-Authenticate", "Proxy-Authorization", "Range", "Referer", "Retry-After", "Server", "Set-Cookie",
    "SOAPAction", "Strict-Transport-Security", "TE", "Trailer", "Transfer-Encoding", "Upgrade", "User-Agent", "Vary",
    "Via", "Warning", "WWW-Authenticate", "X-Content-Type-Options", "X-Forwarded-For", "X-Forwarded-Host",
    "X-Forwarded-Proto", "X-Frame-Options", "X-Powered-By",
];

/// The `code` of an action that got this status: `OK`, `NotFound`, or the number where there is no name.
pub fn status_name(status: u16) -> String {
    // Azure's runtime is older than the name for 429.
    let named = STATUSES.iter().find(|(number, _)| *number == status && status != 429);
    named.map_or_else(|| status.to_string(), |(_, name)| (*name).to_owned())
}

/// The status that a name, in any letter case, or a number stands for.
pub fn status_code(name: &str) -> Option<u16> {
    let named = STATUSES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
    named.map(|(number, _)| *number).or_else(|| name.parse().ok().filter(|number| (100..600).contains(number)))
}

/// The usual capitals of a standard header, whose name is given in lower case.
pub fn standard_header_name(name: &str) -> Option<&'static str> {
    static SPELLINGS: LazyLock<HashMap<String, &str>> =
        LazyLock::new(|| HEADERS.iter().map(|&name| (name.to_ascii_lowercase(), name)).collect());
    SPELLINGS.get(name).copied()
}

/// Gives a standard header its usual capitals. Any other name is left as it is.
pub fn header_name(name: &str) -> Text {
    standard_header_name(&name.to_ascii_lowercase()).unwrap_or(name).into()
}
