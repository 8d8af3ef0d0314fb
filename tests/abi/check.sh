#!/usr/bin/env bash
# Fails if libnestrt.so would break a program that was linked to the recorded version.
# Usage: tests/abi/check.sh [--record]     Record after adding to the interface.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
folder=build/abi
record=tests/abi/libnestrt.abi

.ci/install.sh build abi </dev/null
cmake -S . -B $folder -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="-ffile-prefix-map=$PWD=." \
  -DNESTRT_CUDA=OFF -DNESTRT_TESTS=OFF -DNESTRT_SAMPLES=OFF -DNESTRT_PYTHON=OFF >/dev/null
cmake --build $folder --parallel "$(nproc)" --target nestrt >/dev/null

# Types that the public headers do not define, such as what is behind a handle, are left out.
abidw --headers-dir include/nestrt --drop-private-types --drop-undefined-syms --no-corpus-path \
  --no-comp-dir-path --no-show-locs --no-elf-needed --exported-interfaces-only --type-id-style hash \
  --out-file $folder/libnestrt.abi $folder/lib/libnestrt.so
if [ "${1:-}" = --record ]; then
  cp $folder/libnestrt.abi $record
fi
abidiff --no-added-syms --suppressions tests/abi/allowed.abignore $record $folder/libnestrt.abi
echo "The binary interface of libnestrt.so is as recorded."
