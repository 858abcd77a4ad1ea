//! The backend that searches on this process's own threads.

use super::{Backend, Boxed, Job, JobError, Progress};
use crate::batch::{Batch, Capacity, Piece};
use crate::pool::{Caller, PieceSizer, Pool};
use crate::search::GraphCache;
use std::sync::Arc;
use tokio_stream::Stream;

/// The backend of one job, which runs its pieces on a pool.
pub struct Local {
    pool: Arc<Pool>,
    graphs: Arc<GraphCache>,
    caller: Caller,
    sizer: Arc<PieceSizer>,
}

impl Local {
    /// Solves batches on the pool's threads.
    pub fn job<T: Send + 'static>(
        pool: Arc<Pool>,
        graphs: Arc<GraphCache>,
        batches: impl Stream<Item = (Batch, T)> + Send + 'static,
    ) -> Job<T> {
        let sizer = Arc::new(PieceSizer::new(Arc::default()));
        Job::new(Self { caller: pool.caller(), pool, graphs, sizer }, batches)
    }

    /// Solves a batch on this thread. It gives up and returns `None` if that takes longer than
    /// `patience`.
    pub fn try_in_place(
        batch: Batch,
        graphs: &Arc<GraphCache>,
        patience: std::time::Duration,
    ) -> Option<crate::search::Answers> {
        let (began, piece) = (
            std::time::Instant::now(),
            crate::batch::Cutter::new(batch).next(&Capacity::UNLIMITED),
        );
        let searched = crate::pool::with_solver(|solver| {
            let searched = solver.solve(&piece.to_search, graphs, &|| began.elapsed() > patience);
            solver.keep_at_most(crate::search::KEPT_BYTES);
            searched
        });
        super::wait(piece.answers(searched.ok()?), None)
    }
}

impl Backend for Local {
    fn capacity(&self) -> Capacity {
        self.sizer.capacity()
    }

    fn depth(&self) -> usize {
        self.pool.depth()
    }

    fn start(&self, piece: Piece) -> Boxed<Progress> {
        let (sizer, graphs) = (Arc::clone(&self.sizer), Arc::clone(&self.graphs));
        let handle = self.caller.spawn(|stop| async move {
            let searched = sizer.search(&piece, &graphs, &stop)?;
            Ok::<_, JobError>(piece.answers(searched).await)
        });
        Box::pin(async {
            match handle.await.unwrap_or_else(|failed| Err(failed.into())) {
                Ok(answers) => (answers, None),
                Err(error) => (Default::default(), Some(error)),
            }
        })
    }
}
