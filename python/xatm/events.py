"""Passes a Manager's events to the logger "xatm"."""

from __future__ import annotations

import logging
import os
import threading

from xatm import _core

_LEVELS = {
    "retried": logging.INFO,
    "recovered": logging.INFO,
    "needs_person": logging.ERROR,
    "log_failed": logging.ERROR,
}


class Events:
    """Each record also has `kind`, `transaction` and `resource`."""

    def __init__(self) -> None:
        self.queue = _core.EventQueue()
        self._pid = os.getpid()
        self._lock = threading.RLock()

    def follow(self) -> None:
        """In the background, for as long as the Manager lives."""

        def follow() -> None:
            while self.queue.wait():
                self.flush()

        threading.Thread(target=follow, name="xatm events", daemon=True).start()

    def flush(self) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            for kind, transaction, resource, message in self.queue.take():
                extra = {"kind": kind, "transaction": transaction, "resource": resource}
                level = _LEVELS.get(kind, logging.WARNING)
                logging.getLogger("xatm").log(level, "%s: %s", kind, message, extra=extra)
