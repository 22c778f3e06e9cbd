"""Two throwaway databases in the sandbox, which other drivers than xatm's look into."""

import os
import secrets
import time

import pg8000.dbapi
import pymysql

RESOURCES = ("orders", "ledger")
PORTS = {
    "orders": int(os.environ["XATM_MYSQL_PORT"]),
    "ledger": int(os.environ["XATM_POSTGRES_PORT"]),
}


def administrator(resource, database=None):
    address = {
        "host": "127.0.0.1",
        "port": PORTS[resource],
        "password": os.environ["XATM_ADMIN_PASSWORD"],
    }
    if resource == "orders":
        return pymysql.connect(user="root", database=database, autocommit=True, **address)
    connection = pg8000.dbapi.connect("postgres", database=database or "postgres", **address)
    connection.autocommit = True
    return connection


def query(connection, statement):
    cursor = connection.cursor()
    cursor.execute(statement)
    return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Bank:
    """ "orders" is on MySQL and "ledger" on PostgreSQL. Accounts 7 and 9 of each hold 0."""

    def __init__(self, directory):
        self.name = name = f"py{secrets.token_hex(6)}"
        self.password = secrets.token_hex(16)
        self.directory = directory
        user = f"{name}@'127.0.0.1'"
        with administrator("orders") as mysql, administrator("ledger") as postgres:
            query(mysql, f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
            query(mysql, f"CREATE USER {user} IDENTIFIED BY '{self.password}'")
            query(mysql, f"GRANT ALL ON {name}.* TO {user}")
            query(mysql, f"GRANT PROCESS /*!80000 , XA_RECOVER_ADMIN */ ON *.* TO {user}")
            query(postgres, f"CREATE ROLE {name} LOGIN PASSWORD '{self.password}'")
            query(postgres, f"CREATE DATABASE {name} OWNER {name}")
        self.sessions = {resource: administrator(resource, name) for resource in RESOURCES}
        self.sql("ledger", f"SET ROLE {name}")
        self.both("CREATE TABLE account (id INT PRIMARY KEY, cents BIGINT NOT NULL)")
        self.both("INSERT INTO account VALUES (7, 0), (9, 0)")
        self.config = self.configure()

    def address(self, resource, ports=PORTS):
        return f"{self.name}:{self.password}@127.0.0.1:{ports[resource]}/{self.name}"

    def configure(self, ports=PORTS, more=""):
        file = self.directory / "xatm.toml"
        file.touch(0o600)
        file.write_text(f"""name = "{self.name}"
log = "xatm-log"
[resources.orders]
url = "mysql://{self.address("orders", ports)}?ssl_mode=disabled"
[resources.ledger]
url = "postgresql://{self.address("ledger", ports)}?sslmode=disable"
{more}""")
        return file

    def sql(self, resource, statement):
        return query(self.sessions[resource], statement)

    def both(self, statement):
        return [self.sql(resource, statement) for resource in RESOURCES]

    def prepared(self):
        here = "SELECT gid FROM pg_prepared_xacts WHERE database = current_database()"
        branches = self.sql("orders", "XA RECOVER") + self.sql("ledger", here)
        return [branch for branch in branches if self.name in str(branch)]

    def moved(self):
        """What has gone from orders to ledger, which must agree and have nothing prepared."""
        taken, given = (rows[0][0] for rows in self.both("SELECT SUM(cents) FROM account"))
        assert (-taken, self.prepared()) == (given, [])
        return given

    def close(self):
        for session in self.sessions.values():
            session.close()


def transfer(tx, cents=1):
    tx["orders"].execute("UPDATE account SET cents = cents - %s WHERE id = %s", (cents, 7))
    tx["ledger"].execute("UPDATE account SET cents = cents + %s WHERE id = %s", (cents, 9))
