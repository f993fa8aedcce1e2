//! One conversation with a mail server, and what its replies mean for the action.

use std::error::Error as _;
use std::fmt::Display;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lettre::transport::smtp::Error as SmtpError;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, AsyncTokioStream};
use lettre::transport::smtp::commands::{Data, Ehlo, Quit, Starttls};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::response::{Response, Severity};
use tokio::time::timeout;

use super::message::Message;
use crate::connector::Result;
use crate::error::Error;

const COMMAND_TIME: Duration = Duration::from_secs(30);
/// For sending a message and having it accepted. RFC 5321 asks for this long, as giving up sooner makes duplicates.
const MESSAGE_TIME: Duration = Duration::from_mins(10);
/// A message is written in pieces of this size, since lettre copies each.
const CHUNK_BYTES: usize = 64 << 10;

pub struct Session {
    connection: AsyncSmtpConnection,
    origin: String,
    /// The keywords of the server's answer to EHLO.
    extensions: Vec<String>,
}

/// What the server is being asked to accept, with the error code of its refusal.
#[derive(Clone, Copy)]
struct Step<'a> {
    code: &'static str,
    what: &'a str,
}

const GREETING: Step = Step { code: "SessionRefused", what: "the session" };
const STARTTLS: Step = Step { code: "TlsNotOffered", what: "STARTTLS" };
const SIGN_IN: Step = Step { code: "SignInRefused", what: "the sign-in" };
const MESSAGE: Step = Step { code: "MessageRefused", what: "the message" };

impl Session {
    /// Waits for the server's greeting, and introduces this machine by its address.
    pub async fn greet(stream: impl AsyncTokioStream + 'static, own: IpAddr, origin: &str) -> Result<Self> {
        let name = match own {
            IpAddr::V4(address) => ClientId::Ipv4(address),
            IpAddr::V6(address) => ClientId::Ipv6(address),
        };
        let greeted = AsyncSmtpConnection::connect_with_transport(Box::new(stream), &name);
        let connection = GREETING.run(origin, COMMAND_TIME, greeted).await?;
        let mut session = Self { connection, origin: origin.to_owned(), extensions: Vec::new() };
        // Asked again, since lettre keeps neither SIZE nor DSN from the first answer.
        let offer = session.command(GREETING, Ehlo::new(name), Severity::PositiveCompletion).await?;
        let keywords = offer.message().skip(1).filter_map(|line| line.split_whitespace().next());
        session.extensions = keywords.map(str::to_ascii_uppercase).collect();
        Ok(session)
    }

    /// Sends STARTTLS. It ends the session, so that nothing which came as clear text is believed afterwards.
    pub async fn ask_for_tls(mut self) -> Result<()> {
        if !self.offers("STARTTLS") {
            let advice = "To send mail and the password as clear text, set the connection's 'enableSSL' to false.";
            return Err(Error::fatal(STARTTLS.code, format!("{} doesn't offer STARTTLS. {advice}", self.origin)));
        }
        self.command(STARTTLS, Starttls, Severity::PositiveCompletion).await.map(drop)
    }

    pub async fn sign_in(&mut self, credentials: &Credentials) -> Result<()> {
        if self.connection.server_info().get_auth_mechanism(DEFAULT_MECHANISMS).is_none() {
            let advice = "It may offer one only over TLS, or need no 'username' and 'password'.";
            let message = format!("{} offers no sign-in by AUTH PLAIN or LOGIN. {advice}", self.origin);
            return Err(Error::fatal(SIGN_IN.code, message));
        }
        SIGN_IN.run(&self.origin, COMMAND_TIME, self.connection.auth(DEFAULT_MECHANISMS, credentials)).await.map(drop)
    }

    /// Begins a message by naming its sender.
    pub async fn begin(&mut self, message: &Message) -> Result<()> {
        let mut command = format!("MAIL FROM:<{}>", message.sender);
        if self.offers("SIZE") {
            command += &format!(" SIZE={}", message.bytes.len());
        }
        if let Some(address) = &message.international_address {
            if !self.offers("SMTPUTF8") {
                let message = format!("{} doesn't offer SMTPUTF8, which the address {address} needs.", self.origin);
                return Err(Error::fatal(MESSAGE.code, message));
            }
            command += " BODY=8BITMIME SMTPUTF8";
        }
        let step = Step { code: "SenderRefused", what: &format!("a message from {}", message.sender) };
        self.command(step, command + "\r\n", Severity::PositiveCompletion).await.map(drop)
    }

    /// Sends the message that was begun, unless any recipient is refused. Gives the server's last words.
    pub async fn finish(&mut self, message: &Message) -> Result<String> {
        let notify = if message.wants_delivery_receipt && self.offers("DSN") { " NOTIFY=SUCCESS,FAILURE" } else { "" };
        for recipient in &message.recipients {
            let what = &format!("the recipient {recipient}, so the message went to nobody");
            let command = format!("RCPT TO:<{recipient}>{notify}\r\n");
            self.command(Step { code: "RecipientRefused", what }, command, Severity::PositiveCompletion).await?;
        }
        self.command(MESSAGE, Data, Severity::PositiveIntermediate).await?;

        // A server discards a message that breaks off, so there is doubt only from its end until the answer.
        let in_doubt = AtomicBool::new(false);
        let at_end = std::iter::from_fn(|| {
            in_doubt.store(true, Ordering::Relaxed);
            None
        });
        let chunks = message.bytes.chunks(CHUNK_BYTES).chain(at_end);
        let sending = async {
            let answer = self.connection.message_iter(chunks).await;
            answer.inspect_err(|error| _ = in_doubt.fetch_and(error.status().is_none(), Ordering::Relaxed))
        };
        let answer = MESSAGE.run(&self.origin, MESSAGE_TIME, sending).await;
        match answer.and_then(|answer| self.expect(answer, Severity::PositiveCompletion)) {
            Ok(answer) => Ok(format!("{} {}", answer.code(), Vec::from_iter(answer.message()).join(" "))),
            Err(error) if in_doubt.into_inner() => Err(error.in_doubt()),
            Err(error) => Err(error),
        }
    }

    /// Says goodbye without making the caller wait for it.
    pub fn close(mut self) {
        tokio::spawn(async move { _ = timeout(COMMAND_TIME, self.connection.command(Quit)).await });
    }

    fn offers(&self, extension: &str) -> bool {
        self.extensions.iter().any(|offered| offered == extension)
    }

    async fn command(&mut self, step: Step<'_>, command: impl Display, expected: Severity) -> Result<Response> {
        let answer = step.run(&self.origin, COMMAND_TIME, self.connection.command(command)).await?;
        self.expect(answer, expected)
    }

    /// Checks a positive answer's class. One of another class answers some other command.
    fn expect(&self, answer: Response, expected: Severity) -> Result<Response> {
        match answer.code() {
            code if code.severity == expected => Ok(answer),
            code => Err(broken(&self.origin, format_args!("it answered {code} out of turn"))),
        }
    }
}

impl Step<'_> {
    async fn run<T>(
        self,
        origin: &str,
        time: Duration,
        work: impl Future<Output = std::result::Result<T, SmtpError>>,
    ) -> Result<T> {
        let late = |_| Error::retryable("RequestTimedOut", format!("{origin} gave no answer in {} s.", time.as_secs()));
        timeout(time, work).await.map_err(late)?.map_err(|error| {
            let words = error.source().map(ToString::to_string).unwrap_or_default();
            let Some(status) = error.status() else { return broken(origin, words) };
            let refusal = Error::fatal(self.code, format!("{origin} refused {}: {status} {words}", self.what));
            if error.is_transient() { refusal.may_pass() } else { refusal }
        })
    }
}

/// The error of a session that has ended without the server's verdict.
pub fn broken(origin: &str, cause: impl Display) -> Error {
    Error::retryable("ConnectionFailed", format!("The SMTP session with {origin} broke off: {cause}."))
}
