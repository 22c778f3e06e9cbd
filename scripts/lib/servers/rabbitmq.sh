# shellcheck shell=bash disable=SC2034,SC2154  # Variables are shared with scripts/sandbox.
# Debian's RabbitMQ. Erlang finds a node through a port mapper, so each has one of its own, which
# listens on loopback and ends with it.

stop_signal=TERM
rabbitmq_programs=/usr/lib/rabbitmq/bin

# Erlang looks for each of 1,000 modules in 90 directories, and each look passes between two
# threads, which takes minutes on a busy machine. So one directory holds them all, and RabbitMQ sees
# no plugins, whose directories it would put first.
gather_modules() {
  local applications=(/usr/lib/rabbitmq/lib/*/plugins)
  mkdir "$dir/modules" "$dir/applications"
  ln -s -t "$dir/modules" {/usr/lib/erlang/lib,"${applications[0]}"}/*/ebin/*.beam
  ln -s -t "$dir/applications" "${applications[0]}"/rabbit-*
}

server_create() {
  require_program "$rabbitmq_programs/rabbitmq-server"
  gather_modules
  free_port >"$dir/node-port"
  free_port >"$dir/mapper-port"
  echo '[].' >"$dir/run/plugins"
  (umask 077 && cat >"$dir/run/rabbitmq.conf") <<CONF
listeners.tcp.1 = 127.0.0.1:$port
listeners.ssl.1 = 127.0.0.1:$(<"$dir/peer-port")
ssl_options.certfile = $dir/run/server.pem
ssl_options.keyfile = $dir/run/server.key
distribution.listener.interface = 127.0.0.1
default_user = admin
default_pass = $password
disk_free_limit.absolute = 1MB
log.console = true
log.file = false
CONF
  give_to_server "$dir/run"
}

# Told that systemd runs it, the script becomes the server, rather than its parent.
rabbitmq_environment() {
  environment=(env HOME="$dir/run" LANG=C.UTF-8 LC_ALL=C.UTF-8 RUNNING_UNDER_SYSTEMD=1
    ERL_EPMD_PORT="$(<"$dir/mapper-port")" ERL_EPMD_ADDRESS=127.0.0.1
    RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_DIST_PORT="$(<"$dir/node-port")"
    RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE="$dir/run/rabbitmq.conf"
    RABBITMQ_ENABLED_PLUGINS_FILE="$dir/run/plugins" RABBITMQ_MNESIA_BASE="$dir/run/data"
    RABBITMQ_SERVER_CODE_PATH="$dir/modules" RABBITMQ_PLUGINS_DIR="$dir/applications"
    RABBITMQ_LOG_BASE="$dir/run/logs" RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='-start_epmd false +S 2:2'
    RABBITMQ_CTL_ERL_ARGS='-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}')
}

server_command() {
  local environment
  rabbitmq_environment
  # shellcheck disable=SC2016  # The inner shell expands it.
  command=("${environment[@]}" sh -c 'setpriv --pdeathsig KILL epmd & exec "$0" "$@"'
    "$rabbitmq_programs/rabbitmq-server")
}

server_client() {
  local environment
  rabbitmq_environment
  "${as_server[@]}" "${environment[@]}" "$rabbitmq_programs/rabbitmqctl" -q "$@"
}

# It opens its ports last of all.
server_ready() { : <>"/dev/tcp/127.0.0.1/$(<"$dir/peer-port")" && : <>"/dev/tcp/127.0.0.1/$port"; }

server_exports() {
  print_export XATM_RABBITMQ_URL "amqp://admin:$password@127.0.0.1:$port"
  print_export XATM_RABBITMQ_TLS_PORT "$(<"$dir/peer-port")"
}

server_tidy() { :; }
