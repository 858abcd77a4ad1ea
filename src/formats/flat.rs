//! Notices a board that was flattened into one row, by the height and the width beside it.

use super::ends::Written;
use super::record::Record;
use crate::puzzle::Invalid;

/// What a name says of a board's size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The number of rows.
    Height,
    /// The number of columns.
    Width,
    /// Both in a list, or the side of a square.
    Both,
}

impl Side {
    /// Whatever its case and its separators.
    pub fn named(written: &[u8]) -> Option<Self> {
        let (mut letters, mut length) = ([0; 16], 0);
        for byte in written.iter().filter(|byte| !b"_- .".contains(byte)) {
            *letters.get_mut(length)? = byte.to_ascii_lowercase();
            length += 1;
        }
        let word = match &letters[..length] {
            [b'n', b'u', b'm', word @ ..] | [b'n', word @ ..] if !word.is_empty() => word,
            word => word.strip_prefix(b"board").or(word.strip_prefix(b"grid")).unwrap_or(word),
        };
        match word {
            b"height" | b"h" | b"rows" => Some(Self::Height),
            b"width" | b"w" | b"cols" | b"columns" | b"m" => Some(Self::Width),
            b"shape" | b"size" | b"n" => Some(Self::Both),
            _ => None,
        }
    }
}

/// The latest height and width that an input gave.
#[derive(Clone, Copy, Default)]
pub struct Sides {
    height: Option<f64>,
    width: Option<f64>,
    side: Option<f64>,
}

impl Sides {
    /// Takes any key, and returns whether it gives a size.
    pub fn add(&mut self, name: &[u8], value: &[u8]) -> bool {
        let side = (value.len() <= 64).then(|| Side::named(name)).flatten();
        side.is_some_and(|side| self.add_written(side, &Written::of_field(value)))
    }

    pub(super) fn add_written(&mut self, side: Side, value: &Written) -> bool {
        match (side, value.number(), value.pair()) {
            (Side::Height, Some(number), _) => self.height = Some(number),
            (Side::Width, Some(number), _) => self.width = Some(number),
            (Side::Both, Some(number), _) => self.side = Some(number),
            (Side::Both, _, Some(pair)) => [self.height, self.width] = pair.map(Some),
            _ => return false,
        }
        true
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
