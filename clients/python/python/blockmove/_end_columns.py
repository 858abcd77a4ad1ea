"""Finds a table's starts or goals by the command's rule: one that is given is used or refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse, islice
from typing import Any, NamedTuple, cast

import pyarrow as pa
import pyarrow.compute as pc

from blockmove._arrow import is_number, is_text
from blockmove._containers import as_column
from blockmove._ends import NO_ENDS, SAMPLE, Ends, Fields, one_end
from blockmove._engine import end_of_each_row, gives_end, is_missing
from blockmove._types import Unreadable


class Candidate(NamedTuple):
    """A column whose name means the end, or a part of it."""

    name: str
    field: str
    """`whole`, `row`, `col` or `vertical`."""
    is_read: bool
    column: Any
    """As the table has it."""


class EndColumns:
    """Reads one end from a table, or from each batch of a stream."""

    def __init__(self, role: str) -> None:
        self._role, self._are_starts = role, role == "start"
        self._known: set[str] = set()
        """The columns that gave it in an earlier batch. A bad value in those costs only its row."""

    def read(self, candidates: list[Candidate]) -> Ends:
        giving = [one for one in candidates if one.name in self._known or _gives_end(one)]
        if any(map(_is_read_half, giving)):
            # The other half may be null in all these rows.
            names = {one.name for one in giving}
            giving = [one for one in candidates if one.name in names or _is_read_half(one)]
        with self._with_the_remedy():
            ends = self._read(giving) if giving else NO_ENDS
        self._known.update(one.name for one in giving)
        return ends

    def check_types(self, candidates: list[Candidate]) -> None:
        """Refuses what a stream's types show before it is read. Each `column` is an Arrow type."""
        read = {one.field for one in candidates if one.is_read}
        if "whole" not in read and not {"row", "col"} <= read:
            examples = [(one.name, [_example(one.column)]) for one in candidates]
            with self._with_the_remedy():
                self._refuse_any([example for example in examples if gives_end(*example)])

    def _read(self, giving: list[Candidate]) -> Ends:
        ends, used = self._under_read_names(giving)
        others = [one for one in giving if one.name not in {known.name for known in used}]
        if ends is None:
            self._refuse_any([(one.name, _head(_readable(one))) for one in giving])
        elif not any(one.field == "vertical" for one in others) and not (
            (others or any(one.field == "vertical" for one in used)) and ends.may_lack_some()
        ):
            return ends
        # Another column gives a start's orientation, or the end of rows that have none in these.
        if ends is not None and used[0].field == "whole":
            columns = [(used[0].name, list(ends.part(ends.shape, slice(None))))]
        else:
            columns, others = [], giving
        columns += [(one.name, _values(_readable(one))) for one in others]
        each = end_of_each_row(self._are_starts, columns)
        found = [Unreadable(*end) if _is_refusal(end) else end for end in each]
        return Ends(f"the {self._role}s", found, self._are_starts, is_column=True)

    def _under_read_names(self, giving: list[Candidate]) -> tuple[Ends | None, list[Candidate]]:
        """The ends in `goal`, or else in `goal_row` and `goal_col`; and those columns."""
        wholes = [one for one in giving if one.is_read and one.field == "whole"]
        if wholes:
            whole, *twins = [one for one in wholes if one.name == self._role] or wholes
            if twins:
                raise ValueError(f"the table has more than one column {self._role!r}")
            ends = Ends(f"the column {whole.name!r}", whole.column, self._are_starts, True)
            is_checked = whole.name in self._known or any(
                map(_has_its_form, _head(_readable(whole)))
            )
            return (ends if is_checked else ends.understood()), [whole, *wholes]
        used = [one for one in giving if one.is_read]
        columns = Fields({one.field: one.column for one in used})
        if "row" in columns and "col" in columns and len(columns) == len(used):
            return Ends(f"the {self._role}s", columns, self._are_starts, True), used
        return None, []

    def _refuse_any(self, columns: list[tuple[str, list[Any]]]) -> None:
        for _, error in filter(_is_refusal, end_of_each_row(self._are_starts, columns)):
            raise ValueError(error)

    @contextmanager
    def _with_the_remedy(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            remedy = f"{self._role}= names the column to use, and {self._role}=None uses none"
            raise ValueError(f"{error} ({remedy})") from None


def fields_of(column: Any) -> list[tuple[Any, Any]]:
    """The names and columns in a column of structs or dicts, or the names and types in its type."""
    if isinstance(column, pa.DataType):
        return [(one.name, one.type) for one in column] if pa.types.is_struct(column) else []
    kind = str(getattr(column, "dtype", getattr(column, "type", "object"))).lower()
    if kind.startswith("struct"):
        structs = as_column("a column of structs", column)
        return list(zip((one.name for one in structs.type), structs.flatten(), strict=True))
    first = next(filterfalse(is_missing, column), None) if kind == "object" else None
    return [
        (key, [item.get(key) if isinstance(item, dict) else None for item in column])
        for key in (first if isinstance(first, dict) else ())
    ]


def _is_read_half(candidate: Candidate) -> bool:
    return candidate.is_read and candidate.field in ("row", "col")


def _is_refusal(end: Any) -> bool:
    return end is not None and isinstance(end[0], str)


def _readable(candidate: Candidate) -> Any:
    """A list or an Arrow column. What Arrow cannot hold is no end, unless it is read as one."""
    if isinstance(candidate.column, list):
        return candidate.column
    try:
        return as_column(f"the column {candidate.name!r}", candidate.column)
    except (ValueError, TypeError):
        if candidate.is_read:
            raise
        return []


def _gives_end(candidate: Candidate) -> bool:
    column = _readable(candidate)
    kind = getattr(column, "type", pa.null())
    if pa.types.is_temporal(kind) or getattr(kind, "extension_name", "") == "pandas.period":
        return False
    if gives_end(candidate.name, _head(column)):
        return True
    # Many rows of a placeholder, such as "none", may come first. A column that is read is never
    # ignored, so all of it is looked at.
    most = None if candidate.is_read else 10 * SAMPLE
    if len(column) > SAMPLE and is_text(kind):
        column = pc.unique(column.cast(pa.large_string())).to_pylist()
    if not isinstance(column, list):
        return False
    present = filterfalse(is_missing, column)
    return gives_end(candidate.name, list(map(_plain, islice(present, most))))


def _has_its_form(value: Any) -> bool:
    """Whether it is written as an end is, so that a fault in it is only its own row's."""
    return isinstance(value, list | tuple) or (isinstance(value, dict) and "row" in value)


def _head(column: Any) -> list[Any]:
    """Its first few values that are not missing."""
    if isinstance(column, list):
        return list(map(_plain, islice(filterfalse(is_missing, column), SAMPLE)))
    rows: Any = range(min(len(column), SAMPLE))
    if column.null_count or pa.types.is_floating(column.type):
        rows = pc.indices_nonzero(pc.invert(column.is_null(nan_is_null=True)))[:SAMPLE].to_pylist()
    return [_of_scalar(column[row]) for row in rows]


def _values(column: Any) -> list[Any]:
    if isinstance(column, list):
        return list(map(_plain, column))
    if is_number(column.type) or is_text(column.type):
        return list(column.to_pylist())
    return list(map(_of_scalar, column))


def _plain(value: Any) -> Any:
    """An object that prints as its address is shown by its attributes."""
    has_no_repr = cast(object, type(value).__repr__) is object.__repr__
    return str(getattr(value, "__dict__", value)) if has_no_repr else one_end(value)


def _of_scalar(scalar: Any) -> Any:
    if isinstance(scalar, pa.StructScalar) and scalar.is_valid:
        fields = enumerate(scalar.type)
        return {field.name or f"_{at}": _of_scalar(scalar[at]) for at, field in fields}
    try:
        value = scalar.as_py()
    except (OverflowError, ValueError):
        # A date that Python cannot hold, such as DuckDB's infinity.
        return None
    return dict(value) if value and isinstance(scalar, pa.MapScalar) else value


def _example(kind: Any) -> Any:
    """A value of an Arrow type that could be an end only if any such value could."""
    if pa.types.is_struct(kind):
        return {field.name: _example(field.type) for field in kind}
    if pa.types.is_fixed_size_list(kind) and kind.list_size <= 3:
        return [_example(kind.value_type)] * kind.list_size
    # Alone, so large a number is a timestamp.
    return 10**9 if pa.types.is_integer(kind) else None
