//! What prost and tonic generate from `proto/`.
#![allow(missing_docs, clippy::doc_lazy_continuation)]

tonic::include_proto!("blockmove.v1");
