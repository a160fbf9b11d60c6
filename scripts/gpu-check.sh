#!/usr/bin/env bash
# Builds, tests and benchmarks on a GPU host, with the tools and Python packages that are there.
# Usage: scripts/gpu-check.sh [STEP...]. docs/cuda.md lists the steps.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$(realpath -m "${BUILD:-build}")
stage=$root/gpu-stage
build=$root/gpu
reports=${REPORTS:-$root/gpu-reports}
python=$(command -v "${PYTHON:-python3}")
jobs=$(nproc)
export PYTHONPATH=$build/python PYTHONUNBUFFERED=1

step_build() {
  local staged=()
  if [ -d "$stage" ]; then
    cmake -S "$stage/googletest" -B "$build/googletest" -G Ninja --log-level=WARNING \
      -DBUILD_GMOCK=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_MESSAGE=NEVER \
      -DCMAKE_INSTALL_PREFIX="$build/googletest/installed"
    cmake --build "$build/googletest" --target install
    staged=(-DGTest_ROOT="$build/googletest/installed" -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON
      -DFETCHCONTENT_SOURCE_DIR_HIGHWAY="$stage/highway")
  fi
  cmake -S . -B "$build" -G Ninja --log-level=WARNING "${staged[@]}" -DPython_EXECUTABLE="$python" \
    -DSTREW_CUDA=ON -DSTREW_BUILD_PYTHON=ON -DSTREW_BUILD_TESTS=ON -DSTREW_BUILD_BENCH=ON \
    -DSTREW_INSTALL=OFF
  cmake --build "$build" --parallel "$jobs" -- --quiet
}

step_cpu() {
  "$python" -c 'import strew; print("The widest instruction set here is", strew.get_isa())'
  ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error |
    grep -vE '^ +Start | Passed '
}

step_gpu() {
  # Most of the time goes into the reference, so shards share the GPU.
  seq 0 3 | STREW_TEST_FULL=1 GTEST_TOTAL_SHARDS=4 xargs -P 4 -I {} \
    env GTEST_SHARD_INDEX={} "$build/tests/gpu/gpu_test" --gtest_brief=1
  "$python" -m pytest -q tests/gpu
  "$python" -m pytest -q tests/torch -k gpu
}

# sanitize TOOL TESTS [OPTION...]
sanitize() {
  compute-sanitizer --error-exitcode 1 --tool "$1" "${@:3}" \
    "$build/tests/gpu/gpu_test" --gtest_brief=1 --gtest_filter="$2" | sed "s/^/$1: /"
}

step_sanitizer() {
  local sorts='GpuSort.IsStable*' special='*.SpecialValuesInEveryDtype' runs=()
  local with_teams="$sorts:$special/scatter_nd_max:$special/scatter_nd_update:$special/*_sqrtn"
  with_teams+=":GpuDot.*"
  sanitize memcheck "$special/*" & runs+=($!)
  sanitize memcheck "$sorts:GpuRuns.RowsAround*:*.Small/0:GpuGroups.*:GpuWorkspace.*" & runs+=($!)
  sanitize synccheck "$with_teams" & runs+=($!)
  # That kernel reads words that others change atomically, on purpose.
  sanitize racecheck "$with_teams" --kernel-name-exclude kns=FoldAtomically & runs+=($!)
  for run in "${runs[@]}"; do wait "$run"; done
}

step_bench() {
  "$python" -m bench.gpu --json "$reports/gpu.json"
}

step_scaling() {
  "$python" -m bench limits scaling --threads "$((jobs < 16 ? jobs : 16))" \
    --json "$reports/scaling.json"
}

all=(build cpu gpu sanitizer bench scaling)
steps=("${@:-${all[@]}}")
for step in "${steps[@]}"; do
  [[ " ${all[*]} " == *" $step "* ]] || { echo "$step is not one of: ${all[*]}" >&2; exit 2; }
  if [[ $step =~ gpu|sanitizer|bench ]] && ! nvidia-smi --list-gpus 2>/dev/null | grep -q ^GPU; then
    echo "This needs an NVIDIA GPU, and nvidia-smi finds none." >&2
    exit 1
  fi
done
for step in "${steps[@]}"; do
  printf '\n== %s (at %d s)\n' "$step" "$SECONDS"
  "step_$step"
done
printf '\n== Passed (at %d s)\n' "$SECONDS"
