//! A word holds one row of a tile, a bit for each column. Four rows make a vector, whatever
//! the instruction set.

use fearless_simd::prelude::*;
use fearless_simd::{u8x32, u64x4};

pub(super) type Word = u64;
pub(super) const BITS: usize = Word::BITS as usize;
/// The shift between a word's first column and its last.
pub(super) const ACROSS: u32 = Word::BITS - 1;

/// The words of four rows.
pub(super) type Words<S> = u64x4<S>;

/// Spreads each of `seeds` that lies within `open` up its run of `open` bits. One addition
/// does it: the carry travels exactly that far.
#[inline(always)]
pub(super) fn flood(seeds: Word, open: Word) -> Word {
    (!open.wrapping_add(seeds & open) | seeds) & open
}

/// The set bits that have no set bit beside them.
#[inline(always)]
pub(super) fn lone(word: Word) -> Word {
    word & !(word << 1 | word >> 1)
}

#[inline(always)]
pub(super) fn has(word: Word, bit: usize) -> bool {
    word >> (bit % BITS) & 1 == 1
}

/// The first row of each four, in a tile of `ROWS`.
#[inline(always)]
pub(super) fn fours<const ROWS: usize>() -> impl Iterator<Item = usize> {
    (0..ROWS / 4).map(|four| four * 4)
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, rows: &[Word], first: usize) -> Words<S> {
    Words::from_slice(simd, &rows[first..first + 4])
}

#[inline(always)]
pub(super) fn store<S: Simd>(rows: &mut [Word], first: usize, words: Words<S>) {
    words.store_slice(&mut rows[first..first + 4]);
}

#[inline(always)]
pub(super) fn add<S: Simd>(rows: &mut [Word], first: usize, words: Words<S>) {
    store(rows, first, load(words.token(), rows, first) | words);
}

#[inline(always)]
pub(super) fn remove<S: Simd>(rows: &mut [Word], first: usize, words: Words<S>) {
    store(rows, first, load(words.token(), rows, first) & !words);
}

/// Which of the four rows hold any bit.
#[inline(always)]
pub(super) fn occupied<S: Simd>(words: Words<S>) -> u32 {
    words.simd_eq(0).to_bitmask() as u32 ^ 0xF
}

/// Mirrors each word, by looking its nibbles up in a table.
#[inline(always)]
pub(super) fn reversed<S: Simd>(words: Words<S>) -> Words<S> {
    const NIBBLES: [u64; 2] = [0x0E06_0A02_0C04_0800, 0x0F07_0B03_0D05_0901];
    const BYTE_ORDER: [u64; 2] = [0x0001_0203_0405_0607, 0x0809_0A0B_0C0D_0E0F];
    const LOW_NIBBLES: u64 = 0x0F0F_0F0F_0F0F_0F0F;
    let simd = words.token();
    let table = Words::load_array(simd, [NIBBLES[0], NIBBLES[1], NIBBLES[0], NIBBLES[1]]);
    let order =
        Words::load_array(simd, [BYTE_ORDER[0], BYTE_ORDER[1], BYTE_ORDER[0], BYTE_ORDER[1]]);
    let words = words.swizzle_dyn_within_blocks(order.bitcast::<u8x32<S>>());
    let low = table.swizzle_dyn_within_blocks((words & LOW_NIBBLES).bitcast::<u8x32<S>>());
    let high = table.swizzle_dyn_within_blocks((words >> 4 & LOW_NIBBLES).bitcast::<u8x32<S>>());
    low << 4 | high
}
