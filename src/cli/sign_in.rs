use anyhow::Result;
use api::path;
use api::session::SignInLink;

use super::client::ServerArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<()> {
    let link: SignInLink = args.server.client()?.post(path::SIGN_IN_LINKS, &()).await?;
    println!("{}", link.value);
    Ok(())
}
