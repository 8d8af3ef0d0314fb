#!/usr/bin/env bash
# Builds the CPU back end for 64-bit Arm, whose vector loops are NEON's, and tests it under QEMU.
# QEMU keeps this machine's memory order, so a missing fence would not show.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
folder=build-arm
triple=aarch64-linux-gnu

.ci/install.sh build test arm </dev/null
cmake --preset cpu -B $folder -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=$triple-gcc -DCMAKE_CXX_COMPILER=$triple-g++ \
  "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/$triple" \
  -DNESTRT_WERROR=ON -DNESTRT_SAMPLES=OFF -DNESTRT_PYTHON=OFF -DNESTRT_MPI=OFF
cmake --build $folder --parallel "$(nproc)" --target test-tasks test-ops test-rank test-rank-methods

# These take too long under emulation.
export SKIP_TESTS='@(cpu_large_cases/*|*/larger_tables|methods/!(each_is_reached*)|faults/each_*'
SKIP_TESTS+='|*/indices_beyond_32_bits|*/indices_do_not_wrap_*|*/the_published_*)'
ctest --test-dir $folder --parallel "$(nproc)" --output-on-failure --no-tests=error \
  --tests-regex '^((tasks|ops|rank)/cpu|rank/methods)$'
