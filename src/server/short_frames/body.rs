//! Tells a connection when a request's reader wants more.

use super::state::FrameState;
use bytes::Bytes;
use http_body::Frame;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tonic::body::Body;

/// A request's body, which asks for its stream's short frames when it has nothing else to give.
struct AskingBody {
    body: Body,
    state: Arc<FrameState>,
    stream: u32,
}

/// Wraps a request's body, so that its short frames are held until the body is read.
pub fn hold_until_asked(
    request: http::Request<Body>,
    state: Arc<FrameState>,
) -> http::Request<Body> {
    let Some(stream) = state.stream_names.stream_of(request.headers()) else { return request };
    state.held.streams().ask(stream, true);
    request.map(|body| Body::new(AskingBody { body, state, stream }))
}

impl http_body::Body for AskingBody {
    type Data = Bytes;
    type Error = tonic::Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, tonic::Status>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        if frame.is_pending() {
            self.state.held.streams().ask(self.stream, true);
        }
        frame
    }
}

impl Drop for AskingBody {
    fn drop(&mut self) {
        self.state.held.streams().ask(self.stream, false);
    }
}
