//! A table's rows in the order of their indexes, as a B-tree whose links carry totals.
//!
//! The totals answer for a whole subtree, so counting, skipping and filtering read only the pages at the edges.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Layout;
use super::pages::{Page, Pages, malformed};
use super::rows::{Filter, ITERATION, Pattern, Row, Totals, Update};
use crate::Result;

/// Keeps the links of a wide table smaller than its leaves.
const FEWEST_LEAF_ROWS: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    page: u32,
    first: Vec<u32>,
    last: Vec<u32>,
    /// For each column.
    pub totals: Vec<Totals>,
    /// If all its rows have the same.
    pattern: Option<Pattern>,
}

impl Link {
    /// Whether all its rows come before `from`, or after those whose indexes begin with `within`.
    fn is_outside(&self, within: &[u32], from: &[u32]) -> bool {
        (*self.first > *within && !self.first.starts_with(within)) || *self.last < *within.max(from)
    }
}

/// A row's indexes, and what happened to it in the journal's order.
pub type RowUpdate = (Vec<u32>, Vec<Update>);

/// Makes the next version of a tree, which shares the pages that didn't change.
pub struct Updater<'a, 'source> {
    pub pages: &'a mut Pages<'source>,
    pub layout: &'a Layout,
    pub columns: usize,
}

impl Updater<'_, '_> {
    /// The updates are sorted by their indexes.
    pub fn update(&mut self, root: Option<Link>, updates: &[RowUpdate]) -> Result<Option<Link>> {
        let mut links = match root {
            Some(root) => self.update_below(root, updates)?,
            None => self.leaves(Vec::new(), updates),
        };
        while links.len() > 1 {
            links = self.branches(links);
        }
        Ok(links.pop())
    }

    fn update_below(&mut self, link: Link, mut updates: &[RowUpdate]) -> Result<Vec<Link>> {
        if updates.is_empty() {
            return Ok(vec![link]);
        }
        let mut children = match self.pages.take(link.page)? {
            Page::Leaf(rows) => return Ok(self.leaves(rows, updates)),
            Page::Branch(children) => children.into_iter().peekable(),
            _ => return Err(malformed()),
        };
        let mut links = Vec::new();
        while let Some(child) = children.next() {
            let is_own = |(indexes, _): &RowUpdate| children.peek().is_none_or(|next| *indexes < next.first);
            let (own, later) = updates.split_at(updates.partition_point(is_own));
            links.extend(self.update_below(child, own)?);
            updates = later;
        }
        Ok(self.branches(links))
    }

    fn leaves(&mut self, rows: Vec<Row>, updates: &[RowUpdate]) -> Vec<Link> {
        let (mut before, mut rows) = (rows.into_iter().peekable(), Vec::new());
        for (indexes, updates) in updates {
            rows.extend(std::iter::from_fn(|| before.next_if(|row| row.indexes < *indexes)));
            let known = before.next_if(|row| row.indexes == *indexes);
            let mut row = known.unwrap_or_else(|| Row::new(indexes.clone(), self.columns));
            updates.iter().for_each(|update| row.update(update));
            rows.push(row);
        }
        rows.extend(before);
        let capacity = (self.layout.leaf_cells / self.columns).max(FEWEST_LEAF_ROWS);
        let link = |rows: Vec<Row>| {
            let mut totals = vec![Totals::default(); self.columns];
            rows.iter().for_each(|row| totals.iter_mut().zip(&row.cells).for_each(|(sum, cell)| sum.add_cell(cell)));
            let (first, last) = (rows[0].indexes.clone(), rows[rows.len() - 1].indexes.clone());
            let pattern = Some(rows[0].pattern()).filter(|first| rows.iter().all(|row| row.pattern() == *first));
            Link { page: self.pages.add(Page::Leaf(rows)), first, last, totals, pattern }
        };
        even_parts(rows, capacity).map(link).collect()
    }

    fn branches(&mut self, links: Vec<Link>) -> Vec<Link> {
        let capacity = self.layout.branch_links;
        let link = |links: Vec<Link>| {
            let mut totals = vec![Totals::default(); self.columns];
            links.iter().for_each(|link| totals.iter_mut().zip(&link.totals).for_each(|(sum, more)| sum.add(more)));
            let (first, last) = (links[0].first.clone(), links[links.len() - 1].last.clone());
            let pattern =
                links[0].pattern.clone().filter(|_| links.iter().all(|link| link.pattern == links[0].pattern));
            Link { page: self.pages.add(Page::Branch(links)), first, last, totals, pattern }
        };
        even_parts(links, capacity).map(link).collect()
    }
}

/// Even, so that each is at least half full wherever rows are added.
fn even_parts<T>(items: Vec<T>, capacity: usize) -> impl Iterator<Item = Vec<T>> {
    let (parts, mut items) = (items.len().div_ceil(capacity), items.into_iter());
    (1..=parts).rev().map(move |parts_left| {
        let length = items.len().div_ceil(parts_left);
        items.by_ref().take(length).collect()
    })
}

/// Visits the iterations of one execution of a loop in order. Those under a link with one pattern come at once, unread.
pub fn visit_patterns(
    pages: &Pages,
    link: &Link,
    within: &[u32],
    visit: &mut dyn FnMut(Range<u32>, &Pattern) -> Result<()>,
) -> Result<()> {
    if link.is_outside(within, &[]) {
        return Ok(());
    }
    if let (Some(pattern), Some(&[first]), Some(&[last])) =
        (&link.pattern, link.first.strip_prefix(within), link.last.strip_prefix(within))
        && link.totals[ITERATION].count() == last - first + 1
    {
        return visit(first..last + 1, pattern);
    }
    match &*pages.get(link.page)? {
        Page::Branch(links) => links.iter().try_for_each(|link| visit_patterns(pages, link, within, visit)),
        Page::Leaf(rows) => {
            let rows = rows[rows.partition_point(|row| *row.indexes < *within)..].iter();
            rows.take_while(|row| row.indexes.starts_with(within)).try_for_each(|row| {
                let index = row.indexes[within.len()];
                visit(index..index + 1, &row.pattern())
            })
        }
        _ => Err(malformed()),
    }
}

/// A walk over the rows whose cell in one column matches a filter.
pub struct Scan<'a> {
    pub column: usize,
    /// What the rows' indexes begin with.
    pub within: &'a [u32],
    /// No row comes before these indexes.
    pub from: &'a [u32],
    pub filter: &'a Filter,
    /// How many matches are still to be passed over.
    pub skip: usize,
    /// How many are still to be visited after those.
    pub take: usize,
}

impl Scan<'_> {
    pub fn walk(&mut self, pages: &Pages, link: &Link, visit: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()> {
        if self.take == 0 || link.is_outside(self.within, self.from) {
            return Ok(());
        }
        match self.filter.count(link.totals.get(self.column).ok_or_else(malformed)?) {
            Some(0) => return Ok(()),
            Some(count) if count <= self.skip && self.covers(&link.first) && self.covers(&link.last) => {
                self.skip -= count;
                return Ok(());
            }
            _ => {}
        }
        match &*pages.get(link.page)? {
            Page::Branch(links) => links.iter().try_for_each(|link| self.walk(pages, link, visit)),
            Page::Leaf(rows) => {
                let first = rows.partition_point(|row| *row.indexes < *self.within.max(self.from));
                for row in &rows[first..] {
                    if self.take == 0 || !self.covers(&row.indexes) {
                        break;
                    }
                    match (self.filter.matches(&row.cells[self.column]), self.skip) {
                        (false, _) => {}
                        (true, 1..) => self.skip -= 1,
                        (true, 0) => {
                            self.take -= 1;
                            visit(row)?;
                        }
                    }
                }
                Ok(())
            }
            _ => Err(malformed()),
        }
    }

    fn covers(&self, indexes: &[u32]) -> bool {
        indexes.starts_with(self.within) && indexes >= self.from
    }
}
