#!/usr/bin/env bash
# Fails unless a command exits with STATUS, and its output ends with TEXT.
# Usage: expect.sh STATUS TEXT COMMAND [ARG...]
set -uo pipefail
output=$("${@:3}" 2>&1)
status=$?
if [[ $status != "$1" || $output != *"$2" ]]; then
  printf 'Expected status %s and: %s\nGot status %s and: %s\n' "$1" "$2" "$status" "$output"
  exit 1
fi
