"""The benchmarks' C++ parts."""

from importlib.resources import files


def native_file(name: str) -> str:
    """-DSTREW_BUILD_BENCH=ON builds these into `strew_bench`, beside the `strew` package."""
    return str(next(path for path in files("strew_bench").iterdir() if path.name == name))
