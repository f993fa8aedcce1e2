//! Signed addresses, which work with no other credential: how they are made and checked.

use std::borrow::Cow;

use api::path::{self, escape};
use axum::http::{StatusCode, Uri};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use engine::{Callback, KeyKind, Keyring, Workflow};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use store::RunId;
use subtle::ConstantTimeEq;

use super::{ApiError, ApiResult, invoke};

/// The start of a run's addresses, as on Azure.
pub const RUNS_ROOT: &str = "/runtime/webhooks/workflow/scaleUnits/prod-00/workflows";

const API_VERSION: &str = "2022-05-01";
const SIGNATURE_VERSION: &str = "1.0";
const KEY_PURPOSE: &str = "address";

/// The query parameters that grant access.
#[derive(Default)]
pub struct Signature<'a> {
    /// `sp`
    permission: Cow<'a, str>,
    /// `sv`
    version: Cow<'a, str>,
    /// `se`, or empty
    expiry: Cow<'a, str>,
    /// `sig`
    digest: Cow<'a, str>,
}

pub type Parameters<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

impl<'a> Signature<'a> {
    /// Parts an address's signature from the caller's own query parameters.
    pub fn of(uri: &'a Uri) -> ApiResult<(Self, Parameters<'a>)> {
        let (mut signature, mut others) = (Self::default(), Vec::new());
        for (name, value) in url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            match &*name {
                "sp" => signature.permission = value,
                "sv" => signature.version = value,
                "se" => signature.expiry = value,
                "sig" => signature.digest = value,
                "api-version" => {}
                _ => others.push((name, value)),
            }
        }
        if signature.digest.is_empty() {
            let message = "The address has no signature. Use the whole address that listCallbackUrl gives.";
            return Err(ApiError::new(StatusCode::UNAUTHORIZED, "DirectApiAuthorizationRequired", message));
        }
        Ok((signature, others))
    }

    fn new(permission: String, expiry: Option<Timestamp>, sign: impl FnOnce(&[u8]) -> [u8; 32]) -> Self {
        let expiry = expiry.map(|time| time.to_string()).unwrap_or_default().into();
        let unsigned =
            Self { permission: permission.into(), version: SIGNATURE_VERSION.into(), expiry, ..Self::default() };
        Self { digest: URL_SAFE_NO_PAD.encode(sign(unsigned.message().as_bytes())).into(), ..unsigned }
    }

    pub fn for_trigger(workflow: &Workflow, trigger: &str, key: KeyKind, expiry: Option<Timestamp>) -> Self {
        Self::new(format!("/triggers/{trigger}/run"), expiry, |message| workflow.sign(key, message))
    }

    /// Whether the address is one that [`Self::remember`] has seen, which then needs no parsing and no digest.
    pub fn is_usual(workflow: &Workflow, trigger: &str, uri: &Uri) -> bool {
        workflow.usual_signature.get().is_some_and(|(usual_trigger, usual_query)| {
            usual_trigger == trigger && usual_query.as_bytes().ct_eq(uri.query().unwrap_or_default().as_bytes()).into()
        })
    }

    /// For an address that has passed [`Self::check_trigger`], and has no parameter of the caller's own.
    pub fn remember(&self, workflow: &Workflow, trigger: &str, uri: &Uri) {
        if self.expiry.is_empty() {
            workflow.usual_signature.get_or_init(|| (trigger.to_owned(), uri.query().unwrap_or_default().to_owned()));
        }
    }

    pub fn check_trigger(&self, workflow: &Workflow, trigger: &str) -> ApiResult<()> {
        let granted = self.permission.strip_prefix("/triggers/").and_then(|rest| rest.strip_suffix("/run"));
        let is_granted = granted.is_some_and(|granted| wdl::plan::same_name(granted, trigger));
        self.check(is_granted, |message, digest| workflow.verifies(message, digest))
    }

    /// `path` is what follows the workflow in the address, from `/runs` on. Secret keys that were retired after `since`
    /// count too.
    pub fn check_run(&self, keyring: &Keyring, path: &str, since: Timestamp) -> ApiResult<()> {
        let is_granted = self.permission == percent_decode_str(path).decode_utf8_lossy();
        self.check(is_granted, |message, digest| {
            keyring.signatures(since, KEY_PURPOSE, message).any(|signature| signature.ct_eq(digest).into())
        })
    }

    fn check(&self, is_granted: bool, verifies: impl FnOnce(&[u8], &[u8]) -> bool) -> ApiResult<()> {
        let refuse = |message| Err(ApiError::new(StatusCode::UNAUTHORIZED, "AuthorizationFailed", message));
        let digest = URL_SAFE_NO_PAD.decode(&*self.digest).unwrap_or_default();
        if !is_granted || !verifies(self.message().as_bytes(), &digest) {
            return refuse("The signature is not valid for this address.");
        }
        if !self.expiry.is_empty() && !self.expiry.parse().is_ok_and(|expiry: Timestamp| expiry > Timestamp::now()) {
            return refuse("The address has expired.");
        }
        Ok(())
    }

    fn message(&self) -> String {
        [&*self.version, &self.expiry, &self.permission].join("\n")
    }

    pub fn queries(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("api-version", API_VERSION),
            ("se", &self.expiry),
            ("sp", &self.permission),
            ("sv", &self.version),
            ("sig", &self.digest),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty())
    }
}

/// A trigger's address, before any relative path and the signature.
pub fn trigger(base: &str, workflow: &str, trigger: &str) -> String {
    format!("{base}{}/{}/triggers/{}/invoke", invoke::PREFIX, escape(workflow), escape(trigger))
}

/// Makes the addresses of one run.
pub struct RunAddresses<'a> {
    pub keyring: &'a Keyring,
    pub base: &'a str,
    /// The workflow's public id.
    pub workflow: &'a str,
    pub run: RunId,
}

impl RunAddresses<'_> {
    /// `below` is escaped, and starts with a slash.
    pub fn sign(&self, below: &str, expiry: Option<Timestamp>) -> String {
        let path = format!("/runs/{}{below}", self.run);
        let permission = percent_decode_str(&path).decode_utf8_lossy().into_owned();
        let signature = Signature::new(permission, expiry, |message| self.keyring.sign(KEY_PURPOSE, message));
        path::with_query(format!("{}{RUNS_ROOT}/{}{path}", self.base, self.workflow), signature.queries())
    }
}

/// An action or one repetition of it, below its run.
pub fn action(name: &str, indexes: &[u32]) -> String {
    match indexes {
        [] => format!("/actions/{}", escape(name)),
        _ => format!("/actions/{}/repetitions/{}", escape(name), path::repetition_name(indexes)),
    }
}

/// An attempt that was retried, below its run. They are counted from 0.
pub fn attempt(action: &str, number: usize) -> String {
    format!("{action}/attempts/{number}")
}

/// The inverse of [`path::repetition_name`].
pub fn repetition_indexes(name: &str) -> Option<Vec<u32>> {
    name.split('-').map(|index| index.parse().ok()).collect()
}

/// What `listCallbackUrl()` gives in an expression.
pub fn callback(base: &str, keyring: &Keyring, workflow: &Workflow, callback: Callback) -> String {
    match callback {
        Callback::Trigger { name } => {
            let signature = Signature::for_trigger(workflow, name, KeyKind::Primary, None);
            path::with_query(trigger(base, &workflow.name, name), signature.queries())
        }
        Callback::Action { run, action: name, indexes } => {
            let addresses = RunAddresses { keyring, base, workflow: &workflow.public_id, run };
            addresses.sign(&(action(name, indexes) + "/run"), None)
        }
    }
}
