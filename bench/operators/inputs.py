"""The arrays of an operator case."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bench.case import Array
from bench.inputs import Inputs
from bench.operators.case import OperatorCase
from bench.values import Values, aligned_empty, table_values, update_values, weight_values

LOGIT_SCALE = 256


@dataclass(frozen=True)
class Csr:
    """The entries by segment. With heads, each head of a segment or a table row is a row itself."""

    offsets: Array
    columns: Array  # The row that each entry reads.
    order: Array  # Where each entry was.


class OperatorInputs(Inputs):
    case: OperatorCase

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        case = self.case
        options: dict[str, Any] = {
            "axis": case.axis,
            "reduce": case.reduce,
            "return_arg": case.return_arg,
            "compact": case.compact,
        }
        options = {name: value for name, value in options.items() if value}
        if case.weighted:
            options["weights"] = self.weights
        if case.in_place:
            options["out"] = self.table if case.overwrites_table else self.out
        ids = (self.groups,) if case.grouped else (self.segment_ids, case.segments)
        match case.kind:
            case "segment":
                return (self.updates, *ids), options
            case "sparse":
                return (self.table, self.sparse_indices, *ids), options
            case "dot":
                return (self.table, self.rows, self.other_table, ids[0]), options
            case "groups":
                return ids, options
            case "scatter":
                return (self.table, self.element_indices, self.updates), options
        indices = self.rows if case.operator == "gather" else self.element_indices
        return (self.table, indices), options

    @cached_property
    def groups(self) -> Any:
        import strew

        if self.case.sorted_segments:
            return strew.Groups.from_offsets(self.offsets)
        return strew.Groups(self.segment_ids, self.case.segments)

    @cached_property
    def sparse_indices(self) -> Any:
        """A peer's CSR matrix has sorted both ends of each edge, so strew has Groups for both."""
        import strew

        if self.case.grouped and not self.case.sorted_segments:
            return strew.Groups(self.rows, self.case.rows)
        return self.rows

    @cached_property
    def table_values(self) -> Values:
        return replace(table_values(self.case), rows=self.case.outer * self.case.rows)

    @cached_property
    def update_values(self) -> Values:
        values = update_values(self.case)
        block = values.block
        if self.case.reduction == "prod":
            block = block + 1
        elif self.case.reduction in ("softmax", "logsumexp"):
            block = block * LOGIT_SCALE
        rows = self.case.outer * self.case.count
        return replace(values, block=block.astype(values.block.dtype), rows=rows)

    @cached_property
    def other_values(self) -> Values:
        return replace(update_values(self.case), rows=self.case.segments)

    @cached_property
    def table(self) -> Array:
        return self.table_values.array().reshape(self.case.shape)

    @cached_property
    def updates(self) -> Array:
        """One slice an entry: also the `data` of a segment operator."""
        return self.update_values.array().reshape(self.case.shape_of(self.case.count))

    @cached_property
    def other_table(self) -> Array:
        """The `b` of gather_dot."""
        return self.other_values.array().reshape(self.case.shape_of(self.case.segments))

    @cached_property
    def weights(self) -> Array:
        """One for each entry and head."""
        return replace(weight_values(self.case), width=self.case.heads).array()

    @cached_property
    def out(self) -> Array:
        out = aligned_empty(self.case.shape_of(self.case.result_rows), self.case.result_dtype)
        out.view(np.uint8).fill(0)
        return out

    @cached_property
    def element_indices(self) -> Array:
        case = self.case
        if case.full_index:
            return self.rows.reshape(case.shape_of(case.count))
        return np.broadcast_to(self.rows.reshape(case.along_axis), case.shape_of(case.count))

    @cached_property
    def csr(self) -> Csr:
        case = self.case
        ids, rows = self.segment_ids, self.rows if case.index_count else np.arange(case.count)
        heads = case.heads or 1
        if case.heads:
            ids, rows = ((each[:, None] * heads + np.arange(heads)).ravel() for each in (ids, rows))
        order = np.argsort(ids, kind="stable")
        offsets = np.append(0, np.cumsum(np.bincount(ids, minlength=case.segments * heads)))
        return Csr(offsets, rows[order], order)

    @cached_property
    def csr_values(self) -> Array:
        """Those with which the matrix's product is the unweighted sum or mean."""
        counts = np.diff(self.csr.offsets)
        shares = 1 / np.maximum(counts, 1) if self.case.reduction == "mean" else counts > 0
        return np.repeat(shares, counts).astype(self.case.value_dtype)
