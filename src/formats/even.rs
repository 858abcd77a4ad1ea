//! A fast path for boards as programs write them. A board is *even* if all its cells and rows are
//! evenly spaced. Its cells then lie at fixed strides, and are packed in place. Anything else is
//! left to the parser.

use crate::cpu::{self, dispatch};
use crate::puzzle::{Alphabet, Board, BoardLimits, CellLayout, is_cell};
use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// Reads a list of two or more rows like `[0, 1, 0]`, `[0. 1. 0.]` or `"010"`, with two or more cells each.
pub(super) struct EvenList<'a> {
    text: &'a [u8],
    may_span_lines: bool,
    /// How many bytes of the text it has consumed.
    pub length: usize,
    /// Whether the text ended before it was known to be even or not.
    pub needs_more: bool,
}

impl<'a> EvenList<'a> {
    /// `text` is what follows the list's opening bracket.
    #[inline(always)]
    pub fn new(text: &'a [u8], may_span_lines: bool) -> Self {
        Self { text, may_span_lines, length: 0, needs_more: false }
    }

    /// Consumes the list up to its closing bracket. Returns the layout of its cells, and the text
    /// from the first cell on.
    #[inline(always)]
    pub fn measure(&mut self, opener: u8) -> Option<(CellLayout, &'a [u8])> {
        self.skip_spaces();
        let row_opener = self.take(|byte| [opener, b'"', b'\''].contains(&byte))?;
        let is_list = row_opener == opener;
        is_list.then(|| self.skip_spaces());
        let first = self.length;
        let (cell_step, width) = if is_list {
            self.take(is_digit).filter(|_| self.skip_after_digit())?;
            let cell_step = self.length - first;
            (cell_step, self.skip_alike(first, cell_step, 0)?)
        } else {
            while self.take(is_cell).is_some() {}
            (1, self.length - first)
        };
        let first_row_end = self.length;
        (width > 1 && !self.close_row(opener, row_opener)?).then_some(())?;
        self.take(|byte| byte == row_opener)?;
        is_list.then(|| self.skip_spaces());

        let row_step = self.length - first;
        let height = self.skip_alike(first, row_step, first_row_end - 1 - first)?;
        let fits = BoardLimits::HIGHEST.allows(height as u64, width as u64);
        (self.close_row(opener, row_opener)? && fits).then_some(())?;
        let layout = CellLayout { alphabet: Alphabet::CHECKED, height, width, row_step, cell_step };
        Some((layout, &self.text[first..]))
    }

    /// Consumes the list, and packs it.
    pub fn read(&mut self, opener: u8) -> Option<Board> {
        self.measure(opener).and_then(|(layout, cells)| layout.pack_owned(cells))
    }

    /// Counts the cells, or the rows, that repeat the one at `first`, and moves just past the last cell.
    /// That is `last_cell` bytes into its item.
    #[inline(always)]
    fn skip_alike(&mut self, first: usize, step: usize, last_cell: usize) -> Option<usize> {
        let length = repeating(&self.text[first..], step);
        self.needs_more |= first + length == self.text.len();
        let count = (length - last_cell).div_ceil(step);
        self.length = first + (count - 1) * step + last_cell + 1;
        (!self.needs_more).then_some(count)
    }

    /// Takes what follows a row's last cell. Returns whether the whole list ends there.
    #[inline(always)]
    fn close_row(&mut self, opener: u8, row_opener: u8) -> Option<bool> {
        let (is_list, closer) = (row_opener == opener, opener + 2);
        is_list.then(|| self.skip_after_digit());
        self.take(|byte| byte == if is_list { closer } else { row_opener })?;
        let has_gap = self.skip_gap();
        let ends = self.take(|byte| byte == closer).is_some();
        (has_gap || ends).then_some(ends)
    }

    /// Skips `.` or `.0`, and then a gap. Returns whether there was a gap.
    #[inline(always)]
    fn skip_after_digit(&mut self) -> bool {
        self.take(|byte| byte == b'.').and_then(|_| self.take(|byte| byte == b'0'));
        self.skip_gap()
    }

    /// Skips a comma, spaces or both. Returns whether there were any.
    #[inline(always)]
    fn skip_gap(&mut self) -> bool {
        let before = self.length;
        self.take(|byte| byte == b',');
        self.skip_spaces();
        self.length > before
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        let line_end = if self.may_span_lines { b'\n' } else { b' ' };
        while self.take(|byte| byte == b' ' || byte == b'\t' || byte == line_end).is_some() {}
    }

    #[inline(always)]
    fn take(&mut self, is_wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let Some(&byte) = self.text.get(self.length) else {
            self.needs_more = true;
            return None;
        };
        is_wanted(byte).then(|| (self.length += 1, byte).1)
    }
}

pub(super) fn is_digit(byte: u8) -> bool {
    byte | 1 == b'1'
}

/// The length of the prefix of `text` in which each byte equals the one `step` before it, except
/// that any cell may replace another. The cells are `.` and `#` if the text begins with one of
/// those. Otherwise they are 0 and 1, but not after a decimal point.
pub(super) fn repeating(text: &[u8], step: usize) -> usize {
    let [free, wall, point] = if matches!(text, [b'.' | b'#', ..]) { *b".#\0" } else { *b"01." };
    dispatch!(cpu::best(), simd => {
        let mut at = step;
        while at < text.len() {
            // The last vector overlaps the one before, if there is one.
            at = at.min(text.len().saturating_sub(64).max(step));
            let (bytes, earlier) = (load(simd, text, at), load(simd, text, at - step));
            let is_cell = (bytes.simd_eq(free) | bytes.simd_eq(wall)) & !load(simd, text, at - 1).simd_eq(point);
            let alike = bytes.simd_eq(earlier) | is_cell & (bytes ^ earlier).simd_eq(free ^ wall);
            match alike.to_bitmask() {
                u64::MAX => at += 64,
                alike => return text.len().min(at + alike.trailing_ones() as usize),
            }
        }
        text.len()
    })
}

/// Loads a vector. Bytes past the end of the text are zero.
#[inline(always)]
fn load<S: Simd>(simd: S, text: &[u8], at: usize) -> u8x64<S> {
    if let Some(bytes) = text.get(at..at + 64) {
        return u8x64::from_slice(simd, bytes);
    }
    let mut padded = [0; 64];
    padded[..text.len() - at].copy_from_slice(&text[at..]);
    u8x64::from_slice(simd, &padded)
}
