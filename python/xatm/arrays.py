"""PostgreSQL's arrays, to and from their text."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from xatm import values

_TOKEN = re.compile(r'[{}]|"((?:[^"\\]|\\.)*)"|[^{},"]+', re.DOTALL)


def write(item: Any) -> str:
    if isinstance(item, list | tuple):
        return "{" + ",".join(map(write, item)) + "}"
    if item is None:
        return "NULL"
    bound = values.bind(item)
    if isinstance(bound, bytes):
        bound = "\\x" + bound.hex()
    text = str(
        bound
        if isinstance(item, bytes | bytearray | memoryview | timedelta | dict | values.Json)
        else item
    )
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def read(text: str, reader: Callable[[str], Any]) -> list[Any]:
    if "{" not in text:  # one of the catalogue's vectors
        return [reader(item) for item in text.split()]
    open_lists: list[list[Any]] = [[]]
    for token in _TOKEN.finditer(text, text.index("{")):
        if token[0] == "{":
            open_lists.append([])
        elif token[0] == "}":
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        elif token[1] is not None:
            open_lists[-1].append(reader(re.sub(r"\\(.)", r"\1", token[1], flags=re.DOTALL)))
        else:
            open_lists[-1].append(None if token[0] == "NULL" else reader(token[0]))
    whole: list[Any] = open_lists[0][0]
    return whole
