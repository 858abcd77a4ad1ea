//! Writes generated boards. Each board's bytes depend only on it and its number, so workers can
//! write them in any order and the pieces be joined.

use crate::puzzle::Board;
use base64::Engine;

/// The layout of generated output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Jsonl,
    Npy,
    Ghz,
    Grpcurl,
}

#[derive(Clone, Copy)]
pub(crate) struct Export {
    pub layout: Layout,
    pub count: u64,
    /// Puzzles in each request.
    pub per_request: u64,
    pub with_path: bool,
}

impl Export {
    pub fn opening(&self, height: u32, width: u32) -> Vec<u8> {
        match self.layout {
            Layout::Jsonl | Layout::Grpcurl => Vec::new(),
            Layout::Ghz => b"[".into(),
            Layout::Npy => {
                let fields = format!(
                    "{{'descr': '|u1', 'fortran_order': False, 'shape': ({}, {height}, {width}), }}",
                    self.count
                );
                // Version 1.0, with the header padded to 128 bytes in all.
                [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
            }
        }
    }

    pub fn closing(&self) -> &'static [u8] {
        if self.layout == Layout::Ghz { b"]\n" } else { b"" }
    }

    pub fn write(&self, out: &mut Vec<u8>, index: u64, board: &Board) {
        let path = if self.with_path { r#","with_path":true"# } else { "" };
        match self.layout {
            Layout::Npy => {
                (0..board.height()).for_each(|row| out.extend(board.row_walls(row).map(u8::from)))
            }
            Layout::Jsonl => {
                out.extend(format!(r#"{{"id":"{index}","rows":["#).bytes());
                for row in 0..board.height() {
                    out.extend(if row == 0 { &b"\""[..] } else { b"\",\"" });
                    out.extend(board.row_walls(row).map(|wall| b'0' + u8::from(wall)));
                }
                out.extend(format!("\"]{path}}}\n").bytes());
            }
            Layout::Ghz | Layout::Grpcurl => {
                let is_last = index + 1 == self.count;
                let before =
                    if index.is_multiple_of(self.per_request) { r#"{"puzzles":["# } else { "," };
                let after =
                    match (is_last || (index + 1).is_multiple_of(self.per_request), self.layout) {
                        (false, _) => "",
                        (true, Layout::Ghz) if !is_last => "]},\n",
                        (true, _) => "]}\n",
                    };
                let (height, width) = (board.height(), board.width());
                let walls = base64::engine::general_purpose::STANDARD.encode(board.bitmap());
                let bitmap =
                    format!(r#""bitmap":{{"height":{height},"width":{width},"walls":"{walls}"}}"#);
                out.extend(format!(r#"{before}{{"id":"{index}",{bitmap}{path}}}{after}"#).bytes());
            }
        }
    }
}
