"""The processes of a run, and the files that they share."""

import os
import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.case import Case
from bench.libraries import FLOOR, OURS
from bench.session import Session
from bench.staging import Staged, stage
from bench.worker import Worker


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Lab:
    workers: dict[str, Worker]
    threads: int
    versions: dict[str, str]

    @property
    def peers(self) -> list[Worker]:
        return [worker for name, worker in self.workers.items() if name not in (*OURS, FLOOR)]

    @contextmanager
    def staged(self, case: Case, checked_terms: int) -> Iterator[Staged]:
        """Afterwards, every process frees all its arrays."""
        with TemporaryDirectory(prefix="strew-bench-") as folder:
            yield stage(case, Path(folder), checked_terms)
        for worker in self.workers.values():
            worker.ask(Session.clear)

    def describe(self) -> dict[str, Any]:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {
            "cpu": model[1] if model else platform.machine(),
            "threads": self.threads,
            "versions": self.versions,
        }


@contextmanager
def open_lab(libraries: Iterable[str], threads: int) -> Iterator[Lab]:
    with ExitStack() as stack:
        workers = {name: stack.enter_context(closing(Worker(name, threads))) for name in libraries}
        versions = {name: worker.ask(Session.version) for name, worker in workers.items()}
        yield Lab(workers, threads, versions)
