//! A timeout for waits that come often and seldom last.

use std::pin::Pin;
use std::time::Duration;
use tokio::time::{Instant, Sleep, sleep_until};

/// Each new timer of tokio's costs two system calls, but putting one off costs none.
#[derive(Default)]
pub(super) struct Timer(Option<Pin<Box<Sleep>>>);

impl Timer {
    /// `None` if `step` takes longer than `allowed`.
    pub async fn within<T>(
        &mut self,
        allowed: Duration,
        step: impl Future<Output = T>,
    ) -> Option<T> {
        let expired = async {
            let deadline = Instant::now() + allowed;
            let sleep = self.0.get_or_insert_with(|| Box::pin(sleep_until(deadline)));
            sleep.as_mut().reset(deadline);
            sleep.await;
        };
        tokio::select! {
            biased;
            done = step => Some(done),
            () = expired => None,
        }
    }
}
