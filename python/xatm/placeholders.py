"""From %s and %(name)s to the server's own placeholders."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from xatm import _core, arrays, rows, values
from xatm.errors import ProgrammingError

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]
Statement: TypeAlias = tuple[str, list["_core.Bound"]]

_MARK = re.compile(r"%(?:\((.*?)\))?(.?)", re.DOTALL)
_QUERY = re.compile(r"[\s(]*(SELECT|VALUES|SHOW)\b", re.IGNORECASE)
_IN = re.compile(r"\bIN\s*(\(\s*)?$", re.IGNORECASE)
_ANY = re.compile(r"\b(ANY|ALL|SOME|UNNEST)\s*\(\s*$", re.IGNORECASE)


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
        rows.require_order(parameters, "a statement's values")
        if isinstance(parameters, Mapping):
            if None in self.names:
                raise _refusal("a mapping cannot fill %s", "use %(name)s, or pass a tuple")
            missing = [name for name in self.names if name not in parameters]
            if missing:
                raise _refusal(f"there is no value for %({missing[0]})s", "add it to the mapping")
            return [parameters[name] for name in self.names if name is not None]
        if any(self.names):
            raise _refusal("a sequence cannot fill %(name)s", "use %s, or pass a mapping")
        parameters = tuple(parameters)
        if len(parameters) != len(self.names):
            raise _refusal(
                f"the statement has {len(self.names)} placeholders, but was given "
                f"{len(parameters)} values",
                "pass one value for each %s",
            )
        return parameters

    def fill(self, parameters: Parameters, dialect: _core.Dialect, typed: bool) -> Statement:
        bound: list[_core.Bound] = []

        def mark(value: Any) -> str:
            bound.extend(values.bind_all([value], dialect))
            if dialect == "mysql":
                return "?"
            return f"${len(bound)}{values.postgres_type(value) if typed else ''}"

        sql = [self.pieces[0]]
        marked: dict[str | None, str] = {}
        for index, value in enumerate(self.in_order(parameters)):
            name, before = self.names[index], self.pieces[index]
            is_several = isinstance(value, list | tuple)
            if is_several and (found := _IN.search(before)):
                if not value:
                    raise _refusal("the list after IN is empty", "leave the condition out")
                sql.append(("{}" if found[1] else "({})").format(", ".join(map(mark, value))))
            elif is_several and _ANY.search(before):
                sql.append(mark(arrays.write(value)))
            elif name and dialect == "postgresql":  # GROUP BY must see that two uses are one
                sql.append(marked.get(name) or marked.setdefault(name, mark(value)))
            else:
                sql.append(mark(value))
            sql.append(self.pieces[index + 1])
        return "".join(sql), bound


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


def fill(sql: str, parameters: Parameters | None, dialect: _core.Dialect) -> Statement:
    """In a write the server types each value by its place, and so refuses one it would round."""
    return (sql, []) if parameters is None else parse(sql).fill(parameters, dialect, is_query(sql))
