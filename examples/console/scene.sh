# shellcheck shell=bash
# Trouble of every kind on the servers of scripts/sandbox, for scripts/console and the console's
# browser test. It works in the current directory, with xatm and console_job on the PATH.

# shellcheck source=../../scripts/lib/bank.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/bank.sh"
# shellcheck source=../../scripts/lib/process.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/process.sh"

declare -A actors=()

# act NAME COMMAND...: runs it in the background, writing to NAME.log, until this script ends.
act() {
  detach setpriv --pdeathsig KILL "${@:2}" &>"$1.log"
  actors[$1]=$(identify $!)
  disown
}

# dismiss NAME...
dismiss() {
  local name
  for name; do
    signal_and_wait KILL 30 "${actors[$name]}" || say "$name outlived SIGKILL"
  done
}

close_scene() { dismiss "${!actors[@]}"; }

# eventually WHAT COMMAND...
eventually() {
  local deadline=$((SECONDS + 60))
  until "${@:2}"; do
    ((SECONDS < deadline)) || die "gave up waiting for $1: $(tail -n 3 -- *.log)"
    sleep 0.2
  done
}

# status_has FILTER: whether jq finds it true of the status.
status_has() { { xatm status --json || true; } | jq -e "$1" >/dev/null; }

# open_scene NAME
open_scene() {
  unset XATM_CONFIG # It would lead to the user's own databases.
  export XATM_LOCK_SERVER=$XATM_REDIS_URL
  open_bank "$1"
  # A live process would otherwise recover the crashed transfer within seconds.
  sed -i '1a recovery_interval = "1d"' xatm.toml
  printf '\n[broker]\nurl = "%s"\n' "$XATM_REDIS_URL" >>xatm.toml
  local till="CREATE TABLE till (name VARCHAR(20) PRIMARY KEY, cents BIGINT NOT NULL);
    INSERT INTO till VALUES ('sales', 0), ('filed', 0), ('stock', 500);"
  sql orders "$till CREATE TABLE parcel (id INT PRIMARY KEY, state VARCHAR(20) NOT NULL);"
  sql ledger "SET ROLE $bank; $till
    CREATE TABLE courier (name TEXT PRIMARY KEY, is_open BOOLEAN NOT NULL, bookings INT NOT NULL);
    INSERT INTO courier VALUES ('Northwind', false, 0), ('Albatross', false, 0);
    CREATE TABLE invoice (id INT PRIMARY KEY, cents INT NOT NULL CHECK (cents > 0));"
}

# reader NAME orders|ledger QUERY: a session that waits for its rows for as long as it takes.
reader() {
  if [[ $2 == orders ]]; then
    act "$1" "$sandbox_script" client mysql --batch --skip-column-names "$bank" \
      --execute "SET innodb_lock_wait_timeout = 86400; $3 FOR UPDATE"
  else
    # As the job's role, to which PostgreSQL does not say how long another role has waited.
    act "$1" "$sandbox_script" client postgres --quiet --no-align --tuples-only \
      "$(grep -o 'postgresql://[^"]*' xatm.toml)" --command "$3 FOR UPDATE"
  fi
}

# Leaves a saga retrying, one parked whose retry will succeed, a parked message, a group that lags,
# and a hung transaction with two sessions queued behind it.
start_job() {
  act job console_job
  eventually "the job to hang" grep -qs hung job.log
  reader stock1 ledger "SELECT cents FROM till WHERE name = 'stock'"
  reader stock2 ledger "SELECT cents FROM till WHERE name = 'stock'"
  eventually "a saga and a message to be parked" status_has '.parked.waiting == 2'
  sql ledger "UPDATE courier SET is_open = true WHERE name = 'Northwind'"
}

leave_audit_entry() {
  xatm exec --once fee/january \
    --on orders "UPDATE till SET cents = 0 WHERE name = 'filed'" >audit.log
  xatm prune --older-than 1ms --yes --reason 'quarterly clean-up' &>audit.log
}

# start_batch NAME: it takes a quarter of an hour, and sets three items aside at the start.
start_batch() {
  seq 40000 | awk 'BEGIN { print "id,cents" } { print $1 "," ($1 ~ /^(7|19|42)$/ ? -1 : 900) }' \
    >invoices.csv
  act batch xatm batch --run "$1" --csv invoices.csv --chunk-size 10 --rejects rejects.csv \
    --on ledger "INSERT INTO invoice SELECT \$1, \$2 FROM pg_sleep(0.02)" --with id,cents
  eventually "the batch to start" status_has '.runs[0].done > 0'
}

# hold_lock KEY WAITERS
hold_lock() {
  local turn
  for ((turn = 0; turn <= $2; turn++)); do
    act "lock${#actors[@]}" xatm lock --wait 1d "$1" -- sleep 1d
  done
}

# crash_transfer KILLER LABEL: moves 250 cents, and is killed by that library between its commits.
# Do it last, since each process of the job recovers as it starts.
crash_transfer() {
  local status=0
  {
    LD_PRELOAD=$1 xatm exec --label "$2" \
      --on orders 'UPDATE account SET cents = cents - 250 WHERE id = 7' \
      --on ledger 'UPDATE account SET cents = cents + 250 WHERE id = 9' &>transfer.log
  } 2>/dev/null || status=$? # Drops the shell's notice of a killed child.
  ((status == 128 + 9)) || die "the transfer was to die of SIGKILL: $(<transfer.log)"
  # One of these is blocked.
  reader debit orders 'SELECT cents FROM account WHERE id = 7'
  reader credit ledger 'SELECT cents FROM account WHERE id = 9'
}

# serve FLAG...: sets $link.
serve() {
  act server xatm serve "$@"
  eventually "the console's link" grep -qs '#token=' server.log
  # shellcheck disable=SC2034  # For the caller.
  link=$(grep -om 1 'http://[^ ]*#token=[^ ]*' server.log)
}
