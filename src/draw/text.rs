//! A board and a path as characters. Colour only adds to them, so nothing is lost without it.

use crate::puzzle::{Board, Cell, Move, PuzzleRef};
use std::io::{self, Write};

const MOST_MOVES_LISTED: usize = 200;

#[derive(Clone, Copy)]
pub(crate) struct Style {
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

pub(crate) fn text(
    out: &mut impl Write,
    puzzle: &PuzzleRef,
    path: &[Move],
    caption: &str,
    style: Style,
) -> io::Result<()> {
    let board = puzzle.board();
    let mut untouched = Board::filled(board.height(), board.width(), true);
    for cell in super::poses(puzzle.start(), path).flat_map(|pose| pose.cells()) {
        untouched.set_wall(cell, false);
    }

    writeln!(out, "{caption}")?;
    for row in 0..board.height() {
        let mut current = "";
        for col in 0..board.width() {
            let (character, colours) = match Cell::new(row, col) {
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
    writeln!(out, "S start, G goal, o path, # wall")?;
    if !path.is_empty() {
        let names: Vec<_> = path.iter().take(MOST_MOVES_LISTED).map(|step| step.name()).collect();
        let rest = if path.len() > MOST_MOVES_LISTED {
            " … (`solve --path` lists them all)"
        } else {
            ""
        };
        writeln!(out, "{}{rest}", names.join(" "))?;
    }
    Ok(())
}
