"""Loads payments.csv into both databases. Killed and run again, it loads each row exactly once."""

import pandas

import xatm


def load(tx: xatm.Transaction, rows: list[tuple[object, ...]]) -> None:
    for resource in ("orders", "ledger"):
        tx[resource].insert("payment", rows, columns=["id", "payee", "cents"])


frame = pandas.read_csv("payments.csv")
with xatm.Manager("xatm.toml") as tm:
    summary = tm.run_batch("payments", frame, load)
print(f"loaded {summary.applied}; {summary.already_done} were there already")
