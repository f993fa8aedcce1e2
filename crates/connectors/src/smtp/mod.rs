//! The `Smtp` service provider, which hands email to a mail server.

mod attachment;
mod headers;
mod message;
mod pool;
mod server;
mod session;
mod stream;

use std::sync::Arc;

use engine::connector::{Call, Outcome, Reply, Tested};
use engine::heavy;
use expr::{Failure, Value};
use serde::Deserialize;

use self::message::Email;
use self::pool::Pool;
use self::server::{Config, Server};
use crate::connector::{Connector, NoTrigger, Result, TimeLimit};
use crate::reach::Dialer;

/// Writing a message takes about this many times its inputs: its parts in base64, and then the whole.
const COPIES: usize = 3;

pub struct Smtp;

#[derive(Deserialize)]
pub enum Action {
    SendEmail(Email),
}

impl Connector for Smtp {
    type Config = Config;
    type Client = Pool;
    type Action = Action;
    type Trigger = NoTrigger;

    /// Each step of a session has its own, since only the last leaves the outcome in doubt.
    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, config: Config, dialer: Dialer) -> Result<Pool> {
        Server::new(config, dialer).map(Pool::new)
    }

    async fn test(&self, pool: Arc<Pool>) -> Result<Tested> {
        let server = &pool.server;
        server.open().await?.close();
        let place = format!("{}, {} TLS", server.dialer.origin, if server.uses_tls() { "over" } else { "without" });
        Ok(match server.signs_in() {
            true => Tested::Works(format!("Signed in to the mail server at {place}.")),
            false => Tested::Reached(format!(
                "A mail server answers at {place}. With no user name, only sending shows whether it takes mail."
            )),
        })
    }

    async fn act(&self, pool: Arc<Pool>, Action::SendEmail(email): Action, call: Call) -> Result<Outcome> {
        let (workflow, size) = (&call.origin.workflow, call.inputs.size());
        // Taken first, so that the calls which wait their turn hold no written message.
        let _turn = pool.turn(workflow).await;
        call.room.grow_to(COPIES * size).await.map_err(Failure::from)?;
        let key = call.origin.run.as_ref().map_or("", |run| &run.idempotency_key);
        let message = heavy::run_if(size > heavy::BRIEF, workflow, || email.write(key)).await?;
        let response = Box::pin(pool.send(&message)).await?;
        let body = [("messageId", message.id.as_str().into()), ("response", response.as_str().into())];
        Ok(Outcome::Done(Reply::ok(Some(Value::object(body)))))
    }
}
