//! Streams of puzzles that mix everything a request can hold, for property tests and fuzzing.
//! Similar puzzles come in stretches, since that is when the decoder and the batch take shortcuts.

use super::oracle::{Case, MOVES};
use blockmove::internals::proto::{Attempt, Bitmap, Cell, Pose, Puzzle};

/// Gives a number below its argument. Every choice comes from it.
pub type Choices<'a> = &'a mut dyn FnMut(usize) -> usize;

/// Board sizes on both sides of each threshold. A board is looked up differently from 65, 513 and
/// 4,096 bytes. A length takes two bytes from 128. A template's block and record end at 256 and
/// 4,096 bytes, with or without their encoding. Searches are shared from 256 and 16,384 cells.
#[rustfmt::skip]
const SIZES: [(usize, usize); 22] = [
    (1, 2), (2, 3), (5, 5), (9, 7), (15, 17), (16, 16), (64, 8), (65, 8), (24, 24), (36, 16),
    (31, 32), (32, 32), (58, 30), (64, 32), (65, 29), (64, 64), (57, 72), (128, 128), (129, 128), (254, 128),
    (256, 128), (257, 128),
];
/// Lengths of stretches on both sides of each threshold: for making, keeping and retrying a
/// template; for only sampling new boards; for a stack's step; for a group that shares a search;
/// and for the queries that are solved at once.
const LENGTHS: [usize; 18] = [1, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 64, 66, 70, 127, 128, 140, 520];
/// Lengths of ids: on both sides of a segment's step and of an answer's short forms, and up to the
/// limit.
const ID_BYTES: [usize; 11] = [1, 3, 63, 64, 65, 99, 100, 120, 127, 128, 1024];
/// So that the oracle stays quick.
const MOST_CELLS_PER_BOARD: usize = 200_000;

#[derive(Clone)]
pub struct Item {
    pub sent: Puzzle,
    /// `None` when it is invalid.
    pub case: Option<Case>,
}

fn one_of<T: Copy>(pick: Choices, options: &[T]) -> T {
    options[pick(options.len())]
}

pub fn items(pick: Choices) -> Vec<Item> {
    let (mut items, mut walls) = (Vec::new(), any_walls(pick));
    for _ in 0..1 + pick(8) {
        match pick(6) {
            0 | 1 => walls = any_walls(pick),
            // Its bitmap is then the end of the one before.
            2 => drop(walls.drain(..pick(walls.len()).min(2))),
            _ => {}
        }
        let mut boards = vec![walls];
        if pick(3) == 0 {
            let relatives = [(); 3].map(|()| relative_of(pick, &boards[0]));
            boards.extend(relatives);
        }
        add_stretch(pick, &mut boards, &mut items);
        walls = boards.swap_remove(0);
    }
    items
}

fn any_walls(pick: Choices) -> Vec<Vec<bool>> {
    let ((height, width), percent) = (one_of(pick, &SIZES), one_of(pick, &[0, 0, 10, 25]));
    let mut state = pick(256) as u64;
    // A winding board is slow to search and has few spans, so its graph is built at once.
    let (winds, pitch) = (pick(3) == 0, 3 + pick(3));
    let mut is_wall = |row: usize, col: usize| {
        if winds {
            let from_gap = if (row / pitch).is_multiple_of(2) { width - 1 - col } else { col };
            return row % pitch == pitch - 1 && from_gap >= 4;
        }
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % 100 < percent && (row > 0 || col > 1)
    };
    (0..height).map(|row| (0..width).map(|col| is_wall(row, col)).collect()).collect()
}

/// A board that is easily taken for `walls`: it differs in one cell, or has the same bitmap in another shape.
fn relative_of(pick: Choices, walls: &[Vec<bool>]) -> Vec<Vec<bool>> {
    let (mut relative, width) = (walls.to_vec(), walls[0].len());
    match pick(3) {
        0 if width.is_multiple_of(16) => {
            return walls.concat().chunks(width / 2).map(Vec::from).collect();
        }
        0 if !width.is_multiple_of(8) => relative.iter_mut().for_each(|row| row.push(false)),
        _ => relative[pick(walls.len())][pick(width)] ^= true,
    }
    relative
}

/// Whether a puzzle has some trait: never in its stretch, always, or now and then.
#[derive(Clone, Copy)]
enum HowOften {
    Never,
    Always,
    OneIn(usize),
}

impl HowOften {
    fn holds(self, pick: Choices) -> bool {
        match self {
            Self::Never => false,
            Self::Always => true,
            Self::OneIn(count) => pick(count) == count - 1,
        }
    }
}

/// Its puzzles take turns among `boards`, at random.
fn add_stretch(pick: Choices, boards: &mut [Vec<Vec<bool>>], items: &mut Vec<Item>) {
    use HowOften::*;
    let size = |walls: &[Vec<bool>]| (walls.len(), walls[0].len());
    let ((height, width), most_cells) = (size(&boards[0]), boards.len() * MOST_CELLS_PER_BOARD);
    let [as_rows, changes_a_cell, has_id] =
        [(); 3].map(|()| one_of(pick, &[Never, Never, Always, Always, OneIn(2), OneIn(9)]));
    let [moves_start, moves_goal, with_path, has_attempt] =
        [(); 4].map(|()| one_of(pick, &[Never, Never, Never, Never, Always, OneIn(9)]));
    let is_spoilt = one_of(pick, &[Never, Never, Never, OneIn(2), OneIn(20)]);
    let (id_bytes, id_letter) = (one_of(pick, &ID_BYTES), one_of(pick, &["x", "x", "é"]));
    let any_cell = |pick: Choices| Cell { row: pick(height) as u32, col: pick(width) as u32 };
    let (mut start, mut goal) = (None, (pick(3) == 2).then(|| any_cell(pick)));

    for _ in 0..one_of(pick, &LENGTHS).min(most_cells / (height * width)) {
        let walls = &mut boards[pick(boards.len())];
        let (height, width) = size(walls);
        if changes_a_cell.holds(pick) {
            walls[pick(height)][pick(width)] ^= true;
        }
        if moves_start.holds(pick) {
            let Cell { row, col } = any_cell(pick);
            start = Some(Pose { row, col, vertical: pick(2) == 1 });
        }
        if moves_goal.holds(pick) {
            goal = Some(any_cell(pick));
        }
        let case = case_with(walls, start, goal);
        let mut sent =
            Puzzle { start, goal, with_path: with_path.holds(pick), ..Puzzle::default() };
        match as_rows.holds(pick) {
            true => sent.rows = case.rows(),
            false => sent.bitmap = Some(bitmap_of(walls)),
        }
        if has_id.holds(pick) {
            let number = (items.len() % 1000).to_string();
            sent.id = id_letter.repeat(id_bytes.saturating_sub(number.len()) / id_letter.len());
            sent.id += &number;
        }
        if has_attempt.holds(pick) {
            let moves = (0..pick(5)).map(|_| 1 + pick(MOVES.len()) as i32).collect();
            sent.attempt = Some(Attempt { moves });
        }
        let is_sound = !is_spoilt.holds(pick);
        if !is_sound {
            spoil(pick, &mut sent, height);
        }
        let is_goal_on_board = (case.goal.0 as usize) < height && (case.goal.1 as usize) < width;
        let is_valid =
            is_sound && is_goal_on_board && case.start.iter().all(|&cell| case.is_free(cell));
        items.push(Item { sent, case: is_valid.then_some(case) });
    }
}

fn case_with(walls: &[Vec<bool>], start: Option<Pose>, goal: Option<Cell>) -> Case {
    let mut case = Case::corner_to_corner(walls.to_vec());
    if let Some(Pose { row, col, vertical }) = start {
        let (row, col, down) = (row as i32, col as i32, i32::from(vertical));
        case.start = [(row, col), (row + down, col + 1 - down)];
    }
    case.goal = goal.map_or(case.goal, |goal| (goal.row as i32, goal.col as i32));
    case
}

fn bitmap_of(walls: &[Vec<bool>]) -> Bitmap {
    let byte =
        |cells: &[bool]| cells.iter().rev().fold(0, |byte, &wall| byte << 1 | u8::from(wall));
    let bytes = walls.iter().flat_map(|row| row.chunks(8).map(byte)).collect();
    Bitmap { height: walls.len() as u32, width: walls[0].len() as u32, walls: bytes }
}

/// Makes a puzzle invalid. Some of the ways keep its length, so that only a template can tell.
fn spoil(pick: Choices, sent: &mut Puzzle, height: usize) {
    match (pick(3), &mut sent.bitmap) {
        (0, _) => sent.goal = Some(Cell { row: height as u32, col: 0 }),
        (1, Some(Bitmap { width, walls, .. })) if *width % 8 != 0 => {
            let mut padded = walls.to_vec();
            padded[(1 + pick(height)) * width.div_ceil(8) as usize - 1] |= 0x80;
            *walls = padded.into();
        }
        (_, Some(bitmap)) => bitmap.height += 1,
        (_, None) => sent.rows.push(sent.rows[0].clone() + "0"),
    }
}
