//! Pictures of a board and a path.

mod svg;
mod text;

pub(crate) use svg::svg;
pub(crate) use text::{Style, text};

use crate::puzzle::{Move, Pose};

/// The start, and the pose after each move.
fn poses(start: Pose, path: &[Move]) -> impl Iterator<Item = Pose> {
    let later = path.iter().scan(start, |pose, &step| {
        *pose = pose.after(step);
        Some(*pose)
    });
    std::iter::once(start).chain(later)
}
