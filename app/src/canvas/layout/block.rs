//! A laid-out part of a graph, and the two ways to put parts together.

use std::collections::HashMap;

use super::shape::Graph;
use super::{Layout, Point};

const BRANCH_GAP: i32 = 40;
/// The room that an edge needs for its handle, and the room that it needs just to turn.
const HANDLE_ROOM: i32 = 40;
const TURN_ROOM: i32 = 24;
const LANE_WIDTH: i32 = 28;

/// Its spine is at x = 0, and its top at y = 0.
#[derive(Default)]
pub struct Block {
    pub left: i32,
    pub right: i32,
    pub height: i32,
    pub ports: Vec<Port>,
    pub drawing: Layout,
}

/// Where edges reach and leave a vertex.
#[derive(Clone, Copy)]
pub struct Port {
    pub vertex: usize,
    pub top: Point,
    pub bottom: Point,
}

/// The course of an edge between two vertices.
pub struct Route {
    pub from: usize,
    pub to: usize,
    pub points: Vec<Point>,
    pub handle: Point,
}

impl Block {
    pub fn new(width: i32, height: i32) -> Self {
        Self { left: -width / 2, right: width / 2, height, ..Self::default() }
    }

    pub fn add(&mut self, mut part: Self, at: Point) {
        self.left = self.left.min(part.left + at.x);
        self.right = self.right.max(part.right + at.x);
        self.height = self.height.max(part.height + at.y);
        for port in &mut part.ports {
            port.top.shift(at);
            port.bottom.shift(at);
        }
        self.ports.append(&mut part.ports);
        self.drawing.add(part.drawing, at);
    }

    /// Sets parts side by side. Also gives the x of each one's spine.
    pub fn parallel(parts: Vec<Self>) -> (Self, Vec<i32>) {
        let mut spines = vec![0];
        for pair in parts.windows(2) {
            spines.push(spines[spines.len() - 1] + pair[0].right + BRANCH_GAP - pair[1].left);
        }
        let middle = (spines[(spines.len() - 1) / 2] + spines[spines.len() / 2]) / 2;
        spines.iter_mut().for_each(|spine| *spine -= middle);
        let mut block = Self::default();
        parts.into_iter().zip(&spines).for_each(|(part, &x)| block.add(part, Point::new(x, 0)));
        (block, spines)
    }

    /// Stacks parts on one spine, and routes the edges between them. An edge that skips a part takes a lane beside it.
    pub fn series(parts: Vec<Self>, graph: &Graph) -> (Self, Vec<Route>) {
        let links = links_between(&parts, graph);
        let mut gaps = vec![Gap::default(); parts.len()];
        for link in &links {
            gaps[link.from_part].widen_for(link, graph);
            gaps[link.to_part - 1].widen_for(link, graph);
        }
        let rights: Vec<i32> = parts.iter().map(|part| part.right).collect();
        let (mut block, mut turns, mut y) = (Self::default(), Vec::new(), 0);
        for (part, gap) in parts.into_iter().zip(gaps) {
            turns.push(y + part.height + gap.above);
            block.add(part, Point::new(0, y));
            y = turns[turns.len() - 1] + gap.below;
        }

        let ports: HashMap<usize, Port> = block.ports.iter().map(|port| (port.vertex, *port)).collect();
        let mut lanes = rights;
        let mut routes = Vec::new();
        for link in links {
            let (start, end) = (ports[&link.from].bottom, ports[&link.to].top);
            let (first, last) = (turns[link.from_part], turns[link.to_part - 1]);
            let mut points = vec![start, Point::new(start.x, first), Point::new(end.x, last), end];
            let mut handle = match link.crowding(graph) {
                (_, false) => Point::new(end.x, end.y - HANDLE_ROOM / 2),
                (false, true) => Point::new(start.x, start.y + HANDLE_ROOM / 2),
                (true, true) if start.x == end.x => Point::new(end.x, end.y - HANDLE_ROOM / 2),
                (true, true) => Point::new(start.x + (end.x - start.x) / 3, first),
            };
            if link.skips() {
                let passed = &mut lanes[link.from_part + 1..link.to_part];
                let lane = passed.iter().copied().max().unwrap_or_default() + LANE_WIDTH;
                passed.fill(lane);
                block.right = block.right.max(lane + LANE_WIDTH / 2);
                points.splice(2..2, [Point::new(lane, first), Point::new(lane, last)]);
                handle = Point::new(lane, first + TURN_ROOM);
            }
            routes.push(Route { from: link.from, to: link.to, points, handle });
        }
        (block, routes)
    }
}

struct Link {
    from: usize,
    to: usize,
    from_part: usize,
    to_part: usize,
}

impl Link {
    /// Whether it shares its start, and whether it shares its end.
    fn crowding(&self, graph: &Graph) -> (bool, bool) {
        (graph.after[self.from].len() > 1, graph.before[self.to].len() > 1)
    }

    fn skips(&self) -> bool {
        self.to_part > self.from_part + 1
    }
}

/// Shortest first, so that a long lane goes round the short ones.
fn links_between(parts: &[Block], graph: &Graph) -> Vec<Link> {
    let vertices =
        || parts.iter().enumerate().flat_map(|(index, part)| part.ports.iter().map(move |p| (p.vertex, index)));
    let part_of: HashMap<usize, usize> = vertices().collect();
    let mut links = Vec::new();
    for (from, from_part) in vertices() {
        for &to in &graph.after[from] {
            let to_part = part_of.get(&to).filter(|&&part| part > from_part);
            links.extend(to_part.map(|&to_part| Link { from, to, from_part, to_part }));
        }
    }
    links.sort_by_key(|link| link.to_part - link.from_part);
    links
}

/// The space between two parts, either side of the line on which edges turn.
#[derive(Clone)]
struct Gap {
    above: i32,
    below: i32,
}

impl Default for Gap {
    fn default() -> Self {
        Self { above: HANDLE_ROOM / 2, below: HANDLE_ROOM / 2 }
    }
}

impl Gap {
    fn widen_for(&mut self, link: &Link, graph: &Graph) {
        let (forks, joins) = link.crowding(graph);
        if joins {
            self.above = HANDLE_ROOM + 4;
        }
        if forks {
            self.below = HANDLE_ROOM + 4;
        }
    }
}
