"""The arrays of a case, as tensors on the GPU."""

from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from bench.case import Case
from bench.inputs import Inputs
from bench.libraries.with_pytorch import to_tensor
from bench.values import Values, table_values, update_values


def host_inputs(case: Case) -> Inputs:
    """With all that takes long on the host worked out, so that threads can share that."""
    inputs = Inputs(case)
    if case.family == "segment":
        _ = inputs.offsets, inputs.divisors
    return inputs


class GpuInputs(Inputs):
    """The same values as the host's. The large arrays are repeated out of their block in place."""

    def __init__(self, host: Inputs) -> None:
        self.case = host.case
        self.rows = self.wide_rows = to_tensor(host.rows).cuda()
        if self.case.family == "segment":
            self.segment_ids = to_tensor(host.segment_ids).cuda()
            self.offsets = to_tensor(host.offsets).cuda()
            self.divisors = to_tensor(host.divisors).cuda()

    def ease_for_pytorch(self) -> None:
        """Its best calls take row numbers, and on a GPU they reduce bytes but not bools."""
        self.case = replace(self.case, axes=(self.case.rows,))
        self.columns = (self.rows,)
        if self.case.dtype == "bool":
            self.table, self.updates = self.table.view(torch.uint8), self.updates.view(torch.uint8)

    def reset(self) -> None:
        """A maximum that is repeated in place would find nothing left to write."""
        if self.case.overwrites_table:
            self.table.copy_(self._first_table)

    @cached_property
    def table(self) -> Tensor:
        return self._first_table.clone()

    @cached_property
    def _first_table(self) -> Tensor:
        return self._repeated(table_values(self.case))

    @cached_property
    def updates(self) -> Tensor:
        return self._repeated(update_values(self.case))

    @cached_property
    def columns(self) -> tuple[Tensor, ...]:
        return tuple(each.contiguous() for each in self.coordinates.unbind(1))

    @cached_property
    def coordinates(self) -> Tensor:
        return torch.stack(torch.unravel_index(self.rows, self.case.axes), 1)

    def _repeated(self, values: Values) -> Tensor:
        size = values.rows * values.width
        whole_blocks = to_tensor(values.block).cuda().repeat(size // values.block.size + 1)
        return whole_blocks[:size].view(-1, *self.case.row_shape)
