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

mod group;
mod lexer;
mod parser;
mod plain;
mod record;

pub(super) use lexer::Dialect;

use super::grid;
use super::input::Input;
use super::record::{Finding, Place, Record, Sink};
use super::value::opens;
use lexer::Token;
use parser::Parser;
use plain::PlainLine;
use std::io;

pub(super) fn read(input: &mut Input, dialect: Dialect, sink: &mut Sink) -> io::Result<()> {
    let (mut parser, mut walls) = (Parser::new(input, dialect, sink), Vec::new());
    // After a Markdown fence has closed, the lines are prose.
    let mut fences = 0;
    loop {
        let input = &mut *parser.lexer.input;
        while parser.lexer.by_line
            && let Some(PlainLine { id, board, length }) = plain::read(input.buffered(), &mut walls)
        {
            let record = Record::lending(Place::Line(input.line), Ok(board));
            (parser.sink)(Finding::Record(&mut Record { id: id.into(), ..record }))?;
            input.advance(length - 1);
            input.next_byte();
        }
        let is_fence =
            parser.lexer.by_line && (input.starts_with(b"```") || input.starts_with(b"~~~"));
        fences += u64::from(is_fence);
        let is_prose = fences > 0 && fences % 2 == 0 && !matches!(input.peek(0), Some(b'{' | b'['));
        if !is_fence && !is_prose {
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
    match Parser::new(&mut Input::of(text), Dialect::Json, &mut |_| Ok(())).board_value() {
        Ok((Token::End, Some(board))) => board,
        _ => Record::malformed(0, "the text is not one board"),
    }
}
