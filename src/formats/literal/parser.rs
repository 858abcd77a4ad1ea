//! Reads groups of brackets, and passes on each board as its last bracket closes.

use super::group::{CUT_SHORT, Group, ROOT, Row, Shape};
use super::held::HeldRecords;
use super::lexer::{Dialect, Lexer, Token, is_word_byte};
use super::program::Program;
use crate::formats::faults::too_long;
use crate::formats::input::{Input, RECORD_BYTES};
use crate::formats::record::{Place, Record, Sink};
use crate::formats::words::cell_value;
use crate::puzzle::{Board, Invalid};
use std::io;
use std::ops::Range;

const DEEPEST: usize = 64;
/// How many bad items may be held before they are reported.
const MOST_GAPS: usize = 10_000;
const POSE: &str = "this was read as a 2x2 board, but may be the two cells of a pose";
const ROWS_BESIDE_BOARDS: &str =
    "rows stand beside whole boards here; a bracket is missing, or is one too many";

pub(super) struct Parser<'a, 'b, 'c> {
    pub lexer: Lexer<'a, 'b>,
    pub sink: &'a mut Sink<'c>,
    /// The groups that are open, the root first.
    pub open: Vec<Group>,
    /// The text's records, and then those of each value that is being read.
    pub held: Vec<HeldRecords>,
    pub program: Program,
    /// Set when a limit is passed. The enclosing groups are then skipped, up to the end of the
    /// record.
    pub refused: Option<Invalid>,
    pub last_was_invalid: bool,
    pub record_start: u64,
    cells: Vec<u8>,
}

impl<'a, 'b, 'c> Parser<'a, 'b, 'c> {
    pub fn new(input: &'a mut Input<'b>, dialect: Dialect, sink: &'a mut Sink<'c>) -> Self {
        let (lexer, open, held) =
            (Lexer::new(input, dialect), vec![Group::default()], vec![HeldRecords::default()]);
        let (program, refused, last_was_invalid, record_start, cells) = Default::default();
        Self { lexer, sink, open, held, program, refused, last_was_invalid, record_start, cells }
    }

    /// Reads the whole input, or in JSON Lines one line of it.
    pub fn document(&mut self) -> io::Result<()> {
        let (mut is_blank, dialect) = (true, self.lexer.dialect);
        self.program = Program::default();
        loop {
            self.record_start = self.lexer.input.consumed;
            let (token, line) = (self.lexer.next(), self.lexer.line);
            // Rows with no brackets around them are a board while nothing else comes between.
            if !matches!(token, Token::Open(_) | Token::Comma) || self.lexer.line_ends > 1 {
                self.end_loose_rows()?;
            }
            match token {
                Token::End => break,
                Token::Open(bracket) => {
                    if self.open[0].row_count == 0 {
                        self.open[0] = Group::new(ROOT, line, self.lexer.input.consumed);
                    }
                    self.child(bracket)?;
                }
                Token::Close(_) if self.lexer.is_json() => {
                    self.program.fail(line, "a bracket is closed that was never opened")
                }
                Token::Ellipsis if self.lexer.is_json() => self.program.fail(line, CUT_SHORT),
                token => self.open[0].has_commas |= token == Token::Comma,
            }
            is_blank = false;
            // A JSON value that ends its line is answered without waiting for more.
            let is_value = matches!(token, Token::Open(_) | Token::Close(_)) && self.is_holding();
            let ends_line = |input: &mut Input| input.ahead_on_line().all(|byte| byte == b' ');
            let may_settle = dialect == Dialect::Json && self.open[0].row_count == 0;
            if may_settle && is_value && ends_line(self.lexer.input) {
                self.settle()?;
            }
        }
        if dialect == Dialect::JsonLines && !is_blank && !self.is_holding() {
            self.program.fail(self.lexer.line, "the line is neither a board nor a record");
        }
        self.settle()
    }

    fn end_loose_rows(&mut self) -> io::Result<()> {
        if self.open[0].row_count == 0 {
            return Ok(());
        }
        let mut rows = std::mem::take(&mut self.open[0]);
        let (line, position, dialect) = (rows.line, rows.position, self.lexer.dialect);
        rows.has_boards = false;
        match rows.close(false) {
            // As in `start, goal = [0, 0], [1, 1]`, or the same after a board on its line.
            Shape::Tuples(_) if !self.lexer.is_json() || self.is_holding() => {}
            Shape::Board(board) | Shape::Tuples(board) if dialect != Dialect::JsonLines => {
                let text = position..self.lexer.input.consumed;
                self.emit_board(text, Record::new(Place::Line(line), board))?
            }
            _ if self.lexer.is_json() => {
                self.program.fail(line, "a list of cells is not a board: a board is a list of rows")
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
        let is_array = matches!(self.open[..], [_, Group { bracket: b'[', .. }]);
        self.lexer.is_json() && is_array && self.held.len() == 1
    }

    /// Reads a group whose bracket has just opened, and adds it to the group around it.
    pub fn child(&mut self, bracket: u8) -> io::Result<()> {
        let Lexer { line, before, operator, dialect, .. } = self.lexer;
        let position = self.lexer.input.consumed;
        let may_be_row = bracket == b'{' || bracket == b'[' && !is_word_byte(before);
        if may_be_row && self.lexer.plain_row(bracket, &mut self.cells) {
            self.count_as_packed(self.lexer.input.consumed - position, self.cells.len());
            let parent = self.open.last_mut().expect("the root stays open");
            parent.add_cells(line, bracket, &self.cells);
            return Ok(());
        }
        let is_in_expression = self.open.len() > 1 || self.lexer.assignment_line == line;
        let is_in_code = dialect == Dialect::Source && !self.top().is_named_board;
        // The two cells of a pose look like a 2×2 board, unless a name or a call says otherwise.
        let is_argument = bracket == b'(' && !self.lexer.numbers.is_assigned;
        let is_for_poses = is_in_code && (is_argument || self.lexer.numbers.named().is_some());
        let (shape, is_item) = (self.group(bracket)?, self.in_json_batch());
        let (record_of, text) = (|board| Record::new(Place::Line(line), board), position..u64::MAX);
        if let Some(invalid) = self.refused.take_if(|_| is_item || self.open.len() == 1) {
            self.emit_board(text.clone(), record_of(Err(invalid)))?;
        }
        match shape {
            _ if self.refused.is_some() => {}
            // This is not taken as a board. Its numbers remain, and will make the text invalid as a
            // possible start.
            Shape::Board(Ok(board)) if is_for_poses && may_be_pose(&board) => {
                self.top().has_stray = true
            }
            Shape::Tuples(Ok(_)) if is_in_code => self.top().has_stray = true,
            Shape::Tuples(fault) if is_in_code => self.emit(record_of(fault))?,
            Shape::Board(board) | Shape::Tuples(board) => {
                let is_bare = !self.lexer.is_json() && self.held.len() == 1;
                let note = (is_bare && board.as_ref().is_ok_and(may_be_pose)).then(|| POSE.into());
                self.emit_board(text, Record { note, ..record_of(board) })?;
                self.program.check_operand(&mut self.lexer, operator, is_in_expression);
            }
            Shape::Batch if self.lexer.latest == Token::Close(b'(') => {
                self.program.calls += 1;
                self.program.check_operand(&mut self.lexer, operator, is_in_expression);
            }
            Shape::Batch => self.lexer.numbers.is_joining = false,
            Shape::Row(row) => self.add_row(row, bracket, before),
            Shape::Cell(wall) => self.top().add_scalar(&[b'0' + u8::from(wall)], false, false),
            Shape::Other if is_item && self.open[1].row_count == 0 => self.top().gaps.push(line),
            Shape::Other => self.top().has_stray = true,
        }
        // Nothing that follows an item of a JSON array can change it. An array of rows is itself one board.
        let is_whole = dialect == Dialect::AnyLists
            || dialect == Dialect::Json && is_item && self.open[1].row_count == 0;
        if is_whole && self.is_holding() { self.settle() } else { Ok(()) }
    }

    fn add_row(&mut self, row: Row, bracket: u8, before: u8) {
        let (is_short, input) = (row.cells.len() < 2, &mut *self.lexer.input);
        let goes_on = input.peek(0).is_some_and(|next| next == b'[' || is_word_byte(next));
        // `int[5][5]`, `[5]int`, `[]int` and `board[0]` are not rows.
        if bracket == b'[' && (is_word_byte(before) || is_short && (before == b']' || goes_on)) {
            // And the bounds in `int board[9][9] = {` are not a possible start or goal.
            let is_passed = |byte: &u8| is_word_byte(*byte) || b" =\n".contains(byte);
            if (0..16).map_while(|at| input.peek(at)).find(|byte| !is_passed(byte)) == Some(b'{') {
                self.lexer.numbers.forget_last();
            }
            return;
        }
        let is_loose = self.open.len() == 1 && !self.lexer.is_json();
        if bracket == b'(' && (is_loose || row.cells.is_empty()) || is_loose && is_short {
            return;
        }
        if row.cells.is_empty() && self.in_json_batch() && self.open[1].row_count == 0 {
            self.top().gaps.push(row.line);
        } else {
            self.top().add_row(row);
        }
    }

    fn group(&mut self, bracket: u8) -> io::Result<Shape> {
        if self.open.len() > DEEPEST {
            self.lexer.skip_group();
            let fault = format!("brackets are nested past the limit of {DEEPEST} deep");
            self.refused = Some(Invalid::too_large(fault));
            return Ok(Shape::Batch);
        }
        let position = self.lexer.input.consumed;
        if let Some(board) = (bracket != b'(').then(|| self.lexer.even_board(bracket)).flatten() {
            self.count_as_packed(self.lexer.input.consumed - position, board.cell_count());
            return Ok(Shape::Board(Ok(board)));
        }
        if bracket == b'{' && self.lexer.opens_record() {
            self.top().has_records = true;
            return self.record();
        }
        let mut group = Group::new(bracket, self.lexer.line, position);
        group.scalars.is_call = is_word_byte(self.lexer.before);
        group.is_assigned = self.lexer.numbers.is_assigned;
        let parent = self.top();
        group.stands_alone =
            parent.bracket == ROOT || parent.has_operators && parent.bracket == b'{';
        group.is_named_board = parent.bracket == ROOT && parent.is_named_board;
        self.open.push(group);
        let ending = self.items()?;
        if self.top().has_boards || ending.is_some() && self.in_json_batch() {
            self.report_unfinished()?;
        }
        let (group, is_json) = (self.open.pop().expect("it was pushed"), self.lexer.is_json());
        self.top().has_boards |= group.has_boards;
        if self.refused.is_some() {
            return Ok(Shape::Batch);
        }
        let Some(cause) = ending else { return Ok(group.close(is_json)) };
        let is_board = is_json && group.row_count > 0 || group.looks_like_board();
        // In source code, only a list that the input's end cut off may have lost a board.
        let is_cut_off = self.lexer.latest == Token::End && group.is_only_data();
        let is_list = group.has_boards || bracket != b'(' && self.top().row_count == 0;
        let may_have_lost = if is_json { self.open.len() == 1 } else { is_cut_off && is_list };
        // A cut inside a batch is reported once.
        let is_bad = match group.has_boards {
            true => may_have_lost && !self.last_was_invalid,
            false => may_have_lost || is_board,
        };
        Ok(if is_bad { Shape::Board(Err(Invalid::malformed(cause))) } else { group.close(is_json) })
    }

    /// Reads the open group's items. Returns what is wrong with how it ends, if anything.
    fn items(&mut self) -> io::Result<Option<String>> {
        let (bracket, opened) = (self.top().bracket, self.top().line);
        let ending = |end| Ok(Some(format!("the {} on line {opened} is {end}", bracket as char)));
        // A name is a label if a list follows it, and otherwise an item.
        let mut name: Option<Vec<u8>> = None;
        loop {
            if self.must_skip() {
                self.lexer.skip_group();
                return Ok(None);
            }
            if self.top().gaps.len() > MOST_GAPS {
                self.report_unfinished()?;
            }
            let (token, line) = (self.lexer.next(), self.lexer.line);
            let (is_batch, after_line_end) = (self.in_json_batch(), self.lexer.line_ends > 0);
            let (group, text) = (self.open.last_mut().expect("a group is open"), &self.lexer.text);
            let ends_name =
                matches!(token, Token::Comma | Token::Semicolon | Token::Close(_) | Token::Number);
            match name.take().filter(|_| ends_name) {
                Some(name) if name == b"null" && is_batch && group.row_count == 0 => {
                    group.gaps.push(line)
                }
                Some(name) => group.add_scalar(&name, true, false),
                None => {}
            }
            match token {
                Token::Open(bracket) => self.child(bracket)?,
                Token::Close(closed) if closed == bracket => return Ok(None),
                Token::Close(_) => return ending(format!("closed wrongly on line {line}")),
                Token::End => return ending("never closed".into()),
                Token::Comma => group.has_commas = true,
                Token::Semicolon => group.end_row(),
                Token::Ellipsis => group.scalars.is_cut = true,
                Token::Number | Token::Text if is_batch && group.has_records => {
                    group.gaps.push(line)
                }
                Token::Word if cell_value(text).is_none() => name = Some(text.clone()),
                Token::Number | Token::Word => group.add_scalar(text, false, after_line_end),
                Token::Text => {
                    let (length, rows) = (text.len(), group.row_count);
                    group.add_text(line, text);
                    if group.row_count > rows {
                        self.count_as_packed(length as u64, length);
                    }
                }
                Token::Colon | Token::Operator => group.has_operators = true,
            }
        }
    }

    /// The limit on a record's length is there to bound memory, so a row counts only for the bytes
    /// that it was packed into.
    fn count_as_packed(&mut self, text_bytes: u64, cells: usize) {
        self.record_start += text_bytes.saturating_sub(cells.div_ceil(8) as u64);
    }

    /// Whether the record is past a limit.
    pub fn must_skip(&mut self) -> bool {
        if self.lexer.input.consumed - self.record_start > RECORD_BYTES as u64 {
            self.refused.get_or_insert_with(|| too_long("record"));
        }
        self.refused.is_some()
    }

    /// Passes on a board. The numbers before it are judged now, since they may be its size. Those
    /// within its own `text` are ignored.
    pub fn emit_board(&mut self, text: Range<u64>, record: Record<'static>) -> io::Result<()> {
        self.report_unfinished()?;
        self.lexer.numbers.forget(text);
        self.held.iter().for_each(|held| self.lexer.numbers.forget(held.earlier_keys.clone()));
        self.program.check_numbers(&mut self.lexer, record.size());
        self.program.calls = 0;
        self.emit(record)
    }

    pub fn emit(&mut self, record: Record<'static>) -> io::Result<()> {
        self.report_unfinished()?;
        self.top().has_boards = true;
        self.pass_on(record)
    }

    /// Call this when a board is found inside other lists, which therefore are not boards. Their
    /// rows and empty items came first in the input, so they are reported first.
    fn report_unfinished(&mut self) -> io::Result<()> {
        let outside = self.held.last().map_or(0, |held| held.outside);
        if outside == 0 {
            self.end_loose_rows()?;
        }
        for depth in outside.max(1)..self.open.len() {
            let group = &mut self.open[depth];
            if group.row_count == 0 && group.gaps.is_empty() {
                continue;
            }
            let Group { bracket, line, position, has_operators, has_records, .. } = *group;
            let emptied = Group::new(bracket, line, self.lexer.input.consumed);
            let rows = std::mem::replace(group, emptied);
            (group.has_operators, group.has_records, group.has_boards) =
                (has_operators, has_records, true);
            for &line in &rows.gaps {
                let cause = "this item is empty, or is neither a board nor a record";
                self.pass_on(Record::malformed(line, cause))?;
            }
            if bracket != b'(' && rows.looks_like_board() {
                // These rows are just one bad record, unless they could be the start and the goal
                // of a board that is held.
                let is_wide = rows.width > 2 && (rows.row_count > 1 || self.lexer.is_json());
                if is_wide || self.lexer.dialect == Dialect::Json {
                    self.lexer.numbers.forget(position..);
                }
                self.pass_on(Record::malformed(line, ROWS_BESIDE_BOARDS))?;
            }
        }
        Ok(())
    }
}

fn may_be_pose(board: &Board) -> bool {
    matches!(board.bitmap(), [one, other] if board.width() == 2 && (one ^ other).count_ones() == 1)
}
