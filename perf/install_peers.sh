#!/usr/bin/env bash
# Installs the current oneTBB, libgomp and libomp in a build folder, where peers.cmake finds them.
# Usage: perf/install_peers.sh BUILD_DIR. Delete BUILD_DIR/perf-peers to take newer releases.
set -euo pipefail

peers=$(realpath --canonicalize-missing "${1:?usage: perf/install_peers.sh BUILD_DIR}")/perf-peers

if [ -e "$peers/lib/libtbb.so" ] && [ -e "$peers/lib/libgomp.so" ] && [ -e "$peers/lib/libomp.so" ]; then
  exit
fi
if ! command -v micromamba >/dev/null; then
  echo "micromamba is not installed, so oneTBB and OpenMP are the system's, which may be old." >&2
  exit
fi
echo "Installing the current oneTBB and OpenMP runtimes in $peers." >&2
micromamba create --yes --quiet --prefix "$peers" --override-channels --channel conda-forge \
  tbb-devel libgomp llvm-openmp >&2
