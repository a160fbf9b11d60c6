"""What a library's process does on request."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from time import perf_counter

from bench import libraries
from bench.inputs import Inputs
from bench.libraries import Run, Setup
from bench.operators.inputs import OperatorInputs
from bench.operators.peers import peer_calls
from bench.packing import packed_calls
from bench.staging import Answer, Staged
from bench.timing import time_turn
from bench.variants import PlanSummary, Variant

Call = str | Variant  # One of a library's own labels, or a way to plan strew's one call.


class Session:
    def __init__(self, name: str, threads: int) -> None:
        self._name = name
        self._library = libraries.load(name)
        self._version = self._library.configure(threads)
        self._checked = name != libraries.FLOOR
        self._loaded: dict[Staged, tuple[Inputs, Answer | None, Mapping[str, Setup]]] = {}
        self._runs: dict[tuple[Staged, Call], Run] = {}

    def version(self) -> str:
        return self._version

    def calls(self, staged: Staged) -> list[str]:
        return list(self._load(staged)[2])

    def plans(self, staged: Staged, variants: list[Variant] | None) -> dict[Variant, PlanSummary]:
        """strew's plan for each of `variants`, by default all, that can serve the case."""
        from bench.libraries import with_strew

        return with_strew.plans(self._load(staged)[0], variants)

    def try_out(self, staged: Staged, call: Call) -> tuple[float, bool]:
        """The seconds that a first call takes, and whether its answer is right."""
        inputs, expected, _ = self._load(staged)
        if expected:
            expected.reset(inputs)
        run = self._run(staged, call)
        with _conditions(call):
            start = perf_counter()
            result = run()
            seconds = perf_counter() - start
        if expected is None or not self._checked:
            return seconds, True
        parts = result if isinstance(result, tuple) else (result,)
        return seconds, expected.matches(*map(self._library.to_numpy, parts))

    def turn(self, staged: Staged, call: Call, seconds: float, warm_below: float) -> float:
        run = self._run(staged, call)
        with _conditions(call):
            return time_turn(run, seconds, warm_below)

    def clear(self) -> None:
        self._runs.clear()
        self._loaded.clear()

    def _load(self, staged: Staged) -> tuple[Inputs, Answer | None, Mapping[str, Setup]]:
        if staged not in self._loaded:
            inputs, expected = staged.load()
            self._loaded[staged] = inputs, expected, self._setups(inputs)
        return self._loaded[staged]

    def _setups(self, inputs: Inputs) -> Mapping[str, Setup]:
        if isinstance(inputs, OperatorInputs) and self._name != libraries.STREW:
            return peer_calls(self._name, inputs)
        if inputs.case.is_strided and not self._library.STRIDED:
            return packed_calls(self._library, inputs)
        return self._library.calls(inputs)

    def _run(self, staged: Staged, call: Call) -> Run:
        if (staged, call) not in self._runs:
            label = call if isinstance(call, str) else staged.case.operator
            self._runs[staged, call] = self._load(staged)[2][label]()
        return self._runs[staged, call]


def _conditions(call: Call) -> AbstractContextManager[None]:
    if isinstance(call, str):
        return nullcontext()
    from bench.libraries import with_strew

    return with_strew.planned(call)
