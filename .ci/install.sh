#!/usr/bin/env bash
# Installs the Debian packages that the named groups need and that this machine lacks.
# Usage: .ci/install.sh GROUP...
set -euo pipefail

packages_of() {
  case "$1" in
    build) echo gcc g++ make ninja-build cmake pkg-config libfast-float-dev libxxhash-dev libhwy-dev \
      libzstd-dev liblz4-dev libutf8proc-dev ;;
    python) echo python3 python3-dev python3-venv ;;
    test) echo libcriterion-dev spin git python3 python3-dev python3-venv libopenmpi-dev openmpi-bin ;;
    perf) echo clang libomp-dev libtbb-dev python3-venv ;;
    fuzz) echo clang libclang-rt-dev ;;
    arm) echo g++-aarch64-linux-gnu qemu-user ;;
    cache) echo ccache ;;
    abi) echo abigail-tools ;;
    docs) echo python3 python3-venv ;;
    lint) echo clang-format clang-tidy shellcheck python3-venv ;;
    *)
      echo "install.sh: no group of packages is called '$1'" >&2
      return 2
      ;;
  esac
}

if ! command -v dpkg-query >/dev/null; then
  for group in "$@"; do
    echo "Not a Debian system. For '$group', install the equivalents of: $(packages_of "$group")" >&2
  done
  exit 0
fi

missing=()
for group in "$@"; do
  packages=$(packages_of "$group")
  for package in $packages; do
    if [[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null)" != installed* ]]; then
      echo "Installing $package, for '$group'." >&2
      missing+=("$package")
    fi
  done
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
if [ "$(id -u)" -ne 0 ]; then
  echo "Using sudo, because apt-get needs root." >&2
  as_root=(sudo)
fi
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
