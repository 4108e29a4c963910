#!/usr/bin/env bash
# Installs what is missing, builds build/weir and runs it on a small access log.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/build.sh --target weir_command weir_c
set -x
build/weir group docs/examples/access.ndjson --by client --time ts --every 5m \
  --agg 'gets=count() if this.method == "GET"' --agg 'sent=sum(bytes)'
