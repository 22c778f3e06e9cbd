"""PEP 249's exceptions, and the three ways in which a transaction can fail to commit."""

from __future__ import annotations

import builtins
from typing import Any


class Warning(builtins.Warning):
    """Never raised: what a server would only warn of, xatm refuses."""


class Error(Exception):
    """Every failure that xatm reports. Its texts never hold a password."""

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        code: str = "usage",
        server_code: str = "",
        id: str = "",
    ) -> None:
        super().__init__(f"{cause}; {remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy
        self.code = code
        """The name of an xatm::Errc, such as "deadlock"."""
        self.server_code = server_code
        """MySQL's error number or PostgreSQL's SQLSTATE, if there is one."""
        self.id = id
        """Of the transaction that has ended this way, if one has."""

    @property
    def transient(self) -> bool:
        """Whether the same work may well succeed if it is simply run again."""
        return self.code in ("deadlock", "serialization", "lock_timeout")


class InterfaceError(Error): ...


class DatabaseError(Error): ...


class DataError(DatabaseError): ...


class OperationalError(DatabaseError): ...


class IntegrityError(DatabaseError): ...


class InternalError(DatabaseError): ...


class ProgrammingError(DatabaseError): ...


class NotSupportedError(DatabaseError): ...


class RolledBack(Error):
    """Nothing happened, and the work may be run again.

    It is also of the PEP 249 class of what went wrong, such as IntegrityError.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        details = (self.code, self.cause, self.remedy, self.server_code, self.id)
        return from_core, ("rolled_back", *details)


class InDoubt(Error):
    """The work may or may not commit: do not repeat it."""


class Mixed(Error):
    """Only part of the work stands. That is recorded for a person."""


class Doomed(BaseException):
    """Tells the library that a job's function stopped for the transaction's own failure."""


_BY_SQLSTATE: dict[str, type[Error]] = {
    "0A": NotSupportedError,
    "22": DataError,
    "23": IntegrityError,
    "44": IntegrityError,
    **dict.fromkeys(("21", "26", "34", "3D", "3F", "42", "P0"), ProgrammingError),
    **dict.fromkeys(("24", "25", "2B", "2D", "XX"), InternalError),
}
_BY_MYSQL_NUMBER: dict[int, type[Error]] = {
    1235: NotSupportedError,
    **dict.fromkeys((1022, 1048, 1062, 1169, 1216, 1217, 1364, 1451, 1452), IntegrityError),
    **dict.fromkeys((1369, 1586, 3819, 4025), IntegrityError),
    **dict.fromkeys((1264, 1265, 1292, 1365, 1366, 1367, 1406, 1411, 1690, 3140), DataError),
    **dict.fromkeys((1049, 1050, 1052, 1054, 1064, 1110, 1111, 1136, 1146), ProgrammingError),
    **dict.fromkeys((1241, 1242, 1305, 1318, 1399), ProgrammingError),
}
_BY_CODE: dict[str, type[Error]] = {
    "usage": ProgrammingError,
    "parameters": ProgrammingError,
    "different_input": ProgrammingError,
    "conversion": DataError,
    "limit": DataError,
    "row_count": DataError,
    "forked": InterfaceError,
    "config": InterfaceError,
    "unsuitable_table": NotSupportedError,
}


def _class_of(code: str, server_code: str) -> type[Error]:
    if code != "statement":
        return _BY_CODE.get(code, OperationalError)
    if len(server_code) == 4 and server_code.isdigit():
        return _BY_MYSQL_NUMBER.get(int(server_code), OperationalError)
    return _BY_SQLSTATE.get(server_code[:2], OperationalError)


_ROLLED_BACK_BY: dict[type[Error], type[Error]] = {
    reason: type("RolledBack", (RolledBack, reason), {"__module__": __name__})
    for reason in (InterfaceError, *DatabaseError.__subclasses__())
}


def from_core(ending: str, code: str, cause: str, remedy: str, server_code: str, id: str) -> Error:
    reason = _class_of(code, server_code)
    endings: dict[str, type[Error]] = {"": reason, "in_doubt": InDoubt, "mixed": Mixed}
    return endings.get(ending, _ROLLED_BACK_BY[reason])(cause, remedy, code, server_code, id)
