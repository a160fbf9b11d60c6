"""What is slow to make for a case is made once, and reaches every process through files.

Values are not among it: a process fills its own about as fast as it could map shared ones, and
shared memory would deny them the huge pages that a user's arrays have.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from bench.case import Case
from bench.indices import Indices, draw_indices
from bench.inputs import Inputs
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.operators.reference import ExpectedLanes, expect_lanes
from bench.reference import Expected, expect

Answer = Expected | ExpectedLanes


@dataclass(frozen=True)
class Staged:
    case: Case
    folder: Path

    def load(self) -> tuple[Inputs, Answer | None]:
        indices = Indices(np.load(self.folder / "rows.npy"), np.load(self.folder / "ids.npy"))
        expected = pickle.loads((self.folder / "expected").read_bytes())
        if isinstance(self.case, OperatorCase):
            return OperatorInputs(self.case, indices), expected
        return Inputs(self.case, indices), expected


def stage(case: Case, parent: Path, checked_terms: int) -> Staged:
    """With no `checked_terms`, the case's answers go unchecked."""
    folder = Path(mkdtemp(dir=parent))
    indices = draw_indices(case)
    np.save(folder / "rows.npy", indices.rows)
    np.save(folder / "ids.npy", indices.segment_ids)
    expected = _answer(case, indices, checked_terms) if checked_terms else None
    (folder / "expected").write_bytes(pickle.dumps(expected))
    return Staged(case, folder)


def _answer(case: Case, indices: Indices, checked_terms: int) -> Answer:
    if isinstance(case, OperatorCase):
        return expect_lanes(OperatorInputs(case, indices), checked_terms)
    return expect(case, indices, checked_terms)
