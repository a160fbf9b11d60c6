#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that strew needs; `make` does the rest of the set-up.
# --clang adds those for `make lint`, `format` and `races`; --all, those for `make portability` too.
set -euo pipefail

packages=(ca-certificates cmake g++ libdlpack-dev libgtest-dev libhwy-dev make ninja-build pkgconf
  python3-dev python3-venv)
clang=(clang clang-format clang-tidy libclang-rt-dev libomp-dev)
case "$*" in
  "") ;;
  --clang) packages+=("${clang[@]}") ;;
  --all) packages+=("${clang[@]}" g++-aarch64-linux-gnu qemu-user) ;;
  *) echo "usage: $0 [--clang | --all]" >&2; exit 2 ;;
esac

if ! command -v apt-get >/dev/null; then
  echo "$0 needs apt-get. Install your system's versions of: ${packages[*]}" >&2
  exit 1
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed* ]] || missing+=("$package")
done

if ((${#missing[@]} > 0)); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo "${as_root[@]}")
  fi
  "${as_root[@]}" apt-get update
  "${as_root[@]}" apt-get install --yes --no-install-recommends "${missing[@]}"
fi
echo "The system packages are installed. Next: make demo"
