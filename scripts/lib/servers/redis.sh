# shellcheck shell=bash disable=SC2034,SC2154  # Variables are shared with scripts/sandbox.
# Debian's Redis, which flushes every write to disk before it answers. Those of a Redlock keep
# nothing there, as is usual for locks.

stop_signal=TERM

# The server and its file checkers are one program, which looks at the name that it was run by.
# redis-tools holds it; the package redis-server only adds that name and a system service.
server_create() {
  local program
  program=${XATM_REDIS_PROGRAM:-$(command -v redis-check-rdb || echo /usr/bin/redis-check-rdb)}
  require_program "$program"
  ln -s "$program" "$dir/redis-server"
  (umask 077 && cat >"$dir/run/redis.conf") <<CONF
bind 127.0.0.1 $also_on
port $port
tls-port $(<"$dir/peer-port")
tls-cert-file "$dir/run/server.pem"
tls-key-file "$dir/run/server.key"
tls-ca-cert-file "$sandbox/ca.pem"
tls-auth-clients optional
dir "$dir/run"
requirepass $password
appendonly $([[ $name == redis ]] && echo yes || echo no)
appendfsync always
save ""
CONF
  give_to_server "$dir/run/redis.conf"
}

server_command() { command=("$dir/redis-server" "$dir/run/redis.conf"); }

server_client() { REDISCLI_AUTH=$password redis-cli -h 127.0.0.1 -p "$port" "$@"; }

server_ready() { [[ $(server_client ping) == PONG ]]; }

# Writes the record that docs/internals/formats.md describes, in the databases that the tests use.
server_unused() {
  server_client EVAL "
    local history = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
    for database = 0, 2 do
      redis.call('SELECT', database)
      redis.call('HSET', 'xatm:lock-server', 'history', history, 'since', 0)
    end" 0 >>"$dir/log"
}

server_set_up() { server_unused; }

server_exports() {
  print_export "XATM_${name^^}_URL" "redis://:$password@127.0.0.1:$port"
  print_export "XATM_${name^^}_TLS_PORT" "$(<"$dir/peer-port")"
  [[ $name != redis1 ]] || print_export XATM_REDLOCK_URL "redlock://:$password@$(addresses_of redis)"
}

server_tidy() { :; }
