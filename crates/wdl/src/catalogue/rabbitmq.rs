//! The `rabbitmq` service provider.

use icondata_lu as icons;

use super::connection_fields::{TRUSTED_CERTIFICATES, field};
use super::fields::{optional, output, required};
use super::provider::{listening, operation, repeatable};
use super::{Control, Entry, Field, Holds, Named, Provider};

pub(super) const PROVIDER: Provider = Provider {
    connection: &[
        field("/parameterValues/connectionString", "Connection string", Holds::ConnectionString(SCHEMES))
            .help("Such as amqp://user:password@host:5672/vhost. Percent-encode any / ? or # in the password."),
        TRUSTED_CERTIFICATES,
    ],
    summary: &[QUEUE.path],
    triggers: TRIGGERS,
    actions: ACTIONS,
    ..Provider::service("rabbitmq", "RabbitMQ", icons::LuRabbit)
};

const SCHEMES: &[(&str, u16)] = &[("amqp", 5672), ("amqps", 5671)];
const QUEUE: Field = required("/inputs/parameters/queueName", "Queue", Control::Text).naming(Named::Queue);

const fn consuming(entry: Entry) -> Entry {
    Entry {
        outputs: const {
            &[
                output("/body/contentData", "The message's content"),
                output("/body/basicProperties", "Its AMQP properties and headers"),
                output("/body/deliveryTag", "With the consumer tag, what settles it"),
                output("/body/consumerTag", "The consumer that got it"),
                output("/body/redelivered", "Whether it has been delivered before"),
            ]
        },
        ..listening(entry)
    }
}

const TRIGGERS: &[Entry] = &[
    Entry {
        help: "Starts a run for each message, and acknowledges it.",
        ..consuming(operation("receiveRabbitMQMessages", "When RabbitMQ has a message", &[QUEUE]))
    },
    Entry {
        help: "Starts a run for each message, and leaves it for the workflow to settle.",
        ..consuming(operation("peeklockRabbitMQMessages", "When RabbitMQ has a message to lock", &[QUEUE]))
    },
];

const ACTIONS: &[Entry] = &[
    Entry {
        help: "Publishes a message, and waits until the broker confirms it.",
        outputs: &[output("/body", "The message that was sent")],
        ..operation(
            "sendRabbitMQMessage",
            "Send RabbitMQ message",
            &[
                QUEUE,
                required("/inputs/parameters/message", "Message", Control::Any),
                optional("/inputs/parameters/exchangeName", "Exchange", Control::Text)
                    .help("If left out, the message goes straight to the queue."),
                optional("/inputs/parameters/routingKey", "Routing key", Control::Text)
                    .help("For the exchange. The queue's name if left out."),
            ],
        )
    },
    Entry {
        help: "Acknowledges or rejects a message that a peek-lock trigger got.",
        ..repeatable(operation(
            "completeMessage",
            "Settle RabbitMQ message",
            &[
                required("/inputs/parameters/deliveryTag", "Delivery tag", Control::Integer)
                    .initially(r#""@triggerBody()?['deliveryTag']""#),
                required("/inputs/parameters/consumerTag", "Consumer tag", Control::Text)
                    .initially(r#""@triggerBody()?['consumerTag']""#),
                required("/inputs/parameters/acknowledgement", "Outcome", Control::Choice(&["Complete", "Reject"]))
                    .initially(r#""Complete""#),
                optional("/inputs/parameters/requeueOnReject", "Requeue a rejected message", Control::Boolean),
            ],
        ))
    },
    Entry {
        help: "Declares a queue and an exchange, and binds the two.",
        outputs: &[
            output("/body/queueName", "The queue's name"),
            output("/body/messageCount", "How many messages wait in it"),
            output("/body/consumerCount", "How many consumers it has"),
        ],
        ..repeatable(operation(
            "createQueue",
            "Create RabbitMQ queue",
            &[
                QUEUE,
                optional("/inputs/parameters/durable", "Survives a restart of the broker", Control::Boolean)
                    .initially("true"),
                required("/inputs/parameters/exchangeName", "Exchange", Control::Text),
                required("/inputs/parameters/exchangeType", "Exchange type", Control::Choice(&["Direct", "Topic"]))
                    .initially(r#""Direct""#),
                required("/inputs/parameters/bindingKey", "Binding key", Control::Text),
            ],
        ))
    },
];
