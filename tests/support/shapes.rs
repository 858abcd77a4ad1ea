//! Boards that are hard for one strategy or another, beside those of `generate`. `true` is a wall.

pub type Walls = Vec<Vec<bool>>;

fn drawn(side: usize, is_wall: impl Fn(usize, usize) -> bool) -> Walls {
    (0..side).map(|row| (0..side).map(|col| is_wall(row, col)).collect()).collect()
}

pub fn transposed(walls: &Walls) -> Walls {
    (0..walls[0].len()).map(|col| walls.iter().map(|row| row[col]).collect()).collect()
}

/// One corridor, one cell wide: every third row, joined at alternate ends by a 4×2 bend.
pub fn corridor(side: usize) -> Walls {
    drawn(side, |row, col| {
        let in_bend = if row / 3 % 2 == 0 { col + 2 >= side } else { col < 2 };
        row % 3 != 0 && !(in_bend && row / 3 * 3 + 3 < side)
    })
}

/// One corridor of the given width, which winds along the rows.
pub fn wide_snake(side: usize, width: usize) -> Walls {
    drawn(side, |row, col| {
        let in_gap =
            if (row / (width + 1)).is_multiple_of(2) { col + width >= side } else { col < width };
        row % (width + 1) == width && !in_gap
    })
}

/// A spine two cells wide along the top, with teeth of the given width down from it.
pub fn comb(side: usize, width: usize) -> Walls {
    drawn(side, |row, col| row >= 2 && col % (width + 1) == width)
}

/// Nested square walls, with a door in each, on alternate sides.
pub fn rings(side: usize, apart: usize) -> Walls {
    drawn(side, |row, col| {
        let depth = row.min(col).min(side - 1 - row).min(side - 1 - col);
        let on_door_side =
            if (depth / apart).is_multiple_of(2) { row == depth } else { row == side - 1 - depth };
        depth > 0 && depth % apart == 0 && !(on_door_side && col.abs_diff(side / 2) <= 1)
    })
}

/// One corridor of the given width that winds inwards, with room to turn at each corner.
pub fn spiral(side: usize, width: usize) -> Walls {
    let (mut walls, room) = (drawn(side, |_, _| true), width.max(2));
    let mut clear = |(row, col): (usize, usize), size: usize| {
        walls[row..row + size].iter_mut().for_each(|cells| cells[col..col + size].fill(false));
    };
    let (mut at, mut length) = ((0usize, 0usize), side - room);
    for (turn, (rows, cols)) in [(0, 1), (1, 0), (0, -1), (-1, 0)].into_iter().cycle().enumerate() {
        clear(at, room);
        if turn >= 3 && turn % 2 == 1 {
            length = length.saturating_sub(room + 1);
        }
        if length <= room {
            break;
        }
        for _ in 0..length {
            at = (at.0.wrapping_add_signed(rows), at.1.wrapping_add_signed(cols));
            clear(at, width);
        }
    }
    walls
}
