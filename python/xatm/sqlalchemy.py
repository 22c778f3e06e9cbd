"""SQLAlchemy 2's Core and ORM, inside an xatm transaction."""

from __future__ import annotations

import contextlib
import contextvars
import datetime
import decimal
import threading
import uuid
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy
import sqlalchemy.orm
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.mysql import TIME
from sqlalchemy.dialects.mysql.base import MySQLDialect
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.engine.default import DefaultDialect

import xatm
from xatm import arrays, dbapi, values

__all__ = ["Connection", "Session"]


class _Branch(dbapi.Connection):
    """SQLAlchemy rolls back and closes for reasons of its own, which are not the job's."""

    def __init__(self, tx: xatm.Transaction, resource: str) -> None:
        super().__init__(tx._core, resource)
        left_as_text = ("json", "uuid") if self.dialect == "mysql" else ("json",)
        self.readers = {k: v for k, v in values.READERS.items() if k not in left_as_text}
        self.savepoints: dict[str, int] = {}

    def commit(self) -> None: ...
    def rollback(self) -> None: ...
    def close(self) -> None: ...

    def doom(self) -> None:
        if not self.closed:
            super().rollback()


def _branch_of(connection: sqlalchemy.Connection) -> _Branch:
    assert isinstance(connection, Connection)
    return connection._branch


class _Dialect(DefaultDialect):
    driver = "xatm"
    default_paramstyle = "pyformat"
    supports_native_decimal = True
    supports_sane_multi_rowcount = True

    @classmethod
    def import_dbapi(cls) -> Any:
        return xatm

    def do_savepoint(self, connection: sqlalchemy.Connection, name: str) -> None:
        branch = _branch_of(connection)
        branch.savepoints[name] = branch._tx.set_savepoint(branch.resource)

    def do_rollback_to_savepoint(self, connection: sqlalchemy.Connection, name: str) -> None:
        branch = _branch_of(connection)
        if not branch.closed and name in branch.savepoints:
            branch._tx.end_savepoint(branch.savepoints.pop(name), False)

    def do_release_savepoint(self, connection: sqlalchemy.Connection, name: str) -> None:
        branch = _branch_of(connection)
        branch._tx.end_savepoint(branch.savepoints.pop(name), True)


class _Time(TIME):
    def result_processor(self, dialect: Any, coltype: Any) -> Any:
        return None


class _Mysql(_Dialect, MySQLDialect):
    supports_statement_cache = True
    supports_native_bit = True
    colspecs = {**MySQLDialect.colspecs, sqlalchemy.Time: _Time}  # noqa: RUF012

    def _detect_charset(self, connection: sqlalchemy.Connection) -> str:
        return "utf8mb4"

    def _extract_error_code(self, exception: Any) -> int | None:
        code = getattr(exception, "server_code", "")
        return int(code) if code.isdigit() else None

    def is_disconnect(self, e: Any, connection: Any, cursor: Any) -> bool:
        return False

    def has_table(self, connection: sqlalchemy.Connection, *args: Any, **kwargs: Any) -> bool:
        """It asks by a statement that may fail."""
        self.do_savepoint(connection, "has_table")
        try:
            return super().has_table(connection, *args, **kwargs)
        finally:
            self.do_rollback_to_savepoint(connection, "has_table")


class _Text(sqlalchemy.String):
    """Cast, since a function that takes any type cannot tell the server which this is."""

    render_bind_cast = True


_ITEM_READERS: dict[type, Callable[[str], Any]] = {
    bool: lambda text: text == "t",
    bytes: lambda text: bytes.fromhex(text[2:]),
    datetime.timedelta: values.READERS["interval"],
    **{kind: kind for kind in (int, float, decimal.Decimal, uuid.UUID)},
    **{kind: kind.fromisoformat for kind in (datetime.date, datetime.time, datetime.datetime)},
}


class _Array(ARRAY[Any]):
    render_bind_cast = True

    def bind_processor(self, dialect: Any) -> Any:
        each: Any = super().bind_processor(dialect)
        return lambda items: None if items is None else arrays.write(each(items))

    def result_processor(self, dialect: Any, coltype: Any) -> Any:
        each: Any = super().result_processor(dialect, coltype)
        stored = getattr(self.item_type, "impl_instance", self.item_type)
        reader: Callable[[str], Any] = str
        if isinstance(stored, sqlalchemy.Uuid):
            reader = uuid.UUID
        elif not isinstance(stored, sqlalchemy.types.NullType):
            with contextlib.suppress(NotImplementedError):
                reader = _ITEM_READERS.get(stored.python_type, str)
        return lambda text: None if text is None else each(arrays.read(text, reader))


class _Postgres(_Dialect, PGDialect):
    supports_statement_cache = True
    bind_typing = sqlalchemy.BindTyping.RENDER_CASTS
    colspecs = {**PGDialect.colspecs, sqlalchemy.String: _Text, sqlalchemy.ARRAY: _Array}  # noqa: RUF012


registry.register("mysql.xatm", __name__, "_Mysql")
registry.register("postgresql.xatm", __name__, "_Postgres")

_connecting: contextvars.ContextVar[_Branch] = contextvars.ContextVar("branch")
_engines: weakref.WeakKeyDictionary[object, dict[str, sqlalchemy.Engine]]
_engines = weakref.WeakKeyDictionary()
_engines_lock = threading.Lock()


def _engine_for(tx: xatm.Transaction, branch: _Branch) -> sqlalchemy.Engine:
    """One for each Manager and resource, which keeps its compiled statements."""
    with _engines_lock:
        engines = _engines.setdefault(tx._manager, {})
        if branch.resource not in engines:
            engines[branch.resource] = sqlalchemy.create_engine(
                f"{branch.dialect}+xatm://", creator=_connect, poolclass=sqlalchemy.NullPool
            )
        return engines[branch.resource]


def _connect() -> _Branch:
    branch = _connecting.get(None)
    if branch is None:
        raise xatm.InterfaceError(
            "this engine has no connections of its own", "pass the Connection, not its engine"
        )
    return branch


class Connection(sqlalchemy.Connection):
    """A Core connection to one branch, which pandas takes too.

    Its commit() and close() leave the work in the transaction, and its rollback() dooms that.
    """

    def __init__(self, tx: xatm.Transaction, resource: str) -> None:
        self._branch = branch = _Branch(tx, resource)
        token = _connecting.set(branch)
        try:
            super().__init__(_engine_for(tx, branch))
        finally:
            _connecting.reset(token)
        sqlalchemy.event.listen(self, "rollback", lambda _: branch.doom())

    def close(self) -> None:
        transaction = self.get_transaction()
        if transaction is not None and transaction.is_active and not self.invalidated:
            transaction.commit()
        super().close()

    def __exit__(self, kind: Any, *details: Any) -> None:
        if kind is not None:
            self.rollback()
        super().__exit__(kind, *details)


class Session(sqlalchemy.orm.Session):
    """An ORM session whose `binds` name resources. It is flushed before the transaction commits.

    Its commit() and close() leave the work in the transaction, and its rollback() dooms that.
    """

    def __init__(
        self,
        tx: xatm.Transaction,
        bind: str | None = None,
        *,
        binds: Mapping[Any, str] | None = None,
        **settings: Any,
    ) -> None:
        self._xatm_tx = tx
        self._xatm_connections: dict[str, Connection] = {}
        settings.setdefault("expire_on_commit", False)
        names: Any = (bind, binds)  # the base class only looks them up, for get_bind()
        super().__init__(
            names[0], binds=names[1], join_transaction_mode="rollback_only", **settings
        )
        tx._flushes.append(self.flush)
        tx.before_commit(self._flush_last)
        tx.after_completion(lambda _: self.close())

    def get_bind(self, *args: Any, **kwargs: Any) -> Any:
        resource: Any = super().get_bind(*args, **kwargs)
        if not isinstance(resource, str):
            return resource
        connection = self._xatm_connections.get(resource)
        if connection is None:
            connection = self._xatm_connections[resource] = Connection(self._xatm_tx, resource)
        if not connection.in_transaction():
            connection.begin()
        return connection

    def _flush_last(self) -> None:
        """Another callback may yet change an object, so it looks again after any."""
        self.commit()
        later = self._xatm_tx._before_commit
        if any(not isinstance(getattr(one, "__self__", None), Session) for one in later):
            self._xatm_tx.before_commit(self._flush_last)

    def rollback(self) -> None:
        super().rollback()
        if self._xatm_tx._core.is_open:
            self._xatm_tx._core.doom(
                "the job rolled back its session", "use begin_nested() to undo only a part", ""
            )

    def close(self) -> None:
        try:
            if self._xatm_tx._core.is_open and self.is_active:
                self.commit()
        finally:
            super().close()
            while self._xatm_connections:
                self._xatm_connections.popitem()[1].close()

    def __exit__(self, kind: Any, *details: Any) -> None:
        if kind is not None:
            self.rollback()
        super().__exit__(kind, *details)
