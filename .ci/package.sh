#!/usr/bin/env bash
# Uses weir as others do, from outside the checkout: installed, as a .deb, and from its git URL.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$checkout/docs/examples" "$scratch"
cd "$scratch"

# jq works the examples' answer out by itself.
jq -sc 'map(.start = (.ts | fromdate / 300 | floor * 300)) | group_by([.start, .client])[]
  | {window_start: (.[0].start | todate), window_end: (.[0].start + 300 | todate),
     client: .[0].client, sent: (map(.bytes) | add)}' examples/access.ndjson | sort >expected

check() {
  "$@" <examples/access.ndjson | sort | diff expected -
  echo "ok: $*"
}

check_command() {
  check "$1" group --by client --time ts --every 5m --agg 'sent=sum(bytes)'
}

check_examples() {
  cmake -S examples -B "$1" -G Ninja --log-level=WARNING "${@:2}"
  cmake --build "$1" --parallel "$(nproc)"
  check "$1/embed_cc"
  check "$1/embed_c"
  "$1/embed_geomean" <examples/access.ndjson >geomean
  jq -es '.[0].typical / (.[1:] | map(.bytes | log) | add / length | exp) - 1 | fabs < 1e-9' \
    geomean examples/access.ndjson
}

"$checkout/tools/build.sh" --target weir_command weir_c
cmake --install "$checkout/build" --prefix "$scratch/prefix" >/dev/null
check_command prefix/bin/weir
check_examples installed -DCMAKE_PREFIX_PATH="$scratch/prefix"
check installed/embed_pipeline

for header in prefix/include/weir/*.h; do
  c++ -std=c++20 -fsyntax-only -I prefix/include -x c++ - <<<"#include \"weir/${header##*/}\""
done

libraries=$(dirname "$scratch"/prefix/lib*/libweir_c.so)
read -ra cc_flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weir)
read -ra c_flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weir-c)
c++ -std=c++20 examples/embed.cc "${cc_flags[@]}" -o by_pkg_config_cc
cc -std=c99 -Wall -Wextra -pedantic -Werror examples/embed.c "${c_flags[@]}" -o by_pkg_config_c
check ./by_pkg_config_cc
LD_LIBRARY_PATH=$libraries check ./by_pkg_config_c
LD_LIBRARY_PATH=$libraries check python3 examples/embed.py

if grep -Ei 'http|ssl|crypto|curl|kafka' <<<"$(ldd "$libraries/libweir_c.so") ${cc_flags[*]##*/}"; then
  echo "The core links a library of the connectors." >&2
  exit 1
fi

cpack --config "$checkout/build/CPackConfig.cmake" -B deb >/dev/null
dpkg-deb --field deb/weir_*.deb Depends Recommends
dpkg-deb --extract deb/weir_*.deb root
check_command root/usr/bin/weir
check_examples from_deb -DCMAKE_PREFIX_PATH="$scratch/root/usr"
check from_deb/embed_pipeline

share=root/usr/share
groff -man -ww -z $share/man/man1/weir.1 2>&1 | diff /dev/null -
bash -n $share/bash-completion/completions/weir
zsh -n $share/zsh/vendor-completions/_weir
fish --no-config -c "source $share/fish/vendor_completions.d/weir.fish
  complete -C 'weir group --shard r'" | grep ^round-robin

check_examples fetched -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_PROJECT_weir_INCLUDE="$checkout/.ci/unity.cmake" \
  -DWEIR_GIT_URL="file://$checkout" -DWEIR_GIT_TAG="$(git -C "$checkout" rev-parse HEAD)"
