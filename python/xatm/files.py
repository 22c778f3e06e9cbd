"""A file on a file:// resource, as one of Python's."""

from __future__ import annotations

import io
from typing import Any

from xatm import _core


class RawFile(io.RawIOBase):
    def __init__(self, tx: _core.Tx, resource: str, name: str, replace: bool) -> None:
        self._tx = tx
        self._handle = tx.create_file(resource, name, replace)
        self.name = name

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        self._tx.write_file(self._handle, bytes(data))
        return memoryview(data).nbytes
