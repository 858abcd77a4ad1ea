//! What a connection's socket and its requests share.

use super::held::HeldFrames;
use super::name::StreamNames;
use crate::server::pings::Pings;
use std::sync::Arc;

#[derive(Default)]
pub(in crate::server) struct FrameState {
    pub pings: Arc<Pings>,
    pub(super) held: HeldFrames,
    pub(super) stream_names: StreamNames,
}
