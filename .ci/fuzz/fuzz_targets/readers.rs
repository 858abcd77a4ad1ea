//! Reads any bytes as a file of boards. The first byte may force a format.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [format, file @ ..] = bytes {
        blockmove::internals::read_anything(*format, file);
    }
});
