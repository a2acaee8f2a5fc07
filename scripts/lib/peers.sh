# shellcheck shell=bash
# Installs the servers, other engines and linters that scripts/envs pins. Each setup_* function
# exports the variables that tests/harness reads. Source this file; it runs nothing by itself.

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
ENVS=$ROOT/scripts/envs

# Nothing that these scripts start may reach beyond loopback.
export AWS_EC2_METADATA_DISABLED=true MINIO_UPDATE=off SPARK_LOCAL_IP=127.0.0.1

# Installs the major version in $TARN_POSTGRES_VERSION.
setup_postgres() {
  local version=${TARN_POSTGRES_VERSION:-17}
  [ -e "$ENVS/postgres-$version.yml" ] || die "no PostgreSQL $version is pinned in scripts/envs"
  TARN_POSTGRES_HOME=$(conda_env "postgres-$version" "$ENVS/postgres-$version.yml") || exit 1
  export TARN_POSTGRES_HOME
}

# Installs the series in $TARN_MYSQL_VERSION.
setup_mysql() {
  local version=${TARN_MYSQL_VERSION:-8.4}
  [ -e "$ENVS/mysql-$version.yml" ] || die "no MySQL $version is pinned in scripts/envs"
  TARN_MYSQL_HOME=$(conda_env "mysql-$version" "$ENVS/mysql-$version.yml") || exit 1
  export TARN_MYSQL_HOME
}

setup_minio() {
  TARN_MINIO_HOME=$(conda_env minio "$ENVS/minio.yml") || exit 1
  export TARN_MINIO_HOME
}

# The date in the spec fixes the versions of all that Azurite depends on.
install_azurite() {
  local options
  mapfile -t options <"$2"
  PATH=$TARN_NODE_HOME/bin:$PATH npm install --prefix "$1" --silent --no-audit --no-fund --ignore-scripts "${options[@]}"
}

setup_azurite() {
  setup_node
  TARN_AZURITE_HOME=$(cached azurite install_azurite "$ENVS/azurite.txt") || exit 1
  export TARN_AZURITE_HOME
}

find_chromium() {
  local name
  for name in "${TARN_CHROMIUM:-chromium}" chromium-browser google-chrome; do
    command -v "$name" && return
  done
}

# For what conda-forge lacks. Where it cannot be had, only the tests that need it fail.
try_system_package() {
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then return 0; fi
  say "Installing the system's package $1 (once)"
  apt-get update -qq >&2 || true
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -o DPkg::Lock::Timeout=300 \
    --no-install-recommends "$1" >/dev/null || true
}

setup_network() {
  PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null || try_system_package iproute2
}

setup_chromium() {
  find_chromium >/dev/null || try_system_package chromium
  TARN_CHROMIUM=$(find_chromium) ||
    say "warning: the console's tests need a browser; install the package chromium, or set TARN_CHROMIUM"
  export TARN_CHROMIUM
}

setup_linters() {
  TARN_LINT_HOME=$(conda_env lint "$ENVS/lint.yml") || exit 1
  export TARN_LINT_HOME
}

# install_venv FOLDER TOOLCHAIN_SPEC REQUIREMENTS...: the venv rests on the toolchain's Python.
install_venv() {
  local dir=$1 file options=()
  for file in "${@:3}"; do options+=(--requirement "$file"); done
  "$TARN_TOOLCHAIN/bin/python" -m venv "$dir" &&
    "$dir/bin/python" -m pip install --quiet --no-compile --no-deps "${options[@]}"
}

use_venv() {
  local venv
  setup_toolchain
  venv=$(cached "$1" install_venv "$ROOT/environment.yml" "${@:2}") || exit 1
  export PYTHON=$venv/bin/python PYTHONPATH=$ROOT/tests:$ROOT
}

# Both set $PYTHON. The second adds pytest, linters and the other engines.
setup_python() { use_venv python "$ENVS/python.txt"; }
setup_test_python() { use_venv python-test "$ENVS/python.txt" "$ENVS/python-test.txt"; }

# Java ships its own certificate list, which lacks any authority that this system has added.
write_trust_store() {
  local bundle
  for bundle in "${SSL_CERT_FILE:-}" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \
    "$TARN_JAVA_ENV/ssl/cacert.pem"; do
    [ ! -r "$bundle" ] || break
  done
  "$JAVA_HOME/bin/java" "$ROOT/scripts/lib/TrustStore.java" "$bundle" "$1"
}

# maven FOLDER GOAL OPTION...: runs a goal of the dependency plugin, which puts jars in FOLDER.
maven() {
  local dir=$1
  mkdir -p "$dir" && cd "$dir" || return 1
  [ -e trust.jks ] || write_trust_store "$dir/trust.jks" || return 1
  MAVEN_OPTS="-Djavax.net.ssl.trustStore=$dir/trust.jks ${MAVEN_OPTS:-}" \
    "$TARN_JAVA_ENV/bin/mvn" --batch-mode --quiet --strict-checksums -Dmaven.repo.local="$dir/repository" \
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:$2" -DoutputDirectory="$dir" "${@:3}" </dev/null
}

install_jars() {
  local artifact
  while read -r artifact; do
    maven "$1" copy -Dartifact="$artifact" || return 1
  done <"$2"
  rm -r "$1/repository" "$1/trust.jks"
}

install_dependencies() {
  mkdir -p "$1" && cp "$2" "$1/pom.xml" && maven "$1" copy-dependencies -DincludeScope=runtime &&
    rm -r "$1/repository" "$1/trust.jks"
}

setup_java() {
  TARN_JAVA_ENV=$(conda_env java "$ENVS/java.yml") || exit 1
  export JAVA_HOME=$TARN_JAVA_ENV/lib/jvm
}

setup_spark() {
  setup_java
  TARN_SPARK_JARS=$(cached jars install_jars "$ENVS/jars.txt") || exit 1
  export TARN_SPARK_JARS
}

setup_catalog_servers() {
  setup_spark
  TARN_CATALOG_JARS=$(cached catalogs install_dependencies "$ENVS/catalogs.xml") || exit 1
  TARN_HDFS_JARS=$(cached hdfs install_dependencies "$ENVS/hdfs.xml") || exit 1
  export TARN_CATALOG_JARS TARN_HDFS_JARS
}

setup_debezium() {
  setup_java
  TARN_DEBEZIUM_JARS=$(cached debezium install_dependencies "$ENVS/debezium.xml") || exit 1
  export TARN_DEBEZIUM_JARS
}
