//! Who gets room next.
//!
//! Waiters are served oldest first from three quarters of the budget. The last quarter is for one of them at a time, the
//! leader, so that work which holds some memory and wants more can finish. If even that is too little and nothing comes
//! back, one account at a time may overdraw the budget. Modest work has an allowance that large work can't take.
//! `tenants` has the rules that keep work which hangs from stopping the rest.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use foldhash::HashSet;

use super::room::Holding;
use super::tenants::{Tenant, Tenants, Way};
use super::{Account, Budget};
use crate::shares::Holder;

/// A room of up to this share of the budget doesn't wait behind larger ones.
const MODEST_SHARE: usize = 64;
/// Modest rooms may together have this share even while others have all the budget, as a stalled back end may for long.
const ALLOWANCE_SHARE: usize = 8;

#[derive(Debug, Default)]
pub struct Queue {
    /// By ticket.
    waiters: BTreeMap<u64, Waiter>,
    /// The ticket of the room that is using the last quarter, for each [`Pace`], so that no run waits for a slow caller.
    leaders: [Option<u64>; 2],
    /// The accounts that have overdrawn the budget, each with its depth. A parent may be waiting for its child, so a
    /// deeper run may overdraw on top of another.
    debtors: Vec<(Weak<Account>, u32)>,
    /// How many rooms hold something and want no more. With none, waiting for one to be dropped is in vain.
    moving: usize,
    /// What modest rooms have of their allowance, by ticket.
    allowed: BTreeMap<u64, usize>,
    tenants: Tenants,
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
    pub holder: Holder,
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
        self.stop_moving(&waiter.holding);
        self.waiters.insert(waiter.holding.ticket(), waiter);
    }

    pub fn mark_stalled(&mut self, ticket: u64) {
        self.waiters.entry(ticket).and_modify(|waiter| waiter.is_stalled = true);
        self.tenants.is_jammed = true;
    }

    pub fn give_up(&mut self, ticket: u64) {
        if let Some(Waiter { holding, .. }) = self.waiters.remove(&ticket).filter(|waiter| waiter.holding.held() > 0) {
            holding.account.moving.fetch_add(1, Ordering::Relaxed);
            self.moving += 1;
        }
    }

    /// For a room that is dropped.
    pub(super) fn forget(&mut self, holding: &Holding) {
        self.allowed.remove(&holding.ticket());
        self.tenants.remove(holding.ticket());
        self.stop_moving(holding);
    }

    fn stop_moving(&mut self, holding: &Holding) {
        self.tenants.suspend(holding.ticket());
        self.moving -= usize::from(holding.held() > 0);
        holding.account.moving.fetch_sub((holding.held() > 0).into(), Ordering::Relaxed);
        self.leaders = self.leaders.map(|leader| leader.filter(|leader| *leader != holding.ticket()));
    }

    pub fn grant(&mut self, budget: &Budget) {
        let (limit, Self { waiters, leaders, debtors, moving, allowed, tenants }) = (budget.limit(), self);
        debtors.retain(|(account, _)| account.strong_count() > 0 && budget.used() > limit);
        let (mut is_first, mut has_new_leader, mut held_back) = (true, false, HashSet::default());
        let mut allowance = limit / ALLOWANCE_SHARE - allowed.values().sum::<usize>();
        waiters.retain(|ticket, Waiter { holding, holder, size, pace, is_stalled }| {
            let (account, more) = (&holding.account, size.saturating_sub(holding.held()));
            let after = budget.used().saturating_add(more);
            let (is_modest, is_behind_its_own) = (*size <= limit / MODEST_SHARE, held_back.contains(holder));
            let fits = (is_first && !is_behind_its_own && after <= budget.shared_part())
                || (is_modest && after <= limit / 8 * 7);
            let way = if fits {
                Way::Shared
            } else if is_modest && more <= allowance && after / 2 <= limit {
                allowance -= more;
                *allowed.entry(*ticket).or_default() += more;
                Way::Shared
            } else {
                let is_held_back = is_behind_its_own || tenants.hold_back(holder);
                let (leader, is_stuck) =
                    (&mut leaders[*pace as usize], (*is_stalled || *moving == 0) && !has_new_leader);
                let is_debtor = debtors.iter().any(|(debtor, _)| debtor.as_ptr() == Arc::as_ptr(account));
                let may_lead = match (after <= limit, *pace) {
                    _ if is_held_back => false,
                    // A leader that is slow, or is itself waiting for this one, is passed.
                    (true, _) => is_first && (leader.is_none() || is_stuck),
                    (false, Pace::Caller) => false,
                    (false, Pace::Worker) if !account.may_overdraw(*size) => false,
                    (false, Pace::Worker) if is_debtor => leader.is_none(),
                    (false, Pace::Worker) => is_stuck && debtors.last().is_none_or(|(_, depth)| account.depth > *depth),
                };
                if may_lead {
                    (*leader, has_new_leader) = (Some(*ticket), true);
                    debtors.extend((after > limit && !is_debtor).then(|| (Arc::downgrade(account), account.depth)));
                    Way::Leading
                } else if after / 2 <= limit && account.may_overdraw(*size) && tenants.admit_guest(holder, *size, limit)
                {
                    Way::Guest
                } else {
                    held_back.extend((is_held_back && !is_behind_its_own).then(|| holder.clone()));
                    is_first &= is_held_back || *pace == Pace::Caller;
                    return true;
                }
            };
            if !is_modest || way == Way::Guest {
                tenants.add(*ticket, Tenant { holder: holder.clone(), size: *size, way });
            }
            budget.take(more);
            *moving += 1;
            account.moving.fetch_add(1, Ordering::Relaxed);
            holding.held.fetch_add(more, Ordering::SeqCst);
            holding.granted.notify_one();
            false
        });
        if has_new_leader {
            waiters.values_mut().for_each(|waiter| waiter.is_stalled = false);
        }
    }
}
