"""xatm from Python, beside C++ and beside SQLAlchemy's twophase=True."""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sqlalchemy
from bank import Bank
from sqlalchemy.orm import sessionmaker

import xatm

ACCOUNTS = range(10, 10_010)
SQL = {
    "orders": "UPDATE account SET cents = cents - 1 WHERE id = {}",
    "ledger": "UPDATE account SET cents = cents + 1 WHERE id = {}",
}
Transfer = Callable[[], object]


def by_xatm(tm: xatm.Manager) -> Transfer:
    statements = {resource: sql.format("%s") for resource, sql in SQL.items()}

    def work(tx: xatm.Transaction) -> None:
        for resource, sql in statements.items():
            tx[resource].execute(sql, (random.choice(ACCOUNTS),))

    return lambda: tm.run(work)


def by_twophase(bank: Bank) -> Transfer:
    drivers = {"orders": "mysql+mysqldb", "ledger": "postgresql+psycopg2"}
    steps = [
        (
            sqlalchemy.text(sql.format(":id")),
            sqlalchemy.create_engine(
                f"{drivers[resource]}://{bank.address(resource)}",
                pool_size=8,
                connect_args={"ssl_mode": "DISABLED"}
                if resource == "orders"
                else {"sslmode": "disable"},
            ),
        )
        for resource, sql in SQL.items()
    ]
    sessions = sessionmaker(twophase=True)

    def transfer() -> None:
        with sessions.begin() as session:
            for sql, engine in steps:
                session.execute(
                    sql, {"id": random.choice(ACCOUNTS)}, bind_arguments={"bind": engine}
                )

    return transfer


def rate(transfer: Transfer, threads: int, seconds: float) -> float:
    """One thread is the main thread, as in most jobs."""
    deadline = time.monotonic() + seconds

    def count(_: int) -> int:
        made = 0
        while time.monotonic() < deadline:
            transfer()
            made += 1
        return made

    with ThreadPoolExecutor(threads) as pool:
        return (count(0) if threads == 1 else sum(pool.map(count, range(threads)))) / seconds


def compare(
    title: str, ours: Callable[[], float], theirs: Callable[[], float], rounds: int
) -> None:
    rates: dict[Callable[[], float], list[float]] = {ours: [], theirs: []}
    for number in range(rounds):
        for contestant in (ours, theirs) if number % 2 else (theirs, ours):
            rates[contestant].append(contestant())
    ratios = [a / b for a, b in zip(rates[ours], rates[theirs], strict=True)]
    medians = " to ".join(f"{statistics.median(series):.0f}" for series in rates.values())
    spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
    print(f"{title}: {medians} a second, or {spread}", flush=True)


def resident_memory() -> str:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(" ".join(line.split()[1:]) for line in lines if line.startswith("RssAnon"))


def measure(bank: Bank, yardstick: str, rounds: int, seconds: float, count: int) -> None:
    def in_cpp() -> float:
        return float(subprocess.check_output([yardstick, bank.config, str(seconds)]))

    bank.both("INSERT INTO account VALUES " + ", ".join(f"({n}, 0)" for n in ACCOUNTS))
    with xatm.Manager(bank.config) as tm:
        ours, theirs = by_xatm(tm), by_twophase(bank)
        for transfer in (ours, theirs):
            rate(transfer, 8, seconds)
        compare("1 thread, to C++", lambda: rate(ours, 1, seconds), in_cpp, rounds)
        compare(
            "8 threads, to twophase=True",
            lambda: rate(ours, 8, seconds),
            lambda: rate(theirs, 8, seconds),
            rounds,
        )
        with ThreadPoolExecutor(8) as pool:
            for tenth in range(1, 11):
                list(pool.map(lambda _: [ours() and None for _ in range(count // 80)], range(8)))
                print(
                    f"after {tenth * count // 10:,} transactions: {resident_memory()}", flush=True
                )
    print(f"both databases agree on {bank.moved():,} transfers")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick")
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        sizes = (2, 0.5, 4_000) if given.quick else (7, 3, 100_000)
        measure(Bank(Path(directory)), given.yardstick, *sizes)
