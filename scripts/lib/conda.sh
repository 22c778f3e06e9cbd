# shellcheck shell=bash
# What comes from conda-forge. That is Python's tools, and the second lane: Oracle's MySQL and client
# library, with current PostgreSQL, libpqxx and hiredis. Its other parts stay Debian's.

# Under root the servers run as 'nobody', who cannot read root's home directory.
conda_cache() {
  if [[ -n ${XATM_CONDA_CACHE:-} ]]; then
    readlink -m "$XATM_CONDA_CACHE"
  elif ((EUID == 0)); then
    echo /var/cache/xatm
  else
    echo "${XDG_CACHE_HOME:-$HOME/.cache}/xatm"
  fi
}

# conda_prefix DIRECTORY SPEC...: kept until the specs change.
conda_prefix() (
  local prefix=$1 stamp=$1/xatm-specs
  shift
  mkdir -p "$(dirname "$prefix")"
  exec 9>"$prefix.lock"
  flock 9
  [[ ! -f $stamp || $(<"$stamp") != "$*" ]] || return 0
  command -v micromamba >/dev/null ||
    die "this needs micromamba on PATH: see https://mamba.readthedocs.io"
  say "installing from conda-forge into $prefix: $*"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$stamp"
)

# use_python VERSION: puts it first on PATH, with what tests and checks the package. Debian 12 has
# neither SQLAlchemy 2 nor ruff. The drivers are pure Python, so no second libpq is loaded.
use_python() {
  local prefix
  prefix=$(conda_cache)/python$1
  conda_prefix "$prefix" "python=$1" sqlalchemy=2.1 pandas=3 pytest pymysql pg8000 ruff=0.16 mypy=2.3
  export PATH=$prefix/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}

# Points this shell's sandboxes at the newest MySQL and the oldest supported PostgreSQL.
use_outer_versions() {
  local cache
  cache=$(conda_cache)
  export XATM_MYSQL_PREFIX=$cache/mysql9 XATM_POSTGRES_PREFIX=$cache/postgres13
  conda_prefix "$XATM_MYSQL_PREFIX" mysql-server=9 mysql-client=9
  conda_prefix "$XATM_POSTGRES_PREFIX" postgresql=13
}

# Points this shell's builds and sandboxes at the second lane.
use_conda_lane() {
  local cache multiarch
  cache=$(conda_cache)
  # Two prefixes, because MySQL 8.4's server and current PostgreSQL need different releases of ICU.
  export XATM_MYSQL_PREFIX=$cache/mysql-server XATM_POSTGRES_PREFIX=$cache/drivers
  conda_prefix "$XATM_MYSQL_PREFIX" mysql-server=8.4 mysql-client=8.4
  conda_prefix "$XATM_POSTGRES_PREFIX" mysql-devel=8.4 'postgresql>=18' 'libpqxx>=8' libhiredis \
    "gxx_impl_linux-$(uname -m | sed s/x86_64/64/)=14"
  # shellcheck disable=SC2034  # Read by run_suite.
  server_packages=(openssl)

  # libpqxx 8 includes <format>, which GCC 12 lacks. conda-forge's GCC links its own libstdc++ and
  # adds its prefix to the run path; the flags give it Debian's C library and headers.
  multiarch=$(uname -m)-linux-gnu
  CXX=$XATM_POSTGRES_PREFIX/bin/$(uname -m)-conda-linux-gnu-g++
  export CXX
  export CXXFLAGS="--sysroot=/ -idirafter /usr/include/$multiarch -B/usr/lib/$multiarch"
  export PKG_CONFIG_PATH=$XATM_POSTGRES_PREFIX/lib/pkgconfig
}
