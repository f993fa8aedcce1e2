//! Which part of the drawing is in view.

use super::geometry::{Point, Rect};

const ZOOM_RANGE: (f64, f64) = (0.02, 2.0);
/// A workflow opens no smaller than this, so that its cards can be read.
const READABLE_ZOOM: f64 = 0.75;
const REVEAL_MARGIN: f64 = 56.0;
const SURROUNDINGS_STEP: i32 = 512;

/// A point of the drawing is shown at `point * zoom + (x, y)`, in a window of `width` by `height`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Viewport {
    pub x: f64,
    pub y: f64,
    pub zoom: f64,
    pub width: f64,
    pub height: f64,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { x: 0.0, y: 0.0, zoom: 1.0, width: 0.0, height: 0.0 }
    }
}

impl Viewport {
    pub fn transform(&self) -> String {
        format!("transform:translate({}px,{}px) scale({})", self.x.round(), self.y.round(), self.zoom)
    }

    pub fn pan(&mut self, x: f64, y: f64) {
        self.x += x;
        self.y += y;
    }

    /// Keeps what is at `(x, y)` of the window where it is.
    pub fn zoom_at(&mut self, factor: f64, (x, y): (f64, f64)) {
        let zoom = (self.zoom * factor).clamp(ZOOM_RANGE.0, ZOOM_RANGE.1);
        self.x = x - (x - self.x) * zoom / self.zoom;
        self.y = y - (y - self.y) * zoom / self.zoom;
        self.zoom = zoom;
    }

    pub fn zoom_by(&mut self, factor: f64) {
        self.zoom_at(factor, (self.width / 2.0, self.height / 2.0));
    }

    pub fn centre_on(&mut self, point: Point) {
        self.x = self.width / 2.0 - f64::from(point.x) * self.zoom;
        self.y = self.height / 2.0 - f64::from(point.y) * self.zoom;
    }

    pub fn fit(&mut self, width: i32, height: i32) {
        self.zoom = (self.width / f64::from(width)).min(self.height / f64::from(height)).clamp(ZOOM_RANGE.0, 1.0);
        self.centre_on(Point::new(width / 2, height / 2));
    }

    /// Shows the top of a drawing: its whole width if that leaves it readable, or else the part around `spine`.
    pub fn open(&mut self, width: i32, spine: i32) {
        let fitting = self.width / f64::from(width);
        self.zoom = fitting.clamp(READABLE_ZOOM, 1.0);
        self.centre_on(Point::new(if fitting < READABLE_ZOOM { spine } else { width / 2 }, 0));
        self.y = 0.0;
    }

    /// Moves as little as will show `rect`, but centres it when it is out of sight.
    pub fn reveal(&mut self, rect: Rect) {
        let shift = |offset: f64, start: i32, end: i32, window: f64| {
            let (start, end) = (offset + f64::from(start) * self.zoom, offset + f64::from(end) * self.zoom);
            if start >= 0.0 && end <= window {
                0.0
            } else if end < -REVEAL_MARGIN || start > window + REVEAL_MARGIN {
                (window - start - end) / 2.0
            } else {
                (REVEAL_MARGIN - start).max(0.0) + (window - REVEAL_MARGIN - end).min(0.0)
            }
        };
        let across = shift(self.x, rect.origin.x, rect.right(), self.width);
        let down = shift(self.y, rect.origin.y, rect.bottom(), self.height - REVEAL_MARGIN);
        self.pan(across, down);
    }

    /// Never, until the window has been measured.
    pub fn hides(self, rect: Rect) -> bool {
        let mut revealing = self;
        revealing.reveal(rect);
        self.width > 0.0 && revealing != self
    }

    pub fn to_drawing(self, (x, y): (f64, f64)) -> Point {
        Point::new(((x - self.x) / self.zoom) as i32, ((y - self.y) / self.zoom) as i32)
    }

    pub fn visible(&self) -> Rect {
        let (width, height) = ((self.width / self.zoom) as i32, (self.height / self.zoom) as i32);
        Rect { origin: self.to_drawing((0.0, 0.0)), width, height }
    }

    /// What is visible, with a margin. It moves in steps, so most of a pan leaves it as it is.
    pub fn surroundings(&self) -> Rect {
        let [first, last] = self.visible().corners();
        let snap = |at: i32, steps: i32| (at.div_euclid(SURROUNDINGS_STEP) + steps) * SURROUNDINGS_STEP;
        let origin = Point::new(snap(first.x, -1), snap(first.y, -1));
        Rect { origin, width: snap(last.x, 2) - origin.x, height: snap(last.y, 2) - origin.y }
    }
}
