//! The field numbers in `solver.proto` that the in-place codec uses, a module for each message.

/// `SolveBatchRequest`. `SolveRequest` gives its one puzzle the same number.
pub mod request {
    pub const PUZZLES: u64 = 1;
}

/// `SolveBatchResponse`. `SolveResponse` gives its one answer the same number.
pub mod response {
    pub const ANSWERS: u64 = 1;
}

pub mod puzzle {
    pub const ID: u64 = 1;
    pub const ROWS: u64 = 2;
    pub const BITMAP: u64 = 3;
    pub const START: u64 = 4;
    pub const GOAL: u64 = 5;
    pub const WITH_PATH: u64 = 6;
    pub const ATTEMPT: u64 = 7;
}

pub mod bitmap {
    pub const HEIGHT: u64 = 1;
    pub const WIDTH: u64 = 2;
    pub const WALLS: u64 = 3;
}

pub mod pose {
    pub const ROW: u64 = 1;
    pub const COL: u64 = 2;
    pub const VERTICAL: u64 = 3;
}

pub mod cell {
    pub const ROW: u64 = 1;
    pub const COL: u64 = 2;
}

pub mod attempt {
    pub const MOVES: u64 = 1;
}

pub mod answer {
    pub const INDEX: u64 = 1;
    pub const ID: u64 = 2;
    pub const OUTCOME: u64 = 3;
    pub const MOVE_COUNT: u64 = 4;
    pub const PATH: u64 = 5;
    pub const ERROR: u64 = 6;
    pub const REASON: u64 = 7;
    pub const VERDICT: u64 = 8;
}

pub mod stacks_request {
    pub const COUNT: u64 = 1;
    pub const HEIGHT: u64 = 2;
    pub const WIDTH: u64 = 3;
    pub const WALLS: u64 = 4;
    pub const STARTS: u64 = 5;
    pub const GOALS: u64 = 6;
    pub const WITH_PATH: u64 = 7;
}

pub mod stacks_response {
    pub const FIRST_INDEX: u64 = 1;
    pub const MOVE_COUNTS: u64 = 2;
    pub const PATHS: u64 = 3;
    pub const INVALID: u64 = 4;
}
