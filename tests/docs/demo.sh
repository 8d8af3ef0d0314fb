#!/usr/bin/env bash
# Runs the README's first command in both its forms, and checks its answers against sort and awk.
# The README's other command, tests/run.sh, is what runs the tests.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
export LC_ALL=C
table=build-demo/synthetic-prices.csv

# The three rows of each date with the most volume, among those that closed above $1.
expected() {
  echo date,symbol,close,volume,rank
  tail -n +2 "$table" | sort -s -t, -k1,1 -k4,4nr |
    awk -F, -v least="$1" '$3 > least && ++rank[$1] <= 3 { print $0 "," rank[$1] }'
}

ranked=$(samples/demo.sh)
diff -u <(expected 10) - <<<"$ranked"
samples/demo.sh "$table" --by date --desc volume -k 3 | diff -u <(expected 0) -
