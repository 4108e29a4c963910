#!/usr/bin/env bash
# spark-submit on this machine, with two executor processes, bound to loopback:
#   tools/spark/local.sh tools/spark/weir_spark.py --weir build/weir FILE... --output rows
# Spark comes from conda-forge, into $SPARK_ENV, the first time.
set -euo pipefail

env=${SPARK_ENV:-$(cd "$(dirname "$0")/../.." && pwd)/build-spark}
[ -x "$env/bin/spark-submit" ] ||
  micromamba create -qy -p "$env" -c conda-forge \
    python=3.12 pyspark=4.1 openjdk=21 pyyaml python-duckdb

export PYSPARK_PYTHON=$env/bin/python3 PYTHONDONTWRITEBYTECODE=1 JAVA_HOME=$env/lib/jvm
SPARK_HOME=$("$PYSPARK_PYTHON" "$env/bin/find_spark_home.py")
export SPARK_HOME SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost
exec "$SPARK_HOME/bin/spark-submit" --master 'local-cluster[2,1,1024]' \
  --conf spark.ui.enabled=false --conf spark.log.level=ERROR "$@"
