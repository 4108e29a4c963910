#!/usr/bin/env bash
# Installs those of tools/packages.txt, and of any further lists given, that are missing.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "No apt here: install the equivalents of tools/packages.txt yourself." >&2
  exit 0
fi

packages=$(grep -hEv '^(#|$)' "$(dirname "$0")/packages.txt" "$@")
missing=()
for package in $packages; do
  if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
    grep -x installed >/dev/null; then
    missing+=("$package")
  fi
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "${missing[@]}"
