//! A run among its relatives: the resubmits of one original, or the runs of one business process.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use store::{ListedRun, Run, RunId};

use super::Archive;
use crate::Result;

const MOST_NODES: usize = 500;

#[derive(Debug, Clone)]
pub struct Tree {
    /// Depth first from the root, with siblings oldest first.
    pub nodes: Vec<TreeNode>,
    /// Runs were left out, though never the one asked about.
    pub partial: bool,
}

#[derive(Debug, Clone)]
pub struct TreeNode {
    pub id: RunId,
    pub depth: u32,
    /// Absent once the run has expired.
    pub run: Option<ListedRun>,
}

impl Archive {
    /// The original that a run descends from, and all its resubmits.
    pub async fn lineage(&self, run: &Run) -> Result<Tree> {
        let parent = |run: &Run| run.resubmission.as_ref().map(|resubmission| resubmission.parent);
        let root = run.root();
        let members = self.store.descendants(root, MOST_NODES + 1).await?;
        self.tree(root, members, self.ancestry(run, parent).await?, parent).await
    }

    /// The run at the top of the calls that led to a run, and all its child runs.
    pub async fn process(&self, run: &Run) -> Result<Tree> {
        let caller = |run: &Run| run.caller.as_ref().map(|caller| caller.run);
        let ancestry = self.ancestry(run, caller).await?;
        let root = ancestry.last().copied().unwrap_or(run.id);
        let (mut members, mut level) = (Vec::new(), vec![root]);
        while !level.is_empty() && members.len() <= MOST_NODES {
            level = self.store.called_by(&level, MOST_NODES + 1 - members.len()).await?;
            members.extend(&level);
        }
        self.tree(root, members, ancestry, caller).await
    }

    /// The run, then those above it up to the first that has none or has expired.
    async fn ancestry(&self, run: &Run, above: impl Fn(&Run) -> Option<RunId>) -> Result<Vec<RunId>> {
        let mut ancestry = vec![run.id];
        let mut next = above(run);
        while let Some(id) = next.filter(|_| ancestry.len() < MOST_NODES) {
            ancestry.push(id);
            next = self.store.run(id).await?.as_ref().and_then(&above);
        }
        Ok(ancestry)
    }

    /// Arranges the first `members` and all of `ancestry`. An expired run's parent is unknown, so it hangs from the root.
    async fn tree(
        &self,
        root: RunId,
        mut members: Vec<RunId>,
        ancestry: Vec<RunId>,
        above: impl Fn(&Run) -> Option<RunId>,
    ) -> Result<Tree> {
        let partial = members.len() > MOST_NODES;
        members.truncate(MOST_NODES);
        members.extend(ancestry.into_iter().chain([root]));
        let listed = self.store.listed_runs(&members).await?;
        let mut runs: HashMap<RunId, ListedRun> = listed.into_iter().map(|listed| (listed.run.id, listed)).collect();
        let mut below: BTreeMap<RunId, BTreeSet<RunId>> = BTreeMap::new();
        for (id, listed) in runs.iter().filter(|(id, _)| **id != root) {
            let parent = above(&listed.run).unwrap_or(root);
            below.entry(parent).or_default().insert(*id);
            if parent != root && !runs.contains_key(&parent) {
                below.entry(root).or_default().insert(parent);
            }
        }

        let (mut nodes, mut stack) = (Vec::new(), vec![(root, 0)]);
        while let Some((id, depth)) = stack.pop() {
            nodes.push(TreeNode { id, depth, run: runs.remove(&id) });
            stack.extend(below.remove(&id).into_iter().flatten().rev().map(|child| (child, depth + 1)));
        }
        Ok(Tree { nodes, partial })
    }
}
