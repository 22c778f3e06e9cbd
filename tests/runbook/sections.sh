# shellcheck shell=bash disable=SC2034,SC2154  # Variables are shared with ./follow.
# One function for each section of the runbook. Each begins with 100 cents moved.

# expect_documented NAME...
expect_documented() {
  local name
  (($# > 0)) || die "there is nothing to look up"
  for name; do
    grep -qF "\`$name\`" "$root/docs/operations/command.md" || die "command.md lacks $name"
  done
}

expect_documented_json() {
  local keys
  mapfile -t keys < <(xatm "$1" --json | jq -r '[paths[] | strings] | unique[]')
  expect_documented "${keys[@]}"
}

expect_working() {
  exits 0 xatm status
  exits 0 transfer 1
  expect_moved $(($1 + 1))
}

start_here() {
  step 0 status
  printed clean
  next=0
  sed -i "s|//$bank:|&wrong|" xatm.toml
  step 2 status
}

rows_are_locked() {
  local reader
  crash
  sql ledger 'SELECT cents FROM account WHERE id = 9 FOR UPDATE' >blocked.out &
  reader=$!
  eventually ledger_waits_for transactionid
  step 3 status
  printed 'owner .* dead'
  printed 'blocks session'
  expect_documented_json status
  step 3 --dry-run
  printed "COMMIT PREPARED '$ID@"
  expect_stranded
  step 0 recover
  wait "$reader"
  (($(<blocked.out) == opening_cents + 150)) || die "the blocked session read $(<blocked.out)"
  expect_moved 150
}

a_transaction_hangs() {
  local owner reader
  xatm exec --label stocktake --on ledger "${credit/\%d/50}" --on orders 'SELECT SLEEP(60)' &
  owner=$!
  eventually status_has '.open[0].branches[1]'
  sql ledger 'SELECT cents FROM account WHERE id = 9 FOR UPDATE' >blocked.out &
  reader=$!
  eventually status_has '.open[0].stuck'
  step 3 status
  printed 'is open, and stuck'
  expect_documented_json status
  ID=$(sed -n 's/ is open, and stuck$//p' output)
  confirm end
  exits 1 wait "$owner"
  wait "$reader"
  expect_working 100
}

the_job_is_stuck() {
  hang
  step 3 status
  printed "pid $PID .* alive"
  step 0 kill
  eventually test ! -e "/proc/$PID/fd/0"
  step 0 recover
  expect_moved 100
}

a_database_is_down() {
  crash
  sed -i '1i finish_timeout = "100ms"' xatm.toml
  undo=start_postgres
  "$sandbox_script" stop postgres
  step 3 recover
  exits 3 xatm status
  printed unreachable
  expect_documented_json status
  undo=''
  start_postgres
  expect_stranded
  step 0 recover
  expect_moved 150
}

the_branch_is_not_this_jobs() {
  sql ledger "BEGIN; DELETE FROM account; PREPARE TRANSACTION 'other-$bank'"
  undo=drop_foreign_branch
  exits 0 xatm recover
  expect_documented_json status
  step 0 .foreign
  sql ledger "$(jq -r --arg ours "other-$bank" '.rollback_sql | select(contains($ours))' output)"
  undo=''
  expect_moved 100
}

the_log_or_a_database_is_refused() {
  local kind subject refusals refusal
  # shellcheck disable=SC2016  # The backquotes are Markdown's.
  mapfile -t refusals < <(grep -oP '^\| `\K\w+ (log|database)(?=`)' "$runbook")
  ((${#refusals[@]} == $(compgen -A function cause_ | wc -l))) || die "the table lacks a refusal"
  cp "$LOG/data.mdb" earlier.mdb
  crash
  save_originals
  for refusal in "${refusals[@]}"; do
    read -r kind subject <<<"$refusal"
    put_back
    "cause_$kind"
    local refused=4
    [[ $kind != duplicate ]] || refused=2 # It is the configuration that is wrong.
    exits "$refused" xatm status
    printed "problem +$kind $subject"
    next=0
    step "$refused" check
    printed PROBLEM
    expect_stranded
  done
  put_back
  step 0 recover
  expect_working 150
}

adopt_new_log() {
  [[ -f $LOG/rescue/data.mdb ]] || die "the choice is not in the rescue directory"
  expect_moved "$1"
  confirm adopt
  [[ ! -e $LOG/rescue ]] || die "the rescue directory outlived the adoption"
  step 0 audit
  printed "$ID: $2"
  printed 'the disk failed'
}

the_log_is_lost_for_good() {
  crash
  cause_missing
  step 4 status
  printed "resolve $ID --commit"
  expect_documented_json status
  confirm --commit
  next=$((next + 1))
  adopt_new_log 150 commit
  expect_documented_json audit
  expect_working 150

  fresh_start
  hang
  kill -KILL "$PID"
  sql ledger "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
              WHERE usename = '$bank'; DROP TRIGGER nap ON account" >/dev/null
  cause_damaged
  step 4 status
  next=$((next + 1))
  confirm --rollback
  adopt_new_log 100 'roll back'
  compgen -G "$LOG/damaged-*.mdb" >/dev/null || die "the damaged log was not kept"
  expect_working 100

  fresh_start # The operator chooses wrongly, and then the real log turns up.
  crash
  mv "$LOG" away
  exits 0 xatm resolve "$ID" --rollback --yes
  mv away/data.mdb "$LOG"
  exits 4 xatm recover
  exits 4 xatm status
  printed "$ID needs a person"
}

a_database_is_gone_for_good() {
  crash
  lead_ledger_to_new_database
  confirm adopt
  printed "$ID committed, but may never have reached"
  exits 0 xatm exec --on orders 'DO 1' --on ledger 'CREATE TABLE rebuilt (id int)'
  admin_ledger "${bank}_new" <<<'TABLE rebuilt'
  exits 0 xatm status
  expect_stranded
  sql ledger "ROLLBACK PREPARED '$(prepared ledger)'"
}

the_outcome_is_mixed() {
  crash
  sql ledger "ROLLBACK PREPARED '$(prepared ledger)'"
  step 4 recover
  step 4 status
  printed "$ID needs a person"
  expect_documented_json status
  sql ledger 'UPDATE account SET cents = cents + 50 WHERE id = 9'
  step 0 acknowledge
  expect_working 150
}

work_is_parked() {
  ID=first
  xatm_park xatm.toml "$ID"
  step 4 status
  printed "$ID is parked"
  printed 'no such account'
  expect_documented_json status
  step 0 retry
  exits 3 xatm status
  ID=second
  xatm_park xatm.toml "$ID"
  confirm dismiss
  printed 'never applied'
  xatm_park xatm.toml third
  xatm_park xatm.toml 'fourth item'
  step 4 xargs # The status of the first command in the pipeline.
  exits 3 xatm status --json
  [[ $(jq -r '[.parked.items[].ruling] | join(" ")' output) == 'retry retry dismiss retry' ]] ||
    die "wrong rulings: $(<output)"
}

the_disk_is_full() {
  crash
  exits 3 without_space xatm recover
  printed 'free some space'
  exits 1 transfer 1 without_space
  expect_stranded
  step 0 df
  step 0 recover
  expect_working 150
}

backups() {
  crash
  exits 0 xatm resolve "$ID" --commit --reason 'worth saving'
  step 0 audit
  exits 0 jq --exit-status '.entries[0].reason == "worth saving"' audit.json
  crash
  step 0 recover
  expect_moved 200
}

# move_log CENTS: takes the commands from the first `tar` on.
move_log() {
  local old=$XATM_CONFIG
  export TRANSFER=$PWD
  step 0 tar
  mkdir new-host
  cp xatm.toml new-host
  XATM_CONFIG=$PWD/new-host/xatm.toml LOG=$PWD/new-host/xatm-log
  step 0 tar
  confirm adopt
  step 0 check
  expect_working "$1"
  exits 4 xatm --config "$old" recover
}

moving_a_job_to_a_new_host() {
  step 0 recover
  move_log 100

  fresh_start # This time the old host died.
  crash
  next=1
  move_log 150
}

containers() {
  sed -i "s|^name = .*|name = \"${bank}b\"|; s|^log = .*|log = \"/dev/shm/$bank\"|" xatm.toml
  step 0 check
  printed 'warning .* in memory'
}

monitoring() {
  local gauges unit
  crash
  TEXTFILES=$PWD step 0 --prometheus
  grep -qx "xatm_status{name=\"$bank\"} 3" xatm.prom || die "wrong gauges: $(<xatm.prom)"
  mapfile -t gauges < <(awk '$2 == "TYPE" { print $3 }' xatm.prom)
  expect_documented "${gauges[@]}"

  take --watch
  watch_with "$command"
  expect_moved 150
  crash
  unit=$(sed -n 's/^ExecStart=//p' "$root/recovery/share/xatm-recover@.service")
  XATM_CONFIG='' watch_with "${unit/\/etc\/xatm\/%i/xatm}"
  expect_moved 200
}

watch_with() {
  bash -c "exec $1" &
  eventually is_finished ledger
  kill -TERM $!
  exits 0 wait $!
}
