#!/usr/bin/env bash
# Searches every interleaving of each model with spin. The model must hold as it is, and must fail
# with each of its flaws. Usage: check.sh [MODEL.pml...]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if ! command -v spin >/dev/null; then
  echo "spin is not installed: run .ci/install.sh test" >&2
  exit 1
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$here"/*.pml "$folder"
cd "$folder"

search() {
  FLAW=$1 ./verifier -n -m1000000 -w22 >report || true
}

fail() {
  cat report
  echo "$1" >&2
  exit 1
}

check() {
  spin -a "$1"
  cc -O1 -w -DSAFETY -DNOBOUNDCHECK -o verifier pan.c
  search 0
  if ! grep -q 'errors: 0' report || grep -qE 'too small|not completed' report; then
    fail "$1 does not hold"
  fi
  awk -v model="$1" '/states, stored/ { states = $1 }
    /transitions \(=/ { printf "%s holds: %d states, %d transitions\n", model, states, $1 }' report
  while read -r _ flaw number; do
    search "$number"
    cause=$(grep -oE -m1 'pan:1: (assertion violated|invalid end state)' report) ||
      fail "$1 holds in spite of $flaw"
    echo "  $flaw: ${cause#pan:1: }"
  done < <(grep '^#define FLAW_' "$1")
}

if [ $# -eq 0 ]; then
  mapfile -t models < <(grep -l '^#define FLAW_' -- *.pml)
  set -- "${models[@]}"
fi
for model in "$@"; do
  check "$(basename "$model")"
done
