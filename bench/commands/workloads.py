"""strew, each peer's best call and the memory floor on the named workloads."""

from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from bench.comparison import compare
from bench.lab import open_lab
from bench.workloads import workload


def run(names: Sequence[str], seed: int, libraries: Sequence[str], threads: int) -> dict[str, Any]:
    records = []
    with open_lab(libraries, threads) as lab:
        for name in (progress := tqdm(names, unit="workload", disable=None)):
            progress.set_postfix_str(name)
            records.append(compare(lab, workload(name, seed)))
    return lab.describe() | {"workloads": records}
