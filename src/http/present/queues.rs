use api::queue::{Content, Holder, Message, Queue, QueueProperties, Unreceived};
use engine::Sight;
use engine::queues::Opened;
use store::Depth;

/// In bytes.
const PREVIEW: usize = 200;
/// A secret is masked before the preview cuts it off.
const SEARCHED: usize = 64 << 10;

pub fn queue(queue: store::Queue, depth: Depth, problem: Option<connectors::Unreceived>) -> Queue {
    let (etag, store::Queue { name, settings, .. }) = (queue.etag(), queue);
    let Depth { active, locked, scheduled, deferred, dead_lettered, waiting_since, newest, dead_letters_etag } = depth;
    let properties = QueueProperties {
        active,
        locked,
        scheduled,
        deferred,
        dead_lettered,
        waiting_since,
        lock_duration: wdl::duration::to_iso8601(settings.lock_duration),
        max_delivery_count: settings.max_delivery_count,
        etag,
        last_sequence_number: newest.map_or(0, |message| message.0),
        dead_letters_etag,
        problem: problem.map(unreceived),
    };
    Queue { id: api::queue::path(&name), name, kind: "queues".into(), properties }
}

pub fn unreceived(connectors::Unreceived { queue, messages, problem }: connectors::Unreceived) -> Unreceived {
    Unreceived { queue, count: messages, message: problem }
}

pub fn queued_message(Opened { message, letter, dead_note }: Opened, holder: Option<Holder>, sight: Sight) -> Message {
    let shown = |text: &str| if sight == Sight::Names { letter.secrets.scrub(text).into() } else { text.to_owned() };
    let mut preview = shown(&String::from_utf8_lossy(&letter.body[..letter.body.len().min(SEARCHED)]));
    preview.truncate(preview.floor_char_boundary(PREVIEW));
    let reason: Vec<String> = [dead_note.reason, dead_note.description].into_iter().flatten().collect();
    Message {
        sequence_number: message.id.0,
        etag: message.etag(),
        enqueued_time: message.due_at,
        delivery_count: message.deliveries,
        size: letter.body.len() as u64,
        locked_until: message.locked_until,
        holder,
        dead_letter_reason: (!reason.is_empty()).then(|| reason.join(": ")),
        content: (!message.is_hidden).then_some(Content { message_id: shown(&letter.id), preview }),
    }
}
