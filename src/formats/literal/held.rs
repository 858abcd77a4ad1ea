//! Holds records back while later text may still change them. The rest of a program may make them
//! invalid, and keys after a list of records are defaults for that list. What is held depends only
//! on the text, never on when it arrives.

use crate::formats::record::Record;
use std::ops::Range;

/// The records that were found in the whole text, or in one value of a record.
#[derive(Default)]
pub(super) struct HeldRecords {
    /// How many groups lie outside the value.
    pub outside: usize,
    /// The range of the input that holds the record's earlier keys. Numbers there belong to the
    /// record.
    pub earlier_keys: Range<u64>,
    /// For a list of further records, the keys that came before it.
    pub defaults: Option<Record<'static>>,
    pub records: Vec<Record<'static>>,
    pub bytes: usize,
    /// Whether records had to be passed on early. From then on, only the latest is held.
    pub has_overflowed: bool,
}

/// An invalid record that reports something which could have changed boards that were already
/// passed on.
pub(super) fn too_late(line: u64, cause: &str) -> Record<'static> {
    Record::malformed(line, format!("earlier boards were answered before this was seen: {cause}"))
}
