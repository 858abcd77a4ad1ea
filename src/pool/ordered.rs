//! Results in the order their jobs were submitted. Each job has a one-shot reply, and the
//! replies wait in a bounded queue: that one queue gives both order and back-pressure.

use super::workers::{Caller, Failed, Ticket, Work};
use tokio::sync::mpsc;

/// The two ends of a caller's work, with at most `depth` results waiting between them.
pub(crate) fn ordered<T>(caller: &Caller, depth: usize) -> (Submitter<'_, T>, Results<T>) {
    let (sender, receiver) = mpsc::channel(depth);
    (Submitter { caller, tickets: sender }, Results(receiver))
}

pub(crate) struct Submitter<'a, T> {
    pub caller: &'a Caller,
    tickets: mpsc::Sender<Ticket<T>>,
}

impl<T: Send + 'static> Submitter<'_, T> {
    /// Waits for room, and only then for `prepare`, so that a job that is held back holds
    /// nothing that it would need to run.
    pub async fn submit<W: Work<T>>(&self, prepare: impl Future<Output = W>) {
        if let Ok(room) = self.tickets.reserve().await {
            room.send(self.caller.submit(prepare.await));
        }
    }
}

pub(crate) struct Results<T>(mpsc::Receiver<Ticket<T>>);

impl<T> Results<T> {
    /// `None` once the submitter is dropped and every result is taken.
    pub async fn next(&mut self) -> Option<Result<T, Failed>> {
        Some(self.0.recv().await?.await.map_err(|_| Failed))
    }
}
