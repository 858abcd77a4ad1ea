//! Handles text encodings. The readers see UTF-8, or another encoding that agrees with ASCII.

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::Read;

/// Decodes UTF-16, and drops a byte-order mark. `head` is the first bytes of `bytes`.
pub(super) fn decode<R: Read>(head: &[u8], bytes: R) -> impl Read + use<R> {
    let unmarked = match head {
        [_, 0, ..] => Some(UTF_16LE),
        [0, ..] => Some(UTF_16BE),
        _ => None,
    };
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Text that is not UTF-8 is taken for Windows-1252, in which any byte is valid.
pub(super) fn text_of(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(),
    }
}

/// Characters that show as a space or as nothing: no-break, ideographic and zero-width spaces,
/// and the byte-order mark of a file that was appended to another.
pub(super) const ODD_SPACES: [&[u8]; 4] =
    ["\u{a0}".as_bytes(), "\u{3000}".as_bytes(), "\u{200b}".as_bytes(), "\u{feff}".as_bytes()];

/// The no-break space of Windows-1252. In UTF-8, that byte never follows ASCII.
pub(super) fn is_legacy_space(previous: Option<&u8>, byte: u8) -> bool {
    byte == 0xA0 && previous.is_none_or(u8::is_ascii)
}

/// A line's bytes, less those that may be the second of a character in Shift JIS or GBK, which
/// can look like a bracket.
pub(super) fn without_trail_bytes(line: &[u8]) -> impl Iterator<Item = u8> {
    let is_legacy = std::str::from_utf8(line).is_err();
    let pairs = [0].iter().chain(line).zip(line);
    pairs
        .filter(move |&(&previous, &byte)| !(is_legacy && previous >= 0x80 && byte >= 0x40))
        .map(|(_, &byte)| byte)
}
