//! What prost and tonic generate from `proto/`.
#![allow(missing_docs, clippy::doc_lazy_continuation)]

tonic::include_proto!("blockmove.v1");

impl From<crate::Pose> for Pose {
    fn from(crate::Pose { row, col, vertical }: crate::Pose) -> Self {
        Self { row, col, vertical }
    }
}
