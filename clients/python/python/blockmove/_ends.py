"""Converts starts and goals, together called ends. docs/python.md lists the forms."""

from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import filterfalse, islice
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove._containers import as_column, column_at, column_names, is_a, is_numeric, is_table
from blockmove._engine import field_positions, is_missing, why_malformed

SAMPLE = 100
_SLICE = 1 << 14


class Fields(dict[str, Any]):
    """A column for each field of some ends."""


def _has_named_fields(end: Any) -> bool:
    """Whether it is one end whose fields have names. The engine says what those mean."""
    if is_a(end, "pandas", "Series"):
        has_names = any(isinstance(name, str) for name in end.index[:1])
        return has_names and any(map(_is_number, end.iloc[:SAMPLE]))
    is_spark_row = isinstance(end, tuple) and hasattr(end, "__fields__")
    return isinstance(end, Mapping | np.void) or is_spark_row


class Ends:
    """Starts or goals in an array of any shape, which is `()` for one that all puzzles share."""

    def __init__(self, name: str, given: Any, are_starts: bool, is_column: bool = False) -> None:
        """With `is_column`, there is one for each row, and a bad one spoils only its row."""
        self.name, self._are_starts, self._is_column = name, are_starts, is_column
        self._widths = (2, 3) if are_starts else (2,)
        self._fields = [_filled(field) for field in self._read(given)]
        """An array for each of the row, the column and perhaps the vertical; or one of objects."""
        try:
            self.shape = np.broadcast(*self._fields).shape
        except ValueError:
            raise ValueError(f"the fields of {name} differ in length") from None

    def part(self, shape: tuple[int, ...], rows: slice) -> NDArray[np.float64] | list[Any]:
        """Some of them, once broadcast to a shape and flattened; or the one for all."""
        if self is NO_ENDS:
            return [None]
        if not self.shape or set(self.shape) == {1}:
            fields = [field.reshape(1) for field in self._fields]
        else:
            spread = (np.broadcast_to(field, shape) for field in self._fields)
            fields = [field[rows] if len(shape) == 1 else field.flat[rows] for field in spread]
        if len(fields) == 1:
            return list(fields[0])
        if not all(map(is_numeric, fields)):
            return list(zip(*(field.tolist() for field in fields), strict=True))
        numbers = np.empty((len(fields[0]), len(fields)))
        for index, field in enumerate(fields):
            numbers[:, index] = field
        return numbers

    def single(self) -> Any:
        if np.prod(self.shape) != 1:
            raise ValueError(f"{self.name} is one for all boards; a Puzzle can have its own")
        return self.part((1,), slice(1))[0]

    def may_lack_some(self) -> bool:
        rows = self._fields[0]
        return len(self._fields) == 1 or not is_numeric(rows) or bool(np.isnan(rows).any())

    def understood(self) -> "Ends":
        """Raises if no sampled value can be read. An array call would otherwise just give -2s."""
        if len(self._fields) == 1:
            sample = islice(filterfalse(is_missing, self._fields[0].flat), SAMPLE)
            faults = [why_malformed(end, self._are_starts) for end in sample]
            if faults and all(faults):
                raise ValueError(f"{self.name} cannot be read: {faults[0]}")
        return self

    def _read(self, given: Any) -> list[NDArray[Any]]:
        if isinstance(given, tuple) and hasattr(given, "_asdict"):
            given = given._asdict()
        if isinstance(given, Fields) or (
            isinstance(given, Mapping) and any(np.ndim(field) for field in given.values())
        ):
            return self._by_name(list(given), lambda at: list(given.values())[at])
        is_one = not self._is_column and _has_named_fields(given)
        if is_one or isinstance(given, str | bytes) or is_missing(given):
            return [_objects([given]).reshape(())]
        if is_table(given):
            return self._by_name(column_names(given), lambda at: column_at(given, at))
        if (column := as_column(self.name, given)) is not None:
            return self._of_objects(column) if isinstance(column, list) else self._of_arrow(column)
        if isinstance(given, Set) or not isinstance(given, Iterable | np.generic):
            raise TypeError(f"{self.name} cannot be a {type(given).__name__}")
        if not hasattr(given, "__array__"):
            return self._of_objects(list(given))
        array = np.asanyarray(given)
        if (names := array.dtype.names) is not None:
            return self._by_name(names, lambda at: array[names[at]])
        if array.ndim == 0 or array.dtype.kind not in "buifOUST":
            raise TypeError(f"{self.name} cannot be of {array.dtype} in the shape {array.shape}")
        is_field = array.size and (_is_number(array.flat[0]) or str(array.flat[0]).isdigit())
        if is_field or (is_numeric(array) and array.shape != (0,)):
            return self._by_position(array)
        return [_filled(array).astype(object)]

    def _of_objects(self, items: list[Any]) -> list[NDArray[Any]]:
        if items and _is_number(items[0]) and not self._is_column:
            return self._by_position(_objects(items))
        # Any other type may have named fields, or a mask.
        if items and set(map(type, items)) <= {tuple, list, np.ndarray}:
            with suppress(ValueError, TypeError, IndexError):
                # In slices, since NumPy holds the GIL meanwhile and an event loop may be waiting.
                firsts = range(0, len(items), _SLICE)
                array = np.concatenate([np.asarray(items[at : at + _SLICE]) for at in firsts])
                is_plain = is_numeric(array) and not hasattr(items[0][0], "_fields")
                if is_plain and self._may_be_numbers(array.shape[1:]):
                    return self._by_position(array)
        return [_objects(items)]

    def _of_arrow(self, column: Any) -> list[NDArray[Any]]:
        import pyarrow as pa

        from blockmove import _arrow

        array = _arrow.joined(column)
        if pa.types.is_struct(array.type):
            return self._by_name([field.name for field in array.type], array.flatten().__getitem__)
        if _arrow.is_list(array.type) and _arrow.is_number(array.type.value_type) and len(array):
            items, offsets = _arrow.flatten(array)
            if (np.diff(offsets) == offsets[1]).all() and self._may_be_numbers((offsets[1],)):
                return self._by_position(_arrow.numbers(items).reshape(len(array), -1))
        return self._of_objects(_arrow.objects(array))

    def _may_be_numbers(self, shape: tuple[int, ...]) -> bool:
        return shape[-1] in self._widths and (len(shape) == 1 or not self._is_column)

    def _by_position(self, array: NDArray[Any]) -> list[NDArray[Any]]:
        if array.shape[-1] not in self._widths:
            numbers = " or ".join(map(str, self._widths))
            raise ValueError(f"{self.name} take {numbers} numbers each, not {array.shape[-1]}")
        return [array[..., index] for index in range(array.shape[-1])]

    def _by_name(self, names: Sequence[Any], column_at: Any) -> list[NDArray[Any]]:
        names = [str(name) for name in names]
        try:
            positions = field_positions(self._are_starts, names)
        except ValueError as error:
            raise ValueError(f"{self.name} cannot have the fields {names}: {error}") from None
        if positions is not None:
            return [self._field(column_at(at)) for at in positions]
        fields = np.broadcast_arrays(
            *(_filled(self._field(column_at(at))) for at in range(len(names)))
        )
        rows = zip(*(field.flat for field in fields), strict=True)
        ends = _objects([dict(zip(names, row, strict=True)) for row in rows])
        return [ends.reshape(fields[0].shape)]

    def _field(self, given: Any) -> NDArray[Any]:
        column = as_column(self.name, given)
        if column is None or isinstance(column, list):
            return np.asanyarray(given) if column is None else _objects(column)
        from blockmove import _arrow

        array = _arrow.joined(column)
        return _arrow.numbers(array) if _arrow.is_number(array.type) else _objects(array.tolist())


def _is_number(value: Any) -> bool:
    return isinstance(value, Number | np.bool_) and value == value


def _objects(items: list[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))


def _filled(field: NDArray[Any]) -> NDArray[Any]:
    """Replaces masked values with NaN, which means missing."""
    if type(field) is np.ndarray or not np.ma.is_masked(field):
        return np.asarray(field)
    return np.asarray(np.ma.filled(field.astype(float if is_numeric(field) else object), np.nan))


NO_ENDS = Ends("ends", None, are_starts=False)
