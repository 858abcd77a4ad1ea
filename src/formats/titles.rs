//! The lines of words around a grid or a table, which may give a start, a goal or a size.

use super::ends::{LONGEST, Style, may_begin_statement, statements};
use super::pending::Pending;
use std::io;

#[derive(Default)]
pub(super) struct Titles {
    /// The line before, if it had names with no values, as `goal:` or `goal_row,goal_col` has.
    names: Vec<u8>,
    names_line: u64,
}

impl Titles {
    /// Takes a line that is no row, and returns whether it gives any of those.
    pub fn read(&mut self, found: &Pending, line: u64, text: &[u8]) -> io::Result<bool> {
        let text = &text[..text.len().min(LONGEST)];
        let is_given = found.state(line, &statements(text, Style::Text), false)?;
        let is_value = !is_given && self.read_values(found, text)?;
        // The value may go on over several indented lines.
        if !is_value
            && !self.names.is_empty()
            && self.names.len() < LONGEST
            && matches!(text, [b' ' | b'-', ..])
        {
            self.names.extend_from_slice(text);
            return Ok(is_given);
        }
        self.names.clear();
        let has_value = is_given || text.last().is_some_and(u8::is_ascii_digit);
        if !has_value && text.split(|byte| b" \t,;:=".contains(byte)).any(may_begin_statement) {
            (self.names, self.names_line) = (text.trim_ascii().into(), line);
        }
        Ok(is_given || is_value)
    }

    /// Takes a row of `cells` zeros and ones. It is still a row, but may be those values too.
    #[inline]
    pub fn read_row(&mut self, found: &Pending, text: &[u8], cells: usize) -> io::Result<()> {
        if !self.names.is_empty()
            && (cells == 2 || cells == self.names.split(|byte| b"\t,;".contains(byte)).count())
        {
            self.read_values(found, text)?;
        }
        self.names.clear();
        Ok(())
    }

    fn read_values(&self, found: &Pending, text: &[u8]) -> io::Result<bool> {
        let sign: &[u8] = if self.names.contains(&b':') { b" " } else { b" = " };
        let joined = [&self.names, sign, text].concat();
        Ok(!self.names.is_empty()
            && found.state(self.names_line, &statements(&joined, Style::Text), false)?)
    }
}
