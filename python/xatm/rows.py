"""Rows that know their columns' names, and so never land in the wrong ones."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from xatm.errors import ProgrammingError


@functools.lru_cache(64)
def row_type(names: tuple[str, ...]) -> Any:
    """A named tuple, whose `_names` are the columns' own even where Python cannot use them."""
    base = collections.namedtuple("Row", names, rename=True)  # type: ignore[misc]
    return type("Row", (base,), {"_names": names, "__slots__": (), "__module__": __name__})


def named(names: tuple[str, ...], *items: Any) -> Any:
    return row_type(names)(*items)


def names_of(row: Any) -> tuple[str, ...]:
    if isinstance(row, Mapping):
        return tuple(row)
    return tuple(getattr(row, "_names", ()) or getattr(row, "_fields", ()))


def require_order(given: Any, what: str) -> None:
    """Text, sets and pandas's own objects all iterate, but not over what was meant."""
    is_labelled = hasattr(given, "loc")
    if is_labelled or isinstance(given, str | bytes | Set) or not isinstance(given, Iterable):
        raise ProgrammingError(
            f"a {type(given).__name__} cannot be {what}",
            "pass a tuple, such as (value,), or a mapping",
            "parameters",
        )


def in_columns(row: Any, columns: Sequence[str], *, whole: bool) -> Sequence[Any]:
    """By name if the row has names, and else as it is."""
    require_order(row, "a row")
    names = names_of(row)
    if not names:
        return tuple(row)
    by_name = row if isinstance(row, Mapping) else dict(zip(names, row, strict=True))
    if (
        not columns
        or any(name not in by_name for name in columns)
        or (whole and len(names) != len(columns))
    ):
        raise ProgrammingError(
            f"a row has the columns {list(names)}, and not {list(columns)}",
            "make the names agree, or pass plain tuples to go by position",
            "parameters",
        )
    return [by_name[name] for name in columns]


def rows_in(source: Any) -> Iterable[Any]:
    """A DataFrame's rows, with None for what is missing. Any other iterable is its own."""
    if isinstance(source, str | bytes | Mapping):
        raise ProgrammingError(f"a {type(source).__name__} holds no rows", "pass a list of them")
    rows: Iterable[Any] = source
    if hasattr(source, "itertuples"):
        rows = source.astype(object).where(source.notna(), None).itertuples(False, None)
        if all(isinstance(name, str) for name in source.columns):
            return map(row_type(tuple(source.columns))._make, rows)
    return rows
