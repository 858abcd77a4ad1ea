//! Writes JSON a piece at a time, since a serializer would take longer than a small board's search.

use crate::draw::joined;
use crate::puzzle::{Board, Cell, Move, Pose, Stack};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// JSON being written.
pub(super) struct Json<'a>(pub &'a mut Vec<u8>);

impl Json<'_> {
    #[inline(always)]
    pub fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        // Most numbers are one or two digits, which can be written without a call.
        match number.into() {
            digit @ ..10 => self.0.push(b'0' + digit as u8),
            two @ 10..100 => {
                self.0.extend_from_slice(&[b'0' + two as u8 / 10, b'0' + two as u8 % 10])
            }
            more => _ = self.raw(itoa::Buffer::new().format(more)),
        }
        self
    }

    pub fn pose(&mut self, pose: Pose) -> &mut Self {
        self.pose_quoted_with("\"", pose)
    }

    /// Writes a pose with this `quote` around its keys. Inside a CSV field, that is a doubled
    /// quote.
    #[inline(always)]
    pub fn pose_quoted_with(&mut self, quote: &str, pose: Pose) -> &mut Self {
        self.raw("{").raw(quote).raw("row").raw(quote).raw(":").number(pose.row);
        self.raw(",").raw(quote).raw("col").raw(quote).raw(":").number(pose.col);
        self.raw(",").raw(quote).raw("vertical").raw(quote);
        self.raw(if pose.vertical { ":true}" } else { ":false}" })
    }

    /// The keys `start` and `goal`, after a comma.
    pub fn ends(&mut self, start: Pose, goal: Cell) -> &mut Self {
        self.raw(",\"start\":").pose(start);
        self.raw(",\"goal\":{\"row\":").number(goal.row).raw(",\"col\":").number(goal.col).raw("}")
    }

    /// The key `path`, after a comma.
    pub fn path(&mut self, path: &[Move]) -> &mut Self {
        let quote = if path.is_empty() { "" } else { "\"" };
        self.raw(",\"path\":[").raw(quote).raw(&joined(path, "\",\"")).raw(quote).raw("]")
    }

    /// The key `with_path`, after a comma, if it is set.
    pub fn path_flag(&mut self, with_path: bool) -> &mut Self {
        self.raw(if with_path { ",\"with_path\":true" } else { "" })
    }

    /// The key `bitmap`, as the wire contract has it.
    pub fn bitmap(&mut self, board: &Board<impl AsRef<[u8]>>) -> &mut Self {
        self.raw("\"bitmap\":{")
            .size_and_walls(board.height(), board.width(), board.bitmap())
            .raw("}")
    }

    /// A `SolveStacksRequest`.
    pub fn stack(&mut self, stack: &Stack) -> &mut Self {
        self.raw("{\"count\":").number(stack.count).raw(",");
        self.size_and_walls(stack.height, stack.width, &stack.walls);
        for (key, ends) in [(",\"starts\":", &stack.starts), (",\"goals\":", &stack.goals)] {
            if !ends.is_empty() {
                self.raw(key).text(&STANDARD.encode(ends));
            }
        }
        self.path_flag(stack.with_path).raw("}")
    }

    fn size_and_walls(&mut self, height: u32, width: u32, walls: &[u8]) -> &mut Self {
        self.raw("\"height\":").number(height).raw(",\"width\":").number(width);
        self.raw(",\"walls\":").text(&STANDARD.encode(walls))
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')) {
            return self.raw("\"").raw(text).raw("\"");
        }
        self.value(&serde_json::Value::from(text).to_string())
    }

    /// Writes a value that is already JSON.
    pub fn value(&mut self, json: &str) -> &mut Self {
        if json.bytes().fold(true, |is_plain, byte| is_plain & (byte < 0x7F)) {
            return self.raw(json);
        }
        for c in json.chars() {
            match c {
                // JSON allows these unescaped, but terminals and line splitters act on them.
                '\u{7F}'..='\u{9F}' | '\u{2028}'..='\u{202E}' => {
                    self.raw(&format!("\\u{:04x}", c as u32))
                }
                _ => self.raw(c.encode_utf8(&mut [0; 4])),
            };
        }
        self
    }
}
