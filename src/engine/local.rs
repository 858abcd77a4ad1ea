//! The backend that searches on this process's own threads.

use super::{Backend, Boxed, Job, JobError, Progress};
use crate::batch::{Batch, Capacity, Piece};
use crate::pool::{Caller, Pool, Sizer};
use crate::search::GraphCache;
use std::sync::Arc;
use tokio_stream::Stream;

/// One job's use of a pool.
pub struct Local {
    pool: Arc<Pool>,
    graphs: Arc<GraphCache>,
    caller: Caller,
    sizer: Arc<Sizer>,
}

impl Local {
    /// Solves batches on the pool's threads.
    pub fn job<T: Send + 'static>(
        pool: Arc<Pool>,
        graphs: Arc<GraphCache>,
        batches: impl Stream<Item = (Batch, T)> + Send + 'static,
    ) -> Job<T> {
        let sizer = Arc::new(Sizer::new(Arc::default()));
        Job::new(Self { caller: pool.caller(), pool, graphs, sizer }, batches)
    }

    /// Solves a batch on this thread, which is quicker for one that is very small.
    #[cfg(feature = "_binding")]
    pub fn solve_in_place(
        batch: Batch,
        graphs: &Arc<GraphCache>,
    ) -> Result<crate::search::Answers, JobError> {
        let piece = crate::batch::Cutter::new(batch).next(&Capacity::UNLIMITED);
        let searched =
            crate::pool::with_solver(|solver| solver.solve(&piece.to_search, graphs, &|| false))?;
        Ok(super::wait(piece.answers(searched), None).unwrap_or_default())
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
        let ticket = self.caller.spawn(|stop| async move {
            let searched = sizer.search(&piece, &graphs, &stop)?;
            Ok::<_, JobError>(piece.answers(searched).await)
        });
        Box::pin(async {
            match ticket.await.unwrap_or_else(|failed| Err(failed.into())) {
                Ok(answers) => (answers, None),
                Err(error) => (Default::default(), Some(error)),
            }
        })
    }
}
