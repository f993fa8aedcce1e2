//! The `serviceBus` service provider, in both generations. Its sessions are not run.

use super::fields::{RETRY_POLICY, SPLIT_ON, optional, output, required};
use super::provider::{CONNECTION, listening, provided, repeatable};
use super::{Control, Entry, Field, Output};

const QUEUE: Field = required("/inputs/parameters/queueName", "Queue", Control::Text);
const TOPIC: Field = required("/inputs/parameters/topicName", "Topic", Control::Text);
const SUBSCRIPTION: Field = required("/inputs/parameters/subscriptionName", "Subscription", Control::Text);
const ENTITY: Field = required("/inputs/parameters/entityName", "Queue or topic", Control::Text);
const BATCH: Field = optional("/inputs/parameters/maxMessageBatchSize", "Most messages at once", Control::Integer);
const MOST: Field = optional("/inputs/parameters/maxMessages", "Most messages", Control::Integer);
const LOCK: Field = required("/inputs/parameters/lockToken", "Lock token", Control::Text);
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
    Entry { help, icon: "mail-search", outputs: MESSAGE, ..listening(entry) }
}

const fn receiving(entry: Entry) -> Entry {
    let help = "Takes waiting messages, and completes them itself. With `splitOn`, each starts a run.";
    Entry { help, icon: "mail", outputs: MESSAGE, ..listening(entry) }
}

const fn fetching(entry: Entry) -> Entry {
    let outputs = const { &[output("/body", "An array of messages")] };
    Entry { help: "Locks waiting messages and gives them.", icon: "mail-search", outputs, ..repeatable(entry) }
}

const fn recalling(entry: Entry) -> Entry {
    let help = "Locks a deferred message and gives it.";
    Entry { help, icon: "mail-search", outputs: MESSAGE, ..repeatable(entry) }
}

const fn completing(entry: Entry) -> Entry {
    Entry { help: "Removes a locked message for good.", icon: "mail-check", ..repeatable(entry) }
}

const fn abandoning(entry: Entry) -> Entry {
    Entry { help: "Unlocks a message, so that it is delivered again.", icon: "undo-2", ..repeatable(entry) }
}

const fn dead_lettering(entry: Entry) -> Entry {
    Entry { help: "Moves a locked message to the dead letters.", icon: "mail-x", ..repeatable(entry) }
}

const fn renewing(entry: Entry) -> Entry {
    Entry { help: "Keeps a message locked for longer.", icon: "timer", ..repeatable(entry) }
}

const fn deferring(entry: Entry) -> Entry {
    let help = "Sets a locked message aside, until it is asked for by its sequence number.";
    Entry { help, icon: "hourglass", ..repeatable(entry) }
}

pub(super) const TRIGGERS: &[Entry] = &[
    Entry {
        fields: &[CONNECTION, QUEUE, BATCH, SPLIT_ON],
        ..peeking(provided!(
            "serviceBus",
            "peekLockQueueMessagesV2",
            "When a queue has messages to lock",
            r#""queueName":"""#,
            r#""splitOn":"@triggerOutputs()?['body']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, BATCH, SPLIT_ON],
        ..receiving(provided!(
            "serviceBus",
            "receiveQueueMessages",
            "When a queue has messages",
            r#""queueName":"""#,
            r#""splitOn":"@triggerOutputs()?['body']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, BATCH, SPLIT_ON],
        ..peeking(provided!(
            "serviceBus",
            "peekLockTopicMessagesV2",
            "When a topic has messages to lock",
            r#""topicName":"","subscriptionName":"""#,
            r#""splitOn":"@triggerOutputs()?['body']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, BATCH, SPLIT_ON],
        ..receiving(provided!(
            "serviceBus",
            "receiveTopicMessages",
            "When a topic has messages",
            r#""topicName":"","subscriptionName":"""#,
            r#""splitOn":"@triggerOutputs()?['body']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, BATCH, SPLIT_ON],
        superseded: true,
        ..peeking(provided!(
            "serviceBus",
            "peekLockQueueMessages",
            "When messages are available in a queue",
            r#""queueName":"""#,
            r#""splitOn":"@triggerOutputs()?['body']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, BATCH, SPLIT_ON],
        superseded: true,
        ..peeking(provided!(
            "serviceBus",
            "peekLockTopicMessages",
            "When messages are available in a topic",
            r#""topicName":"","subscriptionName":"""#,
            r#""splitOn":"@triggerOutputs()?['body']""#
        ))
    },
];

pub(super) const ACTIONS: &[Entry] = &[
    Entry {
        help: "Sends a message to a queue or a topic.",
        icon: "send",
        fields: &[
            CONNECTION,
            ENTITY,
            optional("/inputs/parameters/message/contentData", "Content", Control::Any),
            optional("/inputs/parameters/message/contentType", "Content type", Control::Text),
            optional("/inputs/parameters/message/messageId", "Message id", Control::Text),
            optional("/inputs/parameters/message/correlationId", "Correlation id", Control::Text),
            optional("/inputs/parameters/message/label", "Label", Control::Text),
            optional("/inputs/parameters/message/userProperties", "Properties", Control::Map),
            optional("/inputs/parameters/message/scheduledEnqueueTimeUtc", "Deliver at", Control::Timestamp),
            optional("/inputs/parameters/message/timeToLive", "Time to live", Control::Text)
                .help("Such as `06:00:00`."),
            RETRY_POLICY,
        ],
        ..provided!("serviceBus", "sendMessage", "Send message", r#""entityName":"","message":{"contentData":""}"#)
    },
    Entry {
        help: "Sends several messages to a queue or a topic.",
        icon: "send",
        fields: &[
            CONNECTION,
            ENTITY,
            required("/inputs/parameters/messages", "Messages", Control::Any)
                .help("An array of objects, each with a `contentData`."),
            RETRY_POLICY,
        ],
        ..provided!("serviceBus", "sendMessages", "Send messages", r#""entityName":"","messages":[]"#)
    },
    Entry {
        fields: &[CONNECTION, QUEUE, MOST, RETRY_POLICY],
        ..fetching(provided!("serviceBus", "getMessagesFromQueueV2", "Get queue messages", r#""queueName":"""#))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, LOCK, RETRY_POLICY],
        ..completing(provided!(
            "serviceBus",
            "completeQueueMessageV2",
            "Complete queue message",
            r#""queueName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, LOCK, RETRY_POLICY],
        ..abandoning(provided!(
            "serviceBus",
            "abandonQueueMessageV2",
            "Abandon queue message",
            r#""queueName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, LOCK, REASON, DESCRIPTION, RETRY_POLICY],
        ..dead_lettering(provided!(
            "serviceBus",
            "deadLetterQueueMessageV2",
            "Dead-letter queue message",
            r#""queueName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, LOCK, RETRY_POLICY],
        ..renewing(provided!(
            "serviceBus",
            "renewLockQueueMessageV2",
            "Renew lock on queue message",
            r#""queueName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, LOCK, RETRY_POLICY],
        ..deferring(provided!(
            "serviceBus",
            "deferQueueMessageV2",
            "Defer queue message",
            r#""queueName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, SEQUENCE, RETRY_POLICY],
        ..recalling(provided!(
            "serviceBus",
            "getDeferredMessageFromQueueV2",
            "Get deferred queue message",
            r#""queueName":"","sequenceNumber":"""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, MOST, RETRY_POLICY],
        ..fetching(provided!(
            "serviceBus",
            "getMessagesFromTopicV2",
            "Get topic messages",
            r#""topicName":"","subscriptionName":"""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, LOCK, RETRY_POLICY],
        ..completing(provided!(
            "serviceBus",
            "completeTopicMessageV2",
            "Complete topic message",
            r#""topicName":"","subscriptionName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, LOCK, RETRY_POLICY],
        ..abandoning(provided!(
            "serviceBus",
            "abandonTopicMessageV2",
            "Abandon topic message",
            r#""topicName":"","subscriptionName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, LOCK, REASON, DESCRIPTION, RETRY_POLICY],
        ..dead_lettering(provided!(
            "serviceBus",
            "deadLetterTopicMessageV2",
            "Dead-letter topic message",
            r#""topicName":"","subscriptionName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, LOCK, RETRY_POLICY],
        ..renewing(provided!(
            "serviceBus",
            "renewLockTopicMessageV2",
            "Renew lock on topic message",
            r#""topicName":"","subscriptionName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, LOCK, RETRY_POLICY],
        ..deferring(provided!(
            "serviceBus",
            "deferTopicMessageV2",
            "Defer topic message",
            r#""topicName":"","subscriptionName":"","lockToken":"@triggerBody()?['lockToken']""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, SEQUENCE, RETRY_POLICY],
        ..recalling(provided!(
            "serviceBus",
            "getDeferredMessageFromTopicV2",
            "Get deferred topic message",
            r#""topicName":"","subscriptionName":"","sequenceNumber":"""#
        ))
    },
];

/// The first generation, which settles a message by its id.
pub(super) const OLDER_ACTIONS: &[Entry] = &[
    Entry {
        fields: &[CONNECTION, QUEUE, MOST, RETRY_POLICY],
        superseded: true,
        ..fetching(provided!("serviceBus", "getMessagesFromQueue", "Get messages from a queue", r#""queueName":"""#))
    },
    Entry {
        fields: &[CONNECTION, QUEUE, SEQUENCE, RETRY_POLICY],
        superseded: true,
        ..recalling(provided!(
            "serviceBus",
            "getDeferredMessageFromQueue",
            "Get a deferred message from a queue",
            r#""queueName":"","sequenceNumber":"""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, MOST, RETRY_POLICY],
        superseded: true,
        ..fetching(provided!(
            "serviceBus",
            "getMessagesFromTopic",
            "Get messages from a topic",
            r#""topicName":"","subscriptionName":"""#
        ))
    },
    Entry {
        fields: &[CONNECTION, TOPIC, SUBSCRIPTION, SEQUENCE, RETRY_POLICY],
        superseded: true,
        ..recalling(provided!(
            "serviceBus",
            "getDeferredMessageFromTopic",
            "Get a deferred message from a topic",
            r#""topicName":"","subscriptionName":"","sequenceNumber":"""#
        ))
    },
    Entry {
        fields: &[CONNECTION, MESSAGE_ID, RETRY_POLICY],
        superseded: true,
        ..completing(provided!("serviceBus", "completeMessage", "Complete message", r#""messageId":"""#))
    },
    Entry {
        fields: &[CONNECTION, MESSAGE_ID, RETRY_POLICY],
        superseded: true,
        ..abandoning(provided!("serviceBus", "abandonMessage", "Abandon message", r#""messageId":"""#))
    },
    Entry {
        fields: &[CONNECTION, MESSAGE_ID, REASON, DESCRIPTION, RETRY_POLICY],
        superseded: true,
        ..dead_lettering(provided!("serviceBus", "deadLetterMessage", "Dead-letter message", r#""messageId":"""#))
    },
    Entry {
        fields: &[CONNECTION, MESSAGE_ID, RETRY_POLICY],
        superseded: true,
        ..renewing(provided!("serviceBus", "renewLockMessage", "Renew lock on message", r#""messageId":"""#))
    },
    Entry {
        fields: &[CONNECTION, MESSAGE_ID, RETRY_POLICY],
        superseded: true,
        ..deferring(provided!("serviceBus", "deferMessage", "Defer message", r#""messageId":"""#))
    },
];
