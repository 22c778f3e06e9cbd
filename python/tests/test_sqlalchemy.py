from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

import pandas
import pytest
import sqlalchemy as sa
from models import Books, Entry, Order, Shop, orm_transfer, session_of

import xatm
from xatm.sqlalchemy import Connection, Session


def create(bank, tx, resource, table):
    bank.sql(resource, str(sa.schema.CreateTable(table).compile(Connection(tx, resource))))


@pytest.fixture
def notes(bank, tm):
    with tm.begin() as tx:
        create(bank, tx, "orders", Shop.metadata.tables["note"])
        create(bank, tx, "ledger", Books.metadata.tables["note"])
    return lambda: bank.both("SELECT id, text FROM note ORDER BY id")


def test_ids_are_generated_and_the_session_is_flushed_last(tm, notes):
    def work(tx):
        session = session_of(tx)
        orders = [Order(text="a"), Order(text="b")]
        session.add_all(orders)
        session.flush()
        tx.before_commit(lambda: session.add(Entry(text=f"order {orders[1].id}")))
        return orders[0]

    assert tm.run(work).result.text == "a"
    assert notes() == [[(1, "a"), (2, "b")], [(1, "order 2")]]


def test_a_sessions_commit_commits_nothing(tx, notes):
    with session_of(tx) as session, session.begin():
        session.add_all([Order(text="a"), Entry(text="a")])
    assert notes() == [[], []]
    tx.commit()
    assert notes() == [[(1, "a")]] * 2


def test_a_sessions_rollback_dooms_all(bank, tx, notes):
    orm_transfer(tx)
    session = session_of(tx)
    session.add(Order(text="a"))
    session.rollback()
    pytest.raises(xatm.RolledBack, tx.commit)
    assert (bank.moved(), notes()) == (0, [[], []])


@pytest.mark.parametrize("model", [Order, Entry])
def test_a_nested_transaction_undoes_only_its_part(tm, notes, model):
    with tm.begin() as tx:
        session = session_of(tx)
        session.add_all([Order(id=1, text="a"), Entry(id=1, text="a")])
        with pytest.raises(sa.exc.IntegrityError), session.begin_nested():
            session.add_all([Order(id=2, text="b"), Entry(id=2, text="b")])
            session.flush()
            session.add(model(id=3, text="a"))
        with session.begin_nested():
            session.add_all([Order(id=4, text="c"), Entry(id=4, text="c")])
    assert notes() == [[(1, "a"), (4, "c")]] * 2


def test_a_failed_last_flush_rolls_back(bank, tm, notes):
    def work(tx):
        orm_transfer(tx)
        session_of(tx).add_all([Entry(text="a"), Entry(text="a")])

    pytest.raises((sa.exc.IntegrityError, xatm.IntegrityError), tm.run, work)
    assert (bank.moved(), notes()) == (0, [[], []])


FAIL = "DO $$ BEGIN RAISE serialization_failure; END $$"
FAILURES = {
    "orm": lambda tx: Session(tx, "ledger").execute(sa.text(FAIL)),
    "core": lambda tx: Connection(tx, "ledger").execute(sa.text(FAIL)),
    "pandas": lambda tx: pandas.read_sql_query(sa.text(FAIL), Connection(tx, "ledger")),
}


@pytest.mark.parametrize("through", FAILURES)
def test_a_wrapped_transient_error_is_retried(bank, tm, through):
    failures = [FAILURES[through]] * 2

    def work(tx):
        orm_transfer(tx)
        if failures:
            failures.pop()(tx)

    tm.run(work)
    assert (bank.moved(), tm.metrics().retried) == (1, 2)


def test_core_types_make_a_round_trip(bank, tx, resource):
    kinds = {
        sa.Numeric(30, 10): Decimal("12345678901234567890.0123456789"),
        sa.Double(): 0.1,
        sa.Boolean(): True,
        sa.Date(): date(2026, 2, 28),
        sa.Time(): time(1, 2, 3),
        sa.DateTime(): datetime(2026, 2, 28, 1, 2, 3),
        sa.Uuid(): UUID("123e4567-e89b-12d3-a456-426614174000"),
        sa.LargeBinary(): bytes(range(256)),
        sa.JSON(): {"a": ["100%", None]},
        sa.Text(): "100% 💶",
    }
    table = sa.Table(
        "mix", sa.MetaData(), *(sa.Column(f"c{n}", kind) for n, kind in enumerate(kinds))
    )
    create(bank, tx, resource, table)
    row = dict(zip(table.c.keys(), kinds.values(), strict=True))
    with Connection(tx, resource) as connection:
        connection.execute(table.insert(), row)
        connection.execute(table.insert(), [row, row])
        select = table.select().where(table.c.c9.like("100%"), table.c.c3 == row["c3"]).limit(5)
        assert connection.execute(select).mappings().all() == [row] * 3
    tx.commit()
    assert bank.sql(resource, "SELECT c0 FROM mix") == [(row["c0"],)] * 3


def test_pandas_reads_and_writes_frames(bank, tm, resource):
    frame = pandas.DataFrame({"id": [1, 2], "cents": [10, -10]})
    with tm.begin() as tx:
        connection = Connection(tx, resource)
        frame.to_sql("account", connection, if_exists="append", index=False)
        found = pandas.read_sql("SELECT * FROM account WHERE id < 7 ORDER BY id", connection)
        assert (found.equals(frame), len(pandas.read_sql_table("account", connection))) == (True, 4)
        tx[resource].insert("account", frame.assign(id=[3, 4])[["cents", "id"]])
        assert bank.sql(resource, "SELECT COUNT(*) FROM account") == [(2,)]
    expected = [(1, 10), (2, -10), (3, 10), (4, -10)]
    assert bank.sql(resource, "SELECT * FROM account WHERE id < 7 ORDER BY id") == expected


def test_a_frames_rows_keep_their_names_through_a_batch(bank, tm):
    bank.sql("ledger", 'ALTER TABLE account RENAME cents TO "in cents"')
    frame = pandas.DataFrame({"in cents": [5], "id": [1], "note": ["left out"]})
    tm.run_batch(
        "a", frame, lambda tx, rows: tx["ledger"].insert("account", rows, ["id", "in cents"])
    )
    for wrong in (["12"], [frame], [frame.iloc[0]], [{"id": 2, "in cents": 0}, {"id": 3}]):
        with pytest.raises(xatm.ProgrammingError), tm.begin() as tx:
            tx["ledger"].insert("account", wrong)
    assert bank.sql("ledger", "SELECT * FROM account WHERE id NOT IN (7, 9)") == [(1, 5)]


def test_a_branchs_savepoint_spares_what_a_session_held_back(tm, notes):
    with tm.begin() as tx:
        session = session_of(tx)
        session.add(Order(id=1, text="a"))
        with pytest.raises(ZeroDivisionError), tx["orders"].savepoint():
            session.add(Order(id=2, text="b"))
            session.flush()
            raise ZeroDivisionError
    assert notes() == [[(1, "a")], []]


def test_arrays_make_a_round_trip_and_tables_are_reflected(tx):
    kinds = {
        sa.Integer(): [[10, None], [-3, 4]],
        sa.Text(): ["", "NULL", 'a"b\\c,{ }\n', None],
        sa.Numeric(): [Decimal("0.10")],
        sa.Boolean(): [True, False],
        sa.LargeBinary(): [b"\\\x00"],
        sa.DateTime(): [datetime(2026, 2, 28, 1, 2, 3)],
        sa.Uuid(): [UUID(int=5)],
        sa.Enum("a b", "c", name="letter"): ["a b"],
        sa.Float(): [],
    }
    columns = (sa.Column(f"c{n}", sa.ARRAY(kind)) for n, kind in enumerate(kinds))
    table = sa.Table("lists", sa.MetaData(), *columns, sa.Index("both", "c2", "c3"))
    connection = Connection(tx, "ledger")
    table.create(connection)
    connection.execute(table.insert(), dict(zip(table.c.keys(), kinds.values(), strict=True)))
    assert connection.execute(table.select()).one() == tuple(kinds.values())
    inspector = sa.inspect(connection)
    assert inspector.get_pk_constraint("account")["constrained_columns"] == ["id"]
    assert inspector.get_indexes("lists")[0]["column_names"] == ["c2", "c3"]
