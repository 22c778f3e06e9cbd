"""Kills, Ctrl-C and cut connections."""

import contextlib
import itertools
import multiprocessing
import os
import random
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sqlalchemy
from bank import transfer, wait_until
from models import orm_transfer
from relay import Relay

import xatm

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["pytest", "pandas", "xatm.sqlalchemy"])
COMMITTED, ROLLED_BACK, IN_DOUBT, INTERRUPTED = 0, 2, 3, 4


def job(config, work, committing):
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def attempt(tx):
        work(tx)
        committing.value = 1

    try:
        with xatm.Manager(config) as tm:
            try:
                tm.run(attempt)
            finally:
                committing.value = 0
                signal.signal(signal.SIGINT, signal.SIG_IGN)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except (xatm.RolledBack, sqlalchemy.exc.OperationalError):  # the last flush's
        sys.exit(ROLLED_BACK)
    except xatm.InDoubt:
        sys.exit(IN_DOUBT)


def kill(process):
    process.kill()


def ctrl_c(process):
    os.kill(process.pid, signal.SIGINT)
    time.sleep(0.08)


def cut(process):
    return True


def run_struck(relay, config, work, fault, nth):
    """The job's exit status, or None if its commit had no nth message."""
    committing = processes.RawValue("b", 0)
    process = processes.Process(target=job, args=(config, work, committing))
    seen = []

    def strikes(message):
        if committing.value and len(seen) < nth:
            seen.append(message)
            return len(seen) == nth and fault(process)
        return False

    relay.strikes = strikes
    process.start()
    process.join(60)
    committing.value = 0
    assert process.exitcode is not None
    return process.exitcode if len(seen) == nth else None


@pytest.mark.parametrize("work", [transfer, orm_transfer])
@pytest.mark.parametrize("fault", [kill, ctrl_c, cut])
def test_a_fault_at_any_message_of_a_commit_ends_all_or_nothing(bank, work, fault):
    outcomes, before = [], 0
    with contextlib.closing(Relay()) as relay:
        config = bank.configure(relay.ports)
        for nth in itertools.count(1):
            status = run_struck(relay, config, work, fault, nth)
            if status is None:
                break
            if fault is ctrl_c:
                bank.moved()  # with no recovery
            xatm.Manager(config).close()
            outcomes.append(bank.moved() - before)
            before += outcomes[-1]
            allowed = {COMMITTED: [1], ROLLED_BACK: [0]}
            allowed |= dict.fromkeys((IN_DOUBT, INTERRUPTED, -signal.SIGKILL), (0, 1))
            assert outcomes[-1] in allowed[status], nth
            assert fault is not ctrl_c or status == INTERRUPTED or nth > 4
    assert len(outcomes) >= 8
    assert set(outcomes) == ({1} if (fault, work) == (ctrl_c, transfer) else {0, 1})


def test_ctrl_c_ends_a_blocked_statement_and_rolls_back(bank, tm, resource):
    bank.sql(resource, "BEGIN")
    bank.sql(resource, "UPDATE account SET cents = 0")
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    alarm = subprocess.Popen(["sh", "-c", f"sleep 0.5; kill -VTALRM {os.getpid()}"])
    with alarm, pytest.raises(KeyboardInterrupt):
        tm.run(transfer, timeout=600)
    signal.signal(signal.SIGVTALRM, before)
    bank.sql(resource, "ROLLBACK")
    assert bank.moved() == 0
    tm.run(transfer)
    assert bank.moved() == 1


def test_a_frame_is_loaded_exactly_once_through_twenty_kills(bank):
    example = Path(__file__).parents[2] / "examples/python/load_frame.py"
    assert len(example.read_text().splitlines()) <= 20
    count = 60_000
    bank.both("CREATE TABLE payment (id INT, payee TEXT, cents BIGINT)")  # no key to hide a repeat
    lines = (f"{n},payee {n},{n % 997}\n" for n in range(count))
    (bank.directory / "payments.csv").write_text("id,payee,cents\n" + "".join(lines))
    chance = random.Random(20)

    def loaded():
        return bank.sql("ledger", "SELECT COUNT(*) FROM payment")[0][0]

    for _ in range(20):
        before = loaded()
        process = processes.Process(target=run_in, args=(bank.directory, example))
        process.start()
        wait_until(lambda: loaded() > before + 500)  # noqa: B023  Recovery may add one chunk.
        time.sleep(chance.uniform(0, 0.015))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    subprocess.run([sys.executable, example], cwd=bank.directory, check=True)
    expected = [(count, count, sum(n % 997 for n in range(count)))]
    assert (
        bank.both("SELECT COUNT(*), COUNT(DISTINCT id), SUM(cents) FROM payment") == [expected] * 2
    )
    assert bank.prepared() == []


def run_in(directory, script):
    os.chdir(directory)
    runpy.run_path(str(script))
