//! The user's own fields, which are copied from a record to its answer.

use super::encoding::text_of;
use crate::puzzle::Invalid;
use std::sync::Arc;

pub(super) const KEPT_FIELD_BYTES: usize = 16 << 20;

/// A field of a record, under one of the names in `Reader::keep`.
#[derive(Clone, Debug, Hash)]
pub struct KeptField {
    /// The position of its name in `Reader::keep`.
    pub name: usize,
    /// The text is shared, since a key beside a list of records is a default for all of them.
    pub text: Arc<str>,
    /// Whether the text is a JSON value on one line, rather than a plain string.
    pub is_json: bool,
}

impl KeptField {
    /// The position of a key or a column among the `kept` names.
    pub(super) fn position(kept: &[String], written: &[u8]) -> Option<usize> {
        kept.iter().position(|name| {
            name.as_bytes() == written || !written.is_ascii() && *name == text_of(written)
        })
    }

    pub(super) fn of_text(name: usize, text: &[u8]) -> Result<Self, Invalid> {
        (text.len() <= KEPT_FIELD_BYTES).then_some(()).ok_or_else(too_long)?;
        Ok(Self { name, text: text_of(text).into(), is_json: false })
    }

    /// A field from a value in a literal. A value that is not valid JSON becomes a string, without
    /// its own quotes.
    pub(super) fn of_literal(name: usize, written: Option<&[u8]>) -> Result<Self, Invalid> {
        let written = text_of(written.ok_or_else(too_long)?.trim_ascii());
        let is_json = serde_json::from_str::<&serde_json::value::RawValue>(&written).is_ok();
        let text = match written.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Some(inside) => inside.into(),
            // JSON has line ends only between its tokens.
            None if is_json => String::from_iter(written.split('\n').map(str::trim_ascii)).into(),
            None => written.into(),
        };
        Ok(Self { name, text, is_json })
    }
}

fn too_long() -> Invalid {
    Invalid::too_large(format!("a kept field is past the limit of {} MiB", KEPT_FIELD_BYTES >> 20))
}
