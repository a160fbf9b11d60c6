"""What each of two gloo ranks checks. The arguments are the rank and the file that they meet at."""

import sys
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard, distribute_tensor

import strew
import strew.torch as st
from torch_cases import CASES, FULL, T, assert_equal, result_and_gradients


class Model(torch.nn.Module):
    def __init__(self, sparse):
        super().__init__()
        self.bags = st.EmbeddingBag(20, 4, sparse=sparse)
        self.score = torch.nn.Parameter(torch.randn(4))
        self.groups = strew.Groups(T([0, 1, 1, 0, 1]))

    def forward(self, input):
        return st.segment_max(self.bags(input) * self.score, self.groups).square().sum()


def check_data_parallel(rank):
    inputs = torch.randint(20, (2, 5, 3))
    for sparse in (False, True):
        model = Model(sparse)
        parameters = list(model.parameters())
        each = [torch.autograd.grad(model(input), parameters) for input in inputs]
        expected = [a.to_dense() / 2 + b.to_dense() / 2 for a, b in zip(*each, strict=True)]
        parallel = torch.nn.parallel.DistributedDataParallel(model)
        parallel(inputs[rank]).backward()
        assert_equal([parameter.grad.to_dense() for parameter in parameters], expected)


def check_sharded(function, values, mesh, axis=-1):
    """The first value is sharded. Returns the result's placement."""
    expected = result_and_gradients(function, values)
    table = distribute_tensor(values[0].detach(), mesh, [Shard(axis % values[0].dim())])
    sharded, placements = [table.requires_grad_(), *values[1:]], []

    def gathered(*values):
        result = function(*values)
        placements.extend(result.placements)
        return result.full_tensor()

    ours = result_and_gradients(gathered, sharded)
    assert_equal([t.full_tensor() if isinstance(t, DTensor) else t for t in ours], list(expected))
    return placements[0]


def check_column_shards(mesh):
    # Five columns make unequal shards, and each row folds several runs.
    table = torch.randn(6, 5, requires_grad=True)
    rows, ids, weights = *torch.randint(6, (2, 4000)), torch.rand(4000)
    for function in (
        lambda t: st.sparse_segment_mean(t, rows, strew.Groups(ids), weights=weights),
        lambda t: st.sparse_segment_max(
            t, distribute_tensor(rows, mesh) if t is not table else rows, ids
        ),
        lambda t: st.embedding_bag(rows.view(8, -1), t, padding_idx=0),
        lambda t: st.segment_softmax(st.gather(t, rows), ids),
        lambda t: st.scatter_nd(ids[:, None], st.gather_nd(t, rows[:, None]), (7, 5)),
    ):
        assert check_sharded(function, [table], mesh) == Shard(1)
    assert check_sharded(lambda t: st.gather(t, ids % 5, axis=1), [table], mesh, 0) == Shard(0)

    sharded, updates = distribute_tensor(table.detach(), mesh, [Shard(1)]), torch.randn(4000, 5)
    with torch.no_grad():
        assert strew.scatter_nd_add(sharded, rows[:, None], updates, out=sharded) is sharded
        assert_equal(sharded.full_tensor(), strew.scatter_nd_add(table, rows[:, None], updates))


def check_any_shards(mesh):
    for case in CASES if FULL else CASES[::4]:
        if case.shapes[0]:
            for axis in (0, -1):
                check_sharded(case, case.values(torch.float32), mesh, axis)


def main(rank, meeting_file):
    dist.init_process_group(
        "gloo", f"file://{meeting_file}", timedelta(seconds=120), world_size=2, rank=rank
    )
    torch.manual_seed(0)
    check_data_parallel(rank)
    print("data parallel")
    mesh = init_device_mesh("cpu", (2,))
    check_column_shards(mesh)
    check_any_shards(mesh)
    print("sharded")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
