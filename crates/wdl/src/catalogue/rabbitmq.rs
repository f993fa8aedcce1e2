//! The `rabbitmq` service provider.

use super::fields::{RETRY_POLICY, optional, output, required};
use super::provider::{CONNECTION, listening, provided, repeatable};
use super::{Control, Entry, Field};

const QUEUE: Field = required("/inputs/parameters/queueName", "Queue", Control::Text);

const fn consuming(entry: Entry) -> Entry {
    Entry {
        icon: "rabbit",
        fields: &[CONNECTION, QUEUE],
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

pub(super) const TRIGGERS: &[Entry] = &[
    Entry {
        help: "Starts a run for each message, and acknowledges it.",
        ..consuming(provided!(
            "rabbitmq",
            "receiveRabbitMQMessages",
            "When RabbitMQ has a message",
            r#""queueName":"""#
        ))
    },
    Entry {
        help: "Starts a run for each message, and leaves it for the workflow to settle.",
        ..consuming(provided!(
            "rabbitmq",
            "peeklockRabbitMQMessages",
            "When RabbitMQ has a message to lock",
            r#""queueName":"""#
        ))
    },
];

pub(super) const ACTIONS: &[Entry] = &[
    Entry {
        help: "Publishes a message, and waits until the broker confirms it.",
        icon: "rabbit",
        fields: &[
            CONNECTION,
            QUEUE,
            required("/inputs/parameters/message", "Message", Control::Any),
            optional("/inputs/parameters/exchangeName", "Exchange", Control::Text)
                .help("If left out, the message goes straight to the queue."),
            optional("/inputs/parameters/routingKey", "Routing key", Control::Text)
                .help("For the exchange. The queue's name if left out."),
            RETRY_POLICY,
        ],
        outputs: &[output("/body", "The message that was sent")],
        ..provided!("rabbitmq", "sendRabbitMQMessage", "Send RabbitMQ message", r#""queueName":"","message":"""#)
    },
    Entry {
        help: "Acknowledges or rejects a message that a peek-lock trigger got.",
        icon: "rabbit",
        fields: &[
            CONNECTION,
            required("/inputs/parameters/deliveryTag", "Delivery tag", Control::Integer),
            required("/inputs/parameters/consumerTag", "Consumer tag", Control::Text),
            required("/inputs/parameters/acknowledgement", "Outcome", Control::Choice(&["Complete", "Reject"])),
            optional("/inputs/parameters/requeueOnReject", "Requeue a rejected message", Control::Boolean),
        ],
        ..repeatable(provided!(
            "rabbitmq",
            "completeMessage",
            "Settle RabbitMQ message",
            r#""deliveryTag":"@triggerBody()?['deliveryTag']","consumerTag":"@triggerBody()?['consumerTag']","acknowledgement":"Complete""#
        ))
    },
    Entry {
        help: "Declares a queue and an exchange, and binds the two.",
        icon: "rabbit",
        fields: &[
            CONNECTION,
            QUEUE,
            optional("/inputs/parameters/durable", "Survives a restart of the broker", Control::Boolean),
            required("/inputs/parameters/exchangeName", "Exchange", Control::Text),
            required("/inputs/parameters/exchangeType", "Exchange type", Control::Choice(&["Direct", "Topic"])),
            required("/inputs/parameters/bindingKey", "Binding key", Control::Text),
            RETRY_POLICY,
        ],
        outputs: &[
            output("/body/queueName", "The queue's name"),
            output("/body/messageCount", "How many messages wait in it"),
            output("/body/consumerCount", "How many consumers it has"),
        ],
        ..repeatable(provided!(
            "rabbitmq",
            "createQueue",
            "Create RabbitMQ queue",
            r#""queueName":"","durable":true,"exchangeName":"","exchangeType":"Direct","bindingKey":"""#
        ))
    },
];
