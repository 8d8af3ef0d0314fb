#!/bin/sh
# Each public header compiles alone and without warnings, and leaves users' names alone.
# Usage: check.sh COMPILER [FLAG...]
set -eu
here=$(dirname "$0")
include=$here/../../include

for header in "$include"/nestrt/*.h; do
  # mpi.h needs MPI's own header; tests/mpi compiles it.
  if [ "$(basename "$header")" != mpi.h ]; then
    echo "#include \"$header\"" | "$@" -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$include" -
  fi
done
"$@" -Wall -Wextra -Werror -fopenmp-simd -fsyntax-only -I"$include" "$here/names.c"
