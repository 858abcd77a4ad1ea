//! Tables with a record a row, as pandas and spreadsheets write them: `id,board,goal`.

mod header;
mod rows;

pub(super) use header::Header;

use super::faults::{cut_off, too_long};
use super::input::{Input, RECORD_BYTES};
use super::keys::{Draft, Key};
use super::literal::board_from_text;
use super::record::{Finding, Sink};
use super::unused;
use super::value::{is_missing, is_words};
use crate::puzzle::{Invalid, quoted};
use rows::Row;
use std::io;

pub(super) fn read(input: &mut Input, mut header: Header, sink: &mut Sink) -> io::Result<()> {
    let titles = input.buffered()[..header.ahead].split(|&byte| byte == b'\n');
    for (line, title) in (input.line..).zip(titles) {
        unused::line(title).map_or(Ok(()), |warning| sink(Finding::Warning(line, warning)))?;
    }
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
        } else {
            input.advance_lines(row.length);
            let is_comment = is_commented && row.len() != header.keys.len();
            let is_record = header.board.map_or(row.len() == header.keys.len(), |column| {
                column < row.len() && !is_words(row.field(column))
            });
            if row.is_blank() || row.fields().eq(header.names.fields()) || is_comment && !is_record
            {
                continue;
            }
            if is_footer(&row, &header) || is_commented && !is_record {
                let text = quoted(row.field(0));
                let warning = format!("{text} is not a row of the table, and was skipped");
                sink(Finding::Warning(line, warning))?;
                continue;
            }
            fill(&mut draft, &header, &row);
        }
        if input.broke_off() {
            draft.fail(cut_off());
        }
        sink(Finding::Record(&mut draft.finish(input.board.as_ref())))?;
    }
}

/// A line of words under the table, or a row of totals whose label stands in the boards' column.
fn is_footer(row: &Row, header: &Header) -> bool {
    header.keys.len() > 1 && (row.len() == 1 || header.board == Some(0)) && is_words(row.field(0))
}

fn fill(draft: &mut Draft, header: &Header, row: &Row) {
    let (mut fields, columns) = (row.fields(), header.keys.len());
    for (name, &key) in header.names.fields().zip(&header.keys) {
        match (key, fields.next()) {
            (Some(key), None) if key.changes_answer() => {
                draft.record.add_note(format!("the row ends before its column {}", quoted(name)))
            }
            (_, None) => {}
            (_, Some(field)) if is_missing(field) && key != Some(Key::Id) => {}
            (Some(Key::Board | Key::Rows), Some(field)) => draft.set_board(board_from_text(field)),
            (Some(key), Some(field)) => draft.set(key, name, field),
            (None, Some(field)) => draft.ignore(name, field),
        }
    }
    if let Some(extra) = fields.find(|field| !field.is_empty()) {
        draft.fault = Some(Invalid::malformed(format!(
            "{} is past the header's {columns} columns; quote a field that holds the separator",
            quoted(extra)
        )));
    }
    if row.is_unclosed {
        let fault = format!("the quote that opens field {} is never closed", row.len());
        match header.keys[row.len().min(columns) - 1..] {
            [None] => draft.record.add_note(fault),
            _ => draft.fault = Some(Invalid::malformed(fault)),
        }
    }
}
