use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::BoolishValueParser;
use connectors::HostRule;
use engine::Engine;
use jiff::SignedDuration;
use tokio::net::TcpListener;
use tokio::sync::watch;
use url::Url;

use super::data::DataArgs;
use super::folders::FolderArgs;
use super::local_servers::LocalServer;
use super::logging::LogArgs;
use super::memory_budget;
use crate::auth::{self, Auth};
use crate::http::{self, Callers, Server};
use crate::project;

/// How long answers that are under way may take once the engine has drained.
const CLOSING_TIME: Duration = Duration::from_secs(5);
/// The least that PostgreSQL waits for a worker that has gone silent in the middle of a write.
const SHORTEST_WRITE_TIME: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "\
Secrets are set only in the environment. Each is made and kept in the data folder if not given:
  MILLRACE_ADMIN_TOKEN  may do everything, in the API and at the sign-in page
  MILLRACE_SECRET_KEY   encrypts secrets in the database")]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, env = "MILLRACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7071")]
    listen: String,

    #[command(flatten)]
    data: DataArgs,

    /// A Logic Apps project folder, published at start and whenever a file changes
    #[arg(long, env = "MILLRACE_PROJECT", value_name = "DIR")]
    project: Option<PathBuf>,

    /// Let the designer and the API change the project's files, which are otherwise never written to
    #[arg(long, env = "MILLRACE_EDITABLE", value_parser = BoolishValueParser::new())]
    editable: bool,

    /// This worker's name [default: the host name and port]
    #[arg(long, env = "MILLRACE_WORKER", value_name = "NAME")]
    worker: Option<String>,

    /// How long work in flight may take after SIGTERM
    #[arg(long, env = "MILLRACE_DRAIN_TIME", value_name = "D", default_value = "5m", value_parser = duration)]
    drain_time: Duration,

    /// How long until a silent worker's runs are taken over
    #[arg(long, env = "MILLRACE_LEASE_TIME", value_name = "D", default_value = "15s", value_parser = positive_duration)]
    lease_time: Duration,

    /// What runs, replies and readers may hold at once, such as 512MiB [default: two fifths of the memory]
    #[arg(long, env = "MILLRACE_MEMORY_BUDGET", value_name = "SIZE", value_parser = memory_budget::parse)]
    memory_budget: Option<usize>,

    /// How many callers may be connected at once
    #[arg(long, env = "MILLRACE_MAX_CONNECTIONS", value_name = "N", default_value = "10000")]
    max_connections: NonZero<u32>,

    /// How long a connection may be idle, or a caller take over its request's head or stall its body or the reply
    #[arg(long, env = "MILLRACE_CALLER_TIME", value_name = "D", default_value = "75s", value_parser = positive_duration)]
    caller_time: Duration,

    /// Let workflows reach only this host, or host:port; may be repeated [default: any]
    #[arg(long, env = "MILLRACE_ALLOW_HOST", value_name = "H", value_delimiter = ',')]
    allow_host: Vec<HostRule>,

    #[command(flatten)]
    folders: FolderArgs,

    /// Where others reach this server, for every address that it hands out [default: the --listen address]
    #[arg(long, env = "MILLRACE_PUBLIC_URL", value_name = "URL", value_parser = origin)]
    public_url: Option<Url>,

    /// Ask for no credential, as Azure's local host does; only on loopback
    #[arg(long, env = "MILLRACE_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,

    #[command(flatten)]
    log: LogArgs,
}

pub fn duration(text: &str) -> Result<Duration> {
    let duration = text.parse::<SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    duration.context("expected a duration such as 15s, 5m or 1h30m")
}

fn positive_duration(text: &str) -> Result<Duration> {
    let duration = duration(text)?;
    ensure!(!duration.is_zero() && duration <= Duration::from_hours(24), "it must be more than zero, and at most 24h");
    Ok(duration)
}

fn origin(text: &str) -> Result<Url> {
    let url = Url::parse(text)?;
    ensure!(
        matches!(url.scheme(), "http" | "https") && url.path() == "/",
        "expected an http or https URL with no path"
    );
    Ok(url)
}

pub async fn run(args: Args) -> Result<()> {
    args.log.start();
    super::environment::check()?;
    ensure!(!args.editable || args.project.is_some(), "--editable needs --project, to say which folder is edited");
    let mut signals = Signals::new()?;
    let listener = listen(&args).await?;
    let local = LocalServer { url: local_url(listener.local_addr()?), token: auth::random_secret()? };
    let base = args.public_url.as_ref().map_or(local.url.clone(), |url| url.origin().ascii_serialization());

    let data = args.data.make_folder()?;
    // The key is checked first, so that a start which must fail changes nothing.
    let config = engine_config(&args, listener.local_addr()?.port(), base.clone()).await?;
    let store = args.data.open_store((args.lease_time / 3).max(SHORTEST_WRITE_TIME)).await?;
    let admin_token = args.data.admin_token()?;
    let engine = Engine::open(store.clone(), config).await?;
    let (project, editable) = match &args.project {
        Some(folder) => project::serve(&engine, store.clone(), folder, args.editable).await?,
        None => (watch::channel(api::project::Project::default()).1, None),
    };
    engine.start();
    engine.triggers.start();
    tokio::spawn(connectors::log_unreceived(engine.worker.clone(), store.clone()));

    let server = Arc::new(Server {
        callers: Callers::new(args.max_connections.get(), args.caller_time, engine.worker.budget.clone()),
        engine,
        store: store.clone(),
        auth: Auth::new(store, &admin_token, &local.token),
        no_auth: args.no_auth,
        drain_time: args.drain_time,
        url: local.url.clone(),
        public_url: args.public_url,
        project,
        editable,
        stopping: watch::Sender::new(false),
    });
    let _announcement = local.announce().inspect_err(|error| {
        tracing::warn!("commands on this machine will need --server and MILLRACE_TOKEN: {error}");
    });
    let greeting = greeting(&server, &base, &data).await?;
    let serving = tokio::spawn(http::serve(listener, server.clone()));
    print!("{greeting}");

    tokio::select! {
        () = signals.next() => {}
        () = server.engine.worker.closed() => bail!("another worker has taken this one's name while it was cut off, or the database has lost its writes"),
    }
    tracing::info!("stopping: work in flight has {:?}; a second signal stops at once", args.drain_time);
    tokio::select! {
        () = server.engine.worker.drain(args.drain_time) => {}
        () = signals.next() => bail!("stopped without draining; open runs go on at the next start"),
    }
    server.stopping.send_replace(true);
    _ = tokio::time::timeout(CLOSING_TIME, serving).await;
    _ = tokio::time::timeout(CLOSING_TIME, server.store.empty_log()).await;
    Ok(())
}

async fn listen(args: &Args) -> Result<TcpListener> {
    let cannot_listen = || format!("cannot listen on {}; choose another address with --listen", args.listen);
    let addresses: Vec<_> = tokio::net::lookup_host(&args.listen).await.with_context(cannot_listen)?.collect();
    ensure!(
        !args.no_auth || addresses.iter().all(|address| address.ip().is_loopback()),
        "--no-auth is refused unless --listen is a loopback address, such as 127.0.0.1:7071"
    );
    TcpListener::bind(addresses.as_slice()).await.with_context(cannot_listen)
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

async fn engine_config(args: &Args, port: u16, base: String) -> Result<engine::Config> {
    let default_name = || format!("{}:{port}", gethostname::gethostname().to_string_lossy());
    Ok(engine::Config {
        worker_name: args.worker.clone().unwrap_or_else(default_name),
        lease_time: args.lease_time,
        memory_budget: args.memory_budget.unwrap_or_else(memory_budget::default),
        secret_key: args.data.secret_key().await?,
        connectors: connectors::all(connectors::Options {
            allowed_hosts: args.allow_host.clone(),
            folders: args.folders.beside(Some(args.data.folder()?))?,
        }),
        environment: project::environment(),
        callback_url: Arc::new(move |keyring, workflow, callback| {
            http::address::callback(&base, keyring, workflow, callback)
        }),
        stand_in: None,
    })
}

async fn greeting(server: &Server, base: &str, data: &Path) -> Result<String> {
    let access = if server.no_auth {
        "No credential is asked for (--no-auth).".to_owned()
    } else if server.auth.is_in_use().await? {
        "To sign in without a password, run `millrace sign-in`.".to_owned()
    } else {
        format!(
            "Sign in with this link, which works once:\n\n    {}\n",
            http::sign_in::link(&server.auth, base, None).await?.value
        )
    };
    let data = if server.store.is_shared() { "PostgreSQL".to_owned() } else { data.display().to_string() };
    let edited = server.project.borrow().folder.clone().filter(|_| server.editable.is_some());
    let edited = edited.map(|folder| format!("Publishing changes the files in {folder}\n")).unwrap_or_default();
    Ok(format!("Millrace is serving at {}\nIts data is in {data}\n{edited}{access}\n", server.url))
}

/// Ctrl-C, and SIGTERM where there is one.
struct Signals {
    #[cfg(unix)]
    terminate: tokio::signal::unix::Signal,
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            terminate: tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?,
        })
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        let terminated = self.terminate.recv();
        #[cfg(not(unix))]
        let terminated = std::future::pending::<()>();
        tokio::select! {
            _ = terminated => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    }
}
