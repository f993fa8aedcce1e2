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

/// What one pass over the waiters, oldest first, has come to so far.
struct Pass<'a> {
    budget: &'a Budget,
    /// Whether no older waiter has a claim to go first.
    is_first: bool,
    has_new_leader: bool,
    /// The holders of waiters that must wait for another call to their back end.
    held_back: HashSet<Holder>,
    /// What is left of the modest rooms' allowance.
    allowance: usize,
}

impl Waiter {
    /// How much it lacks.
    fn more(&self) -> usize {
        self.size.saturating_sub(self.holding.held())
    }

    fn is_modest(&self, budget: &Budget) -> bool {
        self.size <= budget.limit() / MODEST_SHARE
    }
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

    /// Gives room to all the waiters that can have it.
    pub fn grant(&mut self, budget: &Budget) {
        self.debtors.retain(|(account, _)| account.strong_count() > 0 && budget.used() > budget.limit());
        let allowance = budget.limit() / ALLOWANCE_SHARE - self.allowed.values().sum::<usize>();
        let mut pass = Pass { budget, is_first: true, has_new_leader: false, held_back: HashSet::default(), allowance };
        let mut waiters = std::mem::take(&mut self.waiters);
        waiters.retain(|_, waiter| {
            let after = budget.used().saturating_add(waiter.more());
            let way = self.share(waiter, after, &mut pass).or_else(|| self.go_past_share(waiter, after, &mut pass));
            way.map(|way| self.hand_over(waiter, way, budget)).is_none()
        });
        if pass.has_new_leader {
            waiters.values_mut().for_each(|waiter| waiter.is_stalled = false);
        }
        self.waiters = waiters;
    }

    /// Finds room in the shared part or the allowance. `after` is what the budget would have in use with it.
    fn share(&mut self, waiter: &Waiter, after: usize, pass: &mut Pass) -> Option<Way> {
        let (limit, is_modest) = (pass.budget.limit(), waiter.is_modest(pass.budget));
        let is_next = pass.is_first && !pass.held_back.contains(&waiter.holder);
        if (is_next && after <= pass.budget.shared_part()) || (is_modest && after <= limit / 8 * 7) {
            return Some(Way::Shared);
        }
        (is_modest && waiter.more() <= pass.allowance && after / 2 <= limit).then(|| {
            pass.allowance -= waiter.more();
            *self.allowed.entry(waiter.holding.ticket()).or_default() += waiter.more();
            Way::Shared
        })
    }

    /// Makes a waiter the leader or a guest, or else notes whom it keeps waiting.
    fn go_past_share(&mut self, waiter: &Waiter, after: usize, pass: &mut Pass) -> Option<Way> {
        let (Waiter { holding, holder, size, pace, .. }, limit) = (waiter, pass.budget.limit());
        let is_held_back = pass.held_back.contains(holder) || self.tenants.hold_back(holder);
        if !is_held_back && self.lead(waiter, after > limit, pass) {
            return Some(Way::Leading);
        }
        if after / 2 <= limit && holding.account.may_overdraw(*size) && self.tenants.admit_guest(holder, *size, limit) {
            return Some(Way::Guest);
        }
        pass.held_back.extend(is_held_back.then(|| holder.clone()));
        pass.is_first &= is_held_back || *pace == Pace::Caller;
        None
    }

    /// Makes a waiter the leader of its pace, if it may be.
    fn lead(&mut self, waiter: &Waiter, overdraws: bool, pass: &mut Pass) -> bool {
        let (account, leader) = (&waiter.holding.account, &mut self.leaders[waiter.pace as usize]);
        let is_stuck = (waiter.is_stalled || self.moving == 0) && !pass.has_new_leader;
        let is_debtor = self.debtors.iter().any(|(debtor, _)| debtor.as_ptr() == Arc::as_ptr(account));
        let may_lead = match waiter.pace {
            // A leader that is slow, or is itself waiting for this one, is passed.
            _ if !overdraws => pass.is_first && (leader.is_none() || is_stuck),
            Pace::Caller => false,
            Pace::Worker if !account.may_overdraw(waiter.size) => false,
            Pace::Worker if is_debtor => leader.is_none(),
            Pace::Worker => is_stuck && self.debtors.last().is_none_or(|(_, depth)| account.depth > *depth),
        };
        if may_lead {
            (*leader, pass.has_new_leader) = (Some(waiter.holding.ticket()), true);
            self.debtors.extend((overdraws && !is_debtor).then(|| (Arc::downgrade(account), account.depth)));
        }
        may_lead
    }

    /// Counts a waiter's room against the budget, and wakes it.
    fn hand_over(&mut self, waiter: &Waiter, way: Way, budget: &Budget) {
        let (holding, more) = (&waiter.holding, waiter.more());
        if !waiter.is_modest(budget) || way == Way::Guest {
            self.tenants.add(holding.ticket(), Tenant { holder: waiter.holder.clone(), size: waiter.size, way });
        }
        budget.take(more);
        self.moving += 1;
        holding.account.moving.fetch_add(1, Ordering::Relaxed);
        holding.held.fetch_add(more, Ordering::SeqCst);
        holding.granted.notify_one();
    }
}
