//! The statuses that come from the transport itself.

use std::fmt::Display;
use tonic::Status;

pub fn client_gone() -> Status {
    Status::cancelled("the client cancelled or disconnected")
}

pub fn undecodable(cause: impl Display) -> Status {
    Status::internal(format!("undecodable request: {cause}"))
}
