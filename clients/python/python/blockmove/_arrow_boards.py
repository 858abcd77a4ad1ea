"""A column of boards in Arrow's memory."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from blockmove import _engine
from blockmove._arrow import flatten, is_list, is_number, is_text, joined, numbers, objects
from blockmove._boards import Boards, Objects, are_lines, plain_cells
from blockmove._engine import Rules, rows_per_part


class ArrowBoards(Boards):
    def __init__(self, name: str, column: Any, metadata: dict[bytes, bytes] | None = None) -> None:
        """`metadata` is the column's. Arrow describes an unknown extension type there."""
        self._name, self._column = name, column
        kind, metadata = column.type, metadata or {}
        extension = metadata.get(b"ARROW:extension:name", b"").decode(errors="replace")
        self._is_tensor = "tensor" in getattr(kind, "extension_name", extension)
        described = metadata.get(b"ARROW:extension:metadata", b"")
        if isinstance(kind, pa.ExtensionType):
            described = kind.__arrow_ext_serialize__()
        fields: dict[str, Any] = {}
        with suppress(ValueError):
            # Ray's types hold a bare shape.
            found = json.loads(described)
            fields = found if isinstance(found, dict) else {"shape": found}
        self._shape: Any = getattr(kind, "shape", fields.get("shape"))
        # pyarrow has no class for some types of tensor, and shows their settings only in words.
        says_transposed = "permutation=[1,0]" in str(kind)
        self._is_transposed = says_transposed or fields.get("permutation") == [1, 0]
        self.is_flat = not self._is_tensor and is_number(kind.value_type if is_list(kind) else kind)

    def __len__(self) -> int:
        return len(self._column)

    def holds_lines(self) -> bool:
        return is_text(self._column.type) and are_lines(item.as_py() for item in self._column)

    def chunks(self, rules: Rules, most: int) -> Iterator[_engine.Boards]:
        board_bytes = self._column.nbytes // (8 * len(self) + 1)
        length = min(most, rows_per_part(board_bytes, False))
        for first in range(0, len(self), length):
            boards = joined(self._column[first : first + length])
            if is_list(boards.type) and (viewed := self._view(boards, rules)) is not None:
                yield viewed
            else:
                yield from Objects(self._objects(boards)).chunks(rules, most)

    def _view(self, boards: Any, rules: Rules) -> _engine.Boards | None:
        """Reads tensors, nested lists of numbers or lists of text rows in place; else None."""
        rows, first_rows = flatten(boards)
        has_text = pa.types.is_string(rows.type) or pa.types.is_large_string(rows.type)
        if self._is_tensor and is_number(rows.type):
            stack = self._stack(numbers(rows), np.diff(first_rows))
            cells, width = plain_cells(stack).ravel(), max(stack.shape[2], 1)
            first_rows, first_cells = first_rows // width, np.arange(0, len(cells) + 1, width)
        elif is_list(rows.type) and is_number(rows.type.value_type):
            items, first_cells = flatten(rows)
            cells = plain_cells(numbers(items))
        elif has_text and len(rows) and not rows.null_count:
            rows = rows.cast(pa.large_string())
            _, offsets, text = rows.buffers()
            given = np.frombuffer(offsets, np.int64, len(rows) + 1, 8 * rows.offset)
            cells = np.frombuffer(text or b"", np.uint8)[given[0] : given[-1]]
            first_cells = given - given[0]
        else:
            return None
        missing = np.flatnonzero(numbers(boards.is_null())).tolist() if boards.null_count else []
        first_cells = first_cells.astype(np.int64, copy=False)
        return _engine.Boards.of_lists(cells, has_text, first_rows, first_cells, missing, rules)

    def _stack(self, cells: Any, lengths: Any) -> Any:
        if np.shape(self._shape) != (2,):
            raise TypeError(f"{self._name} must hold tensors of (H, W), not of {self._shape}")
        if not np.isin(lengths, [0, np.prod(self._shape)]).all():
            raise ValueError(f"{self._name} holds a tensor that is not of the shape {self._shape}")
        stack = cells.reshape(np.count_nonzero(lengths), *self._shape)
        return stack.transpose(0, 2, 1) if self._is_transposed else stack

    def _objects(self, boards: Any) -> list[Any]:
        if not (self._is_tensor and pa.types.is_struct(boards.type)):
            return objects(boards)
        # Each tensor has a shape of its own.
        arrays = (one and np.reshape(one["data"], one["shape"]) for one in objects(boards))
        return [one.T if self._is_transposed and one is not None else one for one in arrays]
