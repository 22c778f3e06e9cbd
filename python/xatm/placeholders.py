"""From %s and %(name)s to the server's own placeholders."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from xatm import _core, values
from xatm.errors import ProgrammingError

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]

_MARK = re.compile(r"%(?:\((.*?)\))?(.?)", re.DOTALL)
_QUERY = re.compile(r"[\s(]*(SELECT|VALUES|SHOW)\b", re.IGNORECASE)


def is_query(sql: str) -> bool:
    return _QUERY.match(sql) is not None


def _refusal(cause: str, remedy: str) -> ProgrammingError:
    return ProgrammingError(cause, remedy, "parameters")


@dataclass(frozen=True)
class Template:
    pieces: tuple[str, ...]
    """The text around the placeholders."""
    names: tuple[str | None, ...]

    def in_order(self, parameters: Parameters) -> Sequence[Any]:
        if isinstance(parameters, str | bytes) or not hasattr(parameters, "__len__"):
            raise _refusal("the values are no sequence or mapping", "write one value as (value,)")
        if isinstance(parameters, Mapping):
            if None in self.names:
                raise _refusal("a mapping cannot fill %s", "use %(name)s, or pass a tuple")
            missing = [name for name in self.names if name not in parameters]
            if missing:
                raise _refusal(f"there is no value for %({missing[0]})s", "add it to the mapping")
            return [parameters[name] for name in self.names if name is not None]
        if any(self.names):
            raise _refusal("a sequence cannot fill %(name)s", "use %s, or pass a mapping")
        if len(parameters) != len(self.names):
            raise _refusal(
                f"the statement has {len(self.names)} placeholders, but was given "
                f"{len(parameters)} values",
                "pass one value for each %s",
            )
        return parameters

    def sql(self, dialect: _core.Dialect, typed_by: Sequence[Any] = ()) -> str:
        if dialect == "mysql":
            return "?".join(self.pieces)
        casts = [values.postgres_type(value) for value in typed_by] or [""] * len(self.names)
        marked = (f"${n}{cast}{self.pieces[n]}" for n, cast in enumerate(casts, 1))
        return self.pieces[0] + "".join(marked)


def _parse(sql: str) -> Template:
    pieces, names, end = [""], [], 0
    for mark in _MARK.finditer(sql):
        pieces[-1] += sql[end : mark.start()]
        end = mark.end()
        if mark[0] == "%%":
            pieces[-1] += "%"
        elif mark[2] == "s":
            names.append(mark[1])
            pieces.append("")
        else:
            raise _refusal(f"the SQL has {mark[0]!r}", "use %s for any value, and %% for a percent")
    pieces[-1] += sql[end:]
    return Template(tuple(pieces), tuple(names))


_parse_short = functools.lru_cache(512)(_parse)


def parse(sql: str) -> Template:
    return _parse_short(sql) if len(sql) < 4096 else _parse(sql)


def fill(
    sql: str, parameters: Parameters | None, dialect: _core.Dialect
) -> tuple[str, list[_core.Bound]]:
    """In a write the server types each value by its place, and so refuses one it would round."""
    if parameters is None:
        return sql, []
    template = parse(sql)
    given = template.in_order(parameters)
    return template.sql(dialect, given if is_query(sql) else ()), values.bind_all(given)
