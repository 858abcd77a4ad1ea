//! Cuts a stream's batches into pieces, and starts a task for each once its memory is reserved.

use super::budget::Grant;
use super::decoding::{BatchGrants, Decoding};
use super::grpc::{Outgoing, client_gone};
use super::method::{Call, Method};
use super::metrics::Tally;
use super::shared::Shared;
use crate::batch::{Batch, Cutter, Piece};
use crate::ordered::Starter;
use crate::pool::{Caller, Stop, TaskHandle, with_solver};
use crate::search::Stopped;
use crate::wire;
use std::sync::Arc;
use std::time::Instant;
use tonic::Status;

/// A piece's responses, with the memory that is reserved for them until they are sent.
pub(super) struct Reply {
    pub messages: Vec<Outgoing>,
    pub tally: Tally,
    pub grant: Grant,
}

pub(super) type PendingReply = TaskHandle<Result<Reply, Stopped>>;

pub(super) struct Intake {
    pub shared: Arc<Shared>,
    pub call: Arc<Call>,
    pub caller: Caller,
    pub tasks: Starter<PendingReply>,
    /// The position in the stream of the next puzzle.
    pub next_index: u64,
}

impl Intake {
    /// Takes batches until there are no more, a request is refused, or the call has ended. Every puzzle
    /// before a refusal gets a task.
    pub async fn run(mut self, mut decoding: Decoding) -> Result<(), Status> {
        while let Some((batch, grants)) = decoding.next().await? {
            self.start_tasks(batch, Arc::new(grants)).await?;
        }
        Ok(())
    }

    /// `grants` are kept until the batch's last piece is answered.
    async fn start_tasks(&mut self, batch: Batch, grants: Arc<BatchGrants>) -> Result<(), Status> {
        let Self { shared, call, caller, tasks, next_index } = self;
        let mut cutter = Cutter::new(batch);
        while !cutter.is_done() {
            if !tasks.room(|| shared.pool.depth()).await {
                return Err(client_gone());
            }
            let mut capacity = call.sizer.capacity();
            // Keep the answers within the memory that is free now. More would wait for other
            // streams' clients, which may never read.
            capacity.bytes_out = capacity.bytes_out.min(call.shares.answers.available_bytes());
            let piece = cutter.next(&capacity);
            let answers_grant =
                call.shares.answers.reserve_for_answers(piece.weight.bytes_out).await;
            let search_grant = match piece.weight.search_bytes {
                bytes if bytes <= shared.budgets.scratch_per_thread => None,
                bytes => Some(call.shares.search.take(bytes).await),
            };
            let first_index = *next_index;
            *next_index += piece.rows.len() as u64;
            let reserved = ReservedPiece {
                shared: Arc::clone(shared),
                call: Arc::clone(call),
                piece,
                first_index,
                queued: Instant::now(),
                _batch_grants: Arc::clone(&grants),
                search_grant,
                answers_grant,
            };
            tasks.start(|waiting| caller.spawn_waking(waiting, |stop| reserved.answer(stop)));
        }
        Ok(())
    }
}

/// A piece, with all the memory that it needs.
struct ReservedPiece {
    shared: Arc<Shared>,
    call: Arc<Call>,
    piece: Piece,
    first_index: u64,
    queued: Instant,
    _batch_grants: Arc<BatchGrants>,
    search_grant: Option<Grant>,
    answers_grant: Grant,
}

impl ReservedPiece {
    async fn answer(self, stop: Stop) -> Result<Reply, Stopped> {
        let Self {
            shared,
            call,
            piece,
            first_index,
            queued,
            _batch_grants,
            search_grant,
            answers_grant: mut grant,
        } = self;
        let (began, rows) = (Instant::now(), piece.rows.clone());
        let searched = call.sizer.search(&piece, &shared.budgets.graphs, &stop);
        with_solver(|solver| solver.keep_at_most(shared.budgets.scratch_per_thread));
        drop(search_grant);
        shared.metrics.piece_solved(began - queued, began.elapsed());

        let (answers, id_limit) = (piece.answers(searched?).await, shared.limits.request.id_bytes);
        if answers.len() < rows.len() {
            return Err(Stopped);
        }
        let tally = Tally::of(&answers, |row| rows.id(row).len() > id_limit);
        let responses = match call.method {
            Method::Solve | Method::SolveBatch => {
                vec![wire::encode_answers(first_index, &rows, answers, id_limit)]
            }
            Method::SolveStacks => wire::encode_stack_answers(first_index, &rows, answers),
        };
        let ready = |response| Outgoing::new(response, call.options.response_encoding);
        let messages: Vec<_> = responses.into_iter().map(ready).collect();
        grant.shrink_to(messages.iter().map(Outgoing::len).sum());
        Ok(Reply { messages, tally, grant })
    }
}
