//! A self-contained SVG in which the robot follows its path. It uses SMIL and no script, so it
//! also moves inside an `<img>`. One unit is one cell, with cell centres on whole numbers.

use super::Scene;
use crate::puzzle::{Cell, Move, Pose, PuzzleRef};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};

/// The robot's position at one moment of the animation: the cell that it is anchored on, and the
/// direction of its other cell, in degrees clockwise from the right.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Keyframe {
    moves_made: usize,
    anchor: Cell,
    angle: i64,
}

/// A turn must rotate about the cell that stays put. If that is not the anchor, an extra keyframe
/// first moves the anchor there, which does not change the picture.
fn keyframes(puzzle: &PuzzleRef, path: &[Move]) -> Vec<Keyframe> {
    let start = puzzle.start();
    let mut now =
        Keyframe { moves_made: 0, anchor: start.cells()[0], angle: 90 * i64::from(start.vertical) };
    let mut frames = vec![now];
    for (index, (&step, pose)) in path.iter().zip(start.along(path)).enumerate() {
        if step.is_turn() {
            let pivot = pose.cells()[usize::from(matches!(step, Move::SecondCw | Move::SecondCcw))];
            if pivot != now.anchor {
                now = Keyframe { anchor: pivot, angle: (now.angle + 180) % 360, ..now };
                frames.push(now);
            }
            now.angle += if matches!(step, Move::FirstCw | Move::SecondCw) { 90 } else { -90 };
        } else {
            let (rows, cols) = step.shift(pose.vertical);
            now.anchor = now.anchor.offset(rows, cols);
            // A straight line needs only its ends.
            if index > 0 && path[index - 1] == step {
                frames.pop();
            }
        }
        now.moves_made += 1;
        frames.push(now);
    }
    frames
}

/// Frames in a row, when each move has one.
const FRAMES_ACROSS: usize = 6;

/// `caption` must hold no control characters.
///
/// # Errors
/// When `out` fails.
pub fn svg(out: &mut impl Write, scene: &Scene, caption: &str) -> io::Result<()> {
    let (puzzle, moves) = (&scene.puzzle, &scene.moves[..]);
    let (height, width) = (f64::from(puzzle.board().height()), f64::from(puzzle.board().width()));
    let side = height.max(width);
    // On a large board, marks grow so that they can still be found.
    let (mark, frames) = ((side / 60.0).max(0.3), if scene.in_steps { moves.len() + 1 } else { 1 });
    let (margin, halo) =
        (mark.max(0.2) * if side > 40.0 { 1.5 } else { 0.5 }, (side > 40.0).then_some(mark));
    let title_height = if scene.in_steps { width.max(4.0) / 7.0 } else { 0.0 };
    let (across, down) = (frames.min(FRAMES_ACROSS), frames.div_ceil(FRAMES_ACROSS));
    let (frame_width, frame_height) = (width + 2.0 * margin, height + 2.0 * margin + title_height);
    let (outer_width, outer_height, corner) =
        (across as f64 * frame_width, down as f64 * frame_height, -0.5 - margin);
    let scale = (900.0 / height.max(across as f64 * width)).min(48.0);
    let caption = caption.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    writeln!(
        out,
        r##"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{:.0}" height="{:.0}" viewBox="{corner:.2} {corner:.2} {outer_width:.2} {outer_height:.2}">
<title>{caption}</title>
<rect x="{corner:.2}" y="{corner:.2}" width="{outer_width:.2}" height="{outer_height:.2}" fill="#475569"/>"##,
        (outer_width * scale).ceil(),
        (outer_height * scale).ceil(),
    )?;
    if !scene.in_steps {
        write_board(out, puzzle)?;
        write_trail(out, puzzle.start().along(moves), mark)?;
        write_goal(out, scene, mark)?;
        write_robot(out, &keyframes(puzzle, moves), halo)?;
        return writeln!(out, "</svg>");
    }

    // A notebook puts many pictures in one page, where each needs an id of its own.
    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one((
        puzzle.board().bitmap(),
        puzzle.board().width(),
        puzzle.goal(),
    ));
    writeln!(out, r#"<defs><g id="board-{id:x}">"#)?;
    write_board(out, puzzle)?;
    write_goal(out, scene, mark)?;
    writeln!(out, "</g></defs>")?;
    let mut before = puzzle.start();
    for (made, pose) in puzzle.start().along(moves).enumerate() {
        let (x, y) = (
            (made % across) as f64 * frame_width,
            (made / across) as f64 * frame_height + title_height,
        );
        writeln!(
            out,
            r##"<g transform="translate({x:.2} {y:.2})"><use href="#board-{id:x}"/><text x="-.5" y="{:.2}" font-family="sans-serif" font-size="{:.2}" fill="#fff">{}</text>"##,
            -0.5 - title_height / 4.0,
            title_height * 0.7,
            scene.step_title(made)
        )?;
        write_trail(out, [std::mem::replace(&mut before, pose), pose].into_iter(), mark)?;
        write_robot(out, &keyframes(&puzzle.starting_at(pose), &[]), halo)?;
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>")
}

fn write_trail(
    out: &mut impl Write,
    poses: impl Iterator<Item = Pose>,
    mark: f64,
) -> io::Result<()> {
    write!(
        out,
        r##"<polyline fill="none" stroke="#f59e0b" stroke-linejoin="round" stroke-linecap="round" stroke-width="{:.2}" points=""##,
        mark / 3.5
    )?;
    for pose in poses {
        let half = if pose.vertical { ["", ".5"] } else { [".5", ""] };
        write!(out, "{}{},{}{} ", pose.col, half[0], pose.row, half[1])?;
    }
    writeln!(out, r#""/>"#)
}

/// A green disc; or a red ring, through which a wall shows.
fn write_goal(out: &mut impl Write, scene: &Scene, mark: f64) -> io::Result<()> {
    let Cell { row, col } = scene.puzzle.goal();
    let paint = match scene.is_goal_a_wall() {
        true => r##"fill="none" stroke="#f87171""##,
        false => r##"fill="#22c55e" fill-opacity=".45" stroke="#16a34a""##,
    };
    writeln!(
        out,
        r#"<circle cx="{col}" cy="{row}" r="{mark:.2}" {paint} stroke-width="{:.2}"/>"#,
        mark / 5.0
    )
}

fn write_board(out: &mut impl Write, puzzle: &PuzzleRef) -> io::Result<()> {
    let (board, height, width) = (puzzle.board(), puzzle.board().height(), puzzle.board().width());
    // Free cells are drawn on a ground of wall, which leaves no seam along the border.
    write!(out, r##"<path transform="translate(-.5 -.5)" fill="#f8fafc" d=""##)?;
    for row in 0..height {
        let (walls, mut col): (Vec<_>, _) = (board.row_walls(row).collect(), 0);
        for alike in walls.chunk_by(|a, b| a == b) {
            if !alike[0] {
                write!(out, "M{col} {row}h{0}v1h-{0}z", alike.len())?;
            }
            col += alike.len();
        }
    }
    if height.max(width) <= 40 {
        writeln!(out, r#""/>"#)?;
        write!(
            out,
            r##"<path transform="translate(-.5 -.5)" stroke="#475569" stroke-opacity=".25" stroke-width=".02" d=""##
        )?;
        (1..height).try_for_each(|row| write!(out, "M0 {row}h{width}"))?;
        (1..width).try_for_each(|col| write!(out, "M{col} 0v{height}"))?;
    }
    writeln!(out, r#""/>"#)
}

fn write_robot(out: &mut impl Write, frames: &[Keyframe], halo: Option<f64>) -> io::Result<()> {
    let (first, last) = (frames[0], frames[frames.len() - 1]);
    let (moves, pause) = (last.moves_made as f64, 1.0);
    let a_move = (20.0 / moves).clamp(0.04, 0.6);
    let seconds = moves * a_move + 2.0 * pause;
    let times = frames
        .iter()
        .map(|frame| format!("{:.8}", (pause + frame.moves_made as f64 * a_move) / seconds));
    let times = times.collect::<Vec<_>>().join(";");

    let place: fn(&Keyframe) -> String =
        |frame| format!("{} {}", frame.anchor.col, frame.anchor.row);
    let angle: fn(&Keyframe) -> String = |frame| frame.angle.to_string();
    for (kind, value) in [("translate", place), ("rotate", angle)] {
        writeln!(out, r#"<g transform="{kind}({})">"#, value(&first))?;
        if frames.len() > 1 {
            let values: Vec<_> =
                [&first].into_iter().chain(frames).chain([&last]).map(value).collect();
            writeln!(
                out,
                r#"<animateTransform attributeName="transform" type="{kind}" dur="{seconds:.2}s" repeatCount="indefinite" keyTimes="0;{times};1" values="{}"/>"#,
                values.join(";")
            )?;
        }
    }
    if let Some(radius) = halo {
        writeln!(
            out,
            r##"<circle cx=".5" r="{:.2}" fill="#2563eb" fill-opacity=".25" stroke="#2563eb" stroke-width="{:.2}"/>"##,
            radius + 0.7,
            radius / 6.0
        )?;
    }
    writeln!(
        out,
        r##"<rect x="-.36" y="-.36" width="1.72" height=".72" rx=".36" fill="#2563eb"/>
<circle r=".1" fill="#fff"/><circle cx="1" r=".1" fill="#fff"/>
</g></g>"##
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Family;

    fn covered(frame: Keyframe) -> [Cell; 2] {
        let (rows, cols) =
            [(0, 1), (1, 0), (0, -1), (-1, 0)][frame.angle.rem_euclid(360) as usize / 90];
        let mut cells = [frame.anchor, frame.anchor.offset(rows, cols)];
        cells.sort_by_key(|cell| (cell.row, cell.col));
        cells
    }

    #[test]
    fn keyframes_follow_the_path_and_turn_about_the_cell_that_stays() {
        let mut turns = 0;
        for index in 0..200 {
            let puzzle =
                crate::Puzzle::new(Family::Scatter(0.25).board(12, 12, 1, index), None, None)
                    .unwrap();
            let Some(path) = crate::Solver::new().shortest_path(&puzzle.view()) else { continue };
            let (frames, poses) =
                (keyframes(&puzzle.view(), &path), puzzle.start().along(&path).collect::<Vec<_>>());
            assert!(frames.iter().all(|&frame| covered(frame) == poses[frame.moves_made].cells()));
            for pair in frames.windows(2).filter(|pair| {
                pair[0].moves_made < pair[1].moves_made && pair[0].angle != pair[1].angle
            }) {
                assert_eq!(
                    (pair[0].anchor, pair[0].angle.abs_diff(pair[1].angle)),
                    (pair[1].anchor, 90)
                );
                turns += 1;
            }
        }
        assert!(turns > 100);
    }
}
