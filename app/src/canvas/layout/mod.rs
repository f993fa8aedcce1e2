//! Where everything on the canvas goes. Each part gets a rectangle of its own, so cards never overlap.

mod block;
mod shape;

use std::collections::{HashMap, HashSet};

use wdl::edit::Outline;

use self::block::{Block, Port};
use self::shape::{Graph, Shape};
use super::geometry::{Point, Rect};

pub const CARD_WIDTH: i32 = 248;
pub const CARD_HEIGHT: i32 = 50;
const FRAME_PADDING: i32 = 20;
/// From the last card of a path to the handle that extends it, and on to the end of its block.
const TAIL: i32 = 20;
const TAIL_ROOM: i32 = 36;
const CAPTION_WIDTH: i32 = 148;
const CAPTION_DROP: i32 = 48;
const PAGER_ROOM: i32 = 16;
pub const MARGIN: i32 = 24;

#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    pub width: i32,
    pub height: i32,
    /// The x of the top level's main path.
    pub spine: i32,
    /// By index in the outline's nodes. What is folded away has no card.
    pub cards: Vec<(usize, Rect)>,
    /// The area of each open container, outermost first.
    pub frames: Vec<(usize, Rect)>,
    /// The middle of the caption of each named branch, by index in the outline's branches.
    pub captions: Vec<(usize, Point)>,
    /// The lines from a container's card to its branches.
    pub stems: Vec<Vec<Point>>,
    pub edges: Vec<Edge>,
}

/// With no `from` it starts its branch, and with no `to` it is the open end of a path.
#[derive(Debug, PartialEq)]
pub struct Edge {
    pub branch: usize,
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub points: Vec<Point>,
    /// A spot that is on this edge and no other.
    pub handle: Point,
}

impl Layout {
    /// `folded` names the containers whose insides are hidden.
    pub fn of(outline: &Outline, folded: &HashSet<String>) -> Self {
        let block = Planner { outline, folded }.branch(Outline::ROOT);
        let (width, height) = (block.right - block.left + 2 * MARGIN, block.height + 2 * MARGIN);
        let mut layout = Self { width, height, spine: MARGIN - block.left, ..Self::default() };
        layout.add(block.drawing, Point::new(layout.spine, MARGIN));
        layout
    }

    fn add(&mut self, mut part: Self, at: Point) {
        let corners = part.cards.iter_mut().chain(&mut part.frames).map(|(_, rect)| &mut rect.origin);
        let on_edges = part.edges.iter_mut().flat_map(|edge| edge.points.iter_mut().chain([&mut edge.handle]));
        let others = part.captions.iter_mut().map(|(_, at)| at).chain(part.stems.iter_mut().flatten());
        corners.chain(on_edges).chain(others).for_each(|point| point.shift(at));
        self.cards.append(&mut part.cards);
        self.frames.append(&mut part.frames);
        self.captions.append(&mut part.captions);
        self.stems.append(&mut part.stems);
        self.edges.append(&mut part.edges);
    }
}

struct Planner<'a> {
    outline: &'a Outline,
    folded: &'a HashSet<String>,
}

/// One branch as a graph. A vertex is a node, or the bare point at which a branch with no trigger starts.
struct Flow {
    branch: usize,
    vertices: Vec<Option<usize>>,
    graph: Graph,
}

impl Flow {
    fn of(outline: &Outline, branch: usize) -> Self {
        let triggers = outline.triggers().filter(|_| branch == Outline::ROOT);
        let mut vertices: Vec<Option<usize>> = triggers.map(Some).collect();
        if vertices.is_empty() {
            vertices.push(None);
        }
        let starts: Vec<usize> = (0..vertices.len()).collect();
        // Error handlers go to the right of the usual path.
        let mut actions = outline.branches[branch].actions.clone();
        actions.sort_by_key(|&node| outline.nodes[node].handles_failure());
        vertices.extend(actions.iter().copied().map(Some));

        let vertex_of: HashMap<usize, usize> = actions.iter().copied().zip(starts.len()..).collect();
        let mut before = vec![Vec::new(); starts.len()];
        for node in actions {
            let links = outline.nodes[node].run_after.iter();
            let sources: Vec<usize> = links.map(|(source, _)| vertex_of[source]).collect();
            before.push(if sources.is_empty() { starts.clone() } else { sources });
        }
        Self { branch, vertices, graph: Graph::new(before) }
    }
}

impl Planner<'_> {
    fn branch(&self, branch: usize) -> Block {
        let flow = Flow::of(self.outline, branch);
        let mut block = self.shape(&flow, flow.graph.shape());
        block.ports.clear();
        block
    }

    fn shape(&self, flow: &Flow, shape: Shape) -> Block {
        let blocks = |parts: Vec<Shape>| parts.into_iter().map(|part| self.shape(flow, part)).collect();
        match shape {
            Shape::Vertex(vertex) => self.vertex(flow, vertex),
            Shape::Parallel(parts) => Block::parallel(blocks(parts)).0,
            Shape::Series(parts) => {
                let (mut block, routes) = Block::series(blocks(parts), &flow.graph);
                block.drawing.edges.extend(routes.into_iter().map(|route| Edge {
                    branch: flow.branch,
                    from: flow.vertices[route.from],
                    to: flow.vertices[route.to],
                    points: route.points,
                    handle: route.handle,
                }));
                block
            }
        }
    }

    fn vertex(&self, flow: &Flow, vertex: usize) -> Block {
        let node = flow.vertices[vertex];
        let mut block = match node {
            Some(node) => self.node(node),
            None if flow.branch == Outline::ROOT => Block::new(CARD_WIDTH, CARD_HEIGHT),
            None => Block::new(CAPTION_WIDTH, 0),
        };
        let bottom = Point::new(0, block.height);
        block.ports.push(Port { vertex, top: Point::default(), bottom });
        if flow.graph.after[vertex].is_empty() {
            let handle = Point::new(0, bottom.y + TAIL);
            let tail = Edge { branch: flow.branch, from: node, to: None, points: vec![bottom, handle], handle };
            block.drawing.edges.push(tail);
            block.height += TAIL_ROOM;
        }
        block
    }

    fn node(&self, index: usize) -> Block {
        let mut block = Block::new(CARD_WIDTH, CARD_HEIGHT);
        let card = Rect { origin: Point::new(block.left, 0), width: CARD_WIDTH, height: CARD_HEIGHT };
        block.drawing.cards.push((index, card));
        let node = &self.outline.nodes[index];
        if !node.branches.is_empty() && !self.folded.contains(&node.name) {
            self.fill(&mut block, index);
        }
        block
    }

    /// Hangs a container's branches under its card, in a frame.
    fn fill(&self, block: &mut Block, index: usize) {
        let node = &self.outline.nodes[index];
        let captioned = node.branches.iter().any(|&branch| self.outline.branches[branch].caption.is_some());
        let top = CARD_HEIGHT + if captioned { CAPTION_DROP } else { i32::from(node.is_loop) * PAGER_ROOM };
        let (inside, spines) = Block::parallel(node.branches.iter().map(|&branch| self.branch(branch)).collect());
        block.add(inside, Point::new(0, top));
        for (&branch, x) in node.branches.iter().zip(spines) {
            let turn = CARD_HEIGHT + (top - CARD_HEIGHT) / 3;
            let stem = [(0, CARD_HEIGHT), (0, turn), (x, turn), (x, top)];
            block.drawing.stems.push(stem.map(|(x, y)| Point::new(x, y)).into());
            block.drawing.captions.extend(captioned.then_some((branch, Point::new(x, top - 8))));
        }
        block.left -= FRAME_PADDING;
        block.right += FRAME_PADDING;
        let origin = Point::new(block.left, CARD_HEIGHT / 2);
        let frame = Rect { origin, width: block.right - block.left, height: block.height - origin.y };
        block.drawing.frames.insert(0, (index, frame));
    }
}
