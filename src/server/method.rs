//! The calls that the worker answers, and what is known of one as it begins.

use super::grpc::CallOptions;
use super::stages::Shares;
use crate::pool::PieceSizer;
use crate::wire::proto::solver_service_server::SERVICE_NAME;
use tonic::Status;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Solve,
    SolveBatch,
    SolveStacks,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Solve, Self::SolveBatch, Self::SolveStacks];

    pub fn name(self) -> &'static str {
        match self {
            Self::Solve => "Solve",
            Self::SolveBatch => "SolveBatch",
            Self::SolveStacks => "SolveStacks",
        }
    }

    /// `None` for a path of another service.
    pub fn of_path(path: &str) -> Option<Result<Self, Status>> {
        let name = path.strip_prefix('/')?.strip_prefix(SERVICE_NAME)?.strip_prefix('/')?;
        let unknown = || {
            Status::unimplemented(format!("the calls are {}", Self::ALL.map(Self::name).join(", ")))
        };
        Some(Self::ALL.into_iter().find(|method| method.name() == name).ok_or_else(unknown))
    }
}

pub(super) struct Call {
    pub method: Method,
    pub options: CallOptions,
    pub sizer: PieceSizer,
    pub shares: Shares,
}
