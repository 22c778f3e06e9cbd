# shellcheck shell=bash
# Two small databases in the sandbox, for the demo and the installation tests: "orders" on MySQL
# and "ledger" on PostgreSQL, each with accounts 7 and 9.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly opening_cents=10000
sandbox_script=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../sandbox")

# Each runs the SQL on its standard input as the administrator, and prints bare rows.
admin_orders() { "$sandbox_script" client mysql --batch --skip-column-names "$@"; }
admin_ledger() { "$sandbox_script" client postgres --quiet --no-align --tuples-only "$@"; }

# sql orders|ledger STATEMENT
sql() { "admin_$1" "$bank" <<<"$2"; }

# open_bank NAME: makes the databases, an ordinary account on each server, and ./xatm.toml.
open_bank() {
  bank=$1
  local password table
  password=$(openssl rand -hex 16)
  table="CREATE TABLE account (id INT PRIMARY KEY, cents BIGINT NOT NULL);
         INSERT INTO account VALUES (7, $opening_cents), (9, $opening_cents);"

  # Only Oracle's server runs the /*!8 comment, and only it has that privilege.
  admin_orders --comments <<SQL
CREATE DATABASE $bank;
CREATE USER $bank@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON $bank.* TO $bank@'127.0.0.1';
GRANT PROCESS /*!80000 , XA_RECOVER_ADMIN */ ON *.* TO $bank@'127.0.0.1';
SQL
  admin_ledger postgres <<SQL
CREATE ROLE $bank LOGIN PASSWORD '$password';
CREATE DATABASE $bank OWNER $bank;
SQL
  sql orders "$table"
  sql ledger "SET ROLE $bank; $table"

  install -m 600 /dev/stdin xatm.toml <<TOML
name = "$bank"
log = "xatm-log"

[resources.orders]
url = "mysql://$bank:$password@127.0.0.1:$XATM_MYSQL_PORT/$bank?ssl_mode=disabled"

[resources.ledger]
url = "postgresql://$bank:$password@127.0.0.1:$XATM_POSTGRES_PORT/$bank?sslmode=disable"
TOML
}

# prepared orders|ledger: prints the ids of this bank's prepared branches.
prepared() {
  if [[ $1 == orders ]]; then
    sql orders 'XA RECOVER' | sed -n "s/.*\t\(xatm1:$bank:\)/\1/p"
  else
    sql ledger 'SELECT gid FROM pg_prepared_xacts WHERE database = current_database()'
  fi
}

# cents orders|ledger ACCOUNT
cents() { sql "$1" "SELECT cents FROM account WHERE id = $2"; }

# expect_moved CENTS: that much, and nothing else, has gone from orders 7 to ledger 9.
expect_moved() {
  local expected actual
  expected="$((opening_cents - $1)) $opening_cents $opening_cents $((opening_cents + $1))"
  actual="$(cents orders 7) $(cents orders 9) $(cents ledger 7) $(cents ledger 9)"
  [[ $actual == "$expected" ]] ||
    die "accounts 7 and 9 of orders and ledger hold $actual; expected $expected"
  actual=$(prepared orders && prepared ledger)
  [[ -z $actual ]] || die "still prepared: $actual"
}
