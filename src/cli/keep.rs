//! `solve --keep`: the names of the user's own fields, and how their values are written.

use super::answer_format::{AnswerFormat, CSV_COLUMNS, JSON_KEYS};
use super::csv_row::CsvRow;
use super::json::Json;
use crate::draw::printable;
use crate::formats::KeptField;
use anyhow::{Result, ensure};

/// The names given to `--keep`, without duplicates.
pub(super) struct KeptNames {
    pub names: Vec<String>,
}

impl KeptNames {
    /// # Errors
    /// When a name is empty, or an answer has a field of its own by that name.
    pub fn new(given: &[String], format: AnswerFormat) -> Result<Self> {
        let mut names = Vec::<String>::new();
        for name in given.iter().map(|name| name.trim()) {
            // Keeping a column such as `goal_row` would stop it from being read as the goal.
            let is_end = name.starts_with("start_") || name.starts_with("goal_");
            let is_column = CSV_COLUMNS.contains(&name) && (is_end || format == AnswerFormat::Csv);
            ensure!(!name.is_empty(), "--keep has an empty name");
            ensure!(
                !is_column && !JSON_KEYS.contains(&name),
                "cannot keep {name:?}, since answers have a field of their own by that name; leave it \
                 out, or rename it in the input"
            );
            names.extend((!names.iter().any(|known| known == name)).then(|| name.into()));
        }
        Ok(Self { names })
    }

    /// Each name in order, with its field if the record has one.
    fn with<'a>(
        &'a self,
        fields: &'a [KeptField],
    ) -> impl Iterator<Item = (&'a str, Option<&'a KeptField>)> {
        let field = |index| fields.iter().find(|field| field.name == index);
        self.names.iter().enumerate().map(move |(index, name)| (&**name, field(index)))
    }

    /// Writes the kept fields as JSON keys, each after a comma.
    pub fn write_json(&self, fields: &[KeptField], json: &mut Json) {
        for (name, field) in self.with(fields) {
            let Some(KeptField { text, is_json, .. }) = field else { continue };
            json.raw(",").text(name).raw(":");
            if *is_json {
                json.value(text)
            } else {
                json.text(text)
            };
        }
    }

    /// A string is written without its JSON quotes, and a null as nothing.
    pub fn write_csv(&self, fields: &[KeptField], row: &mut CsvRow) {
        for (_, field) in self.with(fields) {
            match field.map(|field| (&*field.text, field.is_json)) {
                None | Some(("null", true)) => row.word(None),
                Some((text, true)) if text.starts_with('"') => {
                    row.text(serde_json::from_str::<String>(text).as_deref().unwrap_or(text))
                }
                Some((text, _)) => row.text(text),
            };
        }
    }

    pub fn write_text(&self, fields: &[KeptField], out: &mut Vec<u8>) {
        for (name, field) in self.with(fields) {
            let Some(field) = field else { continue };
            out.extend(printable(&format!("; {name}: {}", field.text)).bytes());
        }
    }
}
