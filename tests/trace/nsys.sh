#!/usr/bin/env bash
# Profiles sample-pipeline with the real Nsight Systems, and checks that its nodes are listed.
# Usage: nsys.sh NSYS COMMAND...
set -euo pipefail
nsys=$1
shift

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME=$scratch TMPDIR=$scratch

# nsys cannot be told to send no telemetry, so it gets a network with nothing but loopback.
offline() {
  unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

offline "$nsys" profile -t nvtx --sample=none --cpuctxsw=none -o "$scratch/report" "$@"
offline "$nsys" stats -r nvtx_sum -f csv "$scratch/report.nsys-rep" | tee "$scratch/summary"

for node in "" /load /upload /{long,short}{,/pick,/bind,/value} /join /download; do
  # The sample runs its graph three times.
  if ! grep -Eq "^[^,]*,[^,]*,3,.*,nestrt:pipeline$node\$" "$scratch/summary"; then
    echo "nsys does not list three runs of pipeline$node" >&2
    exit 1
  fi
done
