//! Turns a stream's requests into chunks for the pool: splits heavy requests, and gathers light
//! ones that have already arrived, without ever waiting for more.

use super::admission::Admission;
use super::chunk::{Chunk, Request};
use super::config::Shares;
use super::grpc::{Outgoing, Reader};
use super::method::{Call, Method};
use super::metrics::Tally;
use super::shared::Shared;
use crate::pool::{Grant, Submitter};
use crate::search::Solver;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use tonic::Status;

/// A chunk's responses, with the memory that is reserved for them until they are sent.
pub(super) struct Reply {
    pub messages: Vec<Outgoing>,
    pub tally: Tally,
    pub grant: Grant,
}

pub(super) struct Intake<'a, R> {
    admission: Admission<'a>,
    /// A job gives `None` when it was stopped.
    submitter: Submitter<'a, Option<Reply>>,
    gathered: Chunk<R>,
}

impl<'a, R: Request> Intake<'a, R> {
    pub fn new(
        shared: &'a Arc<Shared>,
        call: &'a Call,
        shares: &'a Shares<'a>,
        submitter: Submitter<'a, Option<Reply>>,
    ) -> Self {
        let admission = Admission { shared, call, shares, caller: submitter.caller };
        Self { admission, submitter, gathered: Chunk::starting_at(0) }
    }

    /// Reads to the end of the request or its first error. Every puzzle before that is submitted.
    pub async fn run(mut self, reader: &mut Reader) -> Result<(), Status> {
        let ended = self.read(reader).await;
        self.submit().await;
        ended
    }

    async fn read(&mut self, reader: &mut Reader) -> Result<(), Status> {
        let Admission { shared, call, .. } = self.admission;
        loop {
            // What is gathered goes to the pool before any wait, be it for the client or for
            // memory: its answers must not be delayed, and it may hold the memory in question.
            let mut next = pin!(self.admission.next::<R>(reader));
            let at_hand = next.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            let next = match at_hand {
                Poll::Ready(next) => next,
                Poll::Pending => {
                    self.submit().await;
                    next.await
                }
            };
            let Some((request, count)) = next? else { return Ok(()) };
            let (request, mut unassigned) = (Arc::new(request), 0..count);
            loop {
                let most_work = call.sizer.work_per_chunk();
                self.gathered.fill(&request, &mut unassigned, most_work, shared.limits.puzzle);
                if unassigned.is_empty() {
                    break;
                }
                self.submit().await;
            }
            if call.method == Method::Solve {
                return Ok(());
            }
        }
    }

    async fn submit(&mut self) {
        if self.gathered.cost.puzzles == 0 {
            return;
        }
        let Admission { shared, call, shares, .. } = self.admission;
        let (chunk, encoding) = (self.gathered.take(), call.options.response_encoding);
        let (shared, sizer) = (Arc::clone(shared), Arc::clone(&call.sizer));
        let reserve_then_solve = async move {
            let mut grant = shares.answers.take_sparingly(chunk.cost.answer_bytes).await;
            let (search_bytes, kept_bytes) =
                (chunk.cost.largest_search_bytes, shared.budgets.kept_per_worker);
            let search_grant = match search_bytes > kept_bytes {
                true => Some(shares.search.take(search_bytes).await),
                false => None,
            };
            let queued = Instant::now();
            move |solver: &mut Solver, stop: &dyn Fn() -> bool| {
                let began = Instant::now();
                let answered = R::answer(&chunk, solver, stop, shared.limits.puzzle);
                solver.keep_at_most(kept_bytes);
                drop(search_grant);
                let reply = answered.ok().map(|(responses, tally)| {
                    let ready = |response| Outgoing::new(response, encoding);
                    let messages: Vec<_> = responses.into_iter().map(ready).collect();
                    grant.shrink_to(messages.iter().map(Outgoing::len).sum());
                    Reply { messages, tally, grant }
                });
                let took = began.elapsed();
                sizer.record(chunk.cost.work, took);
                shared.metrics.chunk_solved(began - queued, took);
                reply
            }
        };
        self.submitter.submit(reserve_then_solve).await;
    }
}
