"""What is timed: for each job, strew's way to do it and its rivals'."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import strew.torch as st
from bench.training.pyg import import_pyg
from bench.workloads import SIZE_JITTER

# A step returns the tensors that its rivals must agree on.
Step = Callable[[], Sequence[Tensor]]
# Each way builds what lasts from step to step, and gives its step.
Ways = dict[str, Callable[[], Step]]

GATHER_SCATTER = "gather and scatter"


@dataclass(frozen=True)
class Setting:
    seed: int = 0
    scale: float = 1.0
    graph: Path | None = None

    def sizes(self, *sizes: int) -> list[int]:
        """Moved by a few percent, so that no one shape is measured."""
        rng = np.random.default_rng(self.seed)
        factors = self.scale * rng.uniform(1 - SIZE_JITTER, 1 + SIZE_JITTER, len(sizes))
        return [max(round(size * factor), 8) for size, factor in zip(sizes, factors, strict=True)]


@dataclass(frozen=True)
class Job:
    ways: Callable[[Setting], Ways]  # strew's are those whose name begins with "strew".
    one_thread: bool = False
    weighed: tuple[str, ...] = ()  # The ways whose peak memory is measured.


def _step(forward: Callable[[], Tensor], upstream: Tensor, *leaves: Tensor) -> Step:
    def step() -> Sequence[Tensor]:
        result = forward()
        return result.detach(), *torch.autograd.grad(result, leaves, upstream)

    return step


def _edges(nodes: int, count: int) -> Tensor:
    """Distinct, as a CSR matrix needs, and in no order."""
    links = torch.randint(nodes * nodes, (count,)).unique()
    links = links[torch.randperm(len(links))]
    return torch.stack([links % nodes, links // nodes])


def _neighbours(reduce: str, setting: Setting) -> Ways:
    nodes, count = setting.sizes(100_000, 2_000_000)
    sources, targets = _edges(nodes, count)
    table, upstream = torch.randn(nodes, 64, requires_grad=True), torch.randn(nodes, 64)
    operator = getattr(st, f"sparse_segment_{reduce}")
    torch_reduce = "amax" if reduce == "max" else reduce

    def ours(form: Callable[[Tensor], Any]) -> Step:
        ends = form(sources), form(targets)
        return _step(lambda: operator(table, *ends, nodes), upstream, table)

    def sparse_mm(*reduction: str) -> Step:
        degrees = targets.bincount(minlength=nodes)
        values = torch.ones(len(targets)) if reduction else 1 / degrees[targets]
        matrix = torch.sparse_coo_tensor(
            torch.stack([targets, sources]), values, (nodes, nodes), check_invariants=False
        ).to_sparse_csr()
        return _step(lambda: torch.sparse.mm(matrix, table, *reduction), upstream, table)

    def gather_and_scatter() -> Tensor:
        rows, zeros = table.index_select(0, sources), torch.zeros(nodes, 64)
        index = targets[:, None].expand_as(rows)
        if reduce == "max":
            return zeros.scatter_reduce_(0, index, rows, "amax", include_self=False)
        degrees = torch.zeros(nodes).scatter_add_(0, targets, torch.ones(len(targets)))
        return zeros.scatter_add_(0, index, rows) / degrees.clamp(min=1)[:, None]

    ways: Ways = {
        "strew, Groups": partial(ours, lambda ids: st.Groups(ids, nodes)),
        "strew, index tensors": partial(ours, lambda ids: ids),
        f"torch.sparse.mm, CSR, {torch_reduce}": partial(sparse_mm, torch_reduce),
        GATHER_SCATTER: lambda: _step(gather_and_scatter, upstream, table),
    }
    return ways | ({"torch.sparse.mm, CSR, weighted": sparse_mm} if reduce == "mean" else {})


def _bags(mode: str, sparse: bool, weighted: bool, setting: Setting) -> Ways:
    rows, count, bags = setting.sizes(1_000_000, 524_288, 16_384)
    table, indices = torch.randn(rows, 64), torch.randint(rows, (count,))
    offsets = torch.randint(count, (bags,)).sort().values
    offsets[0] = 0
    weights = [torch.rand(count, requires_grad=True)] if weighted else []
    upstream = torch.randn(bags, 64)

    def way(kind: Any) -> Step:
        module = kind.from_pretrained(table, freeze=False, mode=mode, sparse=sparse)
        return _step(lambda: module(indices, offsets, *weights), upstream, module.weight, *weights)

    return {"strew": partial(way, st.EmbeddingBag), "PyTorch": partial(way, torch.nn.EmbeddingBag)}


def _small_graph(setting: Setting) -> tuple[Tensor, Tensor]:
    if setting.graph is None:
        nodes, count, words = setting.sizes(2708, 10_556, 1433)
        return (torch.rand(nodes, words) < 0.013).float(), _edges(nodes, count)
    with np.load(setting.graph) as arrays:
        return torch.tensor(arrays["features"]).float(), torch.tensor(arrays["edges"]).long()


def _large_graph(setting: Setting) -> tuple[Tensor, Tensor]:
    nodes, count = setting.sizes(100_000, 1_000_000)
    return torch.randn(nodes, 64), _edges(nodes, count)


def _model(name: str, graph: Callable[[Setting], Any], hidden: int, setting: Setting) -> Ways:
    models = import_pyg().nn.models
    features, edges = graph(setting)
    options = {"heads": 8} if name == "GAT" else {}
    model = getattr(models, name)(features.shape[1], hidden, 2, 7, **options)
    upstream = torch.randn(len(features), 7) / len(features)

    def way(patched: bool) -> Step:
        if patched:
            st.patch_pyg()
        return _step(lambda: model(features, edges), upstream, *model.parameters())

    return {"strew, patch_pyg()": partial(way, True), "PyTorch Geometric": partial(way, False)}


def _small_call(gradients: bool, setting: Setting) -> Ways:
    rows, count = setting.sizes(100, 200)
    table, ids = torch.randn(rows, 16), torch.randint(rows, (count,))
    updates, coordinates = torch.randn(count, 16, requires_grad=gradients), ids[:, None]
    return {
        "strew": lambda: lambda: (st.scatter_nd_add(table, coordinates, updates),),
        "index_add": lambda: lambda: (table.index_add(0, ids, updates),),
    }


_WEIGHED = ("strew, Groups", GATHER_SCATTER)

JOBS = {
    "neighbour-mean": Job(partial(_neighbours, "mean"), weighed=_WEIGHED),
    "neighbour-max": Job(partial(_neighbours, "max"), weighed=_WEIGHED),
    "bags-mean": Job(partial(_bags, "mean", False, False)),
    "bags-weighted": Job(partial(_bags, "sum", False, True)),
    "bags-max": Job(partial(_bags, "max", False, False)),
    "bags-mean-sparse": Job(partial(_bags, "mean", True, False)),
    "gcn-small": Job(partial(_model, "GCN", _small_graph, 16)),
    "gat-small": Job(partial(_model, "GAT", _small_graph, 64)),
    "gcn-large": Job(partial(_model, "GCN", _large_graph, 64)),
    "gat-large": Job(partial(_model, "GAT", _large_graph, 32)),
    "small-call": Job(partial(_small_call, False), one_thread=True),
    "small-call-gradients": Job(partial(_small_call, True), one_thread=True),
}
