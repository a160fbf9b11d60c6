#!/usr/bin/env bash
# Fuzzes the C API with libFuzzer under AddressSanitizer and UBSan, for 30 minutes or for SECONDS.
# Needs clang, libclang-rt-dev and libomp-dev. The corpus and any failing input stay in build/fuzz.
# Usage: scripts/fuzz.sh [SECONDS [LIBFUZZER_OPTION...]]
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${BUILD:-build}/fuzz

# shellcheck disable=SC2086
CC=clang CXX=clang++ cmake -S . -B "$folder" -G Ninja --log-level=WARNING \
  -DSTREW_FUZZ=ON -DSTREW_SANITIZE=ON -DSTREW_BUILD_TESTS=ON -DSTREW_CUDA=OFF ${CMAKE_ARGS:-}
cmake --build "$folder" --target fuzz --parallel "${JOBS:-$(nproc)}"

mkdir -p "$folder/corpus"
OMP_WAIT_POLICY=passive UBSAN_OPTIONS=print_stacktrace=1 exec "$folder/tests/fuzz/fuzz" \
  -max_total_time="${1:-1800}" -max_len=128 -len_control=0 -timeout=300 -print_final_stats=1 \
  -artifact_prefix="$folder/" "${@:2}" "$folder/corpus"
