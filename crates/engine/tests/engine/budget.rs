//! Who gets room in the memory budget, and when.

use std::pin::pin;

use engine::Budget;
use futures_util::FutureExt;
use futures_util::future::join_all;

use crate::fixture::patiently;

const MIB: usize = 1 << 20;

#[tokio::test]
async fn work_waits_its_turn_and_only_what_could_never_fit_is_refused() {
    let budget = Budget::new(128 * MIB);
    let refusal = budget.reserve(129 * MIB).await.unwrap_err().to_string();
    assert!(refusal.contains("129.0 MiB") && refusal.contains("128.0 MiB (--memory-budget)"), "{refusal}");

    let (first, leader) = (budget.reserve(90 * MIB).await.unwrap(), budget.reserve(10 * MIB).await.unwrap());
    let (mut large, mut later) = (pin!(budget.reserve(80 * MIB)), pin!(budget.reserve(5 * MIB)));
    assert!(large.as_mut().now_or_never().is_none() && later.as_mut().now_or_never().is_none());
    assert!(budget.reserve(MIB).now_or_never().is_some(), "a modest room waits behind large ones");
    assert!(budget.reserve(70 * MIB).now_or_never().is_none());
    assert_eq!((budget.used(), budget.waiting()), (100 * MIB, 2), "an abandoned wait leaves the queue");

    drop(leader);
    assert!(later.as_mut().now_or_never().is_none(), "it has passed an older waiter");
    drop(first);
    drop((patiently(large).await, patiently(later).await));
    assert_eq!((budget.used(), budget.waiting()), (0, 0));
}

#[tokio::test]
async fn all_finish_when_each_holds_some_and_wants_more() {
    // The second fits only by overdrawing.
    for (wanted, most_used) in [(16, 64), (60, 128)] {
        let budget = Budget::new(64 * MIB);
        let work = async || {
            let room = budget.room();
            for _ in 0..wanted {
                room.grow(MIB).await.unwrap();
                assert!(budget.used() <= most_used * MIB);
                tokio::task::yield_now().await;
            }
        };
        patiently(join_all((0..6).map(|_| work()))).await;
        assert_eq!(budget.used(), 0);
    }
}

#[tokio::test]
async fn an_overdraft_comes_at_once_when_all_who_hold_room_want_more() {
    let budget = Budget::new(64 * MIB);
    let (first, second) = (budget.reserve(24 * MIB).await.unwrap(), budget.reserve(24 * MIB).await.unwrap());
    let (mut one, mut other) = (pin!(first.grow(30 * MIB)), pin!(second.grow(30 * MIB)));
    assert!(one.as_mut().now_or_never().is_none(), "the second may still give its room back");
    assert!(other.as_mut().now_or_never().is_none());
    assert_eq!((budget.used(), budget.waiting()), (78 * MIB, 1));
}
