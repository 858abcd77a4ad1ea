//! The formats of answers, and the names of their fields.

/// How answers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum AnswerFormat {
    /// A line an answer, for people
    Text,
    /// A JSON object a line
    Jsonl,
    /// A header, then a row an answer
    Csv,
}

/// The keys of an answer in JSON Lines.
pub(super) const JSON_KEYS: [&str; 15] = [
    "index",
    "id",
    "outcome",
    "move_count",
    "path",
    "poses",
    "reason",
    "error",
    "verdict",
    "height",
    "width",
    "start",
    "goal",
    "source",
    "note",
];

/// The columns of an answer in CSV. After them come `poses`, with `--poses`, and then the kept
/// columns.
pub(super) const CSV_COLUMNS: [&str; 26] = [
    "index",
    "id",
    "outcome",
    "move_count",
    "path",
    "reason",
    "error",
    "height",
    "width",
    "source",
    "note",
    "legal",
    "reaches_goal",
    "shortest",
    "failed_move",
    "fault",
    "attempt_error",
    "end_row",
    "end_col",
    "end_vertical",
    "moves_left",
    "start_row",
    "start_col",
    "start_vertical",
    "goal_row",
    "goal_col",
];
