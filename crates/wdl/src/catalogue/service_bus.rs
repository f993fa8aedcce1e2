//! The `serviceBus` service provider, in both generations. Its sessions are not run.

use icondata_lu as icons;

use super::connection_fields::field;
use super::fields::{SPLIT_ON_BODY, optional, output, required};
use super::provider::{listening, operation, repeatable, superseded};
use super::{ConnectionField, Control, Entry, Field, Holds, Named, Output, Provider};

pub(super) const PROVIDER: Provider = Provider {
    connection: &[ConnectionField {
        help: "Write builtin for Millrace's own queues.",
        initial: "builtin",
        ..field("/parameterValues/connectionString", "Connection string", Holds::ConnectionString(&[]))
    }],
    summary: &[QUEUE.path, TOPIC.path, ENTITY.path],
    triggers: TRIGGERS,
    actions: ACTIONS,
    ..Provider::service("serviceBus", "Service Bus", icons::LuSend)
};

const QUEUE: Field = required("/inputs/parameters/queueName", "Queue", Control::Text).naming(Named::Queue);
const TOPIC: Field = required("/inputs/parameters/topicName", "Topic", Control::Text).naming(Named::Queue);
const SUBSCRIPTION: Field = required("/inputs/parameters/subscriptionName", "Subscription", Control::Text);
const ENTITY: Field = required("/inputs/parameters/entityName", "Queue or topic", Control::Text).naming(Named::Queue);
const BATCH: Field = optional("/inputs/parameters/maxMessageBatchSize", "Most messages at once", Control::Integer);
const MOST: Field = optional("/inputs/parameters/maxMessages", "Most messages", Control::Integer);
const LOCK: Field = required("/inputs/parameters/lockToken", "Lock token", Control::Text)
    .initially(r#""@triggerBody()?['lockToken']""#);
const MESSAGE_ID: Field = required("/inputs/parameters/messageId", "Message id", Control::Text);
const SEQUENCE: Field = required("/inputs/parameters/sequenceNumber", "Sequence number", Control::Integer);
const REASON: Field = optional("/inputs/parameters/deadLetterReason", "Reason", Control::Text);
const DESCRIPTION: Field = optional("/inputs/parameters/deadLetterErrorDescription", "Description", Control::Text);

const MESSAGE: &[Output] = &[
    output("/body/contentData", "The message's content"),
    output("/body/contentType", "Its media type"),
    output("/body/messageId", "Its id"),
    output("/body/correlationId", "Its correlation id"),
    output("/body/userProperties", "The sender's own properties"),
    output("/body/lockToken", "What settles it"),
    output("/body/deliveryCount", "How often it has been delivered"),
    output("/body/sequenceNumber", "Its place in the queue"),
    output("/body/enqueuedTimeUtc", "When it arrived"),
];

const fn peeking(entry: Entry) -> Entry {
    let help = "Locks waiting messages, for the workflow to settle. With `splitOn`, each starts a run.";
    Entry { help, icon: icons::LuMailSearch, outputs: MESSAGE, ..listening(entry) }
}

const fn receiving(entry: Entry) -> Entry {
    let help = "Takes waiting messages, and completes them itself. With `splitOn`, each starts a run.";
    Entry { help, icon: icons::LuMail, outputs: MESSAGE, ..listening(entry) }
}

const fn fetching(entry: Entry) -> Entry {
    let outputs = const { &[output("/body", "An array of messages")] };
    Entry { help: "Locks waiting messages and gives them.", icon: icons::LuMailSearch, outputs, ..repeatable(entry) }
}

const fn recalling(entry: Entry) -> Entry {
    let help = "Locks a deferred message and gives it.";
    Entry { help, icon: icons::LuMailSearch, outputs: MESSAGE, ..repeatable(entry) }
}

const fn completing(entry: Entry) -> Entry {
    Entry { help: "Removes a locked message for good.", icon: icons::LuMailCheck, ..repeatable(entry) }
}

const fn abandoning(entry: Entry) -> Entry {
    Entry { help: "Unlocks a message, so that it is delivered again.", icon: icons::LuUndo2, ..repeatable(entry) }
}

const fn dead_lettering(entry: Entry) -> Entry {
    Entry { help: "Moves a locked message to the dead letters.", icon: icons::LuMailX, ..repeatable(entry) }
}

const fn renewing(entry: Entry) -> Entry {
    Entry { help: "Keeps a message locked for longer.", icon: icons::LuTimer, ..repeatable(entry) }
}

const fn deferring(entry: Entry) -> Entry {
    let help = "Sets a locked message aside, until it is asked for by its sequence number.";
    Entry { help, icon: icons::LuHourglass, ..repeatable(entry) }
}

const TRIGGERS: &[Entry] = &[
    peeking(operation("peekLockQueueMessagesV2", "When a queue has messages to lock", &[QUEUE, BATCH, SPLIT_ON_BODY])),
    receiving(operation("receiveQueueMessages", "When a queue has messages", &[QUEUE, BATCH, SPLIT_ON_BODY])),
    peeking(operation(
        "peekLockTopicMessagesV2",
        "When a topic has messages to lock",
        &[TOPIC, SUBSCRIPTION, BATCH, SPLIT_ON_BODY],
    )),
    receiving(operation(
        "receiveTopicMessages",
        "When a topic has messages",
        &[TOPIC, SUBSCRIPTION, BATCH, SPLIT_ON_BODY],
    )),
    superseded(peeking(operation(
        "peekLockQueueMessages",
        "When messages are available in a queue",
        &[QUEUE, BATCH, SPLIT_ON_BODY],
    ))),
    superseded(peeking(operation(
        "peekLockTopicMessages",
        "When messages are available in a topic",
        &[TOPIC, SUBSCRIPTION, BATCH, SPLIT_ON_BODY],
    ))),
];

const ACTIONS: &[Entry] = &[
    Entry {
        help: "Sends a message to a queue or a topic.",
        ..operation(
            "sendMessage",
            "Send message",
            &[
                ENTITY,
                optional("/inputs/parameters/message/contentData", "Content", Control::Any).initially(r#""""#),
                optional("/inputs/parameters/message/contentType", "Content type", Control::Text),
                optional("/inputs/parameters/message/messageId", "Message id", Control::Text),
                optional("/inputs/parameters/message/correlationId", "Correlation id", Control::Text),
                optional("/inputs/parameters/message/label", "Label", Control::Text),
                optional("/inputs/parameters/message/userProperties", "Properties", Control::Map),
                optional("/inputs/parameters/message/scheduledEnqueueTimeUtc", "Deliver at", Control::Timestamp),
                optional("/inputs/parameters/message/timeToLive", "Time to live", Control::Text)
                    .help("Such as `06:00:00`."),
            ],
        )
    },
    Entry {
        help: "Sends several messages to a queue or a topic.",
        ..operation(
            "sendMessages",
            "Send messages",
            &[
                ENTITY,
                required("/inputs/parameters/messages", "Messages", Control::Any)
                    .help("An array of objects, each with a `contentData`.")
                    .initially("[]"),
            ],
        )
    },
    fetching(operation("getMessagesFromQueueV2", "Get queue messages", &[QUEUE, MOST])),
    completing(operation("completeQueueMessageV2", "Complete queue message", &[QUEUE, LOCK])),
    abandoning(operation("abandonQueueMessageV2", "Abandon queue message", &[QUEUE, LOCK])),
    dead_lettering(operation(
        "deadLetterQueueMessageV2",
        "Dead-letter queue message",
        &[QUEUE, LOCK, REASON, DESCRIPTION],
    )),
    renewing(operation("renewLockQueueMessageV2", "Renew lock on queue message", &[QUEUE, LOCK])),
    deferring(operation("deferQueueMessageV2", "Defer queue message", &[QUEUE, LOCK])),
    recalling(operation("getDeferredMessageFromQueueV2", "Get deferred queue message", &[QUEUE, SEQUENCE])),
    fetching(operation("getMessagesFromTopicV2", "Get topic messages", &[TOPIC, SUBSCRIPTION, MOST])),
    completing(operation("completeTopicMessageV2", "Complete topic message", &[TOPIC, SUBSCRIPTION, LOCK])),
    abandoning(operation("abandonTopicMessageV2", "Abandon topic message", &[TOPIC, SUBSCRIPTION, LOCK])),
    dead_lettering(operation(
        "deadLetterTopicMessageV2",
        "Dead-letter topic message",
        &[TOPIC, SUBSCRIPTION, LOCK, REASON, DESCRIPTION],
    )),
    renewing(operation("renewLockTopicMessageV2", "Renew lock on topic message", &[TOPIC, SUBSCRIPTION, LOCK])),
    deferring(operation("deferTopicMessageV2", "Defer topic message", &[TOPIC, SUBSCRIPTION, LOCK])),
    recalling(operation(
        "getDeferredMessageFromTopicV2",
        "Get deferred topic message",
        &[TOPIC, SUBSCRIPTION, SEQUENCE],
    )),
    // The first generation, which settles a message by its id.
    superseded(fetching(operation("getMessagesFromQueue", "Get messages from a queue", &[QUEUE, MOST]))),
    superseded(recalling(operation(
        "getDeferredMessageFromQueue",
        "Get a deferred message from a queue",
        &[QUEUE, SEQUENCE],
    ))),
    superseded(fetching(operation("getMessagesFromTopic", "Get messages from a topic", &[TOPIC, SUBSCRIPTION, MOST]))),
    superseded(recalling(operation(
        "getDeferredMessageFromTopic",
        "Get a deferred message from a topic",
        &[TOPIC, SUBSCRIPTION, SEQUENCE],
    ))),
    superseded(completing(operation("completeMessage", "Complete message", &[MESSAGE_ID]))),
    superseded(abandoning(operation("abandonMessage", "Abandon message", &[MESSAGE_ID]))),
    superseded(dead_lettering(operation(
        "deadLetterMessage",
        "Dead-letter message",
        &[MESSAGE_ID, REASON, DESCRIPTION],
    ))),
    superseded(renewing(operation("renewLockMessage", "Renew lock on message", &[MESSAGE_ID]))),
    superseded(deferring(operation("deferMessage", "Defer message", &[MESSAGE_ID]))),
];
