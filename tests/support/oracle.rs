//! The rules, written out as plainly as they are stated. It shares no code with the solver.

use std::collections::VecDeque;

pub type Point = (i32, i32);
/// The robot's two cells, the top or left one first.
pub type Robot = [Point; 2];

pub const MOVES: [&str; 8] =
    ["up", "down", "left", "right", "first_cw", "first_ccw", "second_cw", "second_ccw"];

#[derive(Clone, Debug)]
pub struct Case {
    /// `true` for a wall.
    pub walls: Vec<Vec<bool>>,
    pub start: Robot,
    pub goal: Point,
}

impl Case {
    pub fn corner_to_corner(walls: Vec<Vec<bool>>) -> Self {
        let goal = (walls.len() as i32 - 1, walls[0].len() as i32 - 1);
        Self { walls, start: [(0, 0), (0, 1)], goal }
    }

    pub fn rows(&self) -> Vec<String> {
        let digits =
            |row: &Vec<bool>| row.iter().map(|&wall| if wall { '1' } else { '0' }).collect();
        self.walls.iter().map(digits).collect()
    }

    pub fn is_free(&self, (row, col): Point) -> bool {
        let cell = self.walls.get(row as usize).and_then(|row| row.get(col as usize));
        cell == Some(&false)
    }

    /// Where a move leads, if it is legal.
    pub fn step(&self, robot: Robot, name: &str) -> Option<Robot> {
        let slide = |rows, cols| {
            let moved = robot.map(|(row, col)| (row + rows, col + cols));
            moved.iter().all(|&cell| self.is_free(cell)).then_some(moved)
        };
        let turn = |pivot: Point, arm: Point, clockwise: bool| {
            let (rows, cols) = (arm.0 - pivot.0, arm.1 - pivot.1);
            let swing = if clockwise { (cols, -rows) } else { (-cols, rows) };
            let landed = (pivot.0 + swing.0, pivot.1 + swing.1);
            let swept = (arm.0 + swing.0, arm.1 + swing.1);
            (self.is_free(landed) && self.is_free(swept))
                .then_some([pivot.min(landed), pivot.max(landed)])
        };
        match name {
            "up" => slide(-1, 0),
            "down" => slide(1, 0),
            "left" => slide(0, -1),
            "right" => slide(0, 1),
            "first_cw" => turn(robot[0], robot[1], true),
            "first_ccw" => turn(robot[0], robot[1], false),
            "second_cw" => turn(robot[1], robot[0], true),
            "second_ccw" => turn(robot[1], robot[0], false),
            _ => None,
        }
    }

    pub fn least_moves(&self) -> Option<u32> {
        let mut seen = vec![vec![[false; 2]; self.walls[0].len()]; self.walls.len()];
        let mut queue = VecDeque::from([(self.start, 0)]);
        while let Some((robot, moves)) = queue.pop_front() {
            let [(row, col), (second_row, _)] = robot;
            let seen = &mut seen[row as usize][col as usize][(second_row - row) as usize];
            if std::mem::replace(seen, true) {
                continue;
            }
            if robot.contains(&self.goal) {
                return Some(moves);
            }
            let next = MOVES.iter().filter_map(|name| self.step(robot, name));
            queue.extend(next.map(|robot| (robot, moves + 1)));
        }
        None
    }

    /// Whether the moves are all legal and end on the goal.
    pub fn replays<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> bool {
        let end = path.into_iter().try_fold(self.start, |robot, name| self.step(robot, name));
        end.is_some_and(|robot| robot.contains(&self.goal))
    }
}
