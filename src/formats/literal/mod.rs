//! Boards between brackets: JSON, JSON Lines, and literals from source code or NumPy. One tolerant
//! parser serves them all, so that a batch of any length streams and a bad record costs only itself.
//!
//! ```text
//! input  = (board | batch | record | row row+ | anything else)*
//! batch  = OPEN (board | batch | record)+ CLOSE
//! record = "{" (KEY ":" value ",")* "}"           keys mean what formats/keys.rs says
//! board  = OPEN row+ CLOSE | "[" (cell+ (";" | LINE END))+ "]"
//! row    = OPEN cell+ CLOSE | STRING OF CELLS | NAME "(" row ")"
//! cell   = 0 | 1 | true | false | NAME "(" cell ")"   a number may have a fraction or a type's suffix
//! OPEN   = "[" | "{" | "("                        with any name or type before it
//! ```
//!
//! Commas are optional, and comments are dropped. "Anything else" is skipped in source code, and is
//! a bad record in JSON. A group that has a row is a board, if a bad one: what else it holds is named.

mod expression;
mod group;
mod lexer;
mod outside;
mod parser;
mod plain;
mod record;

pub(super) use lexer::Dialect;

use super::ends::{Style, statements};
use super::grid;
use super::input::Input;
use super::pending::{Pending, only_record};
use super::record::{Place, Record};
use super::value::opens;
use crate::puzzle::all_cells;
use lexer::Token;
use parser::Parser;
use plain::PlainLine;
use std::io;

const UNQUOTED_ROWS: &str = "the board's rows are not in quotes, as DuckDB writes a list of text; \
                             write the column with to_json, or part the rows with /";

pub(super) fn read(input: &mut Input, dialect: Dialect, found: &Pending) -> io::Result<()> {
    let (mut parser, mut walls) = (Parser::new(input, dialect, found), Vec::new());
    // After a Markdown fence has closed, the lines are prose.
    let mut fences = 0;
    loop {
        let input = &mut *parser.lexer.input;
        while parser.lexer.by_line
            && input.keep.is_empty()
            && let Some(PlainLine { id, board, length }) = plain::read(input.buffered(), &mut walls)
        {
            let record = Record::lending(Place::Line(input.line), Ok(board));
            found.push(&mut Record { id: id.into(), ..record })?;
            input.advance(length - 1);
            input.next_byte();
        }
        let is_fence =
            parser.lexer.by_line && (input.starts_with(b"```") || input.starts_with(b"~~~"));
        fences += u64::from(is_fence);
        let is_prose = fences > 0 && fences % 2 == 0 && !matches!(input.peek(0), Some(b'{' | b'['));
        if is_prose {
            let line = input.line;
            found.state(line, &statements(&parser.lexer.line_ahead(), Style::Text), false)?;
        } else if !is_fence {
            parser.document()?;
        }
        if !parser.lexer.next_line() {
            return Ok(());
        }
    }
}

/// Reads the one board in a table's cell or in a Python string: a literal, or rows of text.
pub fn board_from_text(text: &[u8]) -> Record<'static> {
    if !text.iter().any(opens) {
        return grid::board_from_text(text);
    }
    let read = |found: &Pending| match Parser::new(&mut Input::of(text), Dialect::Json, found)
        .board_value()?
    {
        (Token::End, Some(mut board)) => found.push(&mut board),
        _ => Ok(()),
    };
    match only_record(read) {
        Some(record) if record.board.is_ok() => record,
        _ if has_unquoted_rows(text) => Record::malformed(0, UNQUOTED_ROWS),
        record => record.unwrap_or_else(|| Record::malformed(0, "the text is not one board")),
    }
}

/// Whether it is a list like `[0000, 0010]`. As numbers, such rows would lose their first cells.
fn has_unquoted_rows(text: &[u8]) -> bool {
    let [b'[', rows @ .., b']'] = text.trim_ascii() else { return false };
    let mut rows =
        rows.split(|byte| b", \n".contains(byte)).filter(|row| !row.is_empty()).peekable();
    let is_row =
        |row: &[u8]| row.len() > 1 && all_cells(row) && !matches!(row, [b'0' | b'1', b'.', ..]);
    rows.peek().is_some() && rows.all(is_row)
}
