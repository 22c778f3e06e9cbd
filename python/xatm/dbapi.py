"""A branch as a PEP 249 connection."""

from __future__ import annotations

import contextlib
import datetime
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from xatm import _core, errors, placeholders, values
from xatm.placeholders import Parameters
from xatm.rows import in_columns, names_of, rows_in
from xatm.values import Row

_ROWS_AT_ONCE = 10_000


class TypeObject:
    """Equal to the type code of each column of its kind."""

    def __init__(self, *codes: str) -> None:
        self._codes = codes

    def __eq__(self, other: object) -> bool:
        return other is self or other in self._codes

    def __hash__(self) -> int:
        return hash(self._codes)


STRING = TypeObject("text")
BINARY = TypeObject("bytes")
NUMBER = TypeObject("number")
DATETIME = TypeObject("date", "time", "local_timestamp", "timestamp", "interval")
ROWID = TypeObject()

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes
DateFromTicks = Date.fromtimestamp
TimestampFromTicks = Timestamp.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


class Column(NamedTuple):
    name: str
    type_code: str
    display_size: None = None
    internal_size: None = None
    precision: None = None
    scale: None = None
    null_ok: None = None


def _in_lists(rows: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(rows)
    while some := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        yield some


class Connection:
    """One database's part of a transaction. Only the transaction can commit it."""

    Warning = errors.Warning
    Error = errors.Error
    InterfaceError = errors.InterfaceError
    DatabaseError = errors.DatabaseError
    DataError = errors.DataError
    OperationalError = errors.OperationalError
    IntegrityError = errors.IntegrityError
    InternalError = errors.InternalError
    ProgrammingError = errors.ProgrammingError
    NotSupportedError = errors.NotSupportedError

    __slots__ = (
        "__weakref__",
        "_flushes",
        "_has_written",
        "_is_closed",
        "_tx",
        "dialect",
        "readers",
        "resource",
    )

    def __init__(
        self, tx: _core.Tx, resource: str, flushes: Sequence[Callable[[], object]] = ()
    ) -> None:
        self._tx = tx
        self._flushes = flushes
        self._is_closed = False
        self._has_written = False
        self.resource = resource
        self.dialect = tx.dialect(resource)
        self.readers = values.READERS
        """What turns each kind of column's text into a value."""

    @property
    def closed(self) -> bool:
        return self._is_closed or not self._tx.is_open

    def _open(self) -> _core.Tx:
        if self._is_closed:
            raise errors.InterfaceError("the connection is closed", "ask the transaction again")
        return self._tx

    def _writing(self) -> _core.Tx:
        self._has_written = True
        return self._open()

    def _require_usable(self) -> None:
        if self.closed:
            raise errors.InterfaceError(
                "the connection is closed, or its transaction has ended", "begin a new one"
            )

    def cursor(self) -> Cursor:
        self._require_usable()
        return Cursor(self)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        return Cursor(self).execute(sql, parameters)

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> Cursor:
        return Cursor(self).executemany(sql, rows)

    def executescript(self, sql: str) -> None:
        """Runs statements separated by semicolons, without values."""
        self._writing().script(self.resource, sql)

    def insert(self, table: str, rows: Iterable[Any], columns: Sequence[str] = ()) -> None:
        """Inserts tuples, mappings or a DataFrame by the server's fastest safe path.

        Rows that have names go by them. Without `columns`, plain tuples fill all the table's.
        """
        with self._dooming():
            if isinstance(columns, str):
                raise errors.ProgrammingError("the columns are one string", "pass a list of names")
            names = None
            for some in _in_lists(rows_in(rows)):
                names = list(columns or names_of(some[0])) if names is None else names
                placed = (in_columns(row, names, whole=not columns) for row in some)
                bound = [values.bind_all(row, self.dialect) for row in placed]
                self._writing().insert(self.resource, table, names, bound)

    def stream(self, sql: str, parameters: Parameters | None = None) -> Iterator[Row]:
        """Yields a query's rows in constant memory. Meanwhile only other branches can be used."""
        tx = self._open()
        handle = tx.open_stream(self.resource, *self._fill(sql, parameters))
        try:
            while rows := values.read(tx.read_stream(handle), self.readers):
                yield from rows
        finally:
            if tx.is_open:
                tx.close_stream(handle)

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, what it did on this branch is undone, and the rest can commit."""
        for flush in self._flushes:
            flush()
        handle = self._open().set_savepoint(self.resource)
        try:
            yield
        except BaseException:
            if self._tx.is_open:
                self._tx.end_savepoint(handle, False)
            raise
        self._tx.end_savepoint(handle, True)

    def _fill(self, sql: str, parameters: Parameters | None) -> placeholders.Statement:
        with self._dooming():
            return placeholders.fill(sql, parameters, self.dialect)

    @contextlib.contextmanager
    def _dooming(self) -> Iterator[None]:
        """What fails here dooms the transaction, just as what fails on the server does."""
        try:
            yield
        except BaseException as error:
            if self._tx.is_open:
                self._tx.doom(f"a statement failed with {error!r}", "correct it", self.resource)
            raise

    def commit(self) -> None:
        """Commits nothing: the work stays in the transaction, and ends as that does."""
        self._require_usable()
        self._has_written = False

    def rollback(self) -> None:
        """From now on the whole transaction can only roll back."""
        self._require_usable()
        self._tx.doom(
            f"the job rolled back its connection to '{self.resource}', or closed it uncommitted",
            "use savepoint() to undo only a part",
            "",
        )

    def close(self) -> None:
        """As rollback(), if it has written since its last commit()."""
        if self._has_written and not self.closed:
            self.rollback()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and not self.closed:
            self.commit()
        self.close()


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self.closed = False
        self._reset()

    def _reset(self) -> None:
        self.description: tuple[Column, ...] | None = None
        self.rowcount = -1
        self.lastrowid: int | None = None
        self._rows: deque[Row] = deque()
        self._later: list[_core.ResultSet] = []

    def _require_open(self) -> None:
        if self.closed or self.connection._is_closed:
            raise errors.InterfaceError("the cursor is closed", "make a new one")

    def _show(self, result: _core.ResultSet) -> None:
        self.description = tuple(Column(*column) for column in result[0])
        self._rows = deque(values.read(result, self.connection.readers))
        self.rowcount = len(self._rows)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Self:
        self._require_open()
        self._reset()
        connection = self.connection
        tx = connection._open() if placeholders.is_query(sql) else connection._writing()
        statement = connection._fill(sql, parameters)
        self.rowcount, generated, results = tx.execute(connection.resource, *statement)
        self.lastrowid = generated or None
        if results:
            self._show(results[0])
            self._later = results[1:]
        return self

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> Self:
        """Takes few round trips, and returns no rows."""
        self._require_open()
        self._reset()
        connection = self.connection
        matched = 0
        with connection._dooming():
            template = placeholders.parse(sql)
            filled = (template.fill(row, connection.dialect, False) for row in rows_in(rows))
            for text, alike in itertools.groupby(filled, lambda statement: statement[0]):
                for some in _in_lists(bound for _, bound in alike):
                    matched += connection._writing().execute_many(connection.resource, text, some)
        self.rowcount = matched
        return self

    def callproc(self, name: str, parameters: Sequence[Any] = ()) -> Sequence[Any]:
        """`name` is SQL. What a procedure gives back is fetched as rows."""
        self.execute(f"CALL {name}({', '.join(['%s'] * len(parameters))})", parameters)
        return parameters

    def _result(self) -> deque[Row]:
        self._require_open()
        if self.description is None:
            raise errors.ProgrammingError("there are no rows to fetch", "execute a query first")
        return self._rows

    def fetchone(self) -> Row | None:
        rows = self._result()
        return rows.popleft() if rows else None

    def fetchmany(self, size: int | None = None) -> list[Row]:
        rows = self._result()
        count = min(self.arraysize if size is None else size, len(rows))
        return [rows.popleft() for _ in range(count)]

    def fetchall(self) -> list[Row]:
        return self.fetchmany(len(self._result()))

    def nextset(self) -> bool | None:
        self._result().clear()
        if not self._later:
            return None
        self._show(self._later.pop(0))
        return True

    def setinputsizes(self, sizes: object) -> None:
        """Has no effect, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Has no effect, as PEP 249 allows."""

    def close(self) -> None:
        self.closed = True
        self._rows.clear()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = self.fetchone()
        if row is None:
            raise StopIteration
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
