"""Each peer's ways to compute an operator case, and the memory floor's, a module each."""

import importlib
from collections.abc import Mapping

from bench import libraries
from bench.libraries import Setup
from bench.operators.inputs import OperatorInputs


def peer_calls(name: str, inputs: OperatorInputs) -> Mapping[str, Setup]:
    if inputs.case.moves_whole_rows:
        return libraries.load(name).calls(inputs)
    calls: Mapping[str, Setup] = importlib.import_module(f"{__name__}.with_{name}").calls(inputs)
    return calls
