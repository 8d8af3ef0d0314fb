#!/usr/bin/env bash
# Runs a program on this machine's GPU if it has one, and otherwise on the simulator.
# Usage: on_cuda.sh BIN_DIRECTORY SEED PROGRAM [ARG...]
set -euo pipefail
bin=$1
seed=$2
shift 2
export NESTRT_BACKEND=cuda
if "$bin/has-gpu"; then
  echo "Running on a GPU."
  exec "$@"
fi
echo "No GPU: running on the simulator, with seed $seed."
exec "$bin/nest-sim" --seed "$seed" "$@"
