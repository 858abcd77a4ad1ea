"""Finds a table's starts and goals, which this module calls its ends.

The rule is the command's: a column that could hold them is either used or reported as an error.
"""

from collections.abc import Callable
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from blockmove._arrow import is_text, objects
from blockmove._containers import as_column
from blockmove._ends import SAMPLE, Ends, Fields
from blockmove._engine import end_named, ends_of_rows, is_missing, may_give_end
from blockmove._types import Unreadable

ROLES = ("start", "goal")
Sizes = list[tuple[int, int] | None]
_LONGEST_CELL = 64
_MOST_PLACEHOLDERS = 10


class Column(NamedTuple):
    name: str
    values: Any
    """The values in the table's own container."""
    role: str | None = None
    """`start` or `goal`, if its name means one of those."""
    field: str | None = None
    """`whole`, `row`, `col` or `vertical`."""
    is_read: bool = False


class EndColumns:
    """Reads the ends from a table, or from each batch of a stream."""

    def __init__(self, sought: set[str], elsewhere: set[str]) -> None:
        """`sought` are the ends to look for. The caller named columns for those `elsewhere`."""
        self._sought = [role for role in ROLES if role in sought]
        self._is_elsewhere = [role in elsewhere for role in ROLES]
        self._known: set[str] = set()
        """The columns that were used in an earlier batch. A bad value there spoils only its row."""

    def read(self, table: list[tuple[str, Any]], sizes: Callable[[], Sizes]) -> dict[str, Ends]:
        columns = self._candidates(table)
        giving = {one.name for one in columns if one.name in self._known or _gives_end(one)}
        # The other half may be null in all these rows.
        halved = {one.role for one in columns if one.name in giving and _is_read_half(one)}
        columns = [
            one
            for one in columns
            if one.name in giving or (_is_read_half(one) and one.role in halved)
        ]
        ends, used = {}, []
        for role in self._sought:
            if found := self._under_read_names(role, columns):
                ends[role] = found[0]
                used += found[1]
        self._known.update(one.name for one in used)
        others = [one for one in columns if all(one is not known for known in used)]
        is_whole = all(role in ends and not ends[role].may_lack_some() for role in self._sought)
        if not _has_vertical(others) and (is_whole or not (others or _has_vertical(used))):
            return ends
        values = [(one.name, _values(_readable(one))) for one in columns]
        return self._row_by_row(values, sizes(), set(ends))

    def check_types(self, table: list[tuple[str, Any]]) -> None:
        """Raises before a stream is read, if its Arrow types show an end that is not read."""
        columns = self._candidates(table)
        read = {(one.role, one.field) for one in columns if one.is_read}
        has = {
            role
            for role in ROLES
            if (role, "whole") in read or {(role, "row"), (role, "col")} <= read
        }
        examples = [(one.name, [_example(one.values)]) for one in columns]
        self._row_by_row([one for one in examples if may_give_end(*one)], [(1, 1)], has)

    def _candidates(self, table: list[tuple[str, Any]]) -> list[Column]:
        columns = [Column(name, values, *(end_named(name) or ())) for name, values in table]
        return [
            one for one in columns if self._sought and (one.role in self._sought or not one.is_read)
        ]

    def _under_read_names(
        self, role: str, columns: list[Column]
    ) -> tuple[Ends, list[Column]] | None:
        """The ends in `goal`, or else in `goal_row` and `goal_col`; and those columns."""
        read = [one for one in columns if one.is_read and one.role == role]
        wholes = [one for one in read if one.field == "whole"]
        try:
            if wholes:
                whole, *twins = [one for one in wholes if one.name == role] or wholes
                if twins:
                    raise ValueError(f"the table has more than one column {role!r}")
                ends = Ends(f"the column {whole.name!r}", whole.values, role == "start", True)
                is_checked = whole.name in self._known or any(
                    map(_has_its_form, _head(_readable(whole)))
                )
                return (ends if is_checked else ends.understood()), wholes
            fields = Fields({str(one.field): one.values for one in read})
            if "row" in fields and "col" in fields and len(fields) == len(read):
                return Ends(f"the {role}s", fields, role == "start", True), read
        except ValueError as error:
            raise ValueError(_with_remedy(str(error), role)) from None
        return None

    def _row_by_row(
        self, columns: list[tuple[str, list[Any]]], sizes: Sizes, has_columns: set[str]
    ) -> dict[str, Ends]:
        """An error makes its row invalid if the table has columns for that end; else it raises."""
        is_replaced = [role not in self._sought for role in ROLES]
        rows = ends_of_rows(columns, sizes, self._is_elsewhere, is_replaced)
        found = {"start": [row[0] for row in rows], "goal": [row[1] for row in rows]}
        for at, (*_, faults) in filter(lambda pair: pair[1][2], enumerate(rows)):
            for named, reason, error in faults:
                lacking = (
                    one for one in sorted(has_columns) if not isinstance(found[one][at], tuple)
                )
                role = named or next(lacking, None)
                if role is None or role not in has_columns:
                    raise ValueError("; ".join(_with_remedy(one[2], one[0]) for one in faults[:4]))
                found[role][at] = Unreadable(reason, error)
        return {
            role: Ends(f"the {role}s", found[role], role == "start", True)
            for role in self._sought
            if any(found[role])
        }


def _with_remedy(error: str, role: str | None) -> str:
    names = " or ".join(f"{one}=" for one in ([role] if role else ROLES))
    return f"{error} ({names} names the column to use, and {names.replace('=', '=None')} uses none)"


def _is_read_half(column: Column) -> bool:
    return column.is_read and column.field in ("row", "col")


def _has_vertical(columns: list[Column]) -> bool:
    return any(one.field == "vertical" for one in columns)


def _readable(column: Column) -> Any:
    """The values as a list or an Arrow column. An unread column that Arrow cannot hold is empty."""
    if isinstance(column.values, list):
        return column.values
    try:
        return as_column(f"the column {column.name!r}", column.values)
    except (ValueError, TypeError):
        if column.is_read:
            raise
        return []


def _gives_end(column: Column) -> bool:
    values = _readable(column)
    kind = getattr(values, "type", pa.null())
    if pa.types.is_temporal(kind) or getattr(kind, "extension_name", "") == "pandas.period":
        return False
    head = _head(values)
    if may_give_end(column.name, head):
        return True
    # Many rows of a placeholder, such as "none", may come first. A column that is read is never
    # ignored, so all of it is looked at.
    is_text_alone = len(head) == SAMPLE and all(isinstance(value, str) for value in head)
    if not (is_text_alone and (column.is_read or len(set(head)) <= _MOST_PLACEHOLDERS)):
        return False
    if is_text(kind):
        return may_give_end(column.name, pc.unique(values.cast(pa.large_string())).to_pylist())
    placeholders = set(head)
    rest = [one for one in values if not (isinstance(one, str) and one in placeholders)]
    return may_give_end(column.name, rest)


def _has_its_form(value: Any) -> bool:
    """Whether a value has the form of an end, so that an error in it spoils only its own row."""
    return type(value) in (list, tuple) or (isinstance(value, dict) and "row" in value)


def _head(column: Any) -> list[Any]:
    """Its first few values that are not missing."""
    if isinstance(column, list):
        return list(islice(filterfalse(is_missing, column), SAMPLE))
    rows: Any = range(min(len(column), SAMPLE))
    if column.null_count or pa.types.is_floating(column.type):
        rows = pc.indices_nonzero(pc.invert(column.is_null(nan_is_null=True)))[:SAMPLE].to_pylist()
    return [_of_scalar(column[row]) for row in rows]


def _values(column: Any) -> list[Any]:
    try:
        return column if isinstance(column, list) else objects(column)
    except (OverflowError, ValueError):
        return list(map(_of_scalar, column))


def _of_scalar(scalar: Any) -> Any:
    if isinstance(scalar, pa.StructScalar) and scalar.is_valid:
        fields = enumerate(scalar.type)
        return {field.name or f"_{at}": _of_scalar(scalar[at]) for at, field in fields}
    if isinstance(scalar, pa.ListScalar) and scalar.is_valid and len(scalar) > _LONGEST_CELL:
        return []
    try:
        value = scalar.as_py()
    except (OverflowError, ValueError):
        # A date that Python cannot hold, such as DuckDB's infinity.
        return None
    return dict(value) if value and isinstance(scalar, pa.MapScalar) else value


def _example(kind: Any) -> Any:
    """A value of an Arrow type, which looks like an end only if every value of that type would."""
    if pa.types.is_struct(kind):
        return {field.name: _example(field.type) for field in kind}
    # On its own, a number this large counts as a timestamp.
    return 10**9 if pa.types.is_integer(kind) else None
