//! Opens the file of `--output`, unless writing it would destroy an input or another run's output.

use crate::formats::is_map;
use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub(super) type Output = BufWriter<Box<dyn Write>>;

/// The file that `--output` names, unless it means standard output.
pub(super) fn named_file(output: Option<&Path>) -> Option<&Path> {
    output.filter(|&path| path != "-")
}

/// The named file, emptied; or standard output. Among the `inputs`, `-` is standard input.
pub(super) fn open_output(output: Option<&Path>, inputs: &[PathBuf]) -> Result<Output> {
    let Some(path) = named_file(output) else { return Ok(buffered(io::stdout().lock())) };
    let empty = || {
        let file = open_checked(path, File::options(), inputs)?;
        if file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        anyhow::Ok(buffered(file))
    };
    empty().with_context(|| format!("cannot write {}", path.display()))
}

/// The file as it is, to be read and then written on.
pub(super) fn open_to_resume(path: &Path, inputs: &[PathBuf]) -> Result<File> {
    ensure!(path.is_file() || !path.exists(), "it is not a regular file");
    open_checked(path, File::options().read(true).clone(), inputs)
}

pub(super) fn buffered(out: impl Write + 'static) -> Output {
    BufWriter::with_capacity(64 << 10, Box::new(out))
}

fn open_checked(path: &Path, mut options: fs::OpenOptions, inputs: &[PathBuf]) -> Result<File> {
    let is_new = !path.exists();
    let file = options.write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(file);
    }
    // Compared once it exists, or a run could go on to read its own output.
    let own = Handle::from_file(file.try_clone()?)?;
    if let Some(input) = inputs.iter().find(|input| handle(input).as_ref() == Some(&own)) {
        if is_new {
            fs::remove_file(path.canonicalize()?)?;
        }
        bail!("it is also an input, {}", super::inputs::display_name(input));
    }
    // Which maps a scenario names is known only once all of it has been read.
    ensure!(inputs.is_empty() || !is_map(path), "it is a map, which a scenario may need as input");
    // Some file systems have no locks, which is no reason to stop.
    ensure!(!matches!(file.try_lock(), Err(TryLockError::WouldBlock)), "another run is writing it");
    Ok(file)
}

/// Only regular files are opened, since opening a named pipe would wait for its writer.
fn handle(input: &Path) -> Option<Handle> {
    match input == "-" {
        true => Handle::stdin().ok(),
        false => input.is_file().then(|| Handle::from_path(input).ok())?,
    }
}
