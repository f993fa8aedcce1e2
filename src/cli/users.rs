//! `millrace users`. On the server's machine it needs no credential, which is how a lost password is replaced.

use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, ensure};
use api::access::{NewUser, User, UserPatch};
use api::{List, Role, path};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reqwest::Method;

use super::client::{Client, ServerArgs};
use super::output::{print, print_list, printable, time};

const HEADINGS: [&str; 4] = ["USER", "ROLE", "ADDED", "LAST SIGN-IN"];

#[derive(clap::Args)]
#[command(after_help = "A password is asked for at the terminal, or read as one line from standard input.")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    server: ServerArgs,
    /// Print a line of JSON per user, as the HTTP API gives it
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a user
    Add {
        name: String,
        #[arg(long, value_parser = role())]
        role: Role,
    },
    /// Give a user another role
    Role {
        name: String,
        #[arg(value_parser = role())]
        role: Role,
    },
    /// Give a user a new password, and end their sessions
    Password {
        name: String,
        /// Revoke their API tokens too, as after a break-in
        #[arg(long)]
        revoke_tokens: bool,
    },
    /// Remove a user, with their sessions and tokens
    Remove { name: String },
}

pub fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.map(Role::as_str)).try_map(|name| Role::parse(&name).ok_or("not a role"))
}

pub async fn run(args: Args) -> Result<()> {
    let client = args.server.client()?;
    let users = match args.command {
        None => client.get::<List<User>>(path::USERS).await?.value,
        Some(Command::Add { name, role }) => {
            vec![client.post(path::USERS, &NewUser { name, role, password: password()? }).await?]
        }
        Some(Command::Role { name, role }) => {
            vec![change(&client, &name, UserPatch { role: Some(role), ..UserPatch::default() }).await?]
        }
        Some(Command::Password { name, revoke_tokens }) => {
            // A mistyped name is refused before the password is asked for.
            let user: User = client.get(&path::user(&name)).await?;
            let user =
                change(&client, &user.name, UserPatch { role: None, password: Some(password()?), revoke_tokens })
                    .await?;
            if !revoke_tokens && !args.json {
                eprintln!("Their API tokens go on working. To revoke those too, give --revoke-tokens.");
            }
            vec![user]
        }
        Some(Command::Remove { name }) => {
            client.send(client.request(Method::DELETE, &path::user(&name))).await?;
            return print((!args.json).then(|| format!("{} is removed.", printable(&name))));
        }
    };
    print_list(&users, args.json, HEADINGS, row)
}

async fn change(client: &Client, name: &str, patch: UserPatch) -> Result<User> {
    Ok(client.send(client.request(Method::PATCH, &path::user(name)).json(&patch)).await?.json().await?)
}

/// Never a flag, since other users can read a command line.
fn password() -> Result<String> {
    if !stdin().is_terminal() {
        return Ok(stdin().lines().next().context("standard input has no password")??);
    }
    let password = rpassword::prompt_password("New password: ")?;
    ensure!(password == rpassword::prompt_password("Once more: ")?, "the two passwords differ");
    Ok(password)
}

fn row(User { name, properties, .. }: &User) -> [String; 4] {
    let signed_in = properties.last_sign_in_time.map_or_else(|| "never".into(), time);
    [name.clone(), properties.role.as_str().into(), time(properties.created_time), signed_in]
}
