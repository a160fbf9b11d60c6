"""The current stream of PyTorch and of CuPy, CUDA graphs, and locks across streams."""

from concurrent.futures import ThreadPoolExecutor

import cupy
import pytest
import torch

import strew

# Long enough for a call on the wrong stream to get ahead of its inputs.
DELAY_CYCLES = 100_000_000


def scatter_inputs(entries, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return (
        torch.randn((500, 8), generator=generator),
        torch.randint(-5, 505, (entries, 1), generator=generator),
        torch.randn((entries, 8), generator=generator),
    )


@pytest.mark.parametrize("as_array", [torch.as_tensor, cupy.asarray], ids=["torch", "cupy"])
def test_a_call_follows_the_work_on_the_current_stream(as_array):
    host = scatter_inputs(30_000)
    late = [each.cuda() for each in host]
    tensors = [torch.zeros_like(each) for each in late]
    arrays = [as_array(each) for each in tensors]
    strew.scatter_nd_add(*arrays, bounds="drop")
    torch.cuda.synchronize()

    stream = cupy.cuda.Stream(non_blocking=True)
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        torch.cuda._sleep(DELAY_CYCLES)
        for tensor, values in zip(tensors, late, strict=True):
            tensor.copy_(values)
        if as_array is torch.as_tensor:
            strew.scatter_nd_add(*arrays, out=arrays[0], bounds="drop")
    if as_array is cupy.asarray:
        with stream:
            strew.scatter_nd_add(*arrays, out=arrays[0], bounds="drop")
    stream.synchronize()
    assert torch.equal(tensors[0].cpu(), strew.scatter_nd_add(*host, bounds="drop"))


@pytest.mark.parametrize("entries", [100, 30_000, 9_000_000])
def test_a_graph_replays_calls_on_new_inputs(entries):
    def compute(data, indices, updates):
        added = strew.scatter_nd_add(data, indices, updates, bounds="drop")
        raised = strew.scatter_nd_max(added, indices, 0.5, bounds="drop")
        rows = indices[:, 0]
        return strew.sparse_segment_mean(raised, rows, rows // 7, 70, bounds="drop")

    static = [each.cuda() for each in scatter_inputs(entries)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = compute(*static)
    for seed in (1, 2):
        host = scatter_inputs(entries, seed)
        for tensor, values in zip(static, host, strict=True):
            tensor.copy_(values)
        graph.replay()
        assert torch.equal(result.cpu(), compute(*host))


@pytest.mark.parametrize("bounds", ["raise", "wrap"])
def test_a_call_that_checks_its_indices_refuses_capture(bounds):
    data, indices = torch.ones(3, device="cuda"), torch.tensor([[1]], device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        data.add_(1)
        with pytest.raises(ValueError, match="a CUDA graph cannot capture this call"):
            strew.gather_nd(data, indices, bounds=bounds)
    assert strew.gather_nd(data, indices, bounds=bounds).tolist() == [1]


def test_a_bad_index_writes_nothing():
    data, indices, updates = (each.cuda() for each in scatter_inputs(30_000))
    before = data.clone()
    with pytest.raises(IndexError):
        strew.scatter_nd_add(data, indices, updates, out=data)
    assert torch.equal(data, before)


def test_locked_calls_on_many_streams_lose_no_update():
    data = torch.zeros((2000, 64), device="cuda")
    indices = torch.arange(2000, device="cuda").repeat(20)[:, None]
    torch.cuda.synchronize()

    def add(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(100):
                strew.scatter_nd_add(data, indices, 1, out=data, bounds="drop", use_locking=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    torch.cuda.synchronize()
    assert (data == 4 * 100 * 20).all()
