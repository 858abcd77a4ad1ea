//! Sorts a batch into lists that can share a vector, and runs each list at its width of lane.

use super::group::MOST_ROWS;
use super::limits::{History, Leftover};
use super::schedule::{List, Memory, run};
use crate::cpu::dispatch;
use crate::search::answers::Answers;
use crate::search::choice::Tuning;
use crate::search::context::{Stop, Stopped};
use crate::search::query::Query;
use fearless_simd::{Level, Simd};

/// Lanes are 8, 16, 32, 64 or 128 columns wide.
const WIDTHS: usize = 5;

/// The memory of the lanes, kept between batches.
#[derive(Default)]
pub(crate) struct Lanes {
    /// For each width: the queries without a path, and those with one.
    lists: [[Members; 2]; WIDTHS],
    memories: [Memory; WIDTHS],
    history: [History; WIDTHS],
}

#[derive(Default)]
struct Members {
    indices: Vec<usize>,
    /// Whether the puzzles differ in size, start or goal.
    is_mixed: bool,
}

/// Written with a single branch. With a branch for each field, its speed varied with the code's
/// alignment.
#[inline(always)]
fn differ_only_in_walls(a: &Query, b: &Query) -> bool {
    let outline = |Query { puzzle, with_path, .. }: &Query| {
        let (board, start, goal) = (puzzle.board(), puzzle.start(), puzzle.goal());
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        [
            pair(board.height(), board.width()),
            pair(start.row, start.col),
            pair(goal.row, goal.col),
            pair(start.vertical.into(), (*with_path).into()),
        ]
    };
    outline(a).into_iter().zip(outline(b)).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
}

impl Lanes {
    /// Solves the queries from `first` on that lanes suit, and returns the others.
    pub fn solve(
        &mut self,
        cpu: Level,
        tuning: Tuning,
        queries: &[Query],
        first: usize,
        stop: Stop,
        answers: &mut Answers,
    ) -> Result<Vec<Leftover>, Stopped> {
        let mut leftovers = Vec::new();
        let mut used = self.sort(queries, first, tuning, &mut leftovers);
        while used != 0 {
            let (width, with_path) =
                (used.trailing_zeros() as usize / 2, used.trailing_zeros() % 2 == 1);
            used &= used - 1;
            let Members { indices, is_mixed } = &mut self.lists[width][usize::from(with_path)];
            let height = |&index: &usize| queries[index].puzzle.board().height();
            if *is_mixed && !indices.iter().rev().is_sorted_by_key(height) {
                indices.sort_by_cached_key(|index| std::cmp::Reverse(height(index)));
            }
            let mut list = List {
                queries,
                waiting: indices,
                is_mixed: *is_mixed,
                with_path,
                cpu,
                tuning,
                stop,
                history: &mut self.history[width],
                answers,
                leftovers: &mut leftovers,
            };
            run_at_width(width, &mut list, &mut self.memories[width])?;
        }
        Ok(leftovers)
    }

    /// Fills the lists, and returns those that it used as a bit set.
    fn sort(
        &mut self,
        queries: &[Query],
        mut first: usize,
        tuning: Tuning,
        leftovers: &mut Vec<Leftover>,
    ) -> u32 {
        let mut used = 0;
        // Neighbours usually differ only in their walls, and are then sorted together.
        while let Some(query @ Query { puzzle, with_path, .. }) = queries.get(first) {
            let is_alike = |next: &&Query| differ_only_in_walls(next, query);
            let alike = first..first + 1 + queries[first + 1..].iter().take_while(is_alike).count();
            first = alike.end;

            let width = puzzle.board().row_bytes().next_power_of_two().trailing_zeros() as usize;
            let fits = width < WIDTHS && puzzle.board().height() as usize <= MOST_ROWS;
            if !(fits && tuning.lanes) {
                leftovers.extend(alike.map(|index| Leftover { index, plan: None }));
                continue;
            }
            let list = &mut self.lists[width][usize::from(*with_path)];
            let bit = 1 << (2 * width + usize::from(*with_path));
            if used & bit == 0 {
                list.indices.clear();
                list.is_mixed = false;
            } else if !list.is_mixed {
                list.is_mixed = !differ_only_in_walls(&queries[list.indices[0]], query);
            }
            used |= bit;
            list.indices.extend(alike);
        }
        used
    }
}

fn run_at_width(width: usize, list: &mut List, memory: &mut Memory) -> Result<(), Stopped> {
    macro_rules! run_with {
        ($native:ident, $longest:ident, $words:literal) => {{
            #[inline(always)]
            fn on<S: Simd>(simd: S, list: &mut List, memory: &mut Memory) -> Result<(), Stopped> {
                // Each row depends on the one above it, which leaves the processor idle. With AVX2,
                // a second vector of boards fills that time. The widest lanes already have two
                // words.
                if const { size_of::<S::u8s>() == 32 && $words == 1 } {
                    run::<S, fearless_simd::$longest<S>, $words>(simd, list, memory)
                } else {
                    run::<S, S::$native, $words>(simd, list, memory)
                }
            }
            // This lets tests cover the widest lanes on 64-byte vectors without AVX-512. AVX2
            // covers the others.
            #[cfg(all(test, target_arch = "x86_64"))]
            if const { $words == 2 }
                && let (true, Some(simd)) = (list.tuning.longest_vectors, list.cpu.as_sse2())
            {
                return run::<_, fearless_simd::$longest<_>, $words>(simd, list, memory);
            }
            dispatch!(list.cpu, simd => on(simd, list, memory))
        }};
    }
    match width {
        0 => run_with!(u8s, u8x64, 1),
        1 => run_with!(u16s, u16x32, 1),
        2 => run_with!(u32s, u32x16, 1),
        3 => run_with!(u64s, u64x8, 1),
        _ => run_with!(u64s, u64x8, 2),
    }
}
