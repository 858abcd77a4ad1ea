//! The signals that a worker handles.

use std::io;
use std::task::Poll;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// A set of signals with one meaning. They are caught from the moment this is made.
pub(super) struct Signals(Vec<Signal>);

#[cfg(not(unix))]
type Signal = tokio::signal::windows::CtrlC;

impl Signals {
    /// SIGTERM and SIGINT, or Ctrl-C.
    pub fn to_stop() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(vec![signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]));
        #[cfg(not(unix))]
        return Ok(Self(vec![tokio::signal::windows::ctrl_c()?]));
    }

    /// SIGHUP, where there is one.
    pub fn to_reload() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(vec![signal(SignalKind::hangup())?]));
        #[cfg(not(unix))]
        return Ok(Self(Vec::new()));
    }

    pub async fn next(&mut self) {
        std::future::poll_fn(|cx| {
            let has_come = self.0.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
            if has_come { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }
}
