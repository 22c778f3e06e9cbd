# shellcheck shell=bash disable=SC2034,SC2154  # Variables are shared with ./follow.
# Ways to get the job into trouble. $undo names what puts a shared server right after a failure.

readonly debit='UPDATE account SET cents = cents - %d WHERE id = 7'
readonly credit='UPDATE account SET cents = cents + %d WHERE id = 9'

# transfer CENTS [WRAPPER...]
transfer() {
  "${@:2}" xatm exec --label "move $1" --on orders "${debit/\%d/$1}" --on ledger "${credit/\%d/$1}"
}

eventually() {
  local deadline=$((SECONDS + 30))
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.05
  done
}

is_prepared() { [[ -n $(prepared "$1") ]]; }
is_finished() { ! is_prepared "$1"; }
status_has() { [[ $(xatm status --json | jq "any($1; .)") == true ]]; }
ledger_waits_for() {
  [[ $(sql ledger "SELECT 1 FROM pg_stat_activity WHERE datname = '$bank' AND wait_event = '$1'") ]]
}

note_id() {
  ID=$(prepared "$1")
  ID=${ID%@*}
}

# Leaves 50 cents committed on orders and prepared on ledger.
crash() {
  exits 137 transfer 50 env LD_PRELOAD="$killer" \
    ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" 2>/dev/null
  eventually is_finished orders
  expect_stranded
  note_id ledger
}

expect_stranded() {
  is_prepared ledger || die "the branch on ledger is not prepared"
  (($(cents orders 7) + $(cents ledger 9) == 2 * opening_cents - 50)) || die "the totals changed"
}

# Leaves a live job, $PID, prepared on orders and waiting for ledger's vote.
hang() {
  sql ledger "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END';
              CREATE CONSTRAINT TRIGGER nap AFTER UPDATE ON account INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION nap()"
  transfer 50 exec &
  export PID=$!
  disown
  eventually is_prepared orders
  eventually ledger_waits_for PgSleep
  note_id orders
}

start_postgres() { "$sandbox_script" start postgres; }
make_mysql_writable() { sql orders 'SET GLOBAL read_only = OFF'; }
drop_foreign_branch() { sql ledger "ROLLBACK PREPARED 'other-$bank'"; }

# A limit on file size stands in for a full disk, which only root could mount.
without_space() (
  trap '' XFSZ
  { ulimit -f 8 && "$@"; }
)

lead_ledger_to_new_database() {
  admin_ledger postgres <<<"CREATE DATABASE ${bank}_new OWNER $bank"
  sed -i "/postgresql:/s|/$bank?|/${bank}_new?|" xatm.toml
}

# For each refusal, cause_KIND brings it about. put_back undoes them all.

save_originals() {
  cp xatm.toml right.toml
  cp "$LOG/data.mdb" right.mdb
  ln "$LOG/data.mdb" right.inode
  anchored=$(sql orders 'SELECT CONCAT("epoch = ", epoch, ", writes = ", writes) FROM xatm_anchor')
}

put_back() {
  make_mysql_writable
  undo=''
  sql orders "UPDATE xatm_anchor SET $anchored"
  cp right.toml xatm.toml
  cp right.mdb right.inode
  rm -rf "$LOG"
  mkdir "$LOG"
  ln right.inode "$LOG/data.mdb"
}

cause_missing() { rm -r "$LOG"; }
cause_damaged() { truncate --size 8192 "$LOG/data.mdb"; }
cause_older() { cp earlier.mdb "$LOG/data.mdb"; }
cause_foreign() { sed -i 's/^name = .*/name = "another"/' xatm.toml; }
cause_copied() { cp --remove-destination right.mdb "$LOG/data.mdb"; }
cause_swapped() { lead_ledger_to_new_database; }
cause_restored() { sql orders 'UPDATE xatm_anchor SET epoch = 1, writes = 1'; }
cause_removed() { sed -i '/resources.ledger/,$d' xatm.toml; }
cause_duplicate() { sed -n 's/resources.ledger/resources.twin/; /twin/,$p' right.toml >>xatm.toml; }

cause_unusable() {
  undo=make_mysql_writable
  sql orders 'SET GLOBAL read_only = ON'
}

# A second installation under the same name, which has only ever seen another database.
cause_different() {
  rm -r "$LOG"
  admin_ledger postgres <<<"CREATE DATABASE ${bank}_other OWNER $bank"
  sed "/resources.orders/,+1d; s|/$bank?|/${bank}_other?|" xatm.toml >other.toml
  exits 0 xatm --config other.toml exec --on ledger 'SELECT 1'
}
