#!/usr/bin/env bash
# Installs what is missing and builds into build/. Arguments go to `cmake --build`.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh
cmake --preset default --log-level=WARNING
cmake --build --preset default --parallel "$(nproc)" "$@"
