#!/usr/bin/env bash
# Copies the sources of Highway and GoogleTest, as scripts/setup.sh installed them, into
# build/gpu-stage. With that folder, scripts/gpu-check.sh needs no network.
set -euo pipefail
cd "$(dirname "$0")/.."

stage=${BUILD:-build}/gpu-stage
for folder in /usr/include/hwy /usr/src/googletest; do
  [ -d "$folder" ] || { echo "$folder is missing; scripts/setup.sh installs it" >&2; exit 1; }
done
rm -rf "$stage"
mkdir -p "$stage/highway"
cp -r /usr/include/hwy "$stage/highway"
cp -r /usr/src/googletest "$stage"
echo "Take $stage to the GPU host along with the sources, and run make gpu-check there."
