//! Reads a `postgres://` URL as `psql` does, where sqlx alone would read it otherwise or not at all.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::form_urlencoded;

use crate::{Error, Result};

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// Each has a value for every host, or one for all.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

#[derive(Debug)]
pub struct DatabaseUrl {
    pub hosts: Vec<Host>,
    /// For each host.
    pub connect_time: Duration,
}

#[derive(Debug)]
pub struct Host {
    pub options: PgConnectOptions,
    /// Its `hostaddr`.
    pub address: Option<String>,
    /// Present when the server's certificate is to be checked against these, and its name is not.
    pub certificates: Option<Certificates>,
}

#[derive(Debug)]
pub struct Certificates {
    pub roots: PathBuf,
    /// The client's certificate and key.
    pub client: Option<(PathBuf, PathBuf)>,
}

impl DatabaseUrl {
    pub fn parse(url: &str) -> Result<Self> {
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or(Error::NotPostgres)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let mut parameters: Vec<(String, String)> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let mut take = |name: &str| parameters.extract_if(.., |(key, _)| key == name).last().map(|(_, value)| value);

        if !matches!(take("target_session_attrs").as_deref(), None | Some("any" | "read-write" | "primary")) {
            return Err(Error::BadUrl("target_session_attrs must be read-write, primary or any"));
        }
        let connect_time = match take("connect_timeout").map(|seconds| seconds.parse::<u32>()) {
            None | Some(Ok(0)) => CONNECT_TIME,
            Some(Ok(seconds)) => Duration::from_secs(seconds.into()),
            Some(Err(_)) => return Err(Error::BadUrl("connect_timeout must be a number of seconds")),
        };
        let setting = |names: &[&str], variable| {
            let given = parameters.iter().rfind(|(key, _)| names.contains(&key.as_str()));
            given.map(|(_, value)| value.clone()).or(std::env::var(variable).ok()).filter(|value| !value.is_empty())
        };
        let usual_file = || Some(std::env::home_dir()?.join(".postgresql/root.crt")).filter(|file| file.exists());
        let roots = setting(&["sslrootcert", "ssl-root-cert", "ssl-ca"], "PGSSLROOTCERT");
        let roots = roots.map(PathBuf::from).or_else(usual_file);
        let client = setting(&["sslcert", "ssl-cert"], "PGSSLCERT").zip(setting(&["sslkey", "ssl-key"], "PGSSLKEY"));
        let addresses = setting(&["hostaddr"], "PGHOSTADDR");

        let lists = parameters.iter().filter(|(key, _)| LISTS.contains(&key.as_str())).map(|(_, list)| list.as_str());
        let count = lists.chain([hosts]).map(|list| list.split(',').count()).max().unwrap_or(1);
        let host = |position| {
            let mut query = form_urlencoded::Serializer::new(String::new());
            for (key, value) in &parameters {
                let is_list = LISTS.contains(&key.as_str());
                query.append_pair(key, if is_list { item(value, position, count)? } else { value });
            }
            let url = format!("postgres://{user}{}{path}?{}", item(hosts, position, count)?, query.finish());
            // PgBouncer refuses all but a few startup parameters, so settings are made once connected.
            let options = url.parse::<PgConnectOptions>()?.extra_float_digits(None);
            let options = options.statement_cache_capacity(crate::CACHED_STATEMENTS).disable_statement_logging();
            let options = trusting(options, roots.as_deref());
            let is_remote = options.get_socket().is_none() && !options.get_host().starts_with('/');
            let roots = roots.clone().filter(|_| is_remote && matches!(options.get_ssl_mode(), PgSslMode::VerifyCa));
            let client = client.as_ref().map(|(chain, key)| (chain.into(), key.into()));
            let address = addresses.as_deref().map(|list| item(list, position, count)).transpose()?.map(str::to_owned);
            Ok(Host { options, address, certificates: roots.map(|roots| Certificates { roots, client }) })
        };
        Ok(Self { hosts: (0..count).map(host).collect::<Result<_>>()?, connect_time })
    }
}

fn item(list: &str, position: usize, count: usize) -> Result<&str> {
    match list.split(',').collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref items if items.len() == count => Ok(items[position]),
        _ => Err(Error::BadUrl("its lists of hosts and ports differ in length")),
    }
}

fn trusting(options: PgConnectOptions, roots: Option<&Path>) -> PgConnectOptions {
    match (roots, options.get_ssl_mode()) {
        (None, _) => options,
        // Anyone can get a public authority's certificate for some name.
        (Some(file), _) if file == "system" => {
            options.ssl_mode(PgSslMode::VerifyFull).ssl_root_cert_from_pem(Vec::new())
        }
        (Some(file), PgSslMode::Require) => options.ssl_root_cert(file).ssl_mode(PgSslMode::VerifyCa),
        (Some(file), _) => options.ssl_root_cert(file),
    }
}
