//! Boards that are hard for one strategy or another, beside those of `generate`. `true` is a wall.

pub type Walls = Vec<Vec<bool>>;

fn drawn(side: usize, is_wall: impl Fn(usize, usize) -> bool) -> Walls {
    oblong((side, side), is_wall)
}

fn oblong((height, width): (usize, usize), is_wall: impl Fn(usize, usize) -> bool) -> Walls {
    (0..height).map(|row| (0..width).map(|col| is_wall(row, col)).collect()).collect()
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

/// One corridor that winds along the diagonals, in which every move is a corner.
pub fn staircases(side: usize) -> Walls {
    drawn(side, |row, col| {
        let in_gap = match (row + col) / 5 % 2 {
            0 => row < 3 || col + 3 >= side,
            _ => col < 3 || row + 3 >= side,
        };
        (row + col) % 5 >= 3 && !in_gap
    })
}

/// So many rectangles of up to the `largest` size, at random. As walls they make caves with islands,
/// and as free cells, halls and passages. `pick` gives a number below its argument.
pub fn rectangles(
    (height, width): (usize, usize),
    (count, largest): (usize, (usize, usize)),
    are_walls: bool,
    pick: &mut dyn FnMut(usize) -> usize,
) -> Walls {
    let mut walls = vec![vec![!are_walls; width]; height];
    for _ in 0..count {
        let [top, left, rows, cols] = [height, width, largest.0, largest.1].map(&mut *pick);
        for cells in walls.iter_mut().skip(top).take(rows + 1) {
            cells[left..width.min(left + cols + 1)].fill(are_walls);
        }
    }
    walls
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

/// Bays of shelves, `pitch` apart. After the first bay, and then after every so many, a wall runs
/// across, with a gap at alternate ends.
pub fn aisles(size: (usize, usize), pitch: usize, bay: usize, every: usize) -> Walls {
    oblong(size, |row, col| {
        let across = row.checked_sub(bay - 1).filter(|below| below % (bay * every) == 0);
        match across.map(|below| below / (bay * every) % 2) {
            Some(0) => col >= 4,
            Some(_) => col + 4 < size.1,
            None => row % bay >= 1 && col % pitch == pitch - 1,
        }
    })
}

/// Square pillars of side `walled`, with `free` cells between them. Each row of them stands `shift` cells to the
/// side of the one above.
pub fn pillars(size: (usize, usize), free: usize, walled: usize, shift: usize) -> Walls {
    let pitch = free + walled;
    oblong(size, |row, col| row % pitch >= free && (col + row / pitch * shift) % pitch >= free)
}

/// A tile on which the sweep and the walk are both slow.
pub const SLOW_TILE: &str = "1000/0000/0011/0110/0111";

/// A small pattern repeated, inside a free rim two cells wide. Every `every`-th row is a wall, but for two
/// cells at the right and the left end in turn. The pattern's rows of 0 and 1 are parted by slashes.
pub fn tiled(tile: &str, (height, width): (usize, usize), every: usize) -> Walls {
    let tile: Vec<_> = tile.split('/').map(str::as_bytes).collect();
    oblong((height, width), |row, col| {
        let is_on_rim = row < 2 || col < 2 || row + 2 >= height || col + 2 >= width;
        match (row % every + 1 == every && row + 2 < height).then_some(row / every % 2) {
            Some(0) => col + 2 < width,
            Some(_) => col >= 2,
            None => !is_on_rim && tile[row % tile.len()][col % tile[0].len()] == b'1',
        }
    })
}

/// A `tiled` board of about so many cells, and its name. `pick` is as for `lattice`.
pub fn any_tiled(cells: usize, pick: &mut dyn FnMut(usize) -> usize) -> (String, Walls) {
    let height = [6 + pick(12), 12 + pick(24), 24 + pick(100), cells.isqrt()][pick(4)];
    let sides = [6, 6, 6, 14][pick(4)];
    let (rows, cols, walls_in_ten) = (2 + pick(sides), 2 + pick(sides), 1 + pick(4));
    let row =
        |_| String::from_iter((0..cols).map(|_| if pick(10) < walls_in_ten { '1' } else { '0' }));
    let tile = Vec::from_iter((0..rows).map(row)).join("/");
    let every = [3 + pick(6), 5 + pick(12), 10 + pick(60), height + 1][pick(4)];
    let walls = tiled(&tile, (height, (cells / height).min(65_536)), every);
    let walls = if pick(3) == 0 { transposed(&walls) } else { walls };
    (format!("{}×{} tiled {tile}, {every}", walls.len(), walls[0].len()), walls)
}

/// Corridors two cells wide that fork again and again, so that all their ends are as far from the
/// middle. No board has a much longer frontier. The side is three times a power of two.
pub fn tree(side: usize) -> Walls {
    let (mut walls, mut forks) = (drawn(side, |_, _| true), vec![(side / 2 - 1, side / 2 - 1)]);
    let mut reach = side / 4;
    while reach >= 3 {
        for (rows, cols) in [(0, reach), (reach, 0)] {
            for (row, col) in std::mem::take(&mut forks) {
                let cells = &mut walls[row - rows..row + rows + 2];
                cells.iter_mut().for_each(|cells| cells[col - cols..col + cols + 2].fill(false));
                forks.extend([(row - rows, col - cols), (row + rows, col + cols)]);
            }
        }
        reach /= 2;
    }
    walls
}

/// Aisles, pillars, a comb or ladders, of about so many cells, and its name. They have many ways
/// that are equally short. `pick` gives a number below its argument, and makes every choice.
pub fn lattice(cells: usize, pick: &mut dyn FnMut(usize) -> usize) -> (String, Walls) {
    let height = [4 + pick(12), 12 + pick(24), 24 + pick(100), cells.isqrt()][pick(4)];
    let size = (height, (cells / height).min(16_000));
    let [free, walled, a, b] = [1 + pick(4), 1 + pick(3), 3 + pick(6), 1 + pick(4)];
    let (pitch, is_between) = (free + walled, |at: usize| at % (free + walled) >= free);
    let (name, walls) = match pick(4) {
        0 => (format!("aisles {pitch}, {a}, {b}"), aisles(size, pitch, a, b)),
        1 => (format!("pillars {free}, {walled}, {b}"), pillars(size, free, walled, b - 1)),
        2 => {
            let is_wall = |row, col| row > b && is_between(col);
            (format!("comb {free}, {walled}, {b}"), oblong(size, is_wall))
        }
        _ => {
            let is_wall = |row, col| row % (a + b) >= b.max(2) && is_between(col);
            (format!("ladders {free}, {walled}, {a}, {b}"), oblong(size, is_wall))
        }
    };
    let walls = if pick(3) == 0 { transposed(&walls) } else { walls };
    (format!("{}×{} {name}", walls.len(), walls[0].len()), walls)
}
