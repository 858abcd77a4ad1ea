//! Why a puzzle was refused.

/// The kind of mistake in a puzzle, for programs to branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The board cannot be read: ragged, empty or non-binary rows, or a bad bitmap.
    Malformed,
    /// The board or the id is past a limit.
    TooLarge,
    /// The start or the goal is off the board.
    OffBoard,
    /// The start is on a wall.
    StartBlocked,
}

impl Reason {
    /// The name used in JSON and CSV output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::TooLarge => "too_large",
            Self::OffBoard => "off_board",
            Self::StartBlocked => "start_blocked",
        }
    }
}

/// A refused puzzle: the kind of mistake, and its cause and place in words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Invalid {
    /// The kind of mistake.
    pub reason: Reason,
    /// What is wrong, and where. Rows and columns count from 0.
    pub message: String,
}

impl Invalid {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { reason, message }
    }

    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::new(Reason::Malformed, message)
    }

    pub(crate) fn ragged(row: usize, cells: usize, first: usize) -> Self {
        Self::malformed(format!(
            "the rows are ragged: row {row} has {cells} cells, but row 0 has {first}"
        ))
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(Reason::TooLarge, message)
    }
}

/// The start of some input, quoted for a message.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(32)]);
    format!("{text:?}{}", if bytes.len() > 32 { "…" } else { "" })
}
