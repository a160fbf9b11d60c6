#!/usr/bin/env bash
# Holds two more builds to tests/digests/expected.txt: Clang with the newest Highway on each
# instruction set of this CPU, and GCC for aarch64 under qemu. Needs `scripts/setup.sh --all`,
# and either micromamba or HIGHWAY, the prefix of a Highway installation.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(realpath -m "${BUILD:-build}/portability")

check() {
  local folder=$root/$1
  shift
  cmake -S tests/digests -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DSTREW_CUDA=OFF "$@"
  cmake --build "$folder" --target digests --parallel "${JOBS:-$(nproc)}"
  ctest --test-dir "$folder" --verbose --no-tests=error
}

if [[ -z ${HIGHWAY:-} ]]; then
  HIGHWAY=$root/highway
  [[ -d $HIGHWAY ]] || micromamba create --quiet --yes --no-deps -p "$HIGHWAY" -c conda-forge libhwy
fi
check clang -DCMAKE_CXX_COMPILER=clang++ -Dhwy_ROOT="$HIGHWAY"

# strew uses only Highway's headers, which are the same for every processor.
check aarch64 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DSTREW_ISAS=baseline \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_CROSSCOMPILING_EMULATOR='qemu-aarch64;-L;/usr/aarch64-linux-gnu' \
  -Dhwy_DIR="/usr/lib/$(g++ -print-multiarch)/cmake/hwy"
