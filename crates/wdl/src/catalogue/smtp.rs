//! The `Smtp` service provider.

use icondata_lu as icons;

use super::connection_fields::{TRUSTED_CERTIFICATES, field};
use super::fields::{optional, output, required};
use super::provider::operation;
use super::{Control, Entry, Field, Holds, Provider};

pub(super) const PROVIDER: Provider = Provider {
    connection: &[
        field("/parameterValues/serverAddress", "Server", Holds::Host).help("Such as smtp.example.com."),
        field("/parameterValues/port", "Port", Holds::Port(587)).help("587 if left out."),
        field("/parameterValues/username", "User name", Holds::Text),
        field("/parameterValues/password", "Password", Holds::Secret),
        field("/parameterValues/enableSSL", "Use TLS", Holds::Flag)
            .help("Yes by default. With No, the password and the mail travel as clear text."),
        field("/parameterValues/implicitTls", "TLS from the start", Holds::Flag)
            .help("By default, yes on port 465. Other ports use STARTTLS."),
        TRUSTED_CERTIFICATES,
    ],
    summary: &[TO.path],
    actions: &[Entry {
        help: "Sends an email through a mail server, over SMTP.",
        outputs: &[
            output("/body/messageId", "The email's Message-ID"),
            output("/body/response", "What the server said as it took the email"),
        ],
        ..operation("sendEmail", "Send email", FIELDS)
    }],
    ..Provider::service("Smtp", "SMTP", icons::LuMail)
};

const TO: Field = required("/inputs/parameters/to", "To", Control::Text).help("Addresses, with ; between them.");

const FIELDS: &[Field] = &[
    required("/inputs/parameters/from", "From", Control::Text).help("An address, or a name and <address>."),
    TO,
    optional("/inputs/parameters/subject", "Subject", Control::Text),
    optional("/inputs/parameters/body", "Body", Control::Multiline),
    optional("/inputs/parameters/isHTML", "The body is HTML", Control::Boolean),
    optional("/inputs/parameters/cc", "Cc", Control::Text),
    optional("/inputs/parameters/bcc", "Bcc", Control::Text),
    optional("/inputs/parameters/attachment", "Attachments", Control::Any)
        .help("An array of objects with fileName and contentData, and optionally contentType and contentId."),
    optional("/inputs/parameters/importance", "Importance", Control::Choice(&["Normal", "High", "Low"])),
    optional("/inputs/parameters/readReceipt", "Read receipt", Control::Text).help("The address to send one to."),
    optional("/inputs/parameters/deliveryReceipt", "Delivery receipt", Control::Text)
        .help("The address to send one to."),
];
