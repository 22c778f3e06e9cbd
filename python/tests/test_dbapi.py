"""PEP 249, section by section, and values."""

import time as clock
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

import xatm

ACCOUNTS = "SELECT id, cents FROM account ORDER BY id"


def test_globals_constructors_and_exceptions():
    assert (xatm.apilevel, xatm.threadsafety, xatm.paramstyle) == ("2.0", 1, "pyformat")
    ticks = clock.mktime((2026, 3, 4, 5, 6, 7, 0, 0, -1))
    assert xatm.DateFromTicks(ticks) == xatm.Date(2026, 3, 4)
    assert xatm.TimeFromTicks(ticks) == xatm.Time(5, 6, 7)
    assert xatm.TimestampFromTicks(ticks) == xatm.Timestamp(2026, 3, 4, 5, 6, 7)
    assert xatm.Binary(b"a") == b"a"
    assert issubclass(xatm.Warning, Exception)
    assert not issubclass(xatm.Warning, xatm.Error)
    assert set(xatm.Error.__subclasses__()) >= {xatm.InterfaceError, xatm.DatabaseError}
    for name in ("Data", "Operational", "Integrity", "Internal", "Programming", "NotSupported"):
        assert issubclass(getattr(xatm, f"{name}Error"), xatm.DatabaseError)
        assert getattr(xatm.Connection, f"{name}Error") is getattr(xatm, f"{name}Error")


def test_a_cursor_describes_and_counts(bank, tx, resource):
    binary = "BLOB" if resource == "orders" else "BYTEA"
    bank.sql(resource, f"CREATE TABLE mix (n INT, t TEXT, b {binary}, d DATE)")
    cursor = xatm.connect(tx, resource).cursor()
    assert (cursor.description, cursor.rowcount, cursor.arraysize) == (None, -1, 1)
    cursor.execute("SELECT * FROM mix")
    assert [len(column) for column in cursor.description] == [7] * 4
    assert [column[0] for column in cursor.description] == ["n", "t", "b", "d"]
    kinds = [xatm.NUMBER, xatm.STRING, xatm.BINARY, xatm.DATETIME]
    for kind, column in zip(kinds, cursor.description, strict=True):
        assert [one for one in [*kinds, xatm.ROWID] if column[1] == one] == [kind]
    assert (cursor.rowcount, cursor.fetchall()) == (0, [])
    cursor.execute("UPDATE account SET cents = 0")
    assert (cursor.description, cursor.rowcount) == (None, 2)


def test_fetching(tx, resource):
    cursor = tx[resource].cursor()
    fetches = (cursor.fetchone, cursor.fetchmany, cursor.fetchall, cursor.nextset)
    for fetch in fetches:
        pytest.raises(xatm.Error, fetch)
    cursor.setinputsizes([10])
    cursor.setoutputsize(1, 0)
    cursor.executemany("INSERT INTO account VALUES (%s, %s)", ((n, n) for n in range(1, 7)))
    assert cursor.rowcount == 6
    for fetch in fetches:
        pytest.raises(xatm.Error, fetch)
    cursor.execute(ACCOUNTS)
    assert (cursor.fetchone(), cursor.fetchmany()) == ((1, 1), [(2, 2)])
    cursor.arraysize = 2
    assert (cursor.fetchmany(), cursor.fetchmany(1)) == ([(3, 3), (4, 4)], [(5, 5)])
    assert (next(cursor), cursor.fetchall()) == ((6, 6), [(7, 0), (9, 0)])
    assert (cursor.fetchone(), cursor.fetchmany(), cursor.nextset()) == (None, [], None)
    assert cursor.connection.execute("SELECT COUNT(*) FROM account").fetchone() == (8,)


def test_placeholders(tx, resource):
    def one(*statement):
        return tx[resource].execute(*statement).fetchone()

    text = "'; DROP TABLE account; -- %s ? $1 \\"
    assert one("SELECT %(a)s, %(b)s, %(a)s, '5%%'", {"a": text, "b": None}) == (
        text,
        None,
        text,
        "5%",
    )
    assert one("SELECT '5%', '?'") == ("5%", "?")
    for statement in (
        ("SELECT %s", ()),
        ("SELECT %d", (1,)),
        ("SELECT %s", "a"),
        ("SELECT %(a)s", {}),
    ):
        pytest.raises(xatm.ProgrammingError, one, *statement)


def test_procedures_and_result_sets(bank, tx, resource):
    body = "UPDATE account SET cents = n; "
    if resource == "orders":
        bank.sql(resource, f"CREATE PROCEDURE fill(n INT) BEGIN {body} SELECT 1; SELECT n; END")
    else:
        bank.sql(resource, f"CREATE PROCEDURE fill(n INT) LANGUAGE sql AS '{body}'")
    cursor = tx[resource].cursor()
    assert list(cursor.callproc("fill", (5,))) == [5]
    if resource == "orders":
        assert (cursor.fetchall(), cursor.nextset(), cursor.fetchall()) == ([(1,)], True, [(5,)])
    tx.commit()
    assert bank.sql(resource, ACCOUNTS) == [(7, 5), (9, 5)]


def test_what_is_closed_refuses(tx, resource):
    connection = tx[resource]
    first, second = connection.cursor(), connection.execute(ACCOUNTS)
    first.close()
    pytest.raises(xatm.Error, first.execute, ACCOUNTS)
    connection.close()
    for use in (second.fetchone, connection.cursor, connection.commit, connection.rollback):
        pytest.raises(xatm.Error, use)
    late = tx[resource]
    tx.commit()
    pytest.raises(xatm.Error, late.execute, ACCOUNTS)


def test_a_branch_never_commits_alone(bank, tx, resource):
    tx[resource].execute("UPDATE account SET cents = 1")
    tx[resource].commit()
    assert bank.moved() == 0
    pytest.raises(xatm.Error, tx[resource].execute, "COMMIT")
    tx.rollback()
    assert bank.moved() == 0


@pytest.mark.parametrize("ending", ["rollback", "close"])
def test_a_branch_that_gives_up_its_work_dooms_all(bank, tx, resource, ending):
    tx["orders"].execute("UPDATE account SET cents = -1")
    tx["ledger"].execute("UPDATE account SET cents = 1")
    getattr(tx[resource], ending)()
    pytest.raises(xatm.RolledBack, tx.commit)
    assert bank.moved() == 0


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("INSERT INTO account VALUES (7, 0)", xatm.IntegrityError),
        ("INSERT INTO account VALUES (1, NULL)", xatm.IntegrityError),
        ("INSERT INTO account VALUES (99999999999, 0)", xatm.DataError),
        ("SELECT * FROM missing", xatm.ProgrammingError),
        ("SELEC", xatm.ProgrammingError),
    ],
)
def test_errors_have_their_standard_class(tm, resource, statement, kind):
    with pytest.raises(kind) as inside, tm.begin() as tx:
        tx[resource].execute(statement)
    assert inside.value.server_code
    with pytest.raises(kind) as outside:
        tm.run(lambda tx: tx[resource].execute(statement))
    assert isinstance(outside.value, xatm.RolledBack)


DOCUMENT = {"a": [1, 2.5, None, True, 'é"\\'], "exact": Decimal("0.12345678901234567890123")}
VALUES = [  # MySQL's type, PostgreSQL's, and values
    ("BIGINT", "BIGINT", [0, -(2**63), 2**63 - 1, None]),
    ("DOUBLE", "FLOAT8", [0.1, -1.7976931348623157e308, 5e-324]),
    ("DECIMAL(60,20)", "NUMERIC", [Decimal("-0.1"), Decimal("1E+30"), Decimal("1." + "9" * 20)]),
    ("TEXT", "TEXT", ["", "NULL", "'\"\\ %s ? $1 \t\r\n 💶 "]),
    ("BLOB", "BYTEA", [b"", bytes(range(256))]),
    ("DATE", "DATE", [date(1000, 1, 1), date(9999, 12, 31)]),
    ("TIME(6)", "TIME", [time(0), time(23, 59, 59, 999999)]),
    ("DATETIME(6)", "TIMESTAMP", [datetime(1900, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 1)]),
    (
        "TIMESTAMP(6) NULL",
        "TIMESTAMPTZ",
        [
            datetime(2026, 3, 29, 1, 30, 0, 5, zone)
            for zone in (UTC, timezone(timedelta(hours=5.5)))
        ],
    ),
    ("TIME(6)", "INTERVAL", [timedelta(hours=100, microseconds=1), -timedelta(seconds=1.5)]),
    ("UUID", "UUID", [UUID("123e4567-e89b-12d3-a456-426614174000")]),
    ("JSON", "JSONB", [DOCUMENT, []]),
    ("BOOL", "BOOL", [True, False]),
]


def test_values_make_a_round_trip(bank, tm, resource):
    for number, (mysql, postgres, values) in enumerate(VALUES):
        table = f"t{number}"
        bank.sql(
            resource,
            f"CREATE TABLE {table} (n INT, v {mysql if resource == 'orders' else postgres})",
        )
        rows, insert = list(enumerate(values)), f"INSERT INTO {table} VALUES (%s, %s)"
        with tm.begin() as tx:
            for row in rows:
                tx[resource].execute(insert, row)
            tx[resource].executemany(insert, rows)
            tx[resource].insert(table, rows)
        with tm.begin() as tx:
            select = f"SELECT n, v FROM {table} ORDER BY n"
            for found in (
                tx[resource].execute(select).fetchall(),
                list(tx[resource].stream(select)),
            ):
                assert found == [row for row in rows for _ in range(3)]
                if (resource, mysql) != ("orders", "BOOL"):  # which is MySQL's name for a number
                    assert [type(v) for _, v in found[::3]] == [type(v) for v in values]


@pytest.mark.parametrize("value", [{1: 2}, {"a": float("nan")}, {"a": date.min}, object(), {1}])
def test_a_value_that_would_change_is_refused(tx, value):
    pytest.raises(xatm.DatabaseError, tx["ledger"].execute, "SELECT %s", (value,))


@pytest.mark.parametrize("values", [(), (object(),), {1}, "1"])
def test_values_that_never_reach_the_server_doom_too(bank, tx, values):
    tx["orders"].execute("UPDATE account SET cents = -1")
    pytest.raises(xatm.Error, tx["ledger"].execute, "UPDATE account SET cents = %s", values)
    pytest.raises(xatm.RolledBack, tx.commit)
    assert bank.moved() == 0


def test_a_list_after_in_is_its_values(tx, resource):
    forms = ["id NOT IN %s", "id not in ( %s )"] + ["id <> ALL(%s)"] * (resource == "ledger")
    for form in forms:
        for several in ([7, 8], (7,)):
            select = f"SELECT id FROM account WHERE {form} AND cents = %s"
            assert tx[resource].execute(select, (several, 0)).fetchall() == [(9,)]
    pytest.raises(xatm.ProgrammingError, tx[resource].execute, "SELECT 1 IN %s", ([],))


def test_postgres_sees_one_value_for_a_name_and_true_for_true(tx):
    grouped = "SELECT id / %(n)s, COUNT(*) FROM account GROUP BY id / %(n)s"
    assert tx["ledger"].execute(grouped, {"n": 10}).fetchall() == [(0, 2)]
    assert tx["ledger"].execute("SELECT %s::text", [True]).fetchall() == [("true",)]
    tx["ledger"].execute("CREATE TABLE flag (v JSONB)")
    tx["ledger"].insert("flag", [(True,)])
    assert tx["ledger"].execute("SELECT v::text FROM flag").fetchall() == [("true",)]
