//! Tables with a record a row, as pandas and spreadsheets write them: `id,board,goal`.

mod fields;
mod header;
mod rows;

pub(super) use header::Header;

use super::end_names::Name;
use super::faults::{cut_off, too_long};
use super::input::{Input, RECORD_BYTES};
use super::kept::KeptField;
use super::keys::{Draft, Key};
use super::literal::board_from_text;
use super::numbers::Numbers;
use super::record::{Finding, Record, Sink};
use super::words::{is_missing, is_words};
use crate::puzzle::{Invalid, quoted};
use rows::Row;
use std::io;

const BACKSLASH_QUOTE: &str = r#"a quote inside a field is written \", but CSV doubles it; in Spark, set the option escape to a quote"#;

pub(super) fn read(input: &mut Input, header: Header, sink: &mut Sink) -> io::Result<()> {
    let mut titles = Numbers::default();
    let above = input.buffered()[..header.ahead].split(|&byte| byte == b'\n');
    for (line, title) in (input.line..).zip(above) {
        titles.read_title(line, title);
    }
    let defaults = Record { unread: titles.take(), ..Record::default() };
    let (sides, mut size) = (titles.sides, (0, 0));
    input.advance_lines(header.ahead + header.names.length);
    let mut row = Row::default();
    loop {
        let fits = |row: &Row| header::fits(row, &header.keys);
        if header.splitter.read(input, (0, RECORD_BYTES), &mut row, fits).is_none() {
            return Ok(());
        }
        let (line, mut draft) = (input.line, Draft::new(input.line));
        let is_commented = input.starts_with(b"# ");
        if row.is_too_long {
            input.next_line(RECORD_BYTES);
            draft.fail(too_long("record"));
        } else if row.is_blank() || row.fields().eq(header.names.fields()) {
            input.advance_lines(row.length);
            continue;
        } else if is_words_between_rows(&row, &header, is_commented) {
            // A row of totals has numbers too, so it needs a name such as `goal` to be a title.
            let is_even = row.len() == header.keys.len();
            if !is_even || Name::of(row.field(0)).is_some() {
                titles.read_title(line, &input.buffered()[..row.length]);
            }
            input.advance_lines(row.length);
            let text = quoted(row.field(0));
            let warning = format!("{text} is not a row of the table, and was skipped");
            match titles.too_late(size, input.is_replaced()) {
                Some(mut record) => sink(Finding::Record(&mut record))?,
                None if is_commented && !is_even => {}
                None => sink(Finding::Warning(line, warning))?,
            }
            continue;
        } else {
            if row.has_more_lines {
                input.advance_lines(row.length);
            } else {
                input.advance(row.length);
                input.line += 1;
            }
            fill(&mut draft, &header, &row);
        }
        if input.broke_off() {
            draft.fail(cut_off());
        }
        let mut record = draft.finish(input.board.as_ref());
        record.inherit(&defaults);
        sides.apply(&mut record);
        size = record.size().unwrap_or(size);
        sink(Finding::Record(&mut record))?;
    }
}

/// A comment, a line of words under the table, or a row of totals whose label stands in the boards'
/// column.
fn is_words_between_rows(row: &Row, header: &Header, is_commented: bool) -> bool {
    let has_board = |column| column < row.len() && !is_words(row.field(column));
    let is_record = || header.board.map_or(row.len() == header.keys.len(), has_board);
    let may_be_footer = header.keys.len() > 1 && (row.len() == 1 || header.board == Some(0));
    may_be_footer && is_words(row.field(0)) || is_commented && !is_record()
}

fn fill(draft: &mut Draft, header: &Header, row: &Row) {
    let (mut fields, columns) = (row.fields(), header.keys.len());
    for (column, name) in header.names.fields().enumerate() {
        let (key, end, field) = (header.keys[column], header.ends[column], fields.next());
        if let Some(position) = header.kept[column] {
            // Spaces around a name show that the table is padded by hand.
            let is_padded = header.names.untrimmed(column) != name;
            let text = if is_padded { row.field(column) } else { row.untrimmed(column) };
            if !text.is_empty() {
                draft.keep(name, KeptField::of_text(position, text));
            }
            if !key.is_some_and(Key::is_read_when_kept) {
                continue;
            }
        }
        match (key, field) {
            (_, None) => {
                let cause = format!("the row ends before its column {}", quoted(name));
                let fault = Invalid::malformed(cause + "; leave it empty between separators");
                match end {
                    Some(name) => draft.ends.fail(name.end, fault),
                    None => key.map_or((), |_| draft.fail(fault)),
                }
            }
            (_, Some(field)) if is_missing(field) && key != Some(Key::Id) => {}
            (Some(Key::Board | Key::Rows), Some(field)) => draft.set_board(board_from_text(field)),
            (Some(key), Some(field)) => draft.set(key, name, field),
            (None, Some(field)) => draft.set_unknown(name, field),
        }
    }
    if let Some(extra) = fields.find(|field| !field.is_empty()) {
        let cause = format!("{} is past the header's {columns} columns", quoted(extra));
        draft.fault = Some(Invalid::malformed(cause + "; quote a field that holds the separator"));
    }
    if row.is_unclosed {
        let fault = format!("the quote that opens field {} is never closed", row.len());
        match header.keys[row.len().min(columns) - 1..] {
            [None] => draft.record.add_notes([fault]),
            _ => draft.fault = Some(Invalid::malformed(fault)),
        }
    }
    // A `\"` is harmless only inside a field that is not used.
    let is_spoiled = |(column, field): (usize, &[u8])| {
        let is_read = header.keys[column].is_some() || header.ends[column].is_some();
        field.contains(&b'\\') && (is_read || header.kept[column].is_some())
    };
    if row.has_backslash_quote && (row.len() != columns || row.fields().enumerate().any(is_spoiled))
    {
        draft.fault = Some(Invalid::malformed(BACKSLASH_QUOTE));
    }
}
