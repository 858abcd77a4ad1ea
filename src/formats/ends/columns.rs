//! Decides whether a column of a table in memory holds starts or goals. Unlike in a file, the whole
//! column can be judged at once.

use super::given::Given;
use crate::formats::end_names::{Name, Part};
use crate::formats::value::Value;

/// A larger number is a date, as in 20240131, or a timestamp.
const LARGEST_INDEX: i64 = 9_999_999;

/// Whether this value shows that its column holds starts or goals, or parts of them. A date under
/// `start` does not. Returns `None` for a fraction under `start` or `goal`, which shows that the
/// column holds measurements.
pub fn may_give_end(written: &[u8], value: &Value) -> Option<bool> {
    // Under a name that is read, these all count: any list, a cell's index, and a spreadsheet name
    // such as `D1`.
    let is_lettered = matches!(value.word(), [_, b'0'..=b'9'] | [_, b'0'..=b'9', b'0'..=b'9']);
    let is_no_word = |(_, item): &(_, Value)| item.word().is_empty() || item.number().is_some();
    let is_list = !value.items().is_empty() && value.items().iter().all(is_no_word);
    let is_meant = match Name::of(written).filter(|name| name.is_read).map(|name| name.part) {
        None => false,
        Some(Part::Whole) if value.number().is_some() => value.whole()? <= LARGEST_INDEX,
        Some(Part::Whole) => is_lettered || is_list,
        Some(_) => value.number().is_some() || value.is_vertical().is_some(),
    };
    Some(is_meant || Given::default().add_other(written, value))
}
