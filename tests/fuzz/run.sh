#!/usr/bin/env bash
# tests/fuzz/run.sh SECONDS [TARGET...]: builds the fuzzer, and runs each target, or all, for that
# long. Corpora stay in build-fuzz/corpus, and an input that fails goes to build-fuzz/failed.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET...]}
targets=("${@:2}")

cmake --preset fuzz --log-level=WARNING
cmake --build --preset fuzz --parallel "$(nproc)"
fuzzer=build-fuzz/tests/fuzz/fuzzer
((${#targets[@]})) || mapfile -t targets < <("$fuzzer")

# Instrumented frames are several times their usual size.
ulimit -s 65536
# Holding freed blocks back, and noting where each came from, costs more than the parsers do.
export ASAN_OPTIONS=${ASAN_OPTIONS:-quarantine_size_mb=16:malloc_context_size=0}
# So does libFuzzer's entropic schedule, which would take half of the time.
for target in "${targets[@]}"; do
  mkdir -p "build-fuzz/corpus/$target" build-fuzz/failed
  WEIR_FUZZ_TARGET=$target "$fuzzer" -max_total_time="$seconds" -max_len=1024 -timeout=60 \
    -entropic=0 -rss_limit_mb=4096 -dict=tests/fuzz/words.dict -print_final_stats=1 \
    -artifact_prefix="build-fuzz/failed/$target-" "build-fuzz/corpus/$target"
done
