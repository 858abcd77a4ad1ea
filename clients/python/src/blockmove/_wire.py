"""Packs puzzles into the contract's messages, and unpacks answers."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

from blockmove._types import Answer, Board, Goal, Puzzle, Start, Verdict
from blockmove.v1 import solver_pb2 as pb

# Sent alone, a larger puzzle would fail its whole stream at a worker's default limit.
_LARGEST_PUZZLE_BYTES = 31 << 20
_CELLS_PACKED_AT_ONCE = 1 << 20


def _names(items: Iterable[tuple[str, int]]) -> dict[int, str]:
    return {number: name.split("_", 1)[1].lower() for name, number in items}


_MOVES, _REASONS, _FAULTS = (_names(enum.items()) for enum in (pb.Move, pb.Reason, pb.Fault))
_MOVE_NUMBERS = {name: number for number, name in _MOVES.items()}


class Invalid(ValueError):
    """A puzzle that cannot be sent. It is answered here, as a worker would answer it."""

    def __init__(self, message: str, reason: str = "malformed") -> None:
        super().__init__(message)
        self.reason = reason
        self.id = ""


@dataclass(frozen=True, slots=True)
class Defaults:
    start: Start | None
    goal: Goal | None
    with_path: bool


Encoded = tuple[bytes, str, bool]
"""A request of one puzzle, with its id and whether it wants a path. Joined, these are a batch."""

Packed = tuple[list[Encoded | Invalid], int]
"""Puzzles, and what they count for in a batch: their bytes, and some for their paths."""


def pack_all(boards: Iterable[Board | Puzzle | None], defaults: Defaults) -> Iterator[Packed]:
    if isinstance(boards, np.ndarray) and boards.ndim == 3 and boards.size:
        return _pack_stack(boards, defaults)
    return (_pack(board, defaults) for board in boards)


def _pack_stack(stack: NDArray[Any], defaults: Defaults) -> Iterator[Packed]:
    """Checks and packs many boards in each NumPy call, whose overhead would otherwise dominate."""
    _, height, width = stack.shape
    step = max(1, _CELLS_PACKED_AT_ONCE // (height * width + 1024))
    for first in range(0, len(stack), step):
        boards = stack[first : first + step]
        (model,), weight = _pack(boards[0], defaults)
        if isinstance(model, Invalid) or stack.dtype.kind not in "buif" or not _is_binary(boards):
            yield from (_pack(board, defaults) for board in boards)
            continue
        # Every board's request is the first one's, with other walls.
        (request, _, with_path), bits = model, _bits(boards).tobytes()
        size = len(bits) // len(boards)
        head = request[:-size]
        walls = (bits[start : start + size] for start in range(0, len(bits), size))
        yield [(head + board, "", with_path) for board in walls], weight * len(boards)


def _pack(item: Board | Puzzle | None, defaults: Defaults) -> Packed:
    puzzle = item if isinstance(item, Puzzle) else Puzzle(item)
    with_path = defaults.with_path if puzzle.with_path is None else puzzle.with_path
    message = pb.Puzzle(with_path=bool(with_path))
    try:
        message.id = str(puzzle.id)
        cells = _set_board(message, puzzle.board)
        if (start := defaults.start if puzzle.start is None else puzzle.start) is not None:
            message.start.row, message.start.col, *lie = _numbers("start", start, (2, 3))
            message.start.vertical = any(lie)
        if (goal := defaults.goal if puzzle.goal is None else puzzle.goal) is not None:
            message.goal.row, message.goal.col = _numbers("goal", goal, (2,))
        if puzzle.attempt is not None:
            message.attempt.SetInParent()
            message.attempt.moves.extend(_move_numbers(puzzle.attempt))
        if (size := message.ByteSize()) > _LARGEST_PUZZLE_BYTES:
            raise Invalid(f"the puzzle takes {size} bytes, too many for one request", "too_large")
    except (Invalid, UnicodeError) as error:
        invalid = error if isinstance(error, Invalid) else Invalid(f"text is not Unicode: {error}")
        invalid.id = str(puzzle.id)
        # A traceback would keep the board alive while the batch waits.
        return [invalid.with_traceback(None)], 256
    weight = 128 + size + (cells // 4 if with_path else 0)
    return [(_request(message), message.id, message.with_path)], weight


def _request(puzzle: pb.Puzzle) -> bytes:
    """Encodes the walls last, which protobuf allows, so that a stack can swap them."""
    walls = b""
    if puzzle.HasField("bitmap"):
        walls = pb.Puzzle(bitmap=puzzle.bitmap).SerializeToString()
        puzzle.ClearField("bitmap")
    # A request, like this wrapper, is its content's bytes as field 1.
    return BytesValue(value=puzzle.SerializeToString() + walls).SerializeToString()


def _set_board(message: pb.Puzzle, board: Any) -> int:
    """Returns the number of cells."""
    if board is None:
        raise Invalid("the board is missing")
    if isinstance(board, str):
        if "\n" not in board:
            raise Invalid("a board is a list of rows, but this is one line of text")
        board = board.split()
    if isinstance(board, np.ndarray) and board.ndim == 1 and board.dtype.kind in "OU":
        board = list(board)
    is_list = isinstance(board, Sequence) and len(board) > 0
    if is_list and all(isinstance(row, str) for row in board):
        message.rows.extend(board)
        return sum(map(len, board))

    if is_list and all(isinstance(row, Sequence | np.ndarray) for row in board):
        for number, row in enumerate(board):
            if len(row) != len(board[0]):
                raise Invalid(
                    f"the rows are ragged: row {number} has {len(row)} cells, "
                    f"but row 0 has {len(board[0])}"
                )
    try:
        cells = np.asarray(board)
    except ValueError as error:
        raise Invalid(f"the board is not a rectangle of cells: {error}") from None
    if cells.size == 0:
        raise Invalid("the board is empty")
    if cells.ndim != 2:
        raise Invalid(f"a board has two dimensions, but this has the shape {cells.shape}")
    if cells.dtype.kind == "U" and cells.dtype.itemsize == 4:
        return _set_board(message, ["".join(cell or " " for cell in row) for row in cells])
    if not _is_binary(cells):
        raise _first_bad_cell(cells)
    message.bitmap.height, message.bitmap.width = cells.shape
    message.bitmap.walls = _bits(cells).tobytes()
    return cells.size


def _is_binary(cells: NDArray[Any]) -> bool:
    match cells.dtype.kind:
        case "b":
            return True
        case "u" | "i":
            return bool(cells.max() <= 1 and (cells.dtype.kind == "u" or cells.min() >= 0))
        case "f":
            return bool(((cells == 0) | (cells == 1)).all())
        case _:
            return all(_is_cell(cell) for cell in cells.flat)


def _is_cell(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and value in (0, 1)


def _first_bad_cell(cells: NDArray[Any]) -> Invalid:
    (row, col), value = next(item for item in np.ndenumerate(cells) if not _is_cell(item[1]))
    shown = repr(value.item() if isinstance(value, np.generic) else value)[:40]
    return Invalid(f"row {row}, column {col} holds {shown}; a cell is 0 (free) or 1 (a wall)")


def _bits(cells: NDArray[Any]) -> NDArray[np.uint8]:
    """Pads first, since NumPy packs one long run faster than it packs short rows."""
    *outer, width = cells.shape
    padded = np.zeros((*outer, -(-width // 8) * 8), np.uint8)
    padded[..., :width] = cells
    return np.packbits(padded, bitorder="little").reshape(*outer, -1)


def _numbers(what: str, values: Any, lengths: tuple[int, ...]) -> list[int]:
    try:
        numbers = [int(n) if isinstance(n, np.bool_) else operator.index(n) for n in values]
    except TypeError:
        numbers = []
    if len(numbers) not in lengths:
        raise Invalid(f"the {what} must be a row and a column as whole numbers, not {values!r}")
    if not all(0 <= number < 1 << 32 for number in numbers):
        raise Invalid(f"the {what} {tuple(numbers)} is off the board", "off_board")
    return numbers


def _move_numbers(attempt: Iterable[object]) -> Iterator[Any]:
    """An unknown move becomes 0, which fails that attempt alone."""
    for move in attempt.split() if isinstance(attempt, str) else attempt:
        if isinstance(move, str):
            yield _MOVE_NUMBERS.get(move.lower().removeprefix("move_"), 0)
        else:
            yield int(move) if isinstance(move, int | np.integer) and move in _MOVES else 0


def unpack(index: int, puzzle: Encoded, answer: pb.Answer) -> Answer:
    (_, name, with_path), outcome = puzzle, answer.outcome
    if outcome == pb.OUTCOME_SOLVED:
        path = [_MOVES[move] for move in answer.path] if with_path else None
        result = Answer(index, name, "solved", answer.move_count, path)
    elif outcome == pb.OUTCOME_UNREACHABLE:
        result = Answer(index, name, "unreachable")
    else:
        reason = _REASONS.get(answer.reason, "malformed")
        result = Answer(index, name, "invalid", reason=reason, error=answer.error)
    if answer.HasField("verdict"):
        verdict = answer.verdict
        result.verdict = Verdict(
            verdict.legal,
            verdict.reaches_goal,
            verdict.shortest,
            None if verdict.legal else verdict.failed_move,
            None if verdict.legal else _FAULTS.get(verdict.fault),
            verdict.error or None,
        )
    return result
