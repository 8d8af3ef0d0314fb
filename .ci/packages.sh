#!/usr/bin/env bash
# Builds the wheel, the .deb and the tarball of a release, in build-release/packages.
# It needs Debian on x86-64, micromamba, and the nvcc of CUDA 13.0.
# For a quicker trial, set CUDAARCHS=75 or NESTRT_CUDA=OFF.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
folder=$PWD/build-release
tools=$folder/tools
libraries=$folder/libraries
packages=$folder/packages
glibc=2.28
export NESTRT_CUDA=${NESTRT_CUDA:-ON}

fail() {
  echo "packages.sh: $*" >&2
  exit 1
}

check_machine() {
  command -v dpkg-query >/dev/null || fail "this needs Debian, for its libraries and their licences"
  [ "$(uname -m)" = x86_64 ] || fail "this builds only on and for x86-64"
  # The wheel's extra `cuda` allows every CUDA 13, and none can link the code of a later one.
  if [ "$NESTRT_CUDA" != OFF ] && [[ "$("${CUDACXX:-nvcc}" --version)" != *"release 13.0,"* ]]; then
    fail "put the nvcc of CUDA 13.0 in PATH or CUDACXX, or set NESTRT_CUDA=OFF"
  fi
}

# A compiler that links against an old glibc, and the oldest Python that the wheel serves.
install_tools() {
  local wanted=(gxx_impl_linux-64=12 "sysroot_linux-64=$glibc" python=3.11 pip) list
  list=$(echo "${wanted[*]}" && cat .ci/packages-requirements.txt)
  [ "$(cat "$tools/installed" 2>/dev/null)" != "$list" ] || return 0
  command -v micromamba >/dev/null || fail "install micromamba, which fetches the compiler"
  rm -rf "$tools"
  micromamba create --yes --quiet --no-pyc --prefix "$tools" --override-channels \
    --channel conda-forge "${wanted[@]}"
  rm "$tools"/lib/gcc/*/*/specs # It would put this folder in the run path of all that is linked.
  "$tools/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --requirement .ci/packages-requirements.txt
  echo "$list" >"$tools/installed"
}

# That compiler must not see the system's folders, so it gets copies of the headers and archives.
gather_libraries() {
  rm -rf "$libraries"
  mkdir -p "$libraries"/{include,lib}
  cp -a /usr/include/{fast_float,hwy,lz4.h,utf8proc.h,xxhash.h,zstd.h,zstd_errors.h} "$libraries/include"
  cp -a /usr/lib/x86_64-linux-gnu/lib{lz4,utf8proc,zstd}.a "$libraries/lib"
}

write_notices() {
  local package
  echo "nestrt's programs and libraries hold code of the following projects."
  for package in libfast-float-dev libhwy-dev liblz4-dev libutf8proc-dev libxxhash-dev libzstd-dev; do
    printf '\n==== %s\n\n' "$(dpkg-query -W -f '${source:Package} ${Version}' $package)"
    cat "/usr/share/doc/$package/copyright"
  done
  printf '\n==== NVTX, Thrust and libcu++\n\nCopyright NVIDIA Corporation. %s\n' \
    "Under the Apache License 2.0; NVTX and libcu++ with the LLVM exception."
  if [ "$NESTRT_CUDA" != OFF ]; then
    printf '\n==== CUB\n\n'
    sed '\|\*/|q' "$("${CUDACXX:-nvcc}" -M -x cu - <<<'#include <cub/version.cuh>' |
      grep -o '[^ ]*/cub/version.cuh' | sed 's/version.cuh$/cub.cuh/;q')"
    printf "\n==== CUDA's device runtime (libcudadevrt.a)\n\n%s\n" \
      "Copyright NVIDIA Corporation. Under the CUDA Toolkit's licence: https://docs.nvidia.com/cuda/eula/"
  fi
  printf '\n==== The Apache License 2.0\n'
  cat /usr/share/common-licenses/Apache-2.0
}

# The wheel and the C packages are laid out differently, so each configures the build folder afresh.
# They compile alike, and the second only links again.
build_wheel() {
  rm -f "$folder/build/CMakeCache.txt"
  CMAKE_ARGS="${settings[*]}" "$tools/bin/python" -m pip wheel --verbose --disable-pip-version-check \
    --no-deps --no-build-isolation --config-settings build-dir="$folder/build" --wheel-dir "$scratch" .
  PATH=$tools/bin:$PATH auditwheel repair --plat "manylinux_${glibc/./_}_x86_64" --only-plat \
    --exclude libcudart.so.13 --wheel-dir "$packages" "$scratch"/*.whl
  "$tools/bin/abi3audit" --strict "$packages"/*.whl
}

build_for_c() {
  cmake --fresh -S . -B "$folder/build" "${settings[@]}" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_LIBDIR=lib -DNESTRT_CUDA="$NESTRT_CUDA" -DNESTRT_TESTS=OFF -DNESTRT_PYTHON=OFF \
    -DNESTRT_MPI=OFF # Its archive would suit one MPI alone.
  local targets=(nestrt_static nest-rank)
  [ "$NESTRT_CUDA" = OFF ] || targets+=(nest-sim)
  cmake --build "$folder/build" --target "${targets[@]}"
  cpack --config "$folder/build/CPackConfig.cmake" -B "$scratch"
  mv "$scratch"/*.{deb,tar.gz} "$packages"
}

check_machine
.ci/install.sh build </dev/null
install_tools
gather_libraries
write_notices >"$folder/THIRD-PARTY-NOTICES.txt"
rm -rf "$packages"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

unset CFLAGS CXXFLAGS CUDAFLAGS LDFLAGS CPATH LIBRARY_PATH LD_RUN_PATH
export CC=$tools/bin/x86_64-conda-linux-gnu-gcc CXX=$tools/bin/x86_64-conda-linux-gnu-g++
export CUDAHOSTCXX=$CXX CMAKE_PREFIX_PATH=$libraries CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
settings=(-DNESTRT_PORTABLE=ON -DNESTRT_WERROR=ON "-DNESTRT_NOTICES=$folder/THIRD-PARTY-NOTICES.txt")
build_wheel
build_for_c

ls -l "$packages"
[ -z "$(find "$packages" -name '*.whl' -size +100000000c)" ] || fail "PyPI takes no wheel over 100 MB"
