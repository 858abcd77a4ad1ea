//! A board whose rows are in one string.

use crate::formats::grid;
use crate::formats::input::Input;
use crate::formats::record::{Place, Record};
use crate::formats::sink::{Found, Reader, Sink};
use crate::puzzle::{BoardLimits, RowPacker};

/// Rows parted by line ends or by slashes: bare, or with separators as in any grid.
pub(super) fn rows_from_text(text: &[u8]) -> Record<'static> {
    let rows = text
        .split(|byte| b"\r\n/".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|row| !row.is_empty());
    let mut packer = RowPacker::new(BoardLimits::DEFAULT);
    let bare =
        rows.clone().try_for_each(|row| packer.push_text(row)).and_then(|()| packer.finish());
    if bare.is_ok() || !rows.clone().any(|row| row.iter().any(|byte| b" \t,;|".contains(byte))) {
        return Record::new(Place::Line(0), bare);
    }

    let (mut input, mut found) = (Input::of(&rows.collect::<Vec<_>>().join(&b'\n')), None);
    let visit = &mut |next: Found| {
        if let Found::Record(record) = next {
            let board = record.board.clone().map(|board| board.map_storage(Vec::from));
            found = Some(match found {
                None => Record { note: record.note.take(), ..Record::new(Place::Line(0), board) },
                Some(_) => {
                    Record::malformed(0, "the text holds several boards, or a line that is no row")
                }
            });
        }
        Ok(())
    };
    // Only `visit` could make it fail.
    let _ = grid::read(&mut input, &mut Sink::new(&mut Reader::default(), visit));
    found.unwrap_or_else(|| Record::new(Place::Line(0), bare))
}
