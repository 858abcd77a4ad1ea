//! Pings a connection's client, to learn how far behind its link is.
//!
//! hyper offers no way to ping. So `short_frames` writes these PING frames itself, and takes their
//! answers out before h2 sees them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use tokio::sync::watch;
use tokio::time::Instant;

/// Begins each payload, to tell it from h2's own pings. The rest is the ping's number.
const TAG: [u8; 2] = *b"bm";
pub(super) const PAYLOAD_BYTES: usize = 8;

#[derive(Default)]
pub(super) struct Pings {
    state: Mutex<State>,
    /// The number of the latest ping that was answered.
    answered: watch::Sender<u64>,
}

#[derive(Default)]
struct State {
    /// The number of the latest ping that was sent.
    sent: u64,
    is_another_wanted: bool,
    connection: Option<Waker>,
    backlog: Option<Backlog>,
}

/// What is known while a ping is unanswered.
#[derive(Clone, Copy)]
pub(super) struct Backlog {
    /// No ping has been answered since then.
    pub since: Instant,
    /// When the link last carried anything, either way.
    pub last_progress: Option<Instant>,
}

impl Pings {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Resolves once the client has read all that was written so far, and its answer has come in
    /// behind all that it had written by then.
    pub async fn round_trip(&self) {
        let number = {
            let mut state = self.state();
            state.is_another_wanted = true;
            state.backlog.get_or_insert(Backlog { since: Instant::now(), last_progress: None });
            state.connection.take().into_iter().for_each(Waker::wake);
            state.sent + 1
        };
        let _ = self.answered.subscribe().wait_for(|&answered| answered >= number).await;
    }

    pub fn backlog(&self) -> Option<Backlog> {
        self.state().backlog
    }

    /// The payload of a ping to send now, if one is wanted. Otherwise `connection` is woken when
    /// one is.
    pub fn next_to_send(&self, connection: &Waker) -> Option<[u8; PAYLOAD_BYTES]> {
        let mut state = self.state();
        state.connection.get_or_insert_with(|| connection.clone()).clone_from(connection);
        std::mem::take(&mut state.is_another_wanted).then(|| {
            state.sent += 1;
            let mut payload = state.sent.to_be_bytes();
            payload[..TAG.len()].copy_from_slice(&TAG);
            payload
        })
    }

    /// Records the answer to a ping. Returns false if the ping was h2's, not ours.
    pub fn take_answer(&self, payload: &[u8]) -> bool {
        let Some(number) = payload.strip_prefix(&TAG) else { return false };
        let number = number.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let (mut state, now) = (self.state(), Instant::now());
        if (*self.answered.borrow() + 1..=state.sent).contains(&number) {
            let is_behind = number < state.sent || state.is_another_wanted;
            state.backlog = is_behind.then_some(Backlog { since: now, last_progress: Some(now) });
            drop(state);
            self.answered.send_replace(number);
        }
        true
    }

    /// Notes that bytes came in, or that a blocked write went through.
    pub fn note_progress(&self) {
        if let Some(backlog) = &mut self.state().backlog {
            backlog.last_progress = Some(Instant::now());
        }
    }
}
