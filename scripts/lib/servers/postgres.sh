# shellcheck shell=bash disable=SC2034,SC2154  # Variables are shared with scripts/sandbox.
# Debian's newest installed PostgreSQL, or the one in XATM_POSTGRES_PREFIX.

stop_signal=INT

server_create() {
  local prefix=${XATM_POSTGRES_PREFIX:-}
  if [[ -z $prefix ]]; then
    prefix=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort -V | tail -n 1)
    prefix=${prefix%/bin/postgres}
  fi
  require_program "$prefix/bin/initdb"
  ln -s "$prefix/bin" "$dir/bin"
  "${as_server[@]}" "$prefix/bin/initdb" --pgdata="$dir/run/data" --username=postgres \
    --pwfile="$dir/run/password" --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync \
    &>>"$dir/log" || die_showing_log "could not create its data directory"

  # Kept in the file, where ALTER SYSTEM and the options of `start` can both override them.
  cat >>"$dir/run/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1${also_on:+,$also_on}'
port = $port
unix_socket_directories = '$dir/run'
ssl = on
ssl_ca_file = '$sandbox/ca.pem'
ssl_cert_file = '$dir/run/server.pem'
ssl_key_file = '$dir/run/server.key'
max_connections = 300
max_prepared_transactions = 300
dynamic_shared_memory_type = mmap  # a killed server leaves nothing in /dev/shm
CONF
  [[ -z $also_on ]] || echo "host all all samehost scram-sha-256" >>"$dir/run/data/pg_hba.conf"
}

server_command() { command=("$(readlink "$dir/bin")/postgres" -D "$dir/run/data"); }

server_client() {
  env -u PGSERVICE -u PGHOSTADDR -u PGOPTIONS PGPASSWORD="$password" PGDATABASE=postgres \
    "$dir/bin/psql" --no-psqlrc --set=ON_ERROR_STOP=1 --host="$dir/run" --port="$port" \
    --username=postgres "$@"
}

# The eighth line of the pid file is the postmaster's own status.
server_ready() { [[ $(sed -n 8p "$dir/run/data/postmaster.pid") == ready* ]]; }

server_exports() { print_export XATM_POSTGRES_SOCKET_DIR "$dir/run"; }

# The lock files name a pid that may still exist as a zombie, and the seventh line of the pid file
# names a System V segment that would stay until the machine restarts.
server_tidy() {
  local pid_file=$dir/run/data/postmaster.pid segment
  if [[ -f $pid_file ]] && read -r _ segment < <(sed -n 7p "$pid_file"); then
    ipcrm --shmem-id "$segment" 2>/dev/null || true
  fi
  rm -f "$pid_file" "$dir/run/.s.PGSQL.$port.lock"
}
