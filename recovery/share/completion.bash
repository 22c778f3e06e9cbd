# shellcheck shell=bash
# Completion for xatm. It never runs the command, so a dead server cannot hang the shell.

_xatm() {
  local current=$2 previous=$3 command='' index words
  local -A flags=(
    [exec]='--on --value --null --expect --into --put --replace --label --isolation --once --timeout --json'
    [batch]='--run --csv --decimal-mark --date-order --from --where --delete --into --on --with
      --value --null --expect --chunk-size --workers --max-set-aside --rejects --dry-run --label
      --isolation --timeout --json'
    [status]='--json --prometheus --once --watch'
    [serve]='--listen --allow-actions --lock-server --tls-cert --tls-key --behind-proxy'
    [recover]='--dry-run --watch --reason'
    [resolve]='--commit --rollback --yes --reason'
    [end]='--yes --reason'
    [adopt]='--yes --reason'
    [move]='--from --yes --reason'
    [acknowledge]='--reason'
    [retry]='--reason'
    [dismiss]='--yes --reason'
    [prune]='--older-than --run --yes --reason'
    [audit]='--json'
    [check]=''
    [lock]='--server --ttl --wait --max-hold'
    [locks]='--server --json'
    [unlock]='--server --yes'
  )
  for ((index = 1; index < COMP_CWORD; index++)); do
    if [[ ${COMP_WORDS[index]} && ${flags[${COMP_WORDS[index]}]+known} &&
      ${COMP_WORDS[index - 1]} != --config ]]; then
      command=${COMP_WORDS[index]}
      break
    fi
  done

  COMPREPLY=()
  case $previous in
    --config | --from | --csv | --rejects | --tls-cert | --tls-key) compopt -o default && return ;;
    --on | --label | --reason | --once | --timeout | --older-than | --run) return ;;
    --server | --ttl | --wait | --max-hold | --listen | --lock-server | --behind-proxy) return ;;
    --value | --expect | --where | --into | --with | --chunk-size | --workers | --max-set-aside) return ;;
    --decimal-mark) words='point comma' ;;
    --date-order) words='dmy mdy' ;;
    --isolation) words='read_committed repeatable_read serializable strict' ;;
    *)
      if [[ $command ]]; then
        words="${flags[$command]} --config --help"
      else
        words="${!flags[*]} --config --help --version"
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _xatm xatm
