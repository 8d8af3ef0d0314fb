#!/usr/bin/env bash
# Fuzzes parsers with libFuzzer, under AddressSanitizer and UBSan.
# Usage: tests/fuzz/run.sh [RUNS [TARGET...]]   (default: 200000 inputs for each target)
# A finding is saved in build-fuzz/. Once it is mended, put it in tests/fuzz/seeds/TARGET/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

runs=${1:-200000}
targets=("${@:2}")
if [ ${#targets[@]} -eq 0 ]; then
  targets=(tests/fuzz/seeds/*)
  targets=("${targets[@]##*/}")
fi

.ci/install.sh build test fuzz
flags="-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake -S . -B build-fuzz -DNESTRT_CUDA=OFF -DNESTRT_FUZZ=ON \
  -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS="$flags" \
  -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS="$flags"
cmake --build build-fuzz --parallel "$(nproc)" --target "${targets[@]/#/fuzz-}"

for target in "${targets[@]}"; do
  mkdir -p "build-fuzz/corpus/$target"
  "build-fuzz/bin/fuzz-$target" -runs="$runs" -max_len=300 -timeout=20 -verbosity=0 \
    -print_final_stats=1 -artifact_prefix="build-fuzz/$target-" \
    "build-fuzz/corpus/$target" "tests/fuzz/seeds/$target"
done
