//! Opens the file of `--output`, or standard output. It refuses a file if writing it would destroy
//! an input or another run's output.

use super::extension::{Compression, compression};
use crate::formats::is_map;
use anyhow::{Context, Result, bail, ensure};
use flate2::write::GzEncoder;
use same_file::Handle;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::{Path, PathBuf};

/// gzip's usual level, 6, takes three times as long over boards and answers, and saves a tenth.
const GZIP_LEVEL: flate2::Compression = flate2::Compression::new(4);

/// Where a command writes. Nothing is known to be stored until `finish` succeeds.
pub(super) struct Output {
    out: BufWriter<Encoder>,
    /// The file behind `out`, if that is a regular file, so that it can be synced.
    file: Option<File>,
}

enum Encoder {
    Stdout(StdoutLock<'static>),
    Plain(File),
    Gzip(GzEncoder<File>),
    Zstd(zstd::Encoder<'static, File>),
}

impl Output {
    fn new(encoder: Encoder, file: Option<File>) -> Self {
        let file = file.filter(|file| file.metadata().is_ok_and(|found| found.is_file()));
        Self { out: BufWriter::with_capacity(64 << 10, encoder), file }
    }

    /// Writes from the file's current offset.
    pub fn to_file(file: File, compression: Option<Compression>) -> io::Result<Self> {
        let out = file.try_clone()?;
        let encoder = match compression {
            None => Encoder::Plain(out),
            Some(Compression::Gzip) => Encoder::Gzip(GzEncoder::new(out, GZIP_LEVEL)),
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Encoder::Zstd(encoder)
            }
        };
        Ok(Self::new(encoder, Some(file)))
    }

    /// Ends any compression, and waits until a file is stored. NFS and object stores may report a
    /// failed write only then.
    pub fn finish(mut self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, Unsupported};
        self.out
            .flush()
            .and_then(|()| self.out.get_mut().end())
            .context("cannot write the output")?;
        match self.file.as_ref().map_or(Ok(()), File::sync_all) {
            // Some file systems cannot sync.
            Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
            stored => stored.context("the output could not be stored"),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Encoder {
    fn as_write(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(out) => out,
            Self::Plain(out) => out,
            Self::Gzip(out) => out,
            Self::Zstd(out) => out,
        }
    }

    fn end(&mut self) -> io::Result<()> {
        match self {
            Self::Stdout(_) | Self::Plain(_) => Ok(()),
            Self::Gzip(out) => out.try_finish(),
            Self::Zstd(out) => out.do_finish(),
        }
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.as_write().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.as_write().flush()
    }
}

/// Ends the compressed stream even if the run fails, so that what was written can be read.
impl Drop for Encoder {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// The file that `--output` names, unless it means standard output.
pub(super) fn named_file(output: Option<&Path>) -> Option<&Path> {
    output.filter(|&path| path != "-")
}

/// The file that `--output` names, if it is regular and uncompressed, so that a run can seek in it.
pub(super) fn plain_file(output: Option<&Path>) -> Option<&Path> {
    named_file(output).filter(|path| path.is_file() && compression(path).is_none())
}

/// Opens and empties the named file, or else standard output. Among the `inputs`, `-` is standard
/// input.
pub(super) fn open_output(output: Option<&Path>, inputs: &[PathBuf]) -> Result<Output> {
    let Some(path) = named_file(output) else {
        let file = Handle::stdout().and_then(|handle| handle.as_file().try_clone());
        return Ok(Output::new(Encoder::Stdout(io::stdout().lock()), file.ok()));
    };
    let empty = || {
        let file = open_checked(path, File::options(), inputs)?;
        if file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        anyhow::Ok(Output::to_file(file, compression(path))?)
    };
    empty().with_context(|| format!("cannot write {}", path.display()))
}

/// Opens the file without emptying it, to be read and then appended to.
pub(super) fn open_to_resume(path: &Path, inputs: &[PathBuf]) -> Result<File> {
    ensure!(path.is_file() || !path.exists(), "it is not a regular file");
    ensure!(
        compression(path).is_none(),
        "a compressed file cannot be resumed; write a plain one, and compress it afterwards"
    );
    open_checked(path, File::options().read(true).clone(), inputs)
}

fn open_checked(path: &Path, mut options: fs::OpenOptions, inputs: &[PathBuf]) -> Result<File> {
    let is_new = !path.exists();
    let file = options.write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(file);
    }
    // Compare after creating the file. Otherwise a run could go on to read its own new output.
    let own = Handle::from_file(file.try_clone()?)?;
    if let Some(input) = inputs.iter().find(|input| handle(input).as_ref() == Some(&own)) {
        if is_new {
            fs::remove_file(path.canonicalize()?)?;
        }
        bail!("it is also an input, {}", super::inputs::display_name(input));
    }
    // Any map is refused, since which maps a scenario needs is known only once all of it has been
    // read.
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
