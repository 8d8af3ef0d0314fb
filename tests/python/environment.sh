#!/usr/bin/env bash
# Makes a virtual environment with the tests' pinned dependencies, unless it is up to date.
# Usage: tests/python/environment.sh PYTHON DIRECTORY
set -euo pipefail

requirements=$(dirname "${BASH_SOURCE[0]}")/requirements.txt
environment=$2

if ! cmp -s "$requirements" "$environment/requirements.txt"; then
  "$1" -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile \
    --requirement "$requirements"
  cp "$requirements" "$environment/requirements.txt"
fi
