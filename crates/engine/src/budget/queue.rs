//! Who gets room next.
//!
//! Waiters are served oldest first from three quarters of the budget. The last quarter is for one of them at a time, the
//! leader, so that work which holds some memory and wants more can finish. If even that is too little and nothing comes
//! back, one account at a time may overdraw the budget.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::room::Holding;
use super::{Account, Budget};

/// A room of up to this share of the budget doesn't wait behind larger ones.
const MODEST_SHARE: usize = 64;

#[derive(Debug, Default)]
pub struct Queue {
    /// By ticket.
    waiters: BTreeMap<u64, Waiter>,
    /// The ticket of the room that is using the last quarter, for each [`Pace`], so that no run waits for a slow caller.
    leaders: [Option<u64>; 2],
    /// The accounts that have overdrawn the budget, each with its depth. A parent may be waiting for its child, so a
    /// deeper run may overdraw on top of another.
    debtors: Vec<(Weak<Account>, u32)>,
}

/// Who decides how fast a room fills.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Worker,
    Caller,
}

#[derive(Debug)]
pub struct Waiter {
    /// Its owner has it too for as long as it waits, so the queue never drops it.
    pub(super) holding: Arc<Holding>,
    /// What it wants to hold in all.
    pub size: usize,
    pub pace: Pace,
    /// It has waited for a while, and no memory has come back.
    pub is_stalled: bool,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.waiters.len()
    }

    pub fn join(&mut self, waiter: Waiter) {
        self.leave(waiter.holding.ticket());
        self.waiters.insert(waiter.holding.ticket(), waiter);
    }

    pub fn mark_stalled(&mut self, ticket: u64) {
        self.waiters.entry(ticket).and_modify(|waiter| waiter.is_stalled = true);
    }

    pub fn give_up(&mut self, ticket: u64) {
        self.waiters.remove(&ticket);
    }

    /// A room stops leading once it is dropped or wants more.
    pub fn leave(&mut self, ticket: u64) {
        self.leaders = self.leaders.map(|leader| leader.filter(|leader| *leader != ticket));
    }

    pub fn grant(&mut self, budget: &Budget) {
        let (limit, Self { waiters, leaders, debtors }) = (budget.limit(), self);
        debtors.retain(|(account, _)| account.strong_count() > 0 && budget.used() > limit);
        let mut is_first = true;
        waiters.retain(|ticket, Waiter { holding, size, pace, is_stalled }| {
            let (account, more) = (&holding.account, size.saturating_sub(holding.held()));
            let after = budget.used().saturating_add(more);
            let is_modest = *size <= limit / MODEST_SHARE;
            if !((is_first && after <= limit / 4 * 3) || (is_modest && after <= limit / 8 * 7)) {
                let is_debtor = debtors.iter().any(|(debtor, _)| debtor.as_ptr() == Arc::as_ptr(account));
                let may_overdraw = *is_stalled && debtors.last().is_none_or(|(_, depth)| account.depth > *depth);
                let (leader, is_own_pace) = (&mut leaders[*pace as usize], *pace == Pace::Worker);
                let may_lead = (is_first && after <= limit) || (is_own_pace && (is_debtor || may_overdraw));
                if leader.is_some() || !may_lead {
                    is_first &= !is_own_pace;
                    return true;
                }
                *leader = Some(*ticket);
                if after > limit && !is_debtor {
                    debtors.push((Arc::downgrade(account), account.depth));
                }
            }
            budget.take(more);
            holding.held.fetch_add(more, Ordering::SeqCst);
            holding.granted.notify_one();
            false
        });
    }
}
