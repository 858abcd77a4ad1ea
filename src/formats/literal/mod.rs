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
//! Commas are optional, and comments are dropped. "Anything else" is a bad record in JSON. In source
//! code it is skipped, unless `program` finds that it could change an answer. A group that has a row
//! is a board, if a bad one: what else it holds is named.

mod group;
mod held;
mod json_line;
mod lexer;
mod parser;
mod program;
mod record;
mod release;

pub(super) use lexer::Dialect;

use super::even::EvenList;
use super::grid;
use super::input::Input;
use super::numbers::Numbers;
use super::record::{Finding, Place, Record, Sink};
use lexer::Token;
use parser::Parser;
use std::io;

const NOT_ONE_BOARD: &str = "the text is not one board alone: a list of rows, each a list of cells or \
                             text in quotes. DuckDB leaves the quotes out, unless to_json is used";

pub(super) fn read(input: &mut Input, dialect: Dialect, sink: &mut Sink) -> io::Result<()> {
    let (mut parser, mut walls) = (Parser::new(input, dialect, sink), Vec::new());
    // After a Markdown fence has closed, the lines are prose.
    let mut fences = 0;
    loop {
        let input = &mut *parser.lexer.input;
        while dialect == Dialect::JsonLines
            && let Some(length) = json_line::read(input, &mut walls, parser.sink)?
        {
            input.advance(length);
            input.line += 1;
        }
        let is_fence = dialect == Dialect::JsonLines
            && (input.starts_with(b"```") || input.starts_with(b"~~~"));
        fences += u64::from(is_fence);
        let is_prose = fences > 0 && fences % 2 == 0 && !matches!(input.peek(0), Some(b'{' | b'['));
        if is_prose {
            let (mut prose, text) =
                (Numbers::default(), Vec::from_iter(input.ahead_on_line().take(1024)));
            prose.read_title(input.line, &text);
            if let Some(mut record) = prose.too_late((0, 0), input.is_replaced()) {
                (parser.sink)(Finding::Record(&mut record))?;
            }
        } else if !is_fence {
            parser.document()?;
        }
        if !parser.lexer.next_line() {
            return Ok(());
        }
    }
}

/// Reads the one board in a table's field or in a Python string: a literal, or rows of text.
pub fn board_from_text(text: &[u8]) -> Record<'static> {
    if memchr::memchr3(b'[', b'{', b'(', text).is_none() {
        return grid::board_from_text(text);
    }
    if let [opener @ (b'[' | b'{'), rows @ ..] = text {
        let mut list = EvenList::new(rows, true);
        if let Some(board) = list.read(*opener).filter(|_| list.length == rows.len()) {
            return Record::new(Place::Line(1), Ok(board));
        }
    }
    let (mut input, mut no_sink) = (Input::of(text), |_: Finding| Ok(()));
    let mut parser = Parser::new(&mut input, Dialect::Json, &mut no_sink);
    // Without quotes, rows such as `0010` would lose their first cells, and `#` would be a comment.
    let signs = text.iter().filter(|byte| b"[{(\"';\n".contains(byte)).take(2).count();
    match (parser.board_value(), parser.program.refusal) {
        (Ok((Token::End, Some(record))), None) if signs == 2 => record,
        _ => Record::malformed(0, NOT_ONE_BOARD),
    }
}
