//! Notices a board that was flattened into one row, by the height and the width beside it.

use super::record::Record;
use super::value::Value;
use super::words::normalized;
use crate::puzzle::Invalid;

/// The latest height and width that an input gave, and the side of a square.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sides {
    height: Option<f64>,
    width: Option<f64>,
    side: Option<f64>,
}

impl Sides {
    /// Notes a key if it gives a height or a width, whatever its case and its separators.
    pub fn add(&mut self, written: &[u8], value: &Value) {
        let (number, items) = (value.number(), value.items());
        if number.is_none() && items.len() != 2 {
            return;
        }
        let name = normalized(written);
        let mut words =
            ["num", "n", "board", "grid"].iter().filter_map(|word| name.strip_prefix(word));
        match (words.find(|word| !word.is_empty()).unwrap_or(&name), items) {
            ("height" | "h" | "rows", []) => self.height = number,
            ("width" | "w" | "cols" | "columns" | "m", []) => self.width = number,
            ("shape" | "size" | "n", []) => self.side = number,
            ("shape" | "size", [(_, height), (_, width)]) => {
                (self.height, self.width) = (height.number(), width.number())
            }
            _ => {}
        }
    }

    /// Refuses a board of one row or one column that has all the cells of the size that was given.
    pub fn check(self, (height, width): (u32, u32)) -> Result<(), Invalid> {
        let Some((rows, cols)) = self.height.or(self.side).zip(self.width.or(self.side)) else {
            return Ok(());
        };
        let cells = f64::from(height.max(width));
        if height.min(width) == 1 && rows * cols == cells && rows != f64::from(height) {
            return Err(Invalid::malformed(format!(
                "the board is {height}x{width}, but the height and width beside it are {rows} and {cols}; \
                 write it as {rows} rows"
            )));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn apply(self, record: &mut Record) {
        if let Some(Err(fault)) = record.size().map(|size| self.check(size)) {
            record.board = Err(fault);
        }
    }
}
