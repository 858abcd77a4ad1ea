//! The packer against a plain one, on each instruction set.

use super::cells::{Alphabet, CellLayout, narrow};
use crate::cpu::every_cpu;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Each alphabet, with its free cells and its walls.
fn alphabets() -> [(Alphabet, Vec<u8>, Vec<u8>); 4] {
    let (even, odd) = (0..=255).partition(|byte| byte % 2 == 0);
    [
        (Alphabet::TEXT, b"0.".into(), b"1#".into()),
        (Alphabet::NUMBERS, vec![0], vec![1]),
        (Alphabet::BOOLEANS, vec![0], (1..=255).collect()),
        (Alphabet::CHECKED, even, odd),
    ]
}

/// Where each cell of some boards is, in order.
fn places(layout: CellLayout, count: usize, board_step: usize) -> Vec<usize> {
    let rows = (0..count).flat_map(|board| (0..layout.height).map(move |row| (board, row)));
    let starts = rows.map(|(board, row)| board * board_step + row * layout.row_step);
    starts
        .flat_map(|start| (0..layout.width).map(move |col| start + col * layout.cell_step))
        .collect()
}

fn plain_bitmaps(cells: &[u8], width: usize, walls: &[u8]) -> Vec<u8> {
    let bit = |(at, cell)| u8::from(walls.contains(cell)) << at;
    let eights = cells.chunks(width).flat_map(|row| row.chunks(8));
    eights.map(|eight| eight.iter().enumerate().map(bit).sum()).collect()
}

#[test]
fn every_width_packs_as_a_plain_loop_does_and_a_bad_cell_is_found_anywhere() {
    let (mut random, cpus) = (ChaCha8Rng::seed_from_u64(1), every_cpu());
    let mut below = |count: usize| random.next_u32() as usize % count;
    for (alphabet, free, walls) in alphabets() {
        let is_misfit = |byte: &u8| !free.contains(byte) && !walls.contains(byte);
        let bad_cells = Vec::from_iter((0..=255).filter(is_misfit));
        for (width, cell_step) in (1..=200).flat_map(|width| (1..=4).map(move |step| (width, step)))
        {
            // Narrow rows are packed up to four at a time.
            let height = 1 + below(if width <= 32 { 9 } else { 2 });
            let row_step = (width - 1) * cell_step + 1 + below(4);
            let layout = CellLayout { alphabet, height, width, row_step, cell_step };
            let (count, board_step) = (1 + below(2), height * row_step + below(3));
            let places = places(layout, count, board_step);
            // Any bytes lie between the cells, and the last cell may be the last byte.
            let length = places[places.len() - 1] + 1 + below(2) * below(80);
            let mut bytes = Vec::from_iter((0..length).map(|_| below(256) as u8));
            for &place in &places {
                let kind = [&free, &walls][below(2)];
                bytes[place] = kind[below(kind.len())];
            }
            let cells = Vec::from_iter(places.iter().map(|&place| bytes[place]));
            let expected = [vec![0xA5], plain_bitmaps(&cells, width, &walls)].concat();
            let check = |bytes: &[u8], sound: usize| {
                for &cpu in &cpus {
                    let mut packed = vec![0xA5];
                    let found = layout.append_on(cpu, bytes, count, board_step, &mut packed);
                    let wanted = &expected[..1 + sound * height * width.div_ceil(8)];
                    assert_eq!((found, &packed[..]), (sound, wanted), "{layout:?} on {cpu:?}");
                }
            };
            check(&bytes, count);
            for (index, &place) in places.iter().enumerate().filter(|_| !bad_cells.is_empty()) {
                let cell = std::mem::replace(&mut bytes[place], bad_cells[below(bad_cells.len())]);
                let board = index / (height * width);
                check(&bytes, board);
                let fault = layout.first_bad_cell(&bytes[board * board_step..]);
                assert_eq!(fault, (index / width % height, index % width));
                bytes[place] = cell;
            }
        }
    }
}

#[test]
fn every_byte_is_a_free_cell_a_wall_or_neither() {
    for ((alphabet, free, walls), cpu) in
        alphabets().iter().flat_map(|one| every_cpu().into_iter().map(move |cpu| (one, cpu)))
    {
        for byte in 0..=255 {
            let mut packed = Vec::new();
            CellLayout::by_rows(*alphabet, 1, 1).append_on(cpu, &[byte], 1, 0, &mut packed);
            let expected = [free, walls].iter().position(|kind| kind.contains(&byte));
            assert_eq!(packed.first().map(|&bit| bit.into()), expected);
            assert_eq!(alphabet.has(byte), expected.is_some());
        }
    }
}

#[test]
fn wide_values_narrow_to_0_1_or_neither() {
    let mut cells = [9; 70];
    narrow(&[0i64, 1, 256, 257, -1, 1 << 32, 2].repeat(10), [0; 2], 1, &mut cells);
    assert_eq!(cells[..], [0, 1, 2, 2, 2, 2, 2].repeat(10));
    narrow(&[0.0, -0.0, 1.0, 0.5, f32::NAN, -1.0, 2.0].repeat(10), [0.0; 2], 1.0, &mut cells);
    assert_eq!(cells[..], [0, 0, 1, 2, 2, 2, 2].repeat(10));
}
