//! `millrace tokens`: API tokens for scripts.

use anyhow::{Context, Result};
use api::access::{NewToken, Token};
use api::{List, Role, path};
use jiff::{Span, SpanRelativeTo, Timestamp};
use reqwest::Method;

use super::client::ServerArgs;
use super::output::{print, print_list, time};
use super::users::role;

const HEADINGS: [&str; 6] = ["NUMBER", "LABEL", "USER", "ROLE", "EXPIRES", "LAST USED"];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    server: ServerArgs,
    /// Print a line of JSON per token, as the HTTP API gives it
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token and print it, this once
    Create {
        /// What it is for. The audit log shows its deeds under this name
        label: String,
        #[arg(long, value_parser = role())]
        role: Role,
        /// How long it lasts, such as 12h or 90d [default: until it is revoked]
        #[arg(long, value_name = "DURATION", value_parser = from_now)]
        expires_in: Option<Timestamp>,
    },
    /// Make a token stop working
    Revoke {
        /// Its number in the list
        number: u64,
    },
}

fn from_now(text: &str) -> Result<Timestamp> {
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let end = length.ok().filter(|length| length.is_positive()).and_then(|it| Timestamp::now().checked_add(it).ok());
    end.context("expected a duration such as 12h or 90d")
}

pub async fn run(args: Args) -> Result<()> {
    let client = args.server.client()?;
    match args.command {
        None => print_list(&client.get::<List<Token>>(path::TOKENS).await?.value, args.json, HEADINGS, row),
        Some(Command::Create { label, role, expires_in }) => {
            let token: Token = client.post(path::TOKENS, &NewToken { label, role, expiry_time: expires_in }).await?;
            print(if args.json { Some(serde_json::to_string(&token)?) } else { token.properties.secret })
        }
        Some(Command::Revoke { number }) => {
            client.send(client.request(Method::DELETE, &path::token(&number.to_string()))).await?;
            print((!args.json).then(|| format!("Token {number} is revoked.")))
        }
    }
}

fn row(Token { name, properties: token, .. }: &Token) -> [String; 6] {
    let time_or_never = |at: Option<Timestamp>| at.map_or_else(|| "never".into(), time);
    [
        name.clone(),
        token.label.clone(),
        token.user.clone().unwrap_or_else(|| "-".into()),
        token.role.as_str().into(),
        if token.expired { "expired".into() } else { time_or_never(token.expiry_time) },
        time_or_never(token.last_used_time),
    ]
}
