#!/usr/bin/env bash
# Runs a command as if on another machine: in a mount namespace that hides the checkout with its
# builds, the CUDA toolkit, and the libraries that nestrt is built from.
# Usage: elsewhere.sh COMMAND [ARG...]
set -euo pipefail
shopt -s nullglob

if [ "$1" != --inside ]; then
  exec unshare --map-root-user --mount "$0" --inside "$@"
fi
shift

hidden=(/usr/local/cuda* /usr/include/{fast_float,hwy,lz4.h,utf8proc.h,xxhash.h,zstd.h})
hidden+=(/usr/lib/*/lib{cudadevrt,cudart,hwy,nvJitLink,nvrtc,utf8proc}*)
if command -v "${CUDACXX:-nvcc}" >/dev/null; then
  toolkit=$(realpath "$("${CUDACXX:-nvcc}" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')")
  [ "$toolkit" = /usr ] || hidden+=("$toolkit")
fi
hidden+=("$(realpath "$(dirname "$0")/../..")")
for path in "${hidden[@]}"; do
  if [ -d "$path" ]; then
    mount -t tmpfs nothing "$path"
  elif [ -f "$path" ]; then
    mount --bind /dev/null "$path"
  fi
done
# The variables of a build would lead to what is hidden.
exec env -u CC -u CXX -u CUDACXX -u LD_LIBRARY_PATH -u LIBRARY_PATH -u PYTHONPATH "$@"
