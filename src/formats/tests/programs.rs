//! Pasted boards are read, and programs are refused.

use super::ends::{LISTS, OPEN, check_all, puzzles};
use super::*;
use crate::puzzle::BoardLimits;

const REFUSED: &str = "!*line*--input-format literal*";

/// A line before the board, and after it.
fn around(line: &str) -> [String; 3] {
    [format!("{line}\nboard = @"), format!("board = @\n{line}"), format!("b = @\n\n{line}\n")]
}

const PROGRAMS: &[&str] = &[
    "goal = (0, 3)",
    "ziel = [0, 3]  # top right",
    "goal = 0, 3",
    "goal: 0 3",
    "goal = (2, 3)",
    "goal = (9, 9)",
    "goal = (0.0, 3.0)",
    "goal = [\n  0, # row\n  3, // col\n]",
    "goal = {'x': 3, 'y': 0}",
    "goal = {x = 3, y = 0}",
    "goal = {'name': 'main dock', 'cell': [0, 3]}",
    "goal = dict(row=0, col=3)",
    "goal = np.array([0, 3], dtype=int)",
    "goal = (np.int64(0), np.int64(3))",
    "goal = '0,3'",
    "goal: tuple[int, int] = (0, 3)",
    "goal <- c(0, 3)",
    "val goal = Pair(0, 3)",
    "int goal[2] = {0, 3};",
    "int[] goal = new int[]{0, 3};",
    "Point goal(0, 3);",
    "let goal: (usize, usize) = (0usize, 3);",
    "goal := [2]int{0, 3}",
    "(define goal '(0 3))",
    "The goal is (0, 3).",
    "settings = {'task': {'goal': (0, 3)}}",
    "start = (0, 0)",
    "start = (0, 0, 'v')",
    "s, t = (0, 0), (1, 1)",
    "s, t = [0, 0], [1, 1]",
    "route(board, [2,0], [0,3])",
    "route(board, [0,0], [1,1])",
    "route(board, row=2, col=0)",
    "board[0][3] = 1",
    "board[0, 3] = 1",
    "board[-1][-2] = 1;",
    "B(1, 4) = 1;",
    "board[1] = [1, 1, 0, 0]",
    "todo.append((0, 0, 0, 1, 0))",
    "todo = deque([(0, 0, 0, 1, 0)])",
    "todo = deque([((0, 0), (0, 1))])",
    "queue.add(new State(0, 0, 1));",
    "queue.add(new Robot(new Point(0, 0), new Point(0, 1)));",
    "q.push({0, 0, 0, 1});",
    "robot = {(0, 0), (0, 1)}",
    "start = [[0, 0], [1, 0]]",
    "steps = [(0, 1), (1, 0)]",
    "dx = [0, 1, 0, -1]",
    "dx, dy = [0, 1, 0, -1], [1, 0, -1, 0]",
    "for i in range(1, 3): pass",
    // A lone number, under a name.
    "goal_x = 3",
    "gx = 3",
    "int goalRow = 2;",
    "goal.row = 0",
    "let goal_col: usize = 1;",
    "goal:\n  col: 3\n  row: 0",
    "start_row = 1",
    "tr = 0; tc = 3",
    "vertical = True",
];

#[test]
fn two_numbers_together_refuse_the_text_wherever_they_stand() {
    for line in PROGRAMS {
        check_all(&around(line).each_ref().map(String::as_str), &[REFUSED]);
    }
    check_all(
        &[
            "route(@, [2,0], [0,3])",
            "route(@, 2, 0)",
            "solve(@, goal=(0, 3))",
            "cases = [(@, (0, 3), 2)]",
            "case = {'args': [@, 2, 0], 'want': 7}",
            "@, [2,0], [0,3]",
            "@ 0 3",
            "[(@, (0, 3))]",
            "goal = (0, 3)\n{\"board\": @}",
            "```\n@\n```\ngoal: 0 3",
            "{{0,0,0},{0,0,0}};\nb[0][1] = 1;",
        ],
        &[REFUSED],
    );
    check_all(&["a = @\nb = @\n\nb[0][3] = 1"], &["!1:*0, 3 on line 4*", "!2:*0, 3 on line 4*"]);
    for lists in ["[(0, 1), (0, -1)]", "[[0, 3], [2, 2]]", "{{0, 1, 0, -1}, {1, 0, -1, 0}}"] {
        check_all(&[&format!("steps = {lists}\nb = @")], &["!1: row*", REFUSED]);
    }
}

#[test]
fn sizes_labels_and_expected_answers_refuse_nothing() {
    for line in [
        "n = 3\nexpected = 4",
        "height, width = 3, 4",
        "size = (4, 3)",
        "shape = {'height': 3, 'width': 4}",
        "int seen[3][4];",
        "# from (0, 0) to (2, 3)",
        "/* board[0][3] = 1; */",
        "name = 'case 1 2'",
        "assert solution(board) == 4",
        "assertEquals(4, solution(boards[0]));",
        "print(solution(boards[0]), 4)",
        "start = time.time()",
        "start = (x1, y1)",
        "start_x = 0",
        "goal = None",
        "gx = n - 1",
        "tc = 1",
        "Test 1 (4 moves)",
        "테스트 1 〉\t통과 (0.52ms, 10.3MB)\n기댓값 〉\t4\n2개 중 2개 성공",
    ] {
        check_all(&around(line).each_ref().map(String::as_str), &[OPEN]);
    }
    check_all(
        &[
            "int b[101][101] = {{0,0,0,0},{0,0,0,0},{0,0,0,0}};",
            "int b[9][9] =\n{{0,0,0,0},{0,0,0,0},{0,0,0,0}};",
            "int main() {\n  int n = 3;\n  int want = 4;\n  auto b = @;\n  return 0;\n}",
            "fun main() {\n  val n = 3\n  val want = 4\n  val b = @\n}",
            "solution(3, 4, @)",
            "case = {'id': '', 'n': 3, 'want': 4, 'board': @, 'level': 2, 'seed': 7}",
            "source = @",
        ],
        &[OPEN],
    );
    check_all(
        &[
            "cases = [(1, @, 4), (2, @, 4)]",
            "cases = [@, 4, @, 4]",
            "1\t@\t4\n2\t@\t4\n",
            "@\t4\n@\t4\n",
            "1. @ -> 4\n2 - @ - 4",
            "@@",
            "Boards\n* @\n* **@** -> 1",
        ],
        &[OPEN, OPEN],
    );
    check(&[
        ("b = [[0, 0], [0, 1]]", &["00/01 ?*pose"]),
        ("start = [[0,0],[0,0]]", &[B]),
        ("B = [0 0; 0 0] % 1", &[B]),
        ("cout << solution({{0,0,1}});", &["001"]),
        ("first\n[0,0]\n[0,0]\nsecond\n[0,0]\n[0,0]", &[B, B]),
        ("b = arrayOf(intArrayOf(0, 0), intArrayOf(0, 0))", &[B]),
        ("a = [[0,0,2],[0,0,0]]\nb = [[0,0],[0]]\nc = [[0,0],[0,0]]", &["!1:*", "!2:*", B]),
    ]);
}

#[test]
fn a_method_an_index_or_an_operator_on_a_board_refuses_it() {
    let suffixes = [
        ".T",
        ".umdrehen()",
        ".astype(int)",
        "[::-1]",
        "[0]",
        " * 2",
        " ^ 1",
        " |> rev",
        " ** 2",
        " - 1",
        "?.reverse()",
    ];
    for suffix in suffixes {
        let texts =
            ["b = @", "b = np.array(@)", "b = np.array(\n  @,\n  dtype=int,\n)", "b = f([@])"];
        let texts = texts.map(|text| format!("{text}{suffix}"));
        check_all(&texts.each_ref().map(String::as_str), &["!*applies*to a board*literal*"]);
    }
    check_all(
        &[
            "b = 3 * @",
            "b = @ | walls",
            "b = walls & @",
            "b = @ > 0",
            "b = 1 - np.array(@)",
            "b = ~np.array(@)",
            "b = list(zip(*@))",
            "b = np.array(@)\n  .T",
            "b = torch.tensor(np.array(@)).T",
            "B = [0 0 0; 0 0 0]';",
            "B = [0 0 0; 0 0 0] == 0",
            "@*n",
            "{\"board\": @ * 3}",
            "{\"board\": np.array(@).T}",
        ],
        &["!*applies*to a board*"],
    );
    check_all(&["b = @ + @"], &[REFUSED, REFUSED]);
    check_all(&["let b = [[0,0,0]; 3];"], &["!1:*"]);
    check_all(
        &[
            "b = '@'",
            "The board is @. Solve it.",
            "x = [@].forEach(solve)",
            "expect(solve(@)).toBe(4)",
            "assert solve(@) == 4",
            "assert(solve(@) > 0 && ok);",
            "board = @ | moves = 4",
            "| 1 | 3 | @ | 4 |",
            "println(\"got \" + solve(@) + \" moves\");",
            "cout << s->solve(@);",
            "(define my-board '((0 0 0 0) (0 0 0 0) (0 0 0 0)))",
        ],
        &[OPEN],
    );
}

#[test]
fn the_literal_format_takes_every_list_of_lists_and_skips_the_rest() {
    let mut reader = Reader::new(BoardLimits::LOCAL);
    reader.format = Some(Format::Literal);
    let open = Ok((OPEN.to_owned(), Pose::default(), Cell::new(2, 3)));
    for line in PROGRAMS.iter().chain(&["print(b.T)"]) {
        let found = puzzles(&mut reader, &format!("b = {LISTS}\n{line}\nc = f({LISTS}).T"));
        assert!(found.len() > 1 && [&found[0], &found[found.len() - 1]] == [&open; 2], "{line}");
    }
}

#[test]
fn the_literal_format_finds_no_board_in_lists_that_stand_apart() {
    let mut reader = Reader::new(BoardLimits::LOCAL);
    reader.format = Some(Format::Literal);
    let text = format!("s, t = [0, 0], [1, 1]\nq.append((0, 0, 0, 1))\nf({LISTS}, [2, 0], [0, 3])");
    assert_eq!(puzzles(&mut reader, &text), [Ok((OPEN.into(), Pose::default(), Cell::new(2, 3)))]);
}

#[test]
fn numbers_that_a_flag_repeats_refuse_nothing() {
    let (mut reader, goal) = (Reader::new(BoardLimits::LOCAL), Cell::new(0, 3));
    reader.goal = Some(goal);
    for (line, is_solved) in [("goal = (0, 3)", true), ("gx = 1", true), ("b[1][1] = 1", false)] {
        let found = puzzles(&mut reader, &format!("b = {LISTS}\n{line}"));
        assert_eq!(found == [Ok((OPEN.into(), Pose::default(), goal))], is_solved, "{line}");
    }
}

#[test]
fn text_is_checked_to_its_end_within_a_limit() {
    for (count, is_within) in [(50_000, true), (100_000, false)] {
        let boards = "[[0,0],[0,0]],".repeat(count);
        for (text, last) in [
            (format!("{{\"boards\":[{boards}],\"goal\":[0,1]}}"), "00/00 goal 0,1"),
            (format!("b = [{boards}]\ngoal = (0, 1)"), "!"),
            (format!("b = np.array([{boards}]).T"), "!"),
        ] {
            let found = summary(text.as_bytes());
            assert!(found[count - 1].starts_with(last), "{}", found[count - 1]);
            if is_within {
                assert!(found.len() == count && found[0].starts_with(last), "{}", found[0]);
            } else {
                assert!(found[0] == B && found[count].contains("earlier boards were answered"));
            }
        }
        assert_eq!(summary(format!("b = [{boards}]\nn = 2").as_bytes()), vec![B; count]);
    }
}
