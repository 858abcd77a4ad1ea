//! Where boards lie in a flat array of cells.

use std::ops::Range;

/// Consecutive boards that have one layout.
pub struct Slab {
    pub rows: Range<usize>,
    pub layout: Layout,
}

pub enum Layout {
    /// Boards of one height and width, back to back from the cell `first` on.
    Rectangles { first: usize, size: [usize; 2] },
    /// One null board.
    Missing,
    /// One board that is empty or has rows of several lengths, with the cells of each row.
    Uneven(Vec<Range<usize>>),
}

/// Reads Arrow's nested lists, given each board's first row, each row's first cell, and the null
/// boards in order.
pub fn of_lists(first_rows: &[i64], first_cells: &[i64], missing: &[usize]) -> Vec<Slab> {
    let offsets =
        |row: usize| &first_cells[first_rows[row] as usize..=first_rows[row + 1] as usize];
    let size = |row: usize| {
        let offsets = offsets(row);
        let width = offsets.get(1)? - offsets[0];
        let misfits =
            offsets.iter().zip(&offsets[1..]).fold(0, |all, (from, to)| all | (to - from) ^ width);
        (misfits == 0 && width > 0).then_some([offsets.len() - 1, width as usize])
    };
    let (count, mut row, mut slabs) = (first_rows.len() - 1, 0, Vec::new());
    while row < count {
        let mut end = row + 1;
        let layout = match size(row) {
            Some(alike) => {
                end += (end..count).take_while(|&next| size(next) == Some(alike)).count();
                Layout::Rectangles { first: offsets(row)[0] as usize, size: alike }
            }
            None if missing.binary_search(&row).is_ok() => Layout::Missing,
            None => Layout::Uneven(
                offsets(row).windows(2).map(|ends| ends[0] as usize..ends[1] as usize).collect(),
            ),
        };
        slabs.push(Slab { rows: row..end, layout });
        row = end;
    }
    slabs
}
