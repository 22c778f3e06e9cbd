"""How Python's values go to a server, and come back."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

from xatm import _core
from xatm.errors import DataError, ProgrammingError

Row: TypeAlias = tuple[Any, ...]
Readers: TypeAlias = Mapping[str, Callable[[Any], Any]]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MOST_DIGITS = 150_000  # PostgreSQL's numeric has fewer.


@dataclass(frozen=True)
class Json:
    """Sends any value as JSON. A dict or a list needs no wrapping."""

    value: Any


def _unfit(value: object, fault: str, remedy: str) -> DataError:
    return DataError(f"{value!r:.60} {fault}", remedy, "conversion")


def _json_text(value: Any) -> str:
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return "{" + ", ".join(f"{_json_text(k)}: {_json_text(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json_text, value)) + "]"
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    try:
        if not isinstance(value, dict):
            return json.dumps(value, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError):
        pass
    raise _unfit(value, "would not come back from JSON as it is", "convert it, or its keys, first")


def _bind_decimal(number: Decimal) -> _core.Bound:
    if not number.is_finite():
        return str(number)
    if abs(number.adjusted()) > _MOST_DIGITS:
        raise _unfit(number, "has more digits than a server holds", "round it")
    return _core.decimal(format(number, "f"))


def _bind_datetime(moment: datetime) -> _core.Bound:
    if moment != moment:
        raise _unfit(moment, "is no time", "pass None")
    if getattr(moment, "nanosecond", 0) != 0:
        raise _unfit(moment, "is finer than a server's microseconds", "round it")
    if moment.utcoffset() is None:
        return moment.isoformat(" ")
    return _core.timestamp((moment - _EPOCH) // _MICROSECOND)


def _bind_duration(duration: timedelta) -> str:
    seconds, micros = divmod(abs(duration) // _MICROSECOND, 10**6)
    sign = "-" if duration < timedelta(0) else ""
    return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{micros:06}"


def bind(value: Any) -> _core.Bound:
    if value is None or isinstance(value, bool | float | str | bytes):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else _bind_decimal(Decimal(value))
    if isinstance(value, Decimal):
        return _bind_decimal(value)
    if isinstance(value, datetime):
        return _bind_datetime(value)
    if isinstance(value, date | time | UUID):
        return str(value)
    if isinstance(value, timedelta):
        return _bind_duration(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, dict | list | Json):
        return _json_text(value.value if isinstance(value, Json) else value)
    if isinstance(value, numbers.Real) and hasattr(value, "item"):  # one of NumPy's
        return bind(value.item())
    if getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", None) == 0:
        return bool(value)
    raise ProgrammingError(
        f"a {type(value).__name__} cannot be a value", "convert it first", "parameters"
    )


def postgres_type(value: Any) -> str:
    """The cast that keeps a value's type where nothing else in a query tells it."""
    if isinstance(value, bool):
        return "::bool"
    if isinstance(value, int):
        bits = (value if value >= 0 else ~value).bit_length()
        return "::int4" if bits < 32 else "::int8" if bits < 64 else "::numeric"
    if isinstance(value, datetime):
        return "::timestamp" if value.utcoffset() is None else "::timestamptz"
    for kinds, cast in (
        (float, "::float8"),
        (Decimal, "::numeric"),
        (date, "::date"),
        (timedelta, "::interval"),
        (UUID, "::uuid"),
        (dict | list | Json, "::jsonb"),
    ):
        if isinstance(value, kinds):
            return cast
    return ""


def _read_duration(text: str) -> timedelta:
    """As PostgreSQL writes one that has no months, and MySQL a TIME."""
    found = re.fullmatch(r"(?:([-+]?\d+) days? ?)?(?:([-+]?)(\d+):(\d+):(\d+)\.?(\d*))?", text)
    if not found:
        raise ValueError(text)
    days, sign, hours, minutes, seconds, fraction = found.groups("0")
    clock = timedelta(0, int(seconds), int(fraction.ljust(6, "0")), 0, int(minutes), int(hours))
    return timedelta(int(days)) + (-clock if sign == "-" else clock)


def _read_time(text: str) -> time | timedelta:
    is_time_of_day = text[2] == ":" and "00" <= text[:2] < "24"
    return time.fromisoformat(text) if is_time_of_day else _read_duration(text)


def _read_json_number(text: str) -> float | Decimal:
    nearest = float(text)
    return nearest if Decimal(repr(nearest)) == Decimal(text) else Decimal(text)


READERS: Readers = {
    "number": Decimal,  # NaN or an infinity
    "date": date.fromisoformat,
    "time": _read_time,
    "local_timestamp": lambda text: datetime.fromisoformat(text.strip()),
    "interval": _read_duration,
    "uuid": UUID,
    "json": lambda text: json.loads(text, parse_float=_read_json_number),
}


def read(result: _core.ResultSet, readers: Readers = READERS) -> list[Row]:
    """Text that Python has no counterpart for, such as the date "infinity", stays text."""
    columns, rows = result
    due = [(index, readers[kind]) for index, (_, kind) in enumerate(columns) if kind in readers]
    for number, row in enumerate(rows):
        for index, reader in due:
            if isinstance(row[index], str):
                try:
                    row = rows[number] = (*row[:index], reader(row[index]), *row[index + 1 :])
                except (ValueError, ArithmeticError):
                    continue
    return rows


def bind_all(values: Iterable[Any], dialect: _core.Dialect) -> list[_core.Bound]:
    bound = [bind(value) for value in values]
    if dialect == "postgresql":  # where a column of text or JSON would take the number 1 for true
        return [str(one).lower() if isinstance(one, bool) else one for one in bound]
    return bound
