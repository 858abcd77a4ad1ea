//! Decides when a client has stalled.
//!
//! A client is charged only for time in which it could have acted. On a slow link it often cannot: the
//! WINDOW_UPDATE that it needs waits behind other streams' answers, or its own frames wait behind its
//! uploads. So when a wait lasts, the worker pings the client, and stops the clock until the answer
//! comes. A link that carries nothing at all is no excuse.

use crate::server::pings::{Backlog, Pings};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, Sleep, sleep_until};

/// A wait sends a ping after this long, or after an eighth of the stall timeout if that is less.
const LONGEST_BEFORE_PING: Duration = Duration::from_secs(1);
/// After this many stall timeouts with no answer to a ping, the clock runs again, whatever else the
/// client sends.
const TIMEOUTS_TO_ANSWER: u32 = 10;

/// The client did nothing in the time allowed.
pub struct Stalled;

pub struct StallClock {
    timeout: Duration,
    pings: Arc<Pings>,
    /// The timer is reused, since each new tokio timer costs two system calls and postponing one
    /// costs none.
    first_sleep: Option<Pin<Box<Sleep>>>,
    /// For how long the clock has been stopped, in all.
    excused: Duration,
}

impl StallClock {
    pub fn new(timeout: Duration, pings: Arc<Pings>) -> Self {
        Self { timeout, pings, first_sleep: None, excused: Duration::ZERO }
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// The time on this clock: the real time, less all the time for which the clock was stopped.
    pub fn now(&self) -> Instant {
        Instant::now() - self.excused
    }

    /// Waits for a `step` that depends on the client.
    pub async fn wait_for<T>(&mut self, step: impl Future<Output = T>) -> Result<T, Stalled> {
        let mut stopped_at = None;
        let done = tokio::select! {
            biased;
            done = step => Ok(done),
            () = self.run_out(&mut stopped_at) => Err(Stalled),
        };
        self.start_again(stopped_at);
        done
    }

    async fn run_out(&mut self, stopped_at: &mut Option<Instant>) {
        let before_ping = LONGEST_BEFORE_PING.min(self.timeout / 8);
        // The clock stops at this time even if the worker is held up, and sends the ping late.
        let ping_at = *stopped_at.insert(Instant::now() + before_ping);
        let sleep = self.first_sleep.get_or_insert_with(|| Box::pin(sleep_until(ping_at)));
        sleep.as_mut().reset(ping_at);
        sleep.await;
        // Boxed, since few waits get this far.
        Box::pin(self.ping_and_run_out(self.timeout - before_ping, stopped_at)).await;
    }

    async fn ping_and_run_out(&mut self, left: Duration, stopped_at: &mut Option<Instant>) {
        tokio::select! {
            biased;
            () = self.pings.round_trip() => {}
            () = self.excuse_ends(Instant::now() + left) => return,
        }
        self.start_again(stopped_at.take());
        tokio::time::sleep(left).await;
    }

    /// Resolves when the clock should run again although the ping is unanswered, but not before
    /// `earliest`.
    async fn excuse_ends(&self, earliest: Instant) {
        sleep_until(earliest).await;
        while let Some(backlog) = self.pings.backlog() {
            let silent_at = backlog.last_progress.map_or(earliest, |at| at + self.timeout);
            let end = silent_at.min(self.answer_due(backlog));
            if end <= Instant::now() {
                return;
            }
            sleep_until(end).await;
        }
        std::future::pending().await
    }

    fn answer_due(&self, backlog: Backlog) -> Instant {
        backlog.since + TIMEOUTS_TO_ANSWER * self.timeout
    }

    fn start_again(&mut self, stopped_at: Option<Instant>) {
        let Some(stopped_at) = stopped_at else { return };
        let now = Instant::now();
        if now > stopped_at && self.pings.backlog().is_none_or(|it| now < self.answer_due(it)) {
            self.excused += now - stopped_at;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::task::Waker;
    use tokio::time::sleep;

    /// The second at which a client that sends nothing on its stream is stalled, with a timeout of 8.
    /// Its link carries something each second for a while, and then may answer the ping.
    async fn stalled_at(busy_seconds: u64, answers: bool) -> u64 {
        let (pings, began) = (Arc::<Pings>::default(), Instant::now());
        let mut clock = StallClock::new(Duration::from_secs(8), Arc::clone(&pings));
        let link = async {
            sleep(Duration::from_millis(1001)).await;
            let ping = pings.next_to_send(Waker::noop()).unwrap();
            for _ in 0..busy_seconds {
                sleep(Duration::from_secs(1)).await;
                pings.note_progress();
            }
            assert!(!answers || pings.take_answer(&ping));
            std::future::pending::<()>().await
        };
        assert!(clock.wait_for(link).await.is_err());
        began.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn the_clock_stops_only_while_a_ping_is_behind_a_busy_link() {
        assert_eq!(stalled_at(0, true).await, 8);
        assert_eq!(stalled_at(0, false).await, 8);
        assert_eq!(stalled_at(20, true).await, 28);
        assert_eq!(stalled_at(20, false).await, 29);
        assert_eq!(stalled_at(1000, false).await, 81);
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_never_answers_a_ping_keeps_the_whole_timeout_but_no_more() {
        let mut clock = StallClock::new(Duration::from_secs(8), Arc::default());
        let mut charged = Duration::ZERO;
        for _ in 0..20 {
            let began = clock.now();
            assert!(clock.wait_for(sleep(Duration::from_secs(7))).await.is_ok());
            charged = clock.now() - began;
        }
        assert_eq!(charged.as_secs(), 7);
    }
}
