//! Points and rectangles, in the canvas's pixels at 100% zoom.

use std::fmt::Write;

const CORNER_RADIUS: i32 = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

impl Point {
    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    pub fn shift(&mut self, by: Self) {
        self.x += by.x;
        self.y += by.y;
    }

    pub fn style(self) -> String {
        format!("left:{}px;top:{}px", self.x, self.y)
    }

    /// The point `distance` along a level or upright line to `target`.
    fn towards(self, target: Self, distance: i32) -> Self {
        Self::new(self.x + (target.x - self.x).signum() * distance, self.y + (target.y - self.y).signum() * distance)
    }

    pub fn distance(self, other: Self) -> i32 {
        (self.x - other.x).abs() + (self.y - other.y).abs()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Rect {
    pub origin: Point,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    pub fn right(self) -> i32 {
        self.origin.x + self.width
    }

    pub fn bottom(self) -> i32 {
        self.origin.y + self.height
    }

    pub fn centre(self) -> Point {
        Point::new(self.origin.x + self.width / 2, self.origin.y + self.height / 2)
    }

    pub fn contains(self, point: Point) -> bool {
        (self.origin.x..=self.right()).contains(&point.x) && (self.origin.y..=self.bottom()).contains(&point.y)
    }

    pub fn corners(self) -> [Point; 2] {
        [self.origin, Point::new(self.right(), self.bottom())]
    }

    /// The smallest rectangle around both.
    pub fn union(self, other: Self) -> Self {
        let origin = Point::new(self.origin.x.min(other.origin.x), self.origin.y.min(other.origin.y));
        let (right, bottom) = (self.right().max(other.right()), self.bottom().max(other.bottom()));
        Self { origin, width: right - origin.x, height: bottom - origin.y }
    }

    pub fn grown(self, margin: i32) -> Self {
        let origin = Point::new(self.origin.x - margin, self.origin.y - margin);
        Self { origin, width: self.width + 2 * margin, height: self.height + 2 * margin }
    }

    /// Whether it overlaps the smallest rectangle around these points.
    pub fn may_meet(self, points: &[Point]) -> bool {
        points.iter().any(|point| point.x >= self.origin.x)
            && points.iter().any(|point| point.x <= self.right())
            && points.iter().any(|point| point.y >= self.origin.y)
            && points.iter().any(|point| point.y <= self.bottom())
    }

    pub fn style(self) -> String {
        format!("{};width:{}px;height:{}px", self.origin.style(), self.width, self.height)
    }

    /// Appends the rectangle to an SVG path.
    pub fn trace(self, path: &mut String) {
        let _ = write!(path, "M{} {}h{}v{}h-{}z", self.origin.x, self.origin.y, self.width, self.height, self.width);
    }
}

/// Appends a line of level and upright runs to an SVG path, with its corners rounded.
pub fn trace_line(points: &[Point], path: &mut String) {
    let (Some(first), Some(last)) = (points.first(), points.last()) else { return };
    let _ = write!(path, "M{} {}", first.x, first.y);
    for corner in points.windows(3) {
        let (from, at, to) = (corner[0], corner[1], corner[2]);
        let radius = CORNER_RADIUS.min(at.distance(from) / 2).min(at.distance(to) / 2);
        let (start, end) = (at.towards(from, radius), at.towards(to, radius));
        let _ = write!(path, "L{} {}Q{} {} {} {}", start.x, start.y, at.x, at.y, end.x, end.y);
    }
    let _ = write!(path, "L{} {}", last.x, last.y);
}
