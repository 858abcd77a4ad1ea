//! A board and a path as characters. Colour only adds to them, so nothing is lost without it.

use super::Scene;
use crate::puzzle::{Board, Cell, Pose};
use std::io::{self, Write};

const MOST_MOVES_LISTED: usize = 200;

/// How a picture is drawn in text.
#[derive(Clone, Copy)]
pub struct Style {
    /// Whether to use ANSI colours.
    pub colour: bool,
    /// Two columns a cell, which makes cells about square.
    pub roomy: bool,
}

/// A character, and its ANSI colours.
type Mark = (char, &'static str);
const WALL: Mark = ('#', "90;100");
const FREE: Mark = ('.', "2");
const PATH: Mark = ('o', "30;43");
const START: Mark = ('S', "1;97;44");
const GOAL: Mark = ('G', "1;30;42");
const GOAL_ON_WALL: Mark = ('X', "1;97;41");
const ROBOT: Mark = ('R', "1;97;45");

/// # Errors
/// When `out` fails.
pub fn text(out: &mut impl Write, scene: &Scene, caption: &str, style: Style) -> io::Result<()> {
    let (board, moves) = (scene.puzzle.board(), &scene.moves);
    let mut untouched = Board::filled(board.height(), board.width(), true);
    let shows_robot = scene.in_steps || scene.is_attempt();
    writeln!(out, "{caption}")?;
    for (made, pose) in scene.puzzle.start().along(moves).enumerate() {
        pose.cells().into_iter().for_each(|cell| untouched.set_wall(cell, false));
        if scene.in_steps {
            writeln!(out, "\n{}", scene.step_title(made))?;
        }
        if scene.in_steps || made == moves.len() {
            frame(out, scene, &untouched, shows_robot.then_some(pose), style)?;
        }
    }
    let robot = if shows_robot { "R robot, " } else { "" };
    let goal = if scene.is_goal_a_wall() { "X goal on a wall" } else { "G goal" };
    writeln!(out, "{robot}S start, {goal}, o path, # wall")?;
    if !moves.is_empty() && !scene.in_steps {
        let names: Vec<_> = moves.iter().take(MOST_MOVES_LISTED).map(|step| step.name()).collect();
        let rest = match moves.len() {
            ..=MOST_MOVES_LISTED => "",
            _ if scene.is_attempt() => " …",
            _ => " … (`solve --path` lists them all)",
        };
        writeln!(out, "{}{rest}", names.join(" "))?;
    }
    Ok(())
}

fn frame(
    out: &mut impl Write,
    scene: &Scene,
    untouched: &Board,
    robot: Option<Pose>,
    style: Style,
) -> io::Result<()> {
    let (puzzle, board) = (&scene.puzzle, scene.puzzle.board());
    for row in 0..board.height() {
        let mut current = "";
        for col in 0..board.width() {
            let (character, colours) = match Cell::new(row, col) {
                cell if robot.is_some_and(|robot| robot.covers(cell)) => ROBOT,
                cell if cell == puzzle.goal() && scene.is_goal_a_wall() => GOAL_ON_WALL,
                cell if cell == puzzle.goal() => GOAL,
                cell if puzzle.start().covers(cell) => START,
                cell if untouched.is_free(cell) => PATH,
                cell if board.is_free(cell) => FREE,
                _ => WALL,
            };
            if style.colour && std::mem::replace(&mut current, colours) != colours {
                write!(out, "\x1b[0;{colours}m")?;
            }
            let pads = style.roomy && (style.colour || col + 1 < board.width());
            write!(out, "{character}{}", if pads { " " } else { "" })?;
        }
        writeln!(out, "{}", if style.colour { "\x1b[0m" } else { "" })?;
    }
    Ok(())
}
