#!/usr/bin/env bash
# Builds the CPU's tests with sanitizers, and runs them. Usage: .ci/sanitize.sh [PRESET...]
# The default is asan, which includes UBSan, and tsan.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- asan tsan

targets=(test-planted test-tasks test-cpu test-graph test-trace test-rank test-rank-methods test-ops
  test-interop test-nest-rank test-misuse fault-subject fault-nest-rank soak)
tests='planted/.*|(tasks|graph|trace)/cpu/.*|trace/files/cpu|cpu|rank/(cpu|methods)|ops/cpu'
tests+='|interop/cpu|nest-rank/cases|faults/.*|soak'

# The largest tests take minutes under a sanitizer. Set SKIP_TESTS to nothing to run them too.
largest='cpu_large_cases/*|*/larger_tables|methods/!(each_is_reached*)|faults/each_*'
largest+='|*/indices_beyond_32_bits|*/indices_do_not_wrap_*|*/the_published_*'
export SKIP_TESTS=${SKIP_TESTS-"@($largest)"}

# Tests ask for more memory than there is, on purpose.
export ASAN_OPTIONS=allocator_may_return_null=1
export TSAN_OPTIONS=allocator_may_return_null=1:halt_on_error=1:atexit_sleep_ms=0
export UBSAN_OPTIONS=print_stacktrace=1

for preset in "$@"; do
  cmake --preset "$preset"
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${targets[@]}"
  ctest --test-dir "build-$preset" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --tests-regex "^($tests)$"
done
