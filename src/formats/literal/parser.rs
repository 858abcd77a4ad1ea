//! Reads groups of brackets, and passes on each board as its last bracket closes.

use super::expression;
use super::group::{self, Group, ROOT, Row, Shape};
use super::lexer::{Dialect, Lexer, Token, is_word_byte};
use crate::formats::faults::too_long;
use crate::formats::input::{Input, RECORD_BYTES};
use crate::formats::pending::Pending;
use crate::formats::record::{Place, Record};
use crate::formats::value::cell_value;
use crate::puzzle::{Board, Invalid, quoted};
use std::io;

const DEEPEST: usize = 64;
/// How many boards one value of a record may hold, and how many bad items may wait to be reported.
pub(super) const MOST_IN_A_VALUE: usize = 10_000;

pub(super) struct Parser<'a, 'b, 'c, 'd> {
    pub lexer: Lexer<'a, 'b>,
    pub found: &'a Pending<'c, 'd>,
    /// The groups that are open, the root first.
    pub open: Vec<Group>,
    /// For each record whose value is being read: how many groups lie outside, and what was found.
    pub captured: Vec<(usize, Vec<Record<'static>>)>,
    /// The settings that came before each open list of records.
    pub inherited: Vec<Record<'static>>,
    /// A line's latest record, kept back until the rest of the line has proved sound.
    held: Option<Record<'static>>,
    /// A limit that was passed. The groups around are skipped, up to the record.
    pub refused: Option<Invalid>,
    pub last_was_invalid: bool,
    record_start: u64,
    cells: Vec<u8>,
}

impl<'a, 'b, 'c, 'd> Parser<'a, 'b, 'c, 'd> {
    pub fn new(input: &'a mut Input<'b>, dialect: Dialect, found: &'a Pending<'c, 'd>) -> Self {
        Self {
            lexer: Lexer::new(input, dialect),
            found,
            open: vec![Group::new(ROOT, 0)],
            captured: Vec::new(),
            inherited: Vec::new(),
            held: None,
            refused: None,
            last_was_invalid: false,
            record_start: 0,
            cells: Vec::new(),
        }
    }

    /// Reads the whole input, or in JSON Lines one line of it.
    pub fn document(&mut self) -> io::Result<()> {
        let mut first = None;
        let mut syntax_error = None;
        self.open = vec![Group::new(ROOT, 0)];
        loop {
            self.record_start = self.lexer.input.consumed;
            let token = self.next_token()?;
            let line = self.lexer.line;
            if first.is_none() && !matches!(token, Token::End | Token::Statement) {
                first = Some((line, quoted(&self.lexer.text)));
            }
            // Rows with no brackets around them are a board while nothing else comes between.
            if !matches!(token, Token::Open(_) | Token::Comma) || self.lexer.line_ends > 1 {
                self.end_loose_rows(&mut syntax_error)?;
            }
            match token {
                Token::End => break,
                Token::Open(bracket) => {
                    if self.open[0].row_count == 0 {
                        self.open[0] = Group::new(ROOT, line);
                    }
                    self.child(bracket)?;
                }
                Token::Close(_) if self.lexer.is_json => {
                    syntax_error = Some((line, "a bracket is closed that was never opened"))
                }
                Token::Ellipsis if self.lexer.is_json => {
                    self.emit_board(line, Err(group::cut_short()))?
                }
                _ => {}
            }
            if !self.lexer.by_line
                && let Some((line, cause)) = syntax_error.take()
            {
                self.emit_board(line, Err(Invalid::malformed(cause)))?;
            }
        }

        if !self.lexer.by_line {
            return syntax_error.map_or(Ok(()), |(line, cause)| {
                self.emit_board(line, Err(Invalid::malformed(cause)))
            });
        }
        let mut record = match (self.held.take(), syntax_error, first) {
            (Some(record), _, _) if record.board.is_err() => record,
            (_, Some((line, cause)), _) => Record::malformed(line, cause),
            (Some(record), None, _) => record,
            (None, None, Some((line, start))) => Record::malformed(
                line,
                format!("the line, which starts with {start}, is neither a board nor a record"),
            ),
            (None, None, None) => return Ok(()),
        };
        self.found.push(&mut record)
    }

    fn end_loose_rows(&mut self, syntax_error: &mut Option<(u64, &'static str)>) -> io::Result<()> {
        if self.open[0].row_count == 0 {
            return Ok(());
        }
        let mut rows = std::mem::replace(&mut self.open[0], Group::new(ROOT, 0));
        let line = rows.line;
        rows.has_boards = false;
        match rows.close(false, false) {
            Shape::Board(line, board) if !self.lexer.by_line => {
                return self.emit_board(line, board);
            }
            _ if self.lexer.is_json => {
                *syntax_error =
                    Some((line, "a list of cells is not a board: a board is a list of rows"))
            }
            _ => {}
        }
        Ok(())
    }

    pub fn top(&mut self) -> &mut Group {
        self.open.last_mut().expect("the root stays open")
    }

    /// Whether the open group is the array at the top of a JSON document.
    fn in_json_batch(&self) -> bool {
        self.lexer.is_json
            && self.open.len() == 2
            && self.open[1].bracket == b'['
            && self.captured.is_empty()
    }

    /// Reads a group whose bracket has just opened, and adds it to the group around it.
    pub fn child(&mut self, bracket: u8) -> io::Result<()> {
        let (line, before, sign) = (self.lexer.line, self.lexer.before, self.lexer.sign_before);
        let (after_name, call) = (is_word_byte(before), expression::of_call(&self.lexer.call));
        if !self.lexer.is_json && self.captured.is_empty() && self.skips_pose(bracket)? {
            return Ok(());
        }
        let row_start = self.lexer.input.consumed;
        if bracket != b'('
            && !(after_name && bracket == b'[')
            && self.lexer.plain_row(bracket, &mut self.cells)
        {
            self.count_as_packed(self.lexer.input.consumed - row_start, self.cells.len());
            let parent = self.open.last_mut().expect("the root stays open");
            parent.add_cells(line, bracket, &self.cells);
            return Ok(());
        }
        let first = self.count();
        match self.group(bracket)? {
            Shape::Row(row) => self.add_row(row, bracket, before)?,
            Shape::Board(line, board) => self.emit_operand(line, board, sign)?,
            Shape::Cell(wall) => {
                self.top().add_scalar(if wall { b"1" } else { b"0" }, false, false)
            }
            Shape::Other if self.in_json_batch() && self.open[1].row_count == 0 => {
                self.top().gaps.push(line)
            }
            Shape::Other => self.top().add_stray(line, || "something that is no row".into()),
            Shape::Refused(invalid) if self.open.len() == 1 || self.in_json_batch() => {
                self.emit_board(line, Err(invalid))?
            }
            Shape::Refused(invalid) => self.refused = Some(invalid),
            Shape::Batch if self.count() > first && self.lexer.has_closed(bracket) => {
                self.finish_operands(first, bracket, call)?
            }
            Shape::Batch | Shape::Declaration => {}
        }
        Ok(())
    }

    /// How many records have been found, in the innermost value that is captured or else in all.
    pub fn count(&self) -> u64 {
        match self.captured.last() {
            Some((_, found)) => found.len() as u64,
            None => self.found.count() + u64::from(self.held.is_some()),
        }
    }

    /// Changes the records from number `first` on. Returns whether none had been released.
    pub fn amend(&mut self, first: u64, mut change: impl FnMut(&mut Record<'static>)) -> bool {
        if let Some((_, found)) = self.captured.last_mut() {
            found.iter_mut().skip(first as usize).for_each(change);
            return true;
        }
        self.held.iter_mut().filter(|_| self.found.count() >= first).for_each(&mut change);
        self.found.amend(first, change)
    }

    fn add_row(&mut self, row: Row, bracket: u8, before: u8) -> io::Result<()> {
        let is_short = row.cells.len() < 2;
        let is_declaration = match bracket {
            // `int[5][5]`, `[5]int`, `[]int` and `board[0]`.
            b'[' if is_word_byte(before) => true,
            b'[' if is_short => {
                before == b']'
                    || self
                        .lexer
                        .input
                        .peek(0)
                        .is_some_and(|next| next == b'[' || is_word_byte(next))
            }
            b'(' => row.cells.is_empty(),
            _ => false,
        };
        let stands_alone = self.stands_alone();
        if is_declaration {
            Ok(())
        } else if row.doubled && stands_alone {
            let mut board = Group::new(b'[', row.line);
            board.add_row(row);
            match board.close(true, true) {
                Shape::Board(line, board) => self.emit_operand(line, board, None),
                _ => Ok(()),
            }
        } else if row.cells.is_empty() && self.in_json_batch() && self.open[1].row_count == 0 {
            self.top().gaps.push(row.line);
            Ok(())
        } else {
            if self.open.len() > 1 || self.lexer.is_json || !(is_short || bracket == b'(') {
                self.top().add_row(row);
            }
            Ok(())
        }
    }

    /// Whether a list that opens here is a value of its own, not an item of the group around it.
    fn stands_alone(&self) -> bool {
        self.open.last().is_some_and(|parent| {
            parent.bracket == ROOT || parent.has_operators && parent.bracket == b'{'
        })
    }

    fn group(&mut self, bracket: u8) -> io::Result<Shape> {
        if self.open.len() > DEEPEST {
            self.lexer.skip_group();
            return Ok(Shape::Refused(Invalid::too_large(format!(
                "brackets are nested past the limit of {DEEPEST} deep"
            ))));
        }
        if bracket == b'{' && self.lexer.opens_record() {
            self.top().has_records = true;
            return self.record();
        }
        let stands_alone = self.stands_alone();
        self.open.push(Group::new(bracket, self.lexer.line));
        let ending = self.items()?;
        if ending.is_some() && self.in_json_batch() {
            self.report_unfinished()?;
        }
        let mut group = self.open.pop().expect("it was pushed above");
        if let Some(invalid) = self.refused.take() {
            return Ok(Shape::Refused(invalid));
        }
        self.top().has_boards |= group.has_boards;
        if let Some(cause) = ending {
            let is_json = self.lexer.is_json;
            let is_board =
                !group.has_boards && (is_json && group.row_count > 0 || group.looks_like_board());
            // In source code, only a list that the input's end cut off may have lost a board.
            let may_have_lost = self.open.len() == 1 && is_json
                || !is_json
                    && self.lexer.input.peek(0).is_none()
                    && group.could_hold_boards()
                    && (bracket != b'(' || group.has_boards)
                    && (group.has_boards || self.top().row_count == 0 && group.is_blank());
            // A cut inside a batch is reported once.
            if is_board || may_have_lost && !(group.has_boards && self.last_was_invalid) {
                return Ok(Shape::Board(group.line, Err(Invalid::malformed(cause))));
            }
        }
        if !group.has_boards
            && let Some(&line) = group.gaps.first()
        {
            group.fail(line, Invalid::malformed("a row is empty, or is not a list of cells"));
            if group.row_count == 0 {
                return Ok(Shape::Board(
                    group.line,
                    Err(Invalid::malformed("the board has no cells")),
                ));
            }
        }
        Ok(group.close(self.lexer.is_json, stands_alone))
    }

    /// Reads the open group's items. Returns what is wrong with how it ends, if anything.
    fn items(&mut self) -> io::Result<Option<String>> {
        let (bracket, opened) = (self.top().bracket, self.top().line);
        // A name is a label if a list follows it, and otherwise an item.
        let mut name: Option<Vec<u8>> = None;
        loop {
            if self.is_past_limit() || self.refused.is_some() {
                self.refused.get_or_insert_with(|| too_long("record"));
                self.lexer.skip_group();
                return Ok(None);
            }
            if self.top().gaps.len() > MOST_IN_A_VALUE {
                self.report_unfinished()?;
            }
            let token = self.next_token()?;
            let (line, after_line_end) = (self.lexer.line, self.lexer.line_ends > 0);
            let is_batch = self.in_json_batch();
            let (group, text) = (self.open.last_mut().expect("a group is open"), &self.lexer.text);
            match (name.take(), token) {
                (Some(name), Token::Comma | Token::Close(_))
                    if name == b"null" && is_batch && group.row_count == 0 =>
                {
                    group.gaps.push(line)
                }
                (Some(name), Token::Comma | Token::Semicolon | Token::Close(_) | Token::Number) => {
                    group.add_scalar(&name, true, false)
                }
                _ => {}
            }
            match token {
                Token::Open(bracket) => self.child(bracket)?,
                Token::Close(closed) if closed == bracket => {
                    if group.has_boards {
                        self.report_unfinished()?;
                    }
                    return Ok(None);
                }
                Token::Close(_) => {
                    return Ok(Some(format!(
                        "the {} on line {opened} is closed by {} on line {line}",
                        bracket as char,
                        quoted(text)
                    )));
                }
                Token::End => {
                    return Ok(Some(format!(
                        "the {} on line {opened} is never closed",
                        bracket as char
                    )));
                }
                Token::Comma => group.has_commas = true,
                Token::Semicolon => group.add_semicolon(),
                Token::Ellipsis => group.add_ellipsis(),
                Token::Number | Token::Text if is_batch && group.has_records => {
                    group.gaps.push(line)
                }
                Token::Number => group.add_scalar(text, false, after_line_end),
                Token::Word if cell_value(text).is_some() => {
                    group.add_scalar(text, true, after_line_end)
                }
                Token::Word => name = Some(text[..text.len().min(64)].to_vec()),
                Token::Text => {
                    let (length, text_rows) = (text.len(), group.text_rows);
                    group.add_text(line, text);
                    if group.text_rows > text_rows {
                        self.count_as_packed(length as u64, length);
                    }
                }
                Token::Colon | Token::Operator | Token::Statement => group.has_operators = true,
            }
        }
    }

    /// The limit on a record is for its memory, so a row counts for the bits that it was packed into.
    fn count_as_packed(&mut self, text_bytes: u64, cells: usize) {
        self.record_start += text_bytes.saturating_sub(cells.div_ceil(8) as u64);
    }

    pub fn is_past_limit(&self) -> bool {
        self.lexer.input.consumed - self.record_start > RECORD_BYTES as u64
    }

    fn emit_board(&mut self, line: u64, board: Result<Board, Invalid>) -> io::Result<()> {
        self.emit(self.record_of(line, board))
    }

    pub fn record_of(&self, line: u64, board: Result<Board, Invalid>) -> Record<'static> {
        let mut record = Record::new(Place::Line(line), board);
        if let (Ok(board), false, true) =
            (&record.board, self.lexer.is_json, self.captured.is_empty())
            && let (2, &[first, second]) = (board.width(), board.bitmap())
            && (first ^ second).count_ones() == 1
        {
            record.add_note(
                "this was read as a 2x2 board, but may be the two cells of a pose".into(),
            );
        }
        record
    }

    pub fn emit(&mut self, record: Record<'static>) -> io::Result<()> {
        self.report_unfinished()?;
        self.top().has_boards = true;
        self.pass_on(record)
    }

    /// A board has turned up, so the lists around it are not boards. Their rows and gaps came
    /// first, and are reported first.
    fn report_unfinished(&mut self) -> io::Result<()> {
        let outside = self.captured.last().map_or(0, |(outside, _)| *outside);
        for depth in outside..self.open.len() {
            let group = &mut self.open[depth];
            if group.row_count == 0 && group.gaps.is_empty() {
                continue;
            }
            let (line, gaps) = (group.line, std::mem::take(&mut group.gaps));
            let had_rows = group.bracket != b'(' && group.looks_like_board();
            let rows = std::mem::replace(group, Group::new(group.bracket, line));
            (group.has_operators, group.has_records) = (rows.has_operators, rows.has_records);
            group.has_boards = true;
            for line in gaps {
                self.pass_on(Record::malformed(
                    line,
                    "this item is empty, or is neither a board nor a record",
                ))?;
            }
            let board = match (rows.bracket, had_rows) {
                (_, false) => continue,
                (ROOT, _) => match rows.close(false, false) {
                    Shape::Board(_, board) => board,
                    _ => continue,
                },
                _ => Err(Invalid::malformed(
                    "rows stand beside whole boards here; a bracket is missing, or is one too many",
                )),
            };
            self.pass_on(Record::new(Place::Line(line), board))?;
        }
        Ok(())
    }

    pub fn pass_on(&mut self, mut record: Record<'static>) -> io::Result<()> {
        self.inherited.iter().rev().for_each(|settings| record.inherit(settings));
        self.last_was_invalid = record.board.is_err();
        if let Some((_, found)) = self.captured.last_mut() {
            found.push(record);
            if found.len() > MOST_IN_A_VALUE {
                self.refused = Some(Invalid::too_large("a record's value holds too many boards"));
            }
            return Ok(());
        }
        self.record_start = self.lexer.input.consumed;
        let ready = if self.lexer.by_line { self.held.replace(record) } else { Some(record) };
        // Nothing that follows a JSON document's array can change its items.
        let is_whole = self.open.len() == 1 || self.in_json_batch();
        ready.map_or(Ok(()), |mut record| {
            if is_whole { self.found.push(&mut record) } else { self.found.hold(record) }
        })
    }
}
