//! Which puzzles to make, and how each is drawn at random. Stored seeds depend on the order of the
//! draws.
//!
//! Each try draws a height and a width uniformly from their ranges, and then a board. With
//! `random_ends`, the goal is any free cell. The start is any pose that fits; or, under a filter,
//! any pose whose distance from the goal is within the bounds. A balanced set takes the lengths in
//! turn. A try that has no such start, or that repeats a puzzle, is dropped whole.

use super::families::{Family, below, stream};
use crate::puzzle::{Board, BoardLimits, Cell, Pose, Puzzle};
use crate::search::{Query, Solution, Solver};
use rand_chacha::ChaCha8Rng;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::{Range, RangeInclusive};

/// Tries for one puzzle stop once they have drawn about this many cells.
const CELLS_TRIED: u64 = 1 << 29;
/// The limit on puzzle numbers. Try `n` for puzzle `i` draws board number `n * MOST_PUZZLES + i`.
const MOST_PUZZLES: u64 = 1 << 40;
const CELLS_PER_TASK: u64 = 1 << 18;

/// The heights and the widths to draw from.
#[derive(Clone, Debug)]
pub struct Sizes([RangeInclusive<u32>; 2]);

impl std::str::FromStr for Sizes {
    type Err = String;

    /// Reads `10`, `50x80`, `6..20` or `6..20x8..30`.
    fn from_str(text: &str) -> Result<Self, String> {
        let sides = |text: &str| {
            let (least, most) =
                text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
            Some(least.parse().ok()?..=most.parse().ok()?)
                .filter(|sides: &RangeInclusive<u32>| !sides.is_empty())
        };
        let (heights, widths) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        let (heights, widths) = sides(heights).zip(sides(widths)).ok_or(
            "give a side, such as 100; a height and a width, such as 50x80; or a range from least to most, such as 6..20",
        )?;
        for (height, width) in [(heights.start(), widths.start()), (heights.end(), widths.end())] {
            BoardLimits::WORKER
                .check((*height).into(), (*width).into())
                .map_err(|invalid| invalid.message)?;
        }
        if *widths.start() < 2 {
            return Err("the robot starts horizontal, so a board must be at least 2 wide".into());
        }
        Ok(Self([heights, widths]))
    }
}

impl Sizes {
    /// The height and the width, if there is only one of each.
    pub fn only(&self) -> Option<[u32; 2]> {
        self.0.iter().all(|sides| sides.start() == sides.end()).then(|| self.largest())
    }

    fn largest(&self) -> [u32; 2] {
        self.0.each_ref().map(|sides| *sides.end())
    }

    pub fn most_cells(&self) -> u64 {
        self.largest().map(u64::from).iter().product()
    }
}

/// What was asked for. docs/cli.md explains each.
#[derive(Clone)]
pub struct Settings {
    /// The kind of board.
    pub family: Family,
    /// The heights and widths to draw from.
    pub sizes: Sizes,
    /// The same seed gives the same puzzles.
    pub seed: u64,
    /// The number of the first puzzle.
    pub skip: u64,
    /// How many to make.
    pub count: u64,
    /// Keep only those that can be solved.
    pub solvable: bool,
    /// Keep only those that take at least this many moves.
    pub min_moves: Option<u32>,
    /// Keep only those that take at most this many.
    pub max_moves: Option<u32>,
    /// Make equally many of each length.
    pub balance: bool,
    /// Draw each start and goal too.
    pub random_ends: bool,
    /// Make no puzzle twice.
    pub unique: bool,
    /// Solve each puzzle.
    pub label: bool,
    /// Ask for paths.
    pub with_path: bool,
}

/// Settings that agree with each other.
#[derive(Clone)]
pub struct Recipe {
    /// What was asked for.
    pub settings: Settings,
    /// The move counts to keep, if a puzzle must be solvable.
    lengths: Option<RangeInclusive<u32>>,
}

/// One puzzle that was made.
pub struct Drawn {
    /// Its number among those of its seed.
    pub index: u64,
    /// It is always valid.
    pub puzzle: Puzzle,
    /// If labels were asked for.
    pub label: Option<Solution>,
    /// Equal for equal puzzles, and practically never for others.
    pub(super) digest: u128,
    /// How many tries it took.
    tries: u64,
}

/// No try met the recipe.
#[derive(Debug, thiserror::Error)]
#[error("gave up on board {index} after {tries} tries: {cause}")]
pub struct GaveUp {
    index: u64,
    tries: u64,
    cause: String,
}

impl Recipe {
    /// # Errors
    /// When the settings contradict each other.
    pub fn new(settings: Settings) -> Result<Self, String> {
        let Settings { min_moves, max_moves, balance, ref sizes, .. } = settings;
        let (least, cells) = (min_moves.unwrap_or(balance.into()), sizes.most_cells());
        let never = |flag| {
            let [height, width] = sizes.largest();
            Err(format!(
                "{flag} cannot be met: no {height}x{width} board takes {cells} moves or more"
            ))
        };
        match max_moves {
            _ if u64::from(least) >= cells => return never("--min-moves"),
            Some(most) if balance && u64::from(most) >= cells => return never("--max-moves"),
            Some(most) if most < least => {
                return Err(format!("--max-moves is under --min-moves, which is {least}"));
            }
            None if balance => return Err("--balance needs --max-moves".into()),
            _ if settings.skip.saturating_add(settings.count) > MOST_PUZZLES => {
                return Err(format!(
                    "--skip and --count must not add up to more than {MOST_PUZZLES}"
                ));
            }
            _ => {}
        }
        let is_filtered = settings.solvable || min_moves.or(max_moves).is_some();
        Ok(Self {
            lengths: is_filtered.then(|| least..=max_moves.unwrap_or(i32::MAX as u32)),
            settings,
        })
    }

    /// The ranges of puzzles to draw, in order. With `unique`, the puzzles before `skip` are drawn
    /// too, so that later ones do not repeat them.
    pub fn tasks(&self, length: Option<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        let Settings { skip, count, unique, ref sizes, .. } = self.settings;
        let length = length.unwrap_or((CELLS_PER_TASK / (sizes.most_cells() + 256)).max(1));
        let cut = move |all: Range<u64>| {
            all.clone()
                .step_by(length as usize)
                .map(move |first| first..all.end.min(first + length))
        };
        cut(0..if unique { skip } else { 0 }).chain(cut(skip..skip + count))
    }

    /// Draws each puzzle independently of the others, and stops at the first that cannot be made.
    pub fn draw(
        &self,
        indices: Range<u64>,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
    ) -> (Vec<Drawn>, Result<(), GaveUp>) {
        let mut drawn = Vec::new();
        let made = indices.into_iter().try_for_each(|index| {
            self.draw_one(index, 0, solver, stop, &|_| true).map(|one| drawn.push(one))
        });
        self.label(&mut drawn, solver, stop);
        (drawn, made)
    }

    /// Goes on with a puzzle's later tries, until one `is_new`.
    pub(super) fn draw_again(
        &self,
        drawn: &mut Drawn,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        is_new: &dyn Fn(u128) -> bool,
    ) -> Result<(), GaveUp> {
        *drawn = self.draw_one(drawn.index, drawn.tries, solver, stop, is_new)?;
        self.label(std::slice::from_mut(drawn), solver, stop);
        Ok(())
    }

    fn label(&self, drawn: &mut [Drawn], solver: &mut Solver, stop: &dyn Fn() -> bool) {
        let Settings { label, with_path, skip, .. } = self.settings;
        if label && drawn.first().is_some_and(|first| first.index >= skip) {
            let queries: Vec<_> =
                drawn.iter().map(|one| Query::new(one.puzzle.view(), with_path)).collect();
            let solutions = solver.solve_batch(&queries, stop).into_iter().flatten();
            drawn.iter_mut().zip(solutions).for_each(|(one, solution)| one.label = Some(solution));
        }
    }

    fn draw_one(
        &self,
        index: u64,
        first_try: u64,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        is_new: &dyn Fn(u128) -> bool,
    ) -> Result<Drawn, GaveUp> {
        // Balanced puzzles take each length in turn.
        let lengths = self.lengths.clone().map(|all| match self.settings.balance {
            true => {
                let length = all.start() + (index % u64::from(all.end() - all.start() + 1)) as u32;
                length..=length
            }
            false => all,
        });
        let tries = (CELLS_TRIED / self.settings.sizes.most_cells()).clamp(32, 200_000);
        let (mut longest, mut saw_repeat) = (None, first_try > 0);
        for number in (first_try..tries).take_while(|_| !stop()) {
            match self.try_one(number * MOST_PUZZLES + index, lengths.as_ref(), solver, stop) {
                Ok(puzzle) => match digest(&puzzle) {
                    digest if is_new(digest) => {
                        return Ok(Drawn { index, puzzle, label: None, digest, tries: number + 1 });
                    }
                    _ => saw_repeat = true,
                },
                Err(moves) => longest = longest.max(moves),
            }
        }
        let cause = match (longest, lengths) {
            _ if saw_repeat => "these settings have no more distinct puzzles; use a larger --size, --random-ends or a lower --count".into(),
            (Some(moves), Some(lengths)) if moves < *lengths.start() => {
                let flag = if self.settings.balance { "--max-moves" } else { "--min-moves" };
                format!("none took more than {moves} moves; lower {flag}, or use a larger size or another kind")
            }
            (Some(_), Some(lengths)) => format!(
                "none took from {} to {} moves; give --random-ends, or change the size or the bounds",
                lengths.start(),
                lengths.end()
            ),
            _ => "none could be solved; lower --density".into(),
        };
        Err(GaveUp { index, tries, cause })
    }

    /// Makes one try. If it fails, the error is the longest solution that the board offered.
    fn try_one(
        &self,
        number: u64,
        lengths: Option<&RangeInclusive<u32>>,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
    ) -> Result<Puzzle, Option<u32>> {
        let Settings { family, ref sizes, seed, random_ends, .. } = self.settings;
        let mut random = stream(seed, 1, number);
        let side = |sides: &RangeInclusive<u32>| {
            sides.start() + below(sides.end() - sides.start() + 1, &mut random)
        };
        let [height, width] = sizes.only().unwrap_or_else(|| sizes.0.each_ref().map(side));
        let board = family.board(height, width, seed, number);
        if !random_ends {
            let puzzle = Puzzle::new(board, None, None).map_err(|_| None)?;
            return match lengths.map(|lengths| (lengths, solver.move_count(&puzzle))) {
                Some((lengths, moves)) if !moves.is_some_and(|moves| lengths.contains(&moves)) => {
                    Err(moves)
                }
                _ => Ok(puzzle),
            };
        }
        let goal = random_cell(&board, &mut random, |cell, _| board.is_free(cell).then_some(cell));
        let start = match lengths {
            Some(lengths) => start_at(lengths, &board, goal, &mut random, solver, stop)?,
            None => random_cell(&board, &mut random, |cell, random| {
                let pose = Pose::new(cell.row, cell.col, below(2, random) == 1);
                pose.cells().iter().all(|&cell| board.is_free(cell)).then_some(pose)
            }),
        };
        Puzzle::new(board, Some(start), Some(goal)).map_err(|_| None)
    }
}

/// Draws cells until one is accepted. Every family leaves room for the robot in its corner.
fn random_cell<T>(
    board: &Board,
    random: &mut ChaCha8Rng,
    accept: impl Fn(Cell, &mut ChaCha8Rng) -> Option<T>,
) -> T {
    loop {
        let cell = Cell::new(below(board.height(), random), below(board.width(), random));
        if let Some(accepted) = accept(cell, random) {
            return accepted;
        }
    }
}

/// A random pose whose distance from the goal is among `lengths`. If there is none, the error is
/// the longest distance.
fn start_at(
    lengths: &RangeInclusive<u32>,
    board: &Board,
    goal: Cell,
    random: &mut ChaCha8Rng,
    solver: &mut Solver,
    stop: &dyn Fn() -> bool,
) -> Result<Pose, Option<u32>> {
    let mut moves = vec![0; 2 * board.cell_count()];
    solver.fill_distances(board.view(), goal, &mut moves, stop).map_err(|_| None)?;
    let suits = |&moves: &i32| moves >= 0 && lengths.contains(&(moves as u32));
    let choice = below(moves.iter().filter(|moves| suits(moves)).count() as u32, random);
    let mut places = (0..).zip(&moves).filter(|(_, moves)| suits(moves));
    let longest = || moves.iter().max().and_then(|&longest| longest.try_into().ok());
    let (place, _): (u32, _) = places.nth(choice as usize).ok_or_else(longest)?;
    let row = place / board.width();
    Ok(Pose::new(row % board.height(), place % board.width(), row >= board.height()))
}

fn digest(puzzle: &Puzzle) -> u128 {
    let (board, hasher) = (puzzle.board(), BuildHasherDefault::<DefaultHasher>::default());
    let half = |salt: u8| {
        hasher.hash_one((salt, board.width(), board.bitmap(), puzzle.start(), puzzle.goal()))
    };
    u128::from(half(0)) << 64 | u128::from(half(1))
}
