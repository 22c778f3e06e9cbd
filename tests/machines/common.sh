# shellcheck shell=bash disable=SC2154  # open_bank sets $bank.
# What the checks of a log in a resource share: isolation, the databases, waiting and verdicts.

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=../../scripts/lib/bank.sh
source "$root/scripts/lib/bank.sh"

readonly scratch=/run/xatm accounts=100

# isolate PROGRAMS [NUMBER...]: runs the calling script again as process 1 of new namespaces, with
# no route out and its files in memory. However it ends, the kernel then removes all that it made.
isolate() {
  local unshare=(unshare --net --ipc --pid --mount-proc --fork --kill-child)
  [[ -x ${1:-}/xatm && " ${*:2}" =~ ^(\ [1-9][0-9]{0,8})*\ ?$ ]] || usage_error
  programs=$(readlink -f "$1")
  if [[ $$ != 1 || -z ${XATM_ISOLATED:-} ]]; then
    if ((EUID != 0)); then
      command -v sudo >/dev/null || die "network namespaces need root, and there is no sudo"
      exec sudo "$0" "$@"
    fi
    "${unshare[@]}" true ||
      die "cannot make namespaces: a container needs CAP_SYS_ADMIN and CAP_NET_ADMIN for this"
    XATM_ISOLATED=1 setpriv --pdeathsig KILL "${unshare[@]}" "$0" "$@"
    exit
  fi
  mount -t tmpfs -o mode=755 tmpfs /run
  ip link set lo up
  mkdir "$scratch"
  cd "$scratch" || exit
  export TMPDIR=$scratch
  unset XATM_CONFIG
  trap '(($? == 0)) || tail -n 15 "$scratch"/*.log >&2' EXIT
  exit_on_signals
}

# open_databases NAME: the tables that the two test jobs expect, in the sandbox.
open_databases() {
  local tables
  open_bank "$1"
  tables="DELETE FROM account;
    INSERT INTO account VALUES $(seq -s , -f "(%g, $opening_cents)" 0 $((accounts - 1)));
    CREATE TABLE journal (number BIGINT PRIMARY KEY);
    CREATE TABLE entry (number BIGINT NOT NULL);"
  sql orders "$tables"
  sql ledger "SET ROLE $bank; $tables"
}

# configure COMMIT_POINT ORDERS_HOSTS LEDGER_HOSTS [SETTING...]: rewrites the bank's xatm.toml.
configure() {
  local settings
  printf -v settings '\\n%s' "${@:4}"
  sed -i -e "s|^log = .*|log = \"resource://$1\"$settings|" \
    -e "/mysql:/s|@[^/]*|@$2|" -e "/postgresql:/s|@[^/]*|@$3|" xatm.toml
}

# delay_commits SECONDS_EXPRESSION: a transfer spends that long in the ledger's PREPARE or COMMIT.
delay_commits() {
  sql ledger "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN PERFORM pg_sleep($1); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON journal INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION linger()"
}

# await SECONDS WHAT COMMAND...
await() {
  local deadline=$((SECONDS + $1))
  until "${@:3}"; do
    ((SECONDS < deadline)) || die "waited $1 s in vain for $2"
    sleep 0.2
  done
}

# holds orders|ledger CONDITION
holds() { [[ $(sql "$1" "SELECT $2") == [1t] ]]; }

# pause LEAST MOST: sleeps for a number of milliseconds that follows from the seed.
pause() { sleep "$(($1 + RANDOM % ($2 - $1 + 1)))e-3"; }

nothing_prepared() {
  local branches
  branches=$(prepared orders && prepared ledger) && [[ -z $branches ]]
}

# A restart or a retry would otherwise hide a passing refusal of the log.
expect_settled() {
  ! grep -E 'wrong.log|\<older\>|lost writes|xatm adopt' ./*.log || die "the log was refused"
  nothing_prepared || die "still prepared: $(prepared orders && prepared ledger)"
  "$programs/xatm" status &>status.log || die "xatm status exited with $?"
}
