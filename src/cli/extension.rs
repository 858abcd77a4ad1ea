//! Chooses the format and the compression of an `--output` from its name.

use anyhow::{Result, bail, ensure};
use std::path::Path;

/// Programs trust these extensions, so a file must not have one unless it is in that format.
const FORMATS: &str = "arrow avro bmp csv db doc docx duckdb feather gif h5 hdf5 htm html ipc jpeg \
                       jpg json jsonl mat mp4 msgpack ndjson npy npz ods orc parquet pb pdf pickle \
                       pkl png pq pt safetensors sqlite svg tfrecord tif tiff toml tsv webm webp xls \
                       xlsx xml yaml yml";
const ARCHIVES: &str = "7z br bz2 gz gzip lz4 lzma rar snappy svgz tar tgz xz zip zst zstd";

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub(super) fn compression(path: &Path) -> Option<Compression> {
    match &*extension(path) {
        "gz" => Some(Compression::Gzip),
        "zst" => Some(Compression::Zstd),
        _ => None,
    }
}

/// The format that a flag has `given`, or else the one that the file's name asks for. `written`
/// lists the extensions that this command can write.
///
/// # Errors
/// When the name promises a format that the file would not have.
pub(super) fn format<F: Copy>(
    output: Option<&Path>,
    given: Option<F>,
    written: &[(&str, F)],
) -> Result<Option<F>> {
    let Some(path) = output else { return Ok(given) };
    let found = match compression(path) {
        Some(_) => extension(&path.with_extension("")),
        None => extension(path),
    };
    let (path, is_among) = (path.display(), |list: &str| list.split(' ').any(|one| one == found));
    ensure!(
        !is_among(ARCHIVES),
        "cannot write {path}: to compress it, end its name with one .gz or .zst, in place of .{found}"
    );
    let named = written.iter().find(|(extension, _)| *extension == found);
    let format = given.or(named.map(|&(_, format)| format));
    if format.is_none() && is_among(FORMATS) {
        let others = Vec::from_iter(written.iter().map(|(extension, _)| format!(".{extension}")));
        bail!(
            "cannot write {path}: this command does not write .{found}; use {}",
            others.join(" or ")
        );
    }
    Ok(format)
}
