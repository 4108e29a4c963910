#!/usr/bin/env bash
# Installs the peers if they are missing, then runs the race (`bench/race/run.sh --help`), the
# table of every feature (`run.sh table --help`) or the memory limit (`run.sh memory --help`).
# DuckDB, Polars and Miller come from conda-forge, and ClickHouse as its makers' npm package chdb.
set -euo pipefail

export PEERS="${PEERS:-${TMPDIR:-/tmp}/peers}"
mkdir -p "$PEERS/chdb"
[ -x "$PEERS/env/bin/python3" ] ||
  micromamba create -y -q -p "$PEERS/env" -c conda-forge python=3.12 python-duckdb polars
[ -d "$PEERS/chdb/node_modules/chdb" ] ||
  (cd "$PEERS/chdb" && npm init -y >/dev/null && npm install --silent chdb@3.4.0)
[ -x "$PEERS/env/bin/mlr" ] || micromamba install -y -q -p "$PEERS/env" -c conda-forge miller
script=race.py
if [[ ${1:-} == @(table|memory) ]]; then
  script=$1.py
  shift
fi
here=$(dirname "$0")
export PATH="$PATH:$PEERS/env/bin" PYTHONPATH="$here/../live"
exec "$PEERS/env/bin/python3" -B "$here/$script" "$@"
