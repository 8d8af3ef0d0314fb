#!/usr/bin/env bash
# Runs benchmarks beside their peers, after installing and building what they need.
# Usage: perf/run.sh [--quick] [--runs N] [--json FILE] [--list] [--build DIR] [NAME...]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
environment=$root/build/perf-venv
requirements=$root/perf/requirements.txt

"$root/.ci/install.sh" build perf

build=$root/build
previous=
for word in "$@"; do
  [ "$previous" != --build ] || build=$word
  [[ $word != --build=* ]] || build=${word#--build=}
  previous=$word
done
"$root/perf/install_peers.sh" "$build"

if ! cmp -s "$requirements" "$environment/requirements.txt"; then
  echo "Installing the peers' current releases in $environment." >&2
  python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check --upgrade \
    --requirement "$requirements" >&2
  cp "$requirements" "$environment/requirements.txt"
fi

PYTHONPATH=$root/perf exec "$environment/bin/python" -m harness "$@"
