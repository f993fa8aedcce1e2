//! Splits a graph into runs of steps and side-by-side branches.

use std::collections::{BTreeSet, HashMap, HashSet};

/// Past this many nested forks the rest is stacked in one column, which keeps the recursion shallow.
const MAX_FORKS: usize = 64;

#[derive(Debug)]
pub enum Shape {
    Vertex(usize),
    Series(Vec<Shape>),
    Parallel(Vec<Shape>),
}

/// A graph without cycles. Its vertices are numbered from 0.
pub struct Graph {
    order: Vec<usize>,
    pub before: Vec<Vec<usize>>,
    pub after: Vec<Vec<usize>>,
}

impl Graph {
    /// Takes each vertex's predecessors, and leaves out the edges that close a cycle.
    pub fn new(mut before: Vec<Vec<usize>>) -> Self {
        let order = topological_order(&before);
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &vertex)| rank[vertex] = position);
        for (vertex, sources) in before.iter_mut().enumerate() {
            sources.retain(|&source| rank[source] < rank[vertex]);
        }
        Self { order, after: reversed(&before), before }
    }

    pub fn shape(&self) -> Shape {
        self.split(&self.order, 0)
    }

    /// `vertices` are in topological order.
    fn split(&self, vertices: &[usize], forks: usize) -> Shape {
        if let [vertex] = vertices {
            return Shape::Vertex(*vertex);
        }
        if forks > MAX_FORKS {
            return Shape::Series(vertices.iter().copied().map(Shape::Vertex).collect());
        }
        let split_all = |parts: Vec<Vec<usize>>| parts.iter().map(|part| self.split(part, forks + 1)).collect();
        let members: HashSet<usize> = vertices.iter().copied().collect();
        let components = self.components(vertices, &members);
        if components.len() > 1 {
            return Shape::Parallel(split_all(components));
        }
        let stages = self.stages(vertices, &members);
        if stages.len() > 1 {
            return Shape::Series(split_all(stages));
        }
        // Branches that cross each other: peel off the last row, and let some edges run past it.
        let (rest, last) = vertices.iter().partition(|&&v| self.after[v].iter().any(|next| members.contains(next)));
        Shape::Series(split_all(vec![rest, last]))
    }

    fn components(&self, vertices: &[usize], members: &HashSet<usize>) -> Vec<Vec<usize>> {
        let mut component_of = HashMap::new();
        let mut components: Vec<Vec<usize>> = Vec::new();
        for &vertex in vertices {
            if !component_of.contains_key(&vertex) {
                let mut pending = vec![vertex];
                while let Some(next) = pending.pop() {
                    if members.contains(&next) && component_of.insert(next, components.len()).is_none() {
                        pending.extend(self.before[next].iter().chain(&self.after[next]));
                    }
                }
                components.push(Vec::new());
            }
            components[component_of[&vertex]].push(vertex);
        }
        components
    }

    /// Cuts wherever everything above comes before everything below.
    fn stages(&self, vertices: &[usize], members: &HashSet<usize>) -> Vec<Vec<usize>> {
        let inside = |edges: &[usize]| edges.iter().filter(|vertex| members.contains(vertex)).count();
        let mut waiting: HashMap<usize, usize> = vertices.iter().map(|&v| (v, inside(&self.before[v]))).collect();
        let mut ready: Vec<usize> = vertices.iter().copied().filter(|vertex| waiting[vertex] == 0).collect();
        let mut ends: Vec<usize> = Vec::new();
        let (mut stages, mut stage) = (Vec::new(), Vec::new());
        for &vertex in vertices {
            stage.push(vertex);
            ready.retain(|&other| other != vertex);
            ends.retain(|end| !self.before[vertex].contains(end));
            ends.push(vertex);
            for next in &self.after[vertex] {
                if let Some(count) = waiting.get_mut(next) {
                    *count -= 1;
                    ready.extend((*count == 0).then_some(next));
                }
            }
            if ready.iter().all(|&next| ends.iter().all(|end| self.before[next].contains(end))) {
                stages.push(std::mem::take(&mut stage));
            }
        }
        stages
    }
}

fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (vertex, others) in edges.iter().enumerate() {
        others.iter().for_each(|&other| reversed[other].push(vertex));
    }
    reversed
}

/// Lower numbers go first where there is a choice. A cycle is entered at its lowest vertex.
fn topological_order(before: &[Vec<usize>]) -> Vec<usize> {
    let after = reversed(before);
    let mut waiting: Vec<usize> = before.iter().map(Vec::len).collect();
    let mut left: BTreeSet<usize> = (0..before.len()).collect();
    let mut ready: BTreeSet<usize> = left.iter().copied().filter(|&vertex| waiting[vertex] == 0).collect();
    let mut order = Vec::new();
    while let Some(vertex) = ready.pop_first().or_else(|| left.first().copied()) {
        left.remove(&vertex);
        order.push(vertex);
        for &next in &after[vertex] {
            waiting[next] -= 1;
            if waiting[next] == 0 && left.contains(&next) {
                ready.insert(next);
            }
        }
    }
    order
}
