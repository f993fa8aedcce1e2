//! The large rooms that are in use, and what they mean for those who wait.
//!
//! A call, a caller or a reader may hang with its room. So a workflow's calls to one back end go past the shared part
//! one at a time. And once no memory comes back, each workflow that has no large room may have one on top, as a guest.

use std::collections::BTreeMap;

use crate::shares::Holder;

/// Guests may together have this share of the budget, and the calls to one back end half of that.
const GUEST_SHARE: usize = 2;

/// Those that have more than modest room, or are guests, and want no more.
#[derive(Debug, Default)]
pub struct Tenants {
    by_ticket: BTreeMap<u64, Tenant>,
    /// Someone has waited in vain, and only guests have left since.
    pub is_jammed: bool,
}

#[derive(Debug)]
pub struct Tenant {
    pub holder: Holder,
    pub size: usize,
    pub way: Way,
}

/// How a room came by its memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Shared,
    Leading,
    Guest,
}

impl Tenants {
    pub fn add(&mut self, ticket: u64, tenant: Tenant) {
        self.by_ticket.insert(ticket, tenant);
    }

    /// For a room that wants more.
    pub fn suspend(&mut self, ticket: u64) {
        self.by_ticket.remove(&ticket);
    }

    /// For a room that is dropped.
    pub fn remove(&mut self, ticket: u64) {
        self.is_jammed &= self.by_ticket.remove(&ticket).is_none_or(|tenant| tenant.way == Way::Guest);
    }

    /// Whether a call must wait for another to its back end before it may lead.
    pub fn hold_back(&self, holder: &Holder) -> bool {
        self.at_back_end_of(holder).any(|other| other.way != Way::Shared || other.holder.workflow == holder.workflow)
    }

    pub fn admit_guest(&self, holder: &Holder, size: usize, limit: usize) -> bool {
        let fits = |others: &mut dyn Iterator<Item = &Tenant>, most: usize| {
            let taken: usize = others.filter(|other| other.way == Way::Guest).map(|guest| guest.size).sum();
            taken == 0 || taken + size <= most
        };
        self.is_jammed
            && self.by_ticket.values().all(|other| other.holder.workflow != holder.workflow)
            && fits(&mut self.by_ticket.values(), limit / GUEST_SHARE)
            && fits(&mut self.at_back_end_of(holder), limit / GUEST_SHARE / 2)
    }

    fn at_back_end_of(&self, holder: &Holder) -> impl Iterator<Item = &Tenant> {
        self.by_ticket.values().filter(|other| holder.back_end.is_some() && other.holder.back_end == holder.back_end)
    }
}
