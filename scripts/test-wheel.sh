#!/usr/bin/env bash
# Builds one wheel, and runs the tests that use PyTorch on it under each given version of PyTorch:
# by default the oldest that strew supports, and the latest. Each gets an environment in build/wheel.
# Usage: scripts/test-wheel.sh [REQUIREMENT...], such as "torch==2.9.*"
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${BUILD:-build}/wheel
uv=${VENV:-.venv}/bin/uv
(($# > 0)) || set -- "torch==2.8.*" torch

rm -f "$folder"/*.whl
"$uv" build --wheel --python "${VENV:-.venv}/bin/python" --out-dir "$folder" \
  --config-setting build-dir="$folder/build"

for requirement in "$@"; do
  environment=$folder/${requirement//[^a-z0-9]/}
  "$uv" venv --allow-existing --python "${VENV:-.venv}/bin/python" "$environment"
  "$uv" pip install --python "$environment/bin/python" --upgrade --reinstall-package strew \
    --group test "$requirement" torch_geometric "$folder"/*.whl
  env -u PYTHONPATH "$environment/bin/python" -m pytest tests/torch tests/python/test_torch.py
done
